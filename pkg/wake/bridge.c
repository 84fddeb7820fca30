#include "wake/bridge.h"

#include <errno.h>
#include <sys/socket.h>

static enum side opposite(enum side side) { return side == CLIENT ? POD : CLIENT; }

static bool would_block(void) { return errno == EAGAIN || errno == EINTR; }

/* Moves one chunk, so that a fast stream cannot starve the others. */
static enum flow move_chunk(struct bridge *bridge, enum side side, char *scratch) {
    int from = bridge->ends[side].fd, to = bridge->ends[opposite(side)].fd;
    ssize_t got = recv(from, scratch, BRIDGE_CHUNK_BYTES, MSG_PEEK);
    if (got < 0 && would_block()) return FLOW_OPEN;
    if (got < 0) {
        bridge->broken = true;
        bridge->flows[opposite(side)] = FLOW_ENDED;
    }
    if (got <= 0) {
        if (!bridge->broken) shutdown(to, SHUT_WR);
        return FLOW_ENDED;
    }
    ssize_t sent = send(to, scratch, (size_t)got, MSG_NOSIGNAL);
    if (sent < 0 && would_block()) return FLOW_BLOCKED;
    /* What the failed side sent before, such as an early answer, is still passed on. */
    if (sent < 0 || recv(from, scratch, (size_t)sent, MSG_TRUNC) != sent) {
        bridge->broken = true;
        return FLOW_ENDED;
    }
    return sent < got ? FLOW_BLOCKED : FLOW_OPEN;
}

static void update_interest(int poller, struct bridge *bridge) {
    for (enum side side = CLIENT; side < SIDE_COUNT; side++)
        poller_want(poller, &bridge->ends[side],
                    (bridge->flows[side] == FLOW_OPEN ? EPOLLIN : 0) |
                        (bridge->flows[opposite(side)] == FLOW_BLOCKED ? EPOLLOUT : 0));
}

void bridge_start(int poller, struct bridge *bridge) { update_interest(poller, bridge); }

bool bridge_pump(int poller, struct bridge *bridge, enum side side, uint32_t events, char *scratch) {
    enum flow *outward = &bridge->flows[side], *inward = &bridge->flows[opposite(side)];
    if (events & EPOLLERR) {
        bridge->broken = true;
        *inward = FLOW_ENDED;
    }
    if (*inward == FLOW_BLOCKED && events & (EPOLLOUT | EPOLLHUP))
        *inward = move_chunk(bridge, opposite(side), scratch);
    if (*outward == FLOW_OPEN && events & (EPOLLIN | EPOLLHUP | EPOLLERR)) *outward = move_chunk(bridge, side, scratch);
    if (*outward == FLOW_ENDED && *inward == FLOW_ENDED) return false;
    update_interest(poller, bridge);
    return true;
}
