#include "model/replicas/gap_filler.h"

void collector_accept(struct collector *collector, struct decider *decider, int64_t second, double load) {
    collector_fill(collector, decider, second - 1);
    if (!collector_is_good(collector)) collector->good_since = second;
    if (!collector->has_reading) collector->filled = second - 1;
    collector->has_reading = true;
    collector->reading = load;
    collector->failures = 0;
    collector_fill(collector, decider, second);
}

void collector_fail(struct collector *collector) { collector->failures++; }

void collector_fill(struct collector *collector, struct decider *decider, int64_t second) {
    if (!collector->has_reading || second <= collector->filled) return;
    /* A whole window without a tick means that this process stood still, and saw nothing of that time. */
    if (second - collector->filled > decider->stable.length) {
        collector->filled = second - decider->stable.length;
        collector->good_since = second;
    }
    while (collector->filled < second) decider_record(decider, ++collector->filled, collector->reading);
}

int64_t collector_trusted_at(const struct collector *collector, const struct decider *decider) {
    return collector->good_since + decider->stable.length;
}
