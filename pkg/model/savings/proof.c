#include "model/savings/proof.h"

#include <math.h>

void proof_add(struct proof *sum, const struct proof *more) {
    sum->trials += more->trials;
    sum->limit_reached += more->limit_reached;
    sum->memory_above_request += more->memory_above_request;
    sum->cpu_samples += more->cpu_samples;
    sum->cpu_above_request += more->cpu_above_request;
}

double proof_cpu_share(const struct proof *proof) {
    return proof->cpu_samples > 0 ? proof->cpu_above_request / proof->cpu_samples : NAN;
}

static struct proof try_days(const struct logged_day *days, size_t count, const struct container *size) {
    const int64_t *requests = size->requests, *limits = size->limits;
    struct proof proof = {.trials = 1};
    for (const struct logged_day *day = days; day < days + count; day++) {
        int64_t memory = day->peaks[RESOURCE_MEMORY];
        proof.limit_reached |= (limits[RESOURCE_MEMORY] > 0 && memory >= limits[RESOURCE_MEMORY]) ||
                               (limits[RESOURCE_CPU] > 0 && day->peaks[RESOURCE_CPU] > limits[RESOURCE_CPU]);
        proof.memory_above_request |= requests[RESOURCE_MEMORY] > 0 && memory > requests[RESOURCE_MEMORY];
        if (requests[RESOURCE_CPU] <= 0) continue;
        proof.cpu_samples += (double)day->cpu_samples;
        proof.cpu_above_request += logged_day_samples_above(day, requests[RESOURCE_CPU]);
    }
    return proof;
}

struct proof proof_replay(const struct usage_log *log, const struct container *size) {
    return try_days(log->days, log->day_count, size);
}

/* The day's CPU samples all count at its middle, and its memory by its peak. */
static void learn_day(struct container_history *history, const struct logged_day *day,
                      const struct backtest_facts *facts) {
    int64_t middle = day->cpu_samples ? (day->first + day->last) / 2 : day->day * TIME_DAY;
    int64_t worth = MAX(day->step / TIME_MINUTE, 1);
    for (const struct cpu_bucket *bucket = day->buckets; bucket && bucket < day->buckets + day->bucket_count; bucket++)
        if (bucket->count)
            aggregate_add_cpu(&history->aggregate, &(struct sample_cursor){0}, middle, bucket->most,
                              bucket->count * worth);
    struct memory_rules rules = memory_rules_for(facts->settings, advice_policy(facts->vpa, history->name));
    if (day->peaks[RESOURCE_MEMORY])
        aggregate_add_memory(&history->aggregate, &(struct sample_cursor){0}, &rules, middle,
                             day->peaks[RESOURCE_MEMORY]);
    RESOURCE_EACH (r) {
        history_add_peak(history, r, (struct sample){.time = middle, .amount = day->peaks[r]});
        extent_add(&history->extents[r], (struct usage_extent){.first = day->first - day->step,
                                                               .last = day->last,
                                                               .samples = day->cpu_samples * worth});
    }
}

struct proof proof_backtest(const struct backtest_facts *facts) {
    struct proof proof = {0};
    struct arena scratch = {0};
    struct workload_history known = {0};
    struct container today = *facts->today;
    struct containers template = {&today, 1};
    struct container_history *history = history_container(&known, today.name, facts->settings);
    history->present = history->has_loose_samples = true;
    for (size_t i = 1; i < facts->log->day_count; i++) {
        const struct logged_day *day = &facts->log->days[i];
        learn_day(history, day - 1, facts);
        history_trim(history, facts->settings, advice_policy(facts->vpa, today.name));
        struct advice advice = advice_for(&(struct advice_facts){.history = &known,
                                                                 .vpa = facts->vpa,
                                                                 .template = &template,
                                                                 .settings = facts->settings,
                                                                 .now = day->day * TIME_DAY},
                                          history);
        if (!advice.has_target || advice.thin) continue;
        struct size_goal goal = advice_goal(&advice, facts->settings);
        memcpy(goal.held_by_hpa, facts->is_held, sizeof goal.held_by_hpa);
        struct sized sized = sizing_decide(
            &scratch,
            &(struct sizing_facts){.containers = template, .goals = &goal, .threshold = facts->settings->min_change});
        struct proof trial = try_days(day, 1, &sized.containers.items[0]);
        proof_add(&proof, &trial);
        arena_reset(&scratch);
    }
    history_release(&known);
    arena_release(&scratch);
    return proof;
}
