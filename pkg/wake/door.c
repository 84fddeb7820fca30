/* A connection's way from the listening port to a pod. */
#include <errno.h>

#include "base/clock.h"
#include "wake/relay_state.h"

/* A pod that has just started may have a short accept queue, so connects are paced. */
enum { MAX_DIALING = 32, ACCEPTS_AT_ONCE = 64 };
#define DIAL_TIMEOUT (3 * TIME_SECOND)
#define RETRY_PAUSE (TIME_SECOND / 10)

static struct link *first_link(const struct ring *ring) {
    return ring_is_empty(ring) ? NULL : (struct link *)ring->next;
}

/* Moves a link to another stage, and to the place after `after` in that stage's ring. */
static void move_link(struct link *link, enum link_stage stage, struct ring *after) {
    struct ring *ring = &link->ring;
    struct gate_counts *counts = &link->gate->counts;
    ring->previous->next = ring->next;
    ring->next->previous = ring->previous;
    *ring = (struct ring){after, after->next};
    after->next = after->next->previous = ring;
    if (link->stage == LINK_DIALING) link->door->dialing_count--;
    if (stage == LINK_DIALING) link->door->dialing_count++;
    counts->held += (stage < LINK_RELAYED) - (link->stage < LINK_RELAYED);
    counts->relayed += (stage == LINK_RELAYED) - (link->stage == LINK_RELAYED);
    link->gate->relay->occupancy.total += (stage != LINK_CLOSED) - (link->stage != LINK_CLOSED);
    link->gate->relay->needs_attention = true;
    link->stage = stage;
}

void link_close(struct link *link, bool reset) {
    struct gate *gate = link->gate;
    for (enum side side = CLIENT; side < SIDE_COUNT; side++)
        poller_close(gate->relay->poller, &link->bridge.ends[side], reset);
    move_link(link, LINK_CLOSED, &gate->relay->closed);
    if (!gate->counts.held) gate->counts.waiting_since = 0;
    if (!gate->counts.held && !gate->counts.relayed) gate->news |= GATE_EMPTIED;
}

void relay_free_closed_links(struct relay *relay) {
    for (struct ring *ring = relay->closed.next, *next; ring != &relay->closed; ring = next) {
        next = ring->next;
        free(ring);
    }
    ring_init(&relay->closed);
}

static void count_refusal(struct gate *gate, enum refusal why) {
    gate->counts.refused[why]++;
    gate->news |= GATE_REFUSAL;
}

/* The link goes back to the front of the queue, and that pod is spared for as long as it kept us waiting. */
static void dial_failed(struct link *link, int64_t now) {
    struct door *door = link->door;
    poller_close(link->gate->relay->poller, &link->bridge.ends[POD], true);
    for (size_t i = 0; i < door->backend_count; i++)
        if (str_equal(address_bytes(&door->backends[i].addresses[link->family]), address_bytes(&link->dialed)))
            door->backends[i].avoid_until = now + MAX(RETRY_PAUSE, now - link->dialed_at);
    move_link(link, LINK_HELD, &door->held);
}

static void on_link_event(struct polled *end, uint32_t events) {
    struct link *link = end->owner;
    struct relay *relay = link->gate->relay;
    enum side side = end == &link->bridge.ends[CLIENT] ? CLIENT : POD;
    if (link->stage == LINK_RELAYED && bridge_pump(relay->poller, &link->bridge, side, events, relay->scratch)) return;
    struct error ignored;
    pthread_mutex_lock(&relay->lock);
    if (link->stage == LINK_RELAYED) {
        link_close(link, link->bridge.broken);
    } else if (side == CLIENT) {
        link_close(link, true); /* it was reset while it waited */
    } else if (socket_connect_result(end->fd, &ignored)) {
        move_link(link, LINK_RELAYED, &relay->relayed);
        link->door = NULL;
        bridge_start(relay->poller, &link->bridge);
    } else {
        dial_failed(link, clock_now());
    }
    pthread_mutex_unlock(&relay->lock);
}

/* A held connection's bytes stay in the kernel, so it costs only its link. */
static void hold(struct door *door, int fd, const struct address *peer) {
    struct link *link = HEAP_NEW(struct link);
    struct polled end = {.fd = -1, .ready = on_link_event, .owner = link};
    *link = (struct link){.bridge.ends = {end, end},
                          .stage = LINK_CLOSED,
                          .family = peer->any.sa_family == AF_INET ? IPV4 : IPV6,
                          .gate = door->gate,
                          .door = door,
                          .arrived_at = clock_now()};
    ring_init(&link->ring);
    move_link(link, LINK_HELD, door->held.previous);
    if (poller_add(door->gate->relay->poller, &link->bridge.ends[CLIENT], fd, 0)) return;
    count_refusal(door->gate, REFUSED_CONTROLLER_FULL);
    link_close(link, true);
}

static void admit(struct door *door, int fd, const struct address *peer) {
    struct gate *gate = door->gate;
    struct occupancy occupancy = gate->relay->occupancy;
    occupancy.service = gate->counts.held + gate->counts.relayed;
    enum admission admission = admit_connection(&gate->relay->settings.limits, &occupancy);
    /* Even a connection that is turned away shows that the workload is wanted. */
    gate->counts.accepted++;
    gate->news |= GATE_ARRIVAL;
    if (admission == ADMITTED) {
        hold(door, fd, peer);
        return;
    }
    close_with_reset(fd);
    count_refusal(gate, admission == SERVICE_IS_FULL ? REFUSED_SERVICE_FULL : REFUSED_CONTROLLER_FULL);
}

static void on_knock(struct polled *listener, UNUSED uint32_t events) {
    struct door *door = listener->owner;
    struct relay *relay = door->gate->relay;
    pthread_mutex_lock(&relay->lock);
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct address peer;
        int fd = socket_accept(listener->fd, &peer);
        if (fd >= 0) {
            admit(door, fd, &peer);
            continue;
        }
        /* Out of descriptors or memory: the kernel keeps the connection meanwhile. */
        if (errno != EAGAIN && errno != ECONNABORTED) door->paused_until = clock_now() + RETRY_PAUSE;
        break;
    }
    relay->needs_attention = true;
    pthread_mutex_unlock(&relay->lock);
}

struct door *door_open(struct gate *gate, int fd) {
    struct door *door = HEAP_NEW(struct door);
    *door = (struct door){.gate = gate, .listener = {.ready = on_knock, .owner = door}, .close_at = TIME_NEVER};
    ring_init(&door->held);
    ring_init(&door->dialing);
    if (poller_add(gate->relay->poller, &door->listener, fd, EPOLLIN)) return door;
    free(door);
    return NULL;
}

void door_close(struct door *door) {
    for (struct link *link; (link = first_link(&door->held)) || (link = first_link(&door->dialing));)
        link_close(link, true);
    poller_close(door->gate->relay->poller, &door->listener, false);
    record_release(door->service);
    free(door->backends);
    free(door->service_name);
    free(door->port_name);
    free(door);
}

/* Like kube-proxy, a connection keeps its family where the pod has it. */
static bool make_backend(const struct pod *pod, const char *target, struct backend *backend) {
    int port = pod_port(pod, target);
    *backend = (struct backend){0};
    if (!port || !address_parse(str_of(pod->ips[0]), port, &backend->addresses[IPV4])) return false;
    backend->addresses[IPV6] = backend->addresses[IPV4];
    return text_empty(pod->ips[1]) ||
           address_parse(str_of(pod->ips[1]), port, &backend->addresses[family_of(pod->ips[1])]);
}

static void find_backends(struct door *door) {
    struct relay *relay = door->gate->relay;
    uint64_t as_of = relay->pod_changes;
    if (door->backends_as_of == as_of) return;
    door->backends_as_of = as_of;
    door->backend_count = 0;
    const struct service_port *port = service_find_port(door->service, door->port_name);
    door->leads_nowhere = !port;
    if (!port) return;
    struct snapshot pods = cache_snapshot(relay->pods, door->gate->namespace);
    size_t ready = 0;
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        if (!pod->ready || text_empty(pod->ips[0]) || !selector_matches(&door->service->selector, &pod->meta.labels))
            continue;
        door->backends = heap_resize(door->backends, ++ready * sizeof *door->backends);
        door->backend_count += make_backend(pod, port->target, &door->backends[door->backend_count]);
    }
    door->leads_nowhere = ready && !door->backend_count;
    snapshot_release(&pods);
}

static const struct backend *next_backend(struct door *door, int64_t now) {
    for (size_t tried = 0; tried < door->backend_count; tried++) {
        const struct backend *backend = &door->backends[door->turn++ % door->backend_count];
        if (backend->avoid_until <= now) return backend;
    }
    return NULL;
}

static void dial(struct link *link, const struct backend *backend, int64_t now) {
    struct error ignored;
    link->dialed = backend->addresses[link->family];
    link->dialed_at = now;
    move_link(link, LINK_DIALING, link->door->dialing.previous);
    int fd = socket_connect_start(&link->dialed, &ignored);
    if (fd < 0 || !poller_add(link->gate->relay->poller, &link->bridge.ends[POD], fd, EPOLLOUT)) dial_failed(link, now);
}

static void time_cold_start(struct door *door, int64_t first_arrival, int64_t now) {
    struct gate_counts *counts = &door->gate->counts;
    if (!door->backend_count && !counts->waiting_since) counts->waiting_since = first_arrival;
    if (!door->backend_count || !counts->waiting_since) return;
    counts->last_cold_start = MAX(now - counts->waiting_since, 1);
    counts->waiting_since = 0;
}

static int64_t attend_held(struct door *door, int64_t now) {
    int64_t timeout = door->gate->relay->settings.hold_timeout;
    struct link *link = first_link(&door->held);
    if (!link) return TIME_NEVER;
    find_backends(door);
    time_cold_start(door, link->arrived_at, now);
    for (const struct backend *backend; (link = first_link(&door->held));) {
        if (door->leads_nowhere || now >= link->arrived_at + timeout) {
            count_refusal(door->gate, door->leads_nowhere ? REFUSED_NO_PORT : REFUSED_TIMEOUT);
            link_close(link, true);
        } else if (door->dialing_count < MAX_DIALING && (backend = next_backend(door, now))) {
            dial(link, backend, now);
        } else {
            return MIN(link->arrived_at + timeout, door->backend_count ? now + RETRY_PAUSE : TIME_NEVER);
        }
    }
    return TIME_NEVER;
}

int64_t door_attend(struct door *door, int64_t now) {
    struct link *link;
    while ((link = first_link(&door->dialing)) && now >= link->dialed_at + DIAL_TIMEOUT) dial_failed(link, now);
    int64_t next = attend_held(door, now);
    if ((link = first_link(&door->dialing))) next = MIN(next, link->dialed_at + DIAL_TIMEOUT);
    bool paused = now < door->paused_until;
    poller_want(door->gate->relay->poller, &door->listener, paused ? 0 : EPOLLIN);
    return paused ? MIN(next, door->paused_until) : next;
}
