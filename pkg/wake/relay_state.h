/* What relay.c, door.c and gate_metrics.c share. The relay's lock guards all of it but a link's bridge, which only the
 * relay's task touches. Only that task frees doors and links, between two runs of the poller. */
#pragma once
#include <pthread.h>
#include <stdatomic.h>

#include "net/socket.h"
#include "wake/bridge.h"
#include "wake/relay.h"

/* A circular list whose head is one of these, as is the first member of each link. */
struct ring {
    struct ring *previous, *next;
};
static inline void ring_init(struct ring *ring) { *ring = (struct ring){ring, ring}; }
static inline bool ring_is_empty(const struct ring *ring) { return ring->next == ring; }

enum link_stage { LINK_HELD, LINK_DIALING, LINK_RELAYED, LINK_CLOSED };

/* One client's connection. */
struct link {
    struct ring ring;
    struct bridge bridge;
    enum link_stage stage;
    enum family family;
    struct gate *gate;
    struct door *door; /* until it is relayed */
    int64_t arrived_at, dialed_at;
    struct address dialed;
};

struct backend {
    struct address addresses[FAMILY_COUNT]; /* both the same if the pod has one family */
    int64_t avoid_until;                    /* after a failed connect */
};

struct door {
    struct door *next;
    struct gate *gate;
    struct polled listener;
    int port;
    char *service_name, *port_name;
    const struct service *service; /* NULL while it does not exist */
    int64_t close_at, paused_until;
    struct ring held, dialing; /* the oldest first */
    size_t dialing_count;

    struct backend *backends;
    size_t backend_count, turn;
    bool leads_nowhere;      /* the Service lacks this port, or its ready pods all do */
    uint64_t backends_as_of; /* the relay's pod_changes; 0 when the Service has changed */
};

struct gate {
    struct gate *next;
    struct relay *relay;
    char *key, *namespace;
    const char *name;
    struct door *doors;
    struct gate_counts counts, shown; /* the latter in /metrics */
    unsigned news;
};

struct relay {
    struct cache *pods;
    relay_listener *listener;
    void *context;
    struct task *task;
    int poller;
    char *scratch;
    _Atomic uint64_t pod_changes;
    atomic_bool needs_attention;

    pthread_mutex_t lock;
    struct relay_settings settings;
    struct gate *gates;
    struct occupancy occupancy;
    struct ring relayed, closed;
};

/* With the lock held. */

/* Takes over the listening descriptor. NULL if the kernel is out of room. */
struct door *door_open(struct gate *gate, int fd);
/* Dials for held connections, and ends those that have waited too long. Returns when to call it again at the latest. */
int64_t door_attend(struct door *door, int64_t now);
void door_close(struct door *door);
void link_close(struct link *link, bool reset);
void relay_free_closed_links(struct relay *relay);

void gate_metrics_start(const struct gate *gate);
void gate_metrics_update(struct gate *gate);
void gate_metrics_forget(const struct gate *gate);
