/* A connection's way from the listening port to a pod. */
#include <errno.h>

#include "base/clock.h"
#include "wake/network_policy.h"
#include "wake/relay_state.h"

/* A pod that has just started may have a short accept queue, so connects are paced. */
enum { MAX_DIALING = 32, ACCEPTS_AT_ONCE = 64 };
#define DIAL_TIMEOUT (3 * TIME_SECOND)
#define RETRY_PAUSE (TIME_SECOND / 10)

static struct wake_connection *first_connection(const struct connection_ring *ring) {
    return ring_is_empty(ring) ? NULL : (struct wake_connection *)ring->next;
}

/* Adds the connection to the counts of its stage, or with -1 takes it out. */
static void count_connection(const struct wake_connection *connection, int sign) {
    struct proxy_counts *counts = &connection->proxy->counts;
    if (connection->stage == CONNECTION_CLOSED) return;
    bool relayed = connection->stage == CONNECTION_RELAYED;
    *(relayed ? &counts->relayed : &counts->held) += sign;
    if (connection->client_left) *(relayed ? &counts->relayed_left : &counts->held_left) += sign;
    if (connection->stage == CONNECTION_DIALING) connection->listener->dialing_count += sign;
    connection->proxy->relay->occupancy.total += sign;
    connection->proxy->relay->needs_attention = true;
}

/* Moves a connection to another stage, and to the place after `after` in that stage's ring. */
static void move_connection(struct wake_connection *connection, enum connection_stage stage,
                            struct connection_ring *after) {
    struct connection_ring *ring = &connection->ring;
    ring->previous->next = ring->next;
    ring->next->previous = ring->previous;
    *ring = (struct connection_ring){after, after->next};
    after->next = after->next->previous = ring;
    count_connection(connection, -1);
    connection->stage = stage;
    count_connection(connection, 1);
}

static void note_client_left(struct wake_connection *connection) {
    count_connection(connection, -1);
    connection->client_left = true;
    count_connection(connection, 1);
    if (connection->stage == CONNECTION_RELAYED) return;
    poller_want(connection->proxy->relay->poller, &connection->splice.ends[SPLICE_CLIENT], 0);
    if (connection->stage == CONNECTION_HELD)
        move_connection(connection, CONNECTION_HELD, connection->listener->left.previous);
}

void connection_close(struct wake_connection *connection, bool reset) {
    struct wake_proxy *proxy = connection->proxy;
    for (enum splice_side side = SPLICE_CLIENT; side < SPLICE_SIDES; side++)
        poller_close(proxy->relay->poller, &connection->splice.ends[side], reset);
    move_connection(connection, CONNECTION_CLOSED, &proxy->relay->closed);
    if (!proxy->counts.held) proxy->counts.waiting_since = 0;
    if (!proxy->counts.held && !proxy->counts.relayed) proxy->events |= PROXY_EMPTIED;
}

void relay_free_closed_connections(struct relay *relay) {
    for (struct connection_ring *ring = relay->closed.next, *next; ring != &relay->closed; ring = next) {
        next = ring->next;
        free(ring);
    }
    ring_init(&relay->closed);
}

static void count_refusal(struct wake_proxy *proxy, enum proxy_refusal why) {
    proxy->counts.refused[why]++;
    proxy->events |= PROXY_REFUSAL;
}

/* The connection goes back to the front of the queue, and that pod is spared for as long as it kept us waiting. */
static void dial_failed(struct wake_connection *connection, int64_t now) {
    struct wake_listener *listener = connection->listener;
    poller_close(connection->proxy->relay->poller, &connection->splice.ends[SPLICE_POD], true);
    for (size_t i = 0; i < listener->backend_count; i++)
        if (str_equal(address_bytes(&listener->backends[i].addresses[connection->family]),
                      address_bytes(&connection->dialed)))
            listener->backends[i].avoid_until = now + MAX(RETRY_PAUSE, now - connection->dialed_at);
    move_connection(connection, CONNECTION_HELD, connection->client_left ? &listener->left : &listener->held);
}

static void on_connection_event(struct polled *end, uint32_t events) {
    struct wake_connection *connection = end->owner;
    struct relay *relay = connection->proxy->relay;
    enum splice_side side = end == &connection->splice.ends[SPLICE_CLIENT] ? SPLICE_CLIENT : SPLICE_POD;
    bool relayed = connection->stage == CONNECTION_RELAYED;
    bool goes_on = relayed && splice_pump(relay->poller, &connection->splice, side, events, relay->scratch);
    if (goes_on && (connection->client_left || connection->splice.flows[SPLICE_CLIENT] != FLOW_ENDED)) return;
    struct error ignored;
    pthread_mutex_lock(&relay->lock);
    if (relayed && !goes_on) {
        connection_close(connection, connection->splice.broken);
    } else if (!relayed && side == SPLICE_CLIENT && events & POLLERR) {
        connection_close(connection, true); /* it was reset while it waited */
    } else if (relayed || side == SPLICE_CLIENT) {
        note_client_left(connection);
    } else if (socket_connect_result(end->fd, &ignored)) {
        move_connection(connection, CONNECTION_RELAYED, &relay->relayed);
        connection->listener = NULL;
        splice_start(relay->poller, &connection->splice);
    } else {
        dial_failed(connection, clock_now());
    }
    pthread_mutex_unlock(&relay->lock);
}

/* A held connection's bytes stay in the kernel, so it costs only its connection. */
static void hold(struct wake_listener *listener, int fd, const struct address *peer) {
    struct wake_connection *connection = HEAP_NEW(struct wake_connection);
    struct polled end = {.fd = -1, .ready = on_connection_event, .owner = connection};
    *connection = (struct wake_connection){.splice.ends = {end, end},
                                           .stage = CONNECTION_CLOSED,
                                           .family = peer->any.sa_family == AF_INET ? IPV4 : IPV6,
                                           .proxy = listener->proxy,
                                           .listener = listener,
                                           .arrived_at = clock_now()};
    ring_init(&connection->ring);
    move_connection(connection, CONNECTION_HELD, listener->held.previous);
    if (poller_add(listener->proxy->relay->poller, &connection->splice.ends[SPLICE_CLIENT], fd, OS_POLL_PEER_CLOSED))
        return;
    count_refusal(listener->proxy, REFUSED_CONTROLLER_FULL);
    connection_close(connection, true);
}

/* Closes one held connection whose client has left, the first to leave its port. False if there is none. */
static bool evict_one(struct wake_proxy *proxy) {
    for (struct wake_listener *listener = proxy->listeners; listener; listener = listener->next) {
        struct wake_connection *connection = first_connection(&listener->left);
        if (!connection) continue;
        count_refusal(proxy, REFUSED_CLIENT_LEFT);
        connection_close(connection, true);
        return true;
    }
    return false;
}

static bool evict_from_any(struct relay *relay) {
    for (struct wake_proxy *proxy = relay->proxies; proxy; proxy = proxy->next)
        if (evict_one(proxy)) return true;
    return false;
}

static enum admission make_room(struct wake_proxy *proxy) {
    const struct connection_limits *limits = &proxy->relay->settings.limits;
    for (;;) {
        struct occupancy occupancy = proxy->relay->occupancy;
        occupancy.service = proxy->counts.held + proxy->counts.relayed;
        enum admission admission = admit_connection(limits, &occupancy);
        if (admission == ADMITTED) return admission;
        bool takes_from_others = admission == CONTROLLER_IS_FULL && !has_equal_share(limits, &occupancy);
        if (!evict_one(proxy) && !(takes_from_others && evict_from_any(proxy->relay))) return admission;
    }
}

static void admit(struct wake_listener *listener, int fd, const struct address *peer) {
    struct wake_proxy *proxy = listener->proxy;
    enum admission admission = make_room(proxy);
    /* Even a connection that is turned away shows that the workload is wanted. */
    proxy->counts.accepted++;
    proxy->events |= PROXY_ARRIVAL;
    if (admission == ADMITTED) {
        hold(listener, fd, peer);
        return;
    }
    close_with_reset(fd);
    count_refusal(proxy, admission == SERVICE_IS_FULL ? REFUSED_SERVICE_FULL : REFUSED_CONTROLLER_FULL);
}

static void on_accept(struct polled *polled, UNUSED uint32_t events) {
    struct wake_listener *listener = polled->owner;
    struct relay *relay = listener->proxy->relay;
    pthread_mutex_lock(&relay->lock);
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct address peer;
        int fd = socket_accept(polled->fd, &peer);
        if (fd >= 0) {
            admit(listener, fd, &peer);
            continue;
        }
        /* Out of descriptors or memory: the kernel keeps the connection meanwhile. */
        if (errno != EAGAIN && errno != ECONNABORTED) listener->paused_until = clock_now() + RETRY_PAUSE;
        break;
    }
    relay->needs_attention = true;
    pthread_mutex_unlock(&relay->lock);
}

struct wake_listener *proxy_listener_open(struct wake_proxy *proxy, int fd) {
    struct wake_listener *listener = HEAP_NEW(struct wake_listener);
    *listener = (struct wake_listener){
        .proxy = proxy, .polled = {.ready = on_accept, .owner = listener}, .close_at = TIME_NEVER};
    ring_init(&listener->held);
    ring_init(&listener->left);
    ring_init(&listener->dialing);
    if (poller_add(proxy->relay->poller, &listener->polled, fd, POLLIN)) return listener;
    free(listener);
    return NULL;
}

static struct wake_connection *next_held(const struct wake_listener *listener) {
    return first_connection(ring_is_empty(&listener->held) ? &listener->left : &listener->held);
}

void proxy_listener_close(struct wake_listener *listener) {
    for (struct wake_connection *connection;
         (connection = next_held(listener)) || (connection = first_connection(&listener->dialing));)
        connection_close(connection, true);
    poller_close(listener->proxy->relay->poller, &listener->polled, false);
    record_release(listener->service);
    free(listener->backends);
    free(listener->service_name);
    free(listener->port_name);
    free(listener);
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

static void find_backends(struct wake_listener *listener) {
    struct relay *relay = listener->proxy->relay;
    uint64_t as_of = relay->backend_changes;
    if (listener->backends_as_of == as_of) return;
    listener->backends_as_of = as_of;
    listener->backend_count = 0;
    const struct service_port *port = service_find_port(listener->service, listener->port_name);
    listener->leads_nowhere = !port;
    listener->has_isolated_pod = false;
    if (!port) return;
    struct snapshot pods = cache_snapshot(relay->pods, listener->proxy->namespace);
    /* A port outlives its slice, and a pod's labels may be new, so the check before sleep is not enough. */
    struct snapshot policies = {0};
    if (!listener->proxy->bypasses_network_policy)
        policies = policy_caches_snapshot(relay->network_policies, listener->proxy->namespace);
    size_t ready = 0;
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        if (!pod->ready || text_empty(pod->ips[0]) ||
            !selector_matches(&listener->service->selector, &pod->meta.labels))
            continue;
        listener->backends = heap_resize(listener->backends, ++ready * sizeof *listener->backends);
        if (network_policy_isolating(&policies, &pod->meta.labels, port->target))
            listener->has_isolated_pod = true;
        else
            listener->backend_count += make_backend(pod, port->target, &listener->backends[listener->backend_count]);
    }
    listener->leads_nowhere = ready && !listener->backend_count;
    snapshot_release(&policies);
    snapshot_release(&pods);
}

static const struct backend *next_backend(struct wake_listener *listener, int64_t now) {
    for (size_t tried = 0; tried < listener->backend_count; tried++) {
        const struct backend *backend = &listener->backends[listener->turn++ % listener->backend_count];
        if (backend->avoid_until <= now) return backend;
    }
    return NULL;
}

static void dial(struct wake_connection *connection, const struct backend *backend, int64_t now) {
    struct error ignored;
    connection->dialed = backend->addresses[connection->family];
    connection->dialed_at = now;
    move_connection(connection, CONNECTION_DIALING, connection->listener->dialing.previous);
    int fd = socket_connect_start(&connection->dialed, &ignored);
    if (fd < 0 || !poller_add(connection->proxy->relay->poller, &connection->splice.ends[SPLICE_POD], fd, POLLOUT))
        dial_failed(connection, now);
}

static void time_cold_start(struct wake_listener *listener, int64_t first_arrival, int64_t now) {
    struct proxy_counts *counts = &listener->proxy->counts;
    if (!listener->backend_count && !counts->waiting_since) counts->waiting_since = first_arrival;
    if (!listener->backend_count || !counts->waiting_since) return;
    counts->last_cold_start = MAX(now - counts->waiting_since, 1);
    counts->waiting_since = 0;
}

/* Returns when the next of this ring is due. */
static int64_t refuse_overdue(struct wake_listener *listener, const struct connection_ring *ring, int64_t now) {
    int64_t timeout = listener->proxy->relay->settings.hold_timeout;
    enum proxy_refusal why = !listener->leads_nowhere     ? REFUSED_TIMEOUT
                             : listener->has_isolated_pod ? REFUSED_ISOLATED
                                                          : REFUSED_NO_PORT;
    for (struct wake_connection *connection; (connection = first_connection(ring));) {
        if (!listener->leads_nowhere && now < connection->arrived_at + timeout) return connection->arrived_at + timeout;
        count_refusal(listener->proxy, why);
        connection_close(connection, true);
    }
    return TIME_NEVER;
}

static int64_t attend_held(struct wake_listener *listener, int64_t now) {
    struct wake_connection *connection = next_held(listener);
    if (!connection) return TIME_NEVER;
    find_backends(listener);
    time_cold_start(listener, connection->arrived_at, now);
    for (const struct backend *backend;; dial(connection, backend, now)) {
        int64_t live_due = refuse_overdue(listener, &listener->held, now);
        int64_t left_due = refuse_overdue(listener, &listener->left, now), due = MIN(live_due, left_due);
        if (!(connection = next_held(listener))) return TIME_NEVER;
        if (listener->dialing_count >= MAX_DIALING || !(backend = next_backend(listener, now)))
            return listener->backend_count ? MIN(due, now + RETRY_PAUSE) : due;
    }
}

int64_t proxy_listener_attend(struct wake_listener *listener, int64_t now) {
    struct wake_connection *connection;
    while ((connection = first_connection(&listener->dialing)) && now >= connection->dialed_at + DIAL_TIMEOUT)
        dial_failed(connection, now);
    int64_t next = attend_held(listener, now);
    if ((connection = first_connection(&listener->dialing))) next = MIN(next, connection->dialed_at + DIAL_TIMEOUT);
    bool paused = now < listener->paused_until;
    poller_want(listener->proxy->relay->poller, &listener->polled, paused ? 0 : POLLIN);
    return paused ? MIN(next, listener->paused_until) : next;
}
