/* Takes connections, holds them, and relays them to ready pods, on a task of its own that never waits for the API.
 * A gate is one policy's share of it; a door is a gate's listening port for one port of a Service. Safe from any
 * thread. */
#pragma once
#include "wake/allowance.h"
#include "wake/service.h"

struct relay;
struct gate;

struct relay_settings {
    struct connection_limits limits; /* the relay fills in `descriptors` */
    int64_t hold_timeout;
};

enum gate_news { GATE_ARRIVAL = 1, GATE_REFUSAL = 2, GATE_EMPTIED = 4 };
/* Called on the relay's task, with no lock held. `news` is a set of those. */
typedef void relay_listener(void *context, const char *key, unsigned news);

/* Raises the process's limit of descriptors as far as it may. Returns NULL on failure. */
struct relay *relay_start(struct cache *pods, relay_listener *listener, void *context, struct error *err);
void relay_configure(struct relay *relay, const struct relay_settings *settings);
/* Resets every connection, and frees the gates too. Ignores NULL. */
void relay_finish(struct relay *relay);
/* Doors on these ports stay open. Any other closes once it has been missing from these calls for `quarantine`. */
void relay_keep_ports(struct relay *relay, const struct port_set *ports, int64_t quarantine);

/* The key is "namespace/name". */
struct gate *gate_open(struct relay *relay, const char *key);
/* Frees the gate if it has neither a door nor a connection, and tells whether it did. */
bool gate_close_if_idle(struct gate *gate);
/* The port of the door for this port of this Service, or 0. */
int gate_find_door(struct gate *gate, const char *service, const char *port_name);
/* Fails with ERROR_EXISTS if that port cannot be had, and another might. */
bool gate_add_door(struct gate *gate, const struct service *service, const char *port_name, int port,
                   struct error *err);
/* Gives each door the present state of its Service. The door of one that is gone refuses its connections. */
void gate_follow(struct gate *gate, struct cache *services);

enum refusal { REFUSED_SERVICE_FULL, REFUSED_CONTROLLER_FULL, REFUSED_TIMEOUT, REFUSED_NO_PORT, REFUSAL_COUNT };
struct gate_counts {
    int64_t held, relayed, accepted;
    int64_t refused[REFUSAL_COUNT];
    int64_t waiting_since; /* of held connections for which no pod is ready, or 0 */
    int64_t last_cold_start;
};
struct gate_counts gate_read(struct gate *gate);
/* For /metrics. */
void gate_set_sleeping(struct gate *gate, bool sleeping);
