/* Samples going in, and recommendations coming out. Pure. */
#include <math.h>

#include "vertical/recommend/study.h"

enum { PEAK_LEAST_MILLICORES = 10, PEAK_LEAST_MIB = 16 };

/* Reorders the values so that the one of this rank is in its sorted place, with no smaller one after it. */
static void select_rank(int64_t *values, ptrdiff_t count, ptrdiff_t rank) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        int64_t pivot = values[low + (high - low) / 2];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot) i++;
            while (values[j] > pivot) j--;
            if (i > j) break;
            int64_t swapped = values[i];
            values[i++] = values[j];
            values[j--] = swapped;
        }
        if (j < rank) low = i;
        if (rank < i) high = j;
    }
}

/* Between the two nearest ranks, as Prometheus's quantile_over_time. */
static int64_t exact_percentile(const struct history_sample *samples, size_t count) {
    int64_t *values = heap_alloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = samples[i].amount;
    double place = BUSY_PERCENTILE * (double)(count - 1);
    size_t rank = (size_t)place;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
    int64_t below = values[rank], above = values[count - 1];
    for (size_t i = rank + 1; i < count; i++) above = MIN(above, values[i]);
    free(values);
    return below + llround((double)(above - below) * (place - (double)rank));
}

size_t timeline_slot(const struct timeline *timeline, int64_t time) {
    int64_t slot = (time - timeline->start) * TIMELINE_SLOTS / (timeline->end - timeline->start + 1);
    return (size_t)MAX(0, MIN(slot, TIMELINE_SLOTS - 1));
}

static void draw(struct study *study, struct evidence *evidence, const struct history_sample *samples, size_t count) {
    struct timeline *timeline = evidence->timeline;
    if (!timeline) {
        timeline = evidence->timeline = ARENA_NEW(&study->arena, struct timeline);
        timeline->start = study->timeline_start;
        timeline->end = study->timeline_end;
        for (size_t i = 0; i < TIMELINE_SLOTS; i++) timeline->slots[i] = NAN;
    }
    for (size_t i = 0; i < count; i++) {
        double *most = &timeline->slots[timeline_slot(timeline, samples[i].time)];
        *most = fmax(*most, (double)samples[i].amount);
    }
}

static const struct container_policy *policy_of(const struct subject *subject,
                                                const struct studied_container *studied) {
    return container_policy_for(subject->vpa ? &subject->vpa->policies : NULL, studied->name);
}

void study_take(struct study *study, struct studied_container *studied, enum resource r,
                const struct history_sample *samples, size_t count, int64_t step) {
    if (!count) return;
    struct evidence *evidence = &studied->evidence[r];
    struct memory_rules rules = memory_rules_of(study->settings);
    struct usage_state state = {0};
    int64_t worth = MAX(step / TIME_MINUTE, 1), first = samples[0].time - step;
    for (size_t i = 0; i < count; i++) {
        if (r == RESOURCE_CPU) {
            usage_add_cpu(&studied->usage, &state, samples[i].time, samples[i].amount, worth);
        } else {
            usage_add_memory(&studied->usage, &state, &rules, samples[i].time, samples[i].amount);
            evidence->peak = MAX(evidence->peak, samples[i].amount);
        }
    }
    if (r == RESOURCE_CPU && (study->strategy == STRATEGY_PEAK || study->keeps_timelines)) {
        int64_t busy = exact_percentile(samples, count);
        evidence->peak = MAX(evidence->peak, busy);
    }
    evidence->first = evidence->samples ? MIN(evidence->first, first) : first;
    evidence->last = MAX(evidence->last, samples[count - 1].time);
    evidence->samples += (int64_t)count * worth;
    if (study->keeps_timelines && study->timeline_end) draw(study, evidence, samples, count);
}

void study_forget(struct study *study, enum source source) {
    VEC_EACH (subject, &study->subjects) {
        if ((*subject)->source != source) continue;
        (*subject)->source = SOURCE_NONE;
        VEC_EACH (studied, &(*subject)->containers) {
            aggregate_release(&studied->usage);
            memset(studied->evidence, 0, sizeof studied->evidence);
        }
    }
}

static const struct evidence *leading(const struct studied_container *studied) {
    return &studied->evidence[studied->evidence[RESOURCE_CPU].samples ? RESOURCE_CPU : RESOURCE_MEMORY];
}

int64_t studied_samples(const struct studied_container *studied) { return leading(studied)->samples; }

int64_t studied_history(const struct studied_container *studied) {
    return leading(studied)->last - leading(studied)->first;
}

static bool is_thin(const struct study *study, const struct subject *subject, const struct evidence *evidence) {
    const struct settings *settings = study->settings;
    if (!evidence->samples || !settings->min_history) return false;
    bool is_stale = subject->source == SOURCE_CHECKPOINTS && evidence->last < study->now - settings->history_length;
    return is_stale || history_is_thin(evidence->last - evidence->first, evidence->samples, settings->min_history);
}

static struct recommendation estimate_peak(const struct studied_container *studied, const struct settings *settings) {
    struct recommendation result = {0};
    int64_t memory = studied->evidence[RESOURCE_MEMORY].peak;
    for (enum estimate e = 0; e < ESTIMATE_COUNT; e++) {
        result.amounts[e][RESOURCE_CPU] = studied->evidence[RESOURCE_CPU].peak;
        result.amounts[e][RESOURCE_MEMORY] = amount_clamp(round((double)memory * (1 + settings->margin_fraction)));
    }
    return result;
}

/* The VPA's floors are part of its rule. The peak rule has them only on request. */
static void constrain(const struct study *study, struct recommendation *result,
                      const struct estimate_rules *estimate_rules) {
    struct settings settings = *study->settings;
    double shares = (double)MAX(estimate_rules->floor_shares, (size_t)1);
    bool is_peak = study->strategy == STRATEGY_PEAK;
    if (is_peak && !SETTING_GIVEN(&settings, min_cpu_millicores))
        settings.min_cpu_millicores = PEAK_LEAST_MILLICORES * shares;
    if (is_peak && !SETTING_GIVEN(&settings, min_memory_mb)) settings.min_memory_mb = PEAK_LEAST_MIB * shares;
    recommendation_constrain(result, estimate_rules, &settings);
}

/* A kill is one peak among many, and percentiles can pass over it. So it sets a least value of its own. */
static void clear_oom_kill(const struct study *study, struct studied_container *studied,
                           const struct estimate_rules *estimate_rules) {
    struct memory_rules rules = memory_rules_for(study->settings, studied->policy);
    double level = (double)studied->worst_kill.level;
    int64_t needed = amount_clamp(fmax(level + rules.oom_min_bump, level * rules.oom_bump_ratio));
    struct recommendation raised = studied->result, *result = &studied->result;
    if (studied->worst_kill.level == 0 || result->amounts[ESTIMATE_UNCAPPED_TARGET][RESOURCE_MEMORY] >= needed) return;
    raised.amounts[ESTIMATE_TARGET][RESOURCE_MEMORY] = needed;
    raised.amounts[ESTIMATE_UPPER_BOUND][RESOURCE_MEMORY] =
        MAX(raised.amounts[ESTIMATE_UPPER_BOUND][RESOURCE_MEMORY], needed);
    constrain(study, &raised, estimate_rules);
    for (enum estimate e = ESTIMATE_TARGET; e < ESTIMATE_COUNT; e++) {
        result->amounts[e][RESOURCE_MEMORY] = raised.amounts[e][RESOURCE_MEMORY];
        result->memory_is_decimal[e] = raised.memory_is_decimal[e];
    }
    result->limited_by[RESOURCE_MEMORY] = raised.limited_by[RESOURCE_MEMORY];
    studied->raised_by_oom = !studied->policy->uncontrolled[RESOURCE_MEMORY];
}

static void conclude(const struct study *study, const struct subject *subject, struct studied_container *studied,
                     size_t floor_shares) {
    struct estimate_rules estimate_rules = {studied->policy, floor_shares};
    struct recommendation *result = &studied->result;
    if (study->strategy == STRATEGY_PEAK) {
        *result = estimate_peak(studied, study->settings);
        constrain(study, result, &estimate_rules);
    } else {
        *result = recommendation_estimate(&studied->usage, &estimate_rules, study->settings);
    }
    result->container = studied->name;
    studied->worst_kill = oom_kills_worst(&subject->kills, studied->name, study->now - study->settings->history_length);
    clear_oom_kill(study, studied, &estimate_rules);
    RESOURCE_EACH (r) {
        bool is_known = studied->evidence[r].samples || (r == RESOURCE_MEMORY && studied->worst_kill.level);
        for (enum estimate e = 0; e < ESTIMATE_COUNT && (!is_known || studied->policy->off); e++)
            result->amounts[e][r] = AMOUNT_UNSET;
        if (result->amounts[ESTIMATE_TARGET][r] == AMOUNT_UNSET) {
            result->limited_by[r] = LIMITED_BY_NOTHING;
            continue;
        }
        studied->has_result = true;
        studied->thin |= !studied->evidence[r].samples || is_thin(study, subject, &studied->evidence[r]);
    }
}

void study_conclude(struct study *study) {
    VEC_EACH (subject, &study->subjects) {
        size_t floor_shares = 0;
        VEC_EACH (studied, &(*subject)->containers) {
            studied->policy = policy_of(*subject, studied);
            floor_shares += !studied->policy->off && !(studied->spec && studied->spec->role == CONTAINER_SIDECAR);
        }
        VEC_EACH (studied, &(*subject)->containers) conclude(study, *subject, studied, floor_shares);
    }
}
