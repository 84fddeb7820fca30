/* The Knative Pod Autoscaler (KPA): from samples of load to a count of pods, before any bounds.
 * Times are whole seconds that never go back. */
#pragma once
#include "model/replicas/recent_max.h"
#include "model/replicas/rules.h"
#include "model/replicas/window.h"

struct kpa {
    struct load_window stable, panic;
    bool panicking;
    int64_t panic_since, panic_peak;
    struct recent_max delayed; /* over the ticks of the scale-down delay */
};

struct kpa_facts {
    int64_t second, ready;
    /* The present count, which no limit on growth goes below and no limit on shrinking goes above. With
     * REPLICAS_UNKNOWN the limits are Knative's, which can do both. */
    int64_t current;
    bool is_stale; /* The latest samples only repeat an old reading, so they neither start nor prolong a panic. */
};

struct kpa_answer {
    int64_t desired; /* REPLICAS_UNKNOWN with no data, and then the averages mean nothing */
    double stable, panic;
    bool panicking;
    enum replica_limit limit;
};

/* With more than one ready pod it starts in panic, so that a restart shrinks nothing. */
void kpa_init(struct kpa *kpa, const struct load_rules *rules, int64_t second, int64_t ready);
void kpa_release(struct kpa *kpa);
/* Whether its windows have the lengths that these rules need. Any other rule may change between ticks. */
bool kpa_fits(const struct kpa *kpa, const struct load_rules *rules);
/* The load summed over all pods in one second. */
void kpa_record(struct kpa *kpa, int64_t second, double load);
struct kpa_answer kpa_tick(struct kpa *kpa, const struct load_rules *rules, const struct kpa_facts *facts);
