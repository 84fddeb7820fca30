/* What relay.c, listener.c and proxy_metrics.c share. The relay's lock guards all of it but a connection's splice,
 * which only the relay's task touches. Only that task frees listeners and connections, between two runs of the poller.
 */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "net/socket.h"
#include "wake/relay.h"
#include "wake/splice.h"

/* A circular list whose head is one of these, as is the first member of each connection. */
struct connection_ring {
    struct connection_ring *previous, *next;
};
static inline void ring_init(struct connection_ring *ring) { *ring = (struct connection_ring){ring, ring}; }
static inline bool ring_is_empty(const struct connection_ring *ring) { return ring->next == ring; }

enum connection_stage { CONNECTION_HELD, CONNECTION_DIALING, CONNECTION_RELAYED, CONNECTION_CLOSED };

/* One client's connection. */
struct wake_connection {
    struct connection_ring ring;
    struct splice splice;
    enum connection_stage stage;
    /* The client sends no more. TCP does not tell whether it has gone or awaits an answer, so it is served last. */
    bool client_left;
    enum ip_family family;
    struct wake_proxy *proxy;
    struct wake_listener *listener; /* until it is relayed */
    int64_t arrived_at, dialed_at;
    struct address dialed;
};

struct backend {
    struct address addresses[FAMILY_COUNT]; /* both the same if the pod has one family */
    int64_t avoid_until;                    /* after a failed connect */
};

struct wake_listener {
    struct wake_listener *next;
    struct wake_proxy *proxy;
    struct polled polled;
    int port;
    char *service_name, *port_name;
    const struct service *service; /* NULL while it does not exist */
    int64_t close_at, paused_until;
    struct connection_ring held, dialing; /* the oldest first */
    struct connection_ring left;          /* held ones whose client has left, in the order of leaving */
    int dialing_count;

    struct backend *backends;
    size_t backend_count, turn;
    bool leads_nowhere; /* the Service lacks this port, or none of its ready pods may be used */
    bool has_isolated_pod;
    uint64_t backends_as_of; /* the relay's backend_changes; 0 when the Service has changed */
};

struct wake_proxy {
    struct wake_proxy *next;
    struct relay *relay;
    char *key, *namespace;
    const char *name;
    struct wake_listener *listeners;
    struct proxy_counts counts, shown; /* the latter in /metrics */
    unsigned events;
    bool bypasses_network_policy;
};

struct relay {
    struct cache *pods;
    const struct policy_caches *network_policies;
    relay_callback *callback;
    void *context;
    struct task *task;
    struct os_poller *poller;
    char *scratch;
    _Atomic uint64_t backend_changes; /* of ready pods, and of which may be used */
    atomic_bool needs_attention;

    pthread_mutex_t lock;
    struct relay_settings settings;
    struct wake_proxy *proxies;
    struct occupancy occupancy;
    struct connection_ring relayed, closed;
};

/* With the lock held. */

/* Takes over the listening descriptor. NULL if the kernel is out of room. */
struct wake_listener *proxy_listener_open(struct wake_proxy *proxy, int fd);
/* Dials for held connections, and ends those that have waited too long. Returns when to call it again at the latest. */
int64_t proxy_listener_attend(struct wake_listener *listener, int64_t now);
void proxy_listener_close(struct wake_listener *listener);
void connection_close(struct wake_connection *connection, bool reset);
void relay_free_closed_connections(struct relay *relay);

void proxy_metrics_start(const struct wake_proxy *proxy);
void proxy_metrics_update(struct wake_proxy *proxy);
void proxy_metrics_forget(const struct wake_proxy *proxy);
