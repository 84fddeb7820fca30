#include "model/sizing/aggregate.h"

#include "settings/rules.h"

static const double cpu_sample_weight = 0.1, memory_peak_weight = 1;

int64_t amount_clamp(double amount) {
    if (amount > (double)AMOUNT_MAX) return AMOUNT_MAX;
    return amount > 0 ? (int64_t)amount : 0;
}

int64_t percentile_amount(const struct histogram *histogram, double percentile) {
    double value = histogram_percentile(histogram, percentile);
    return amount_clamp(histogram->resource == RESOURCE_CPU ? value * MILLICORES : value);
}

struct aggregate aggregate_new(const struct settings *settings) {
    return (struct aggregate){
        .histograms = {[RESOURCE_CPU] = histogram_new(RESOURCE_CPU, settings->cpu_half_life),
                       [RESOURCE_MEMORY] = histogram_new(RESOURCE_MEMORY, settings->memory_half_life)}};
}

void aggregate_release(struct aggregate *aggregate) {
    RESOURCE_EACH (r) histogram_release(&aggregate->histograms[r]);
    aggregate->first = aggregate->last = aggregate->count = 0;
}

static void note_samples(struct aggregate *aggregate, int64_t first, int64_t last, int64_t count) {
    if (first && (!aggregate->first || first < aggregate->first)) aggregate->first = first;
    aggregate->last = MAX(aggregate->last, last);
    aggregate->count += count;
}

void aggregate_merge(struct aggregate *into, struct aggregate *other) {
    RESOURCE_EACH (r) histogram_merge(&into->histograms[r], &other->histograms[r]);
    note_samples(into, other->first, other->last, other->count);
}

bool aggregate_has_samples(const struct aggregate *aggregate) {
    return !histogram_empty(&aggregate->histograms[RESOURCE_CPU]) ||
           !histogram_empty(&aggregate->histograms[RESOURCE_MEMORY]);
}

struct memory_rules memory_rules_for(const struct settings *settings, const struct container_policy *policy) {
    struct memory_rules rules = {.interval = settings->memory_interval,
                                 .interval_count = settings->memory_interval_count,
                                 .oom_bump_ratio = settings->oom_bump_ratio,
                                 .oom_min_bump = settings->oom_min_bump};
    if (!feature_gate_is_on(settings, "PerVPAConfig")) return rules;
    const struct memory_rules *own = &policy->overrides;
    if (own->interval > 0) rules.interval = own->interval;
    if (own->interval_count > 0) rules.interval_count = own->interval_count;
    if (own->oom_bump_ratio >= 1) rules.oom_bump_ratio = own->oom_bump_ratio;
    if (own->oom_min_bump >= 0) rules.oom_min_bump = own->oom_min_bump;
    return rules;
}

int64_t oom_bump(const struct memory_rules *rules, int64_t level) {
    level = MIN(MAX(level, 0), AMOUNT_MAX);
    return MAX(level + amount_clamp(rules->oom_min_bump), amount_clamp((double)level * rules->oom_bump_ratio));
}

void aggregate_add_cpu(struct aggregate *aggregate, struct sample_cursor *state, int64_t time, int64_t millicores,
                       int64_t worth) {
    if (state->has_cpu && time <= state->last_cpu) return;
    state->has_cpu = true;
    state->last_cpu = time;
    histogram_add(&aggregate->histograms[RESOURCE_CPU], (double)millicores / MILLICORES,
                  cpu_sample_weight * (double)worth, time);
    note_samples(aggregate, time, time, worth);
}

/* Makes `bytes` the peak of the window that holds `time`, if it is one. */
static bool raise_peak(struct histogram *peaks, struct sample_cursor *state, int64_t interval, int64_t time,
                       int64_t bytes) {
    if (!state->has_memory) state->window_end = time;
    state->has_memory = true;
    state->last_memory = time;
    if (time >= state->window_end) {
        state->window_end += ((time - state->window_end) / interval + 1) * interval;
        state->peak = state->oom_peak = 0;
    } else {
        int64_t peak = MAX(state->peak, state->oom_peak);
        if (peak == 0 || bytes <= peak) return false;
        histogram_subtract(peaks, (double)peak, memory_peak_weight, state->window_end);
    }
    histogram_add(peaks, (double)bytes, memory_peak_weight, state->window_end);
    return true;
}

void aggregate_add_memory(struct aggregate *aggregate, struct sample_cursor *state, const struct memory_rules *rules,
                          int64_t time, int64_t bytes) {
    if (state->has_memory && time < state->last_memory) return;
    if (raise_peak(&aggregate->histograms[RESOURCE_MEMORY], state, rules->interval, time, bytes)) state->peak = bytes;
}

bool aggregate_add_oom(struct aggregate *aggregate, struct sample_cursor *state, const struct memory_rules *rules,
                       int64_t time, int64_t bytes) {
    if (state->has_memory && time < state->window_end - rules->interval) return false;
    int64_t needed = oom_bump(rules, MAX(bytes, state->peak));
    if (raise_peak(&aggregate->histograms[RESOURCE_MEMORY], state, rules->interval, time, needed))
        state->oom_peak = needed;
    return true;
}
