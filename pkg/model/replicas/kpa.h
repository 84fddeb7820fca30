/* Knative's decider, step for step: from samples of load to a count of pods, before any bounds.
 * Times are whole seconds that never go back. */
#pragma once
#include "model/replicas/rules.h"
#include "model/replicas/window.h"

struct decider {
    struct window stable, panic;
    bool panicking;
    int64_t panic_since, panic_peak;
    struct delayed_result *delayed; /* one for each tick of the scale-down delay */
    int64_t delayed_count;
};

struct answer {
    int64_t desired; /* REPLICAS_UNKNOWN with no data, and then the averages mean nothing */
    double stable, panic;
    bool panicking;
    enum limit limit;
};

/* With more than one ready pod it starts in panic, so that a restart shrinks nothing. */
void decider_init(struct decider *decider, const struct load_rules *rules, int64_t second, int64_t ready);
void decider_release(struct decider *decider);
/* Whether its windows have the lengths that these rules need. Any other rule may change between ticks. */
bool decider_fits(const struct decider *decider, const struct load_rules *rules);
/* The load summed over all pods in one second. */
void decider_record(struct decider *decider, int64_t second, double load);
struct answer decider_tick(struct decider *decider, const struct load_rules *rules, int64_t second, int64_t ready);
