/* Stands between live readings and the decider, which counts a second without a sample as zero load. It gives every
 * second the last good reading, and knows for how long readings have been good. Times are whole seconds. */
#pragma once
#include "model/replicas/kpa.h"

/* Zero is a collector that has read nothing. */
struct collector {
    bool has_reading;
    double reading;
    int64_t filled;     /* the last second that the decider was given */
    int64_t good_since; /* the first good reading after the last failure */
    int64_t failures;   /* in a row */
};

/* A good reading. It counts for this second, or from the next if this one is filled already. */
void collector_accept(struct collector *collector, struct decider *decider, int64_t second, double load);
void collector_fail(struct collector *collector);
/* Repeats the last good reading up to and including this second. */
void collector_fill(struct collector *collector, struct decider *decider, int64_t second);

static inline bool collector_is_good(const struct collector *collector) {
    return collector->has_reading && collector->failures == 0;
}
/* The second from which the whole stable window holds good readings, if they stay good. */
int64_t collector_trusted_at(const struct collector *collector, const struct decider *decider);
