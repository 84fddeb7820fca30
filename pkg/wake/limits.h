/* Who may have a connection or a port. Pure decisions. */
#pragma once
#include "base/common.h"

struct connection_limits {
    int64_t per_service, total;
    int64_t descriptors; /* that the process may have open */
};

struct occupancy {
    int64_t service, total; /* connections open: of the Service that asks, and of all */
    int64_t services, listeners;
};

enum admission { ADMITTED, SERVICE_IS_FULL, CONTROLLER_IS_FULL };
enum admission admit_connection(const struct connection_limits *limits, const struct occupancy *now);
/* Only a Service with less than an equal share may take the places that other Services' clients have left. */
bool has_equal_share(const struct connection_limits *limits, const struct occupancy *now);
bool admit_listener(const struct connection_limits *limits, int64_t listeners);

/* Zero is empty. */
struct port_set {
    uint8_t bits[(UINT16_MAX + 1) / 8];
};
static inline void port_set_add(struct port_set *set, int port) { set->bits[port / 8] |= (uint8_t)(1U << port % 8); }
static inline bool port_set_has(const struct port_set *set, int port) { return set->bits[port / 8] >> port % 8 & 1; }

/* The ports that any slice has named lately, an earlier process's too: traffic for their Services may still arrive.
 * A port is remembered for at least `quarantine` after the last pass that saw it. Zero is empty. */
struct port_history {
    struct port_set recent, earlier;
    int64_t recent_since;
};
/* Call at the start of each pass, and then add the ports in use to `recent`. */
void port_history_age(struct port_history *history, int64_t now, int64_t quarantine);
bool port_history_has(const struct port_history *history, int port);
