/* The VPA recommender's summary of usage: every CPU sample counts, and memory counts one peak for each interval. */
#pragma once
#include "model/sizing/histogram.h"
#include "objects/vpa.h"

/* Truncates into 0 to AMOUNT_MAX. */
int64_t amount_clamp(double amount);
/* histogram_percentile, in millicores or bytes. */
int64_t percentile_amount(const struct histogram *histogram, double percentile);

/* The history of one container of one workload, over all its pods. */
struct aggregate {
    struct histogram histograms[RESOURCE_COUNT];
    int64_t first, last; /* times of CPU samples; 0 if there is none */
    int64_t count;       /* of CPU samples */
};
struct aggregate aggregate_new(const struct settings *settings);
void aggregate_release(struct aggregate *aggregate);
void aggregate_merge(struct aggregate *into, struct aggregate *other);
/* An OOM kill is a sample too. */
bool aggregate_has_samples(const struct aggregate *aggregate);

/* What is remembered of one container of one pod between its samples. It starts zeroed. */
struct sample_cursor {
    int64_t last_cpu, last_memory;
    int64_t window_end, peak, oom_peak;
    int32_t lowest_cpu; /* In the stretch of PLATEAU_TIME that last_cpu is in; 0 if its start was not seen. */
    bool has_cpu, has_memory;
};

/* The settings' rules, with the policy's own where the feature gate PerVPAConfig is on. */
struct memory_rules memory_rules_for(const struct settings *settings, const struct container_policy *policy);
/* The memory that clears an OOM kill at this level. Every route takes its figure from here. */
int64_t oom_bump(const struct memory_rules *rules, int64_t level);

/* Samples that are out of order are dropped. One that stands for several, as a 5-minute step does for five, counts as
 * `worth` toward confidence and in weight. */
void aggregate_add_cpu(struct aggregate *aggregate, struct sample_cursor *state, int64_t time, int64_t millicores,
                       int64_t worth);
void aggregate_add_memory(struct aggregate *aggregate, struct sample_cursor *state, const struct memory_rules *rules,
                          int64_t time, int64_t bytes);
/* `bytes` is the container's request, or its usage at an eviction. Returns false if the kill is too old to count. */
bool aggregate_add_oom(struct aggregate *aggregate, struct sample_cursor *state, const struct memory_rules *rules,
                       int64_t time, int64_t bytes);
