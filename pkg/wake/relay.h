/* Takes connections, holds them, and relays them to ready pods, on a task of its own that never waits for the API.
 * A proxy is one policy's share of it; a listener is a proxy's listening port for one port of a Service. Safe from any
 * thread. */
#pragma once
#include "wake/limits.h"
#include "wake/policy_caches.h"
#include "wake/service.h"

struct relay;
struct wake_proxy;

struct relay_settings {
    struct connection_limits limits; /* the relay fills in `descriptors` */
    int64_t hold_timeout;
};

enum proxy_events { PROXY_ARRIVAL = 1, PROXY_REFUSAL = 2, PROXY_EMPTIED = 4 };
/* Called on the relay's task, with no lock held. `events` is a set of those. */
typedef void relay_callback(void *context, const char *key, unsigned events);

/* Raises the process's limit of descriptors as far as it may. Returns NULL on failure. */
struct relay *relay_start(struct cache *pods, const struct policy_caches *network_policies, relay_callback *callback,
                          void *context, struct error *err);
void relay_configure(struct relay *relay, const struct relay_settings *settings);
/* Resets every connection, and frees the proxies too. Ignores NULL. */
void relay_finish(struct relay *relay);
/* Listeners on these ports stay open. Any other closes once it has been missing from these calls for `quarantine`. */
void relay_keep_ports(struct relay *relay, const struct port_set *ports, int64_t quarantine);

/* The key is "namespace/name". */
struct wake_proxy *proxy_open(struct relay *relay, const char *key);
/* Frees the proxy if it has neither a listener nor a connection, and tells whether it did. */
bool proxy_close_if_idle(struct wake_proxy *proxy);
/* The port of the listener for this port of this Service, or 0. */
int proxy_find_listener(struct wake_proxy *proxy, const char *service, const char *port_name);
/* Fails with ERROR_EXISTS if that port cannot be had, and another might. */
bool proxy_add_listener(struct wake_proxy *proxy, const struct service *service, const char *port_name, int port,
                        struct error *err);
/* Gives each listener the present state of its Service. The listener of one that is gone refuses its connections. */
void proxy_follow(struct wake_proxy *proxy, struct cache *services);
/* Unless this is set, no connection is relayed to a pod that a NetworkPolicy isolates. */
void proxy_set_bypass(struct wake_proxy *proxy, bool bypasses_network_policy);

enum proxy_refusal {
    REFUSED_SERVICE_FULL,
    REFUSED_CONTROLLER_FULL,
    REFUSED_TIMEOUT,
    REFUSED_NO_PORT,
    REFUSED_ISOLATED,
    REFUSED_CLIENT_LEFT,
    REFUSAL_COUNT
};
struct proxy_counts {
    int64_t held, relayed, accepted;
    int64_t held_left, relayed_left; /* those among them whose client has left */
    int64_t refused[REFUSAL_COUNT];
    int64_t waiting_since; /* of held connections for which no pod is ready, or 0 */
    int64_t last_cold_start;
};
struct proxy_counts proxy_read(struct wake_proxy *proxy);
/* For /metrics. */
void proxy_set_sleeping(struct wake_proxy *proxy, bool sleeping);
