#include "wake/splice.h"

#include <errno.h>
#include <sys/socket.h>

static enum splice_side opposite(enum splice_side side) { return side == SPLICE_CLIENT ? SPLICE_POD : SPLICE_CLIENT; }

static bool would_block(void) { return errno == EAGAIN || errno == EINTR; }

/* Moves one chunk, so that a fast stream cannot starve the others. */
static enum splice_flow move_chunk(struct splice *splice, enum splice_side side, char *scratch) {
    int from = splice->ends[side].fd, to = splice->ends[opposite(side)].fd;
    ssize_t got = recv(from, scratch, SPLICE_CHUNK_BYTES, MSG_PEEK);
    if (got < 0 && would_block()) return FLOW_OPEN;
    if (got < 0) {
        splice->broken = true;
        splice->flows[opposite(side)] = FLOW_ENDED;
    }
    if (got <= 0) {
        if (!splice->broken) shutdown(to, SHUT_WR);
        return FLOW_ENDED;
    }
    ssize_t sent = os_send(to, scratch, (size_t)got);
    if (sent < 0 && would_block()) return FLOW_BLOCKED;
    /* What the failed side sent before, such as an early answer, is still passed on. */
    if (sent < 0 || recv(from, scratch, (size_t)sent, MSG_TRUNC) != sent) {
        splice->broken = true;
        return FLOW_ENDED;
    }
    return sent < got ? FLOW_BLOCKED : FLOW_OPEN;
}

static void update_interest(struct os_poller *poller, struct splice *splice) {
    for (enum splice_side side = SPLICE_CLIENT; side < SPLICE_SIDES; side++)
        poller_want(poller, &splice->ends[side],
                    (splice->flows[side] == FLOW_OPEN ? POLLIN : 0) |
                        (splice->flows[opposite(side)] == FLOW_BLOCKED ? POLLOUT : 0));
}

void splice_start(struct os_poller *poller, struct splice *splice) { update_interest(poller, splice); }

bool splice_pump(struct os_poller *poller, struct splice *splice, enum splice_side side, uint32_t events,
                 char *scratch) {
    enum splice_flow *outward = &splice->flows[side], *inward = &splice->flows[opposite(side)];
    if (events & POLLERR) {
        splice->broken = true;
        *inward = FLOW_ENDED;
    }
    if (*inward == FLOW_BLOCKED && events & (POLLOUT | POLLHUP)) *inward = move_chunk(splice, opposite(side), scratch);
    if (*outward == FLOW_OPEN && events & (POLLIN | POLLHUP | POLLERR)) *outward = move_chunk(splice, side, scratch);
    if (*outward == FLOW_ENDED && *inward == FLOW_ENDED) return false;
    update_interest(poller, splice);
    return true;
}
