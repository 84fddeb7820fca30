#include "model/sizing/estimate.h"

#include <math.h>

#include "settings/rules.h"

/* With one confidence interval of history, the lower bound is 0.2% under its estimate. */
static const double lower_bound_doubt = 0.001;

struct memory_rules memory_rules_for(const struct settings *settings, const struct container_policy *policy) {
    struct memory_rules rules = memory_rules_of(settings);
    if (!feature_gate_is_on(settings, "PerVPAConfig")) return rules;
    const struct memory_rules *own = &policy->overrides;
    if (own->interval > 0) rules.interval = own->interval;
    if (own->interval_count > 0) rules.interval_count = own->interval_count;
    if (own->oom_bump_ratio >= 1) rules.oom_bump_ratio = own->oom_bump_ratio;
    if (own->oom_min_bump >= 0) rules.oom_min_bump = own->oom_min_bump;
    return rules;
}

/* The settings that come in a pair, for one resource. */
struct resource_rules {
    double lower_percentile, target_percentile, upper_percentile;
    int64_t confidence_interval, pod_floor, multiple, max_allowed;
};

static struct resource_rules rules_for(enum resource resource, const struct settings *s) {
    if (resource == RESOURCE_CPU)
        return (struct resource_rules){.lower_percentile = s->lower_cpu_percentile,
                                       .target_percentile = s->target_cpu_percentile,
                                       .upper_percentile = s->upper_cpu_percentile,
                                       .confidence_interval = s->cpu_confidence_interval,
                                       .pod_floor = amount_clamp(s->min_cpu_millicores * 0.001 * MILLICORES),
                                       .multiple = s->round_cpu,
                                       .max_allowed = s->max_allowed_cpu};
    return (struct resource_rules){.lower_percentile = s->lower_memory_percentile,
                                   .target_percentile = s->target_memory_percentile,
                                   .upper_percentile = s->upper_memory_percentile,
                                   .confidence_interval = s->memory_confidence_interval,
                                   .pod_floor = amount_clamp(s->min_memory_mb * KIB * KIB),
                                   .multiple = s->round_memory,
                                   .max_allowed = s->max_allowed_memory};
}

static int64_t usage_with_margin(const struct histogram *histogram, double percentile, double margin) {
    int64_t usage = usage_percentile(histogram, percentile);
    return usage + amount_clamp((double)usage * margin);
}

/* How many confidence intervals of history there are, at one sample a minute. */
static double confidence_of(const struct aggregate *aggregate, int64_t interval) {
    double by_length = (double)(aggregate->last - aggregate->first) / (double)interval;
    double by_count = (double)aggregate->count / ((double)interval / TIME_MINUTE);
    return fmax(0, fmin(by_length, by_count));
}

struct recommendation recommendation_estimate(const struct aggregate *aggregate,
                                              const struct estimate_rules *estimate_rules,
                                              const struct settings *settings) {
    struct recommendation result = {0};
    RESOURCE_EACH (r) {
        const struct histogram *histogram = &aggregate->histograms[r];
        struct resource_rules rules = rules_for(r, settings);
        double margin = settings->margin_fraction, confidence = confidence_of(aggregate, rules.confidence_interval);
        double lower = (double)usage_with_margin(histogram, rules.lower_percentile, margin);
        double upper = (double)usage_with_margin(histogram, rules.upper_percentile, margin);
        /* With no confidence these divisions give infinity, and so the widest bounds. */
        double doubt = 1 + lower_bound_doubt / confidence;
        result.amounts[ESTIMATE_LOWER_BOUND][r] = amount_clamp(lower * (1 / (doubt * doubt)));
        result.amounts[ESTIMATE_TARGET][r] = usage_with_margin(histogram, rules.target_percentile, margin);
        result.amounts[ESTIMATE_UPPER_BOUND][r] = amount_clamp(upper * (1 + 1 / confidence));
    }
    recommendation_constrain(&result, estimate_rules, settings);
    return result;
}

static int64_t round_up(int64_t amount, int64_t multiple) { return (amount + multiple - 1) / multiple * multiple; }

struct constrained {
    int64_t amount;
    enum target_limit limited_by;
    bool decimal;
};

static struct constrained constrain(int64_t amount, bool capped, enum resource resource,
                                    const struct estimate_rules *estimate_rules, const struct settings *settings) {
    const struct container_policy *policy = estimate_rules->policy;
    if (policy->uncontrolled[resource]) return (struct constrained){AMOUNT_UNSET};
    struct resource_rules rules = rules_for(resource, settings);
    int64_t floor_share =
        amount_clamp((double)rules.pod_floor * (1 / (double)MAX(estimate_rules->floor_shares, (size_t)1)));
    struct constrained result = {round_up(MAX(amount, floor_share), rules.multiple),
                                 amount < floor_share ? LIMITED_BY_FLOOR : LIMITED_BY_NOTHING};
    if (resource == RESOURCE_CPU && estimate_rules->whole_cores) result.amount = round_up(result.amount, MILLICORES);
    if (!capped) return result;

    int64_t least = policy->min_allowed[resource];
    if (result.amount < least) result = (struct constrained){least, LIMITED_BY_MIN_ALLOWED, policy->min_is_decimal};
    struct constrained most = {policy->max_allowed[resource], LIMITED_BY_MAX_ALLOWED, policy->max_is_decimal};
    if (most.amount <= 0) {
        most.amount = rules.max_allowed;
        most.decimal = !strchr(settings->texts[SETTING_ID_max_allowed_memory], 'i');
    }
    return most.amount > 0 && result.amount > most.amount ? most : result;
}

void recommendation_constrain(struct recommendation *recommendation, const struct estimate_rules *estimate_rules,
                              const struct settings *settings) {
    RESOURCE_EACH (r) {
        recommendation->amounts[ESTIMATE_UNCAPPED_TARGET][r] = recommendation->amounts[ESTIMATE_TARGET][r];
        for (enum estimate e = 0; e < ESTIMATE_COUNT; e++) {
            struct constrained result =
                constrain(recommendation->amounts[e][r], e != ESTIMATE_UNCAPPED_TARGET, r, estimate_rules, settings);
            recommendation->amounts[e][r] = result.amount;
            if (e == ESTIMATE_TARGET) recommendation->limited_by[r] = result.limited_by;
            if (r == RESOURCE_MEMORY) recommendation->memory_is_decimal[e] = result.decimal;
        }
    }
}
