#include "wake/limits.h"

#include <string.h>

/* Left for the API server, Prometheus and scrapes: half of a small limit, and at most this many. */
enum { MOST_SPARED_DESCRIPTORS = 2048, DESCRIPTORS_PER_CONNECTION = 2 };
/* Beyond this share of the total, only a Service with less than an equal share gets more. */
enum { CROWDED_PERCENT = 90 };

static int64_t usable_descriptors(const struct connection_limits *limits) {
    return limits->descriptors - MIN(limits->descriptors / 2, MOST_SPARED_DESCRIPTORS);
}

static int64_t usable_total(const struct connection_limits *limits, const struct occupancy *now) {
    return MIN(limits->total, (usable_descriptors(limits) - now->listeners) / DESCRIPTORS_PER_CONNECTION);
}

bool has_equal_share(const struct connection_limits *limits, const struct occupancy *now) {
    return now->service * now->services >= usable_total(limits, now);
}

enum admission admit_connection(const struct connection_limits *limits, const struct occupancy *now) {
    if (now->service >= limits->per_service) return SERVICE_IS_FULL;
    int64_t total = usable_total(limits, now);
    bool crowded = now->total >= total * CROWDED_PERCENT / 100;
    return now->total >= total || (crowded && has_equal_share(limits, now)) ? CONTROLLER_IS_FULL : ADMITTED;
}

bool admit_listener(const struct connection_limits *limits, int64_t listeners) {
    return listeners < usable_descriptors(limits) / 2;
}

void port_history_age(struct port_history *history, int64_t now, int64_t quarantine) {
    if (now - history->recent_since < quarantine) return;
    history->earlier = history->recent;
    memset(&history->recent, 0, sizeof history->recent);
    history->recent_since = now;
}

bool port_history_has(const struct port_history *history, int port) {
    return port_set_has(&history->recent, port) || port_set_has(&history->earlier, port);
}
