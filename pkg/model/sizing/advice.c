#include "model/sizing/advice.h"

#include "model/sizing/constraints.h"
#include "model/sizing/request_range.h"

const struct container_policy *advice_policy(const struct vpa *vpa, const char *container) {
    return container_policy_for(vpa ? &vpa->policies : NULL, container);
}

/* The pod's floor is shared among its sized containers. Native sidecars get a share without counting, as the VPA
 * recommender does not see them. */
static int64_t floor_for(const struct advice_facts *facts, const struct strategy *strategy, enum resource resource) {
    const struct settings *settings = facts->settings;
    bool is_cpu = resource == RESOURCE_CPU;
    bool is_given = is_cpu ? SETTING_GIVEN(settings, min_cpu_millicores) : SETTING_GIVEN(settings, min_memory_mb);
    if (strategy->floors[resource] && !is_given) return strategy->floors[resource];
    int64_t shares = 0;
    HISTORY_EACH (container, facts->history)
        shares += container->present && !container->is_sidecar && !advice_policy(facts->vpa, container->name)->off;
    int64_t pod_floor =
        amount_clamp(is_cpu ? settings->min_cpu_millicores * 0.001 * MILLICORES : settings->min_memory_mb * KIB * KIB);
    return amount_clamp((double)pod_floor * (1 / (double)MAX(shares, 1)));
}

static int64_t round_up(int64_t amount, int64_t multiple) { return (amount + multiple - 1) / multiple * multiple; }

struct constrained {
    int64_t amount;
    enum target_limit limited_by;
    bool decimal;
};

static struct constrained round_off(const struct advice_facts *facts, const char *container, enum resource resource,
                                    int64_t amount, int64_t least) {
    const struct settings *settings = facts->settings;
    bool is_cpu = resource == RESOURCE_CPU;
    struct constrained result = {
        .amount = round_up(MAX(amount, least), is_cpu ? settings->round_cpu : settings->round_memory),
        .limited_by = amount < least ? LIMITED_BY_FLOOR : LIMITED_BY_NOTHING};
    if (is_cpu && settings->integer_cpu && facts->vpa && list_contains(facts->vpa->whole_core_containers, container))
        result.amount = round_up(result.amount, MILLICORES);
    return result;
}

static struct constrained cap(const struct settings *settings, const struct container_policy *policy,
                              enum resource resource, struct constrained value) {
    if (value.amount < policy->min_allowed[resource])
        value = (struct constrained){.amount = policy->min_allowed[resource],
                                     .limited_by = LIMITED_BY_MIN_ALLOWED,
                                     .decimal = policy->min_is_decimal};
    struct constrained most = {.amount = policy->max_allowed[resource],
                               .limited_by = LIMITED_BY_MAX_ALLOWED,
                               .decimal = policy->max_is_decimal};
    if (most.amount <= 0) {
        most.amount = resource == RESOURCE_CPU ? settings->max_allowed_cpu : settings->max_allowed_memory;
        most.decimal = !strchr(settings->texts[SETTING_ID_max_allowed_memory], 'i');
    }
    return most.amount > 0 && value.amount > most.amount ? most : value;
}

static void constrain(const struct advice_facts *facts, struct advice *advice, enum resource resource,
                      struct estimate_range range) {
    struct recommendation *recommendation = &advice->recommendation;
    const int64_t amounts[ESTIMATE_COUNT] = {[ESTIMATE_LOWER_BOUND] = range.lower,
                                             [ESTIMATE_TARGET] = range.target,
                                             [ESTIMATE_UNCAPPED_TARGET] = range.target,
                                             [ESTIMATE_UPPER_BOUND] = range.upper};
    int64_t least = floor_for(facts, advice->strategy, resource);
    for (enum estimate e = 0; e < ESTIMATE_COUNT; e++) {
        struct constrained value = round_off(facts, recommendation->container, resource, amounts[e], least);
        if (e != ESTIMATE_UNCAPPED_TARGET) value = cap(facts->settings, advice->policy, resource, value);
        recommendation->amounts[e][resource] = value.amount;
        if (e == ESTIMATE_TARGET) recommendation->limited_by[resource] = value.limited_by;
        if (resource == RESOURCE_MEMORY) recommendation->memory_is_decimal[e] = value.decimal;
    }
}

/* A kill is one peak among many, and percentiles can pass over it. So it sets a least value of its own. */
static void clear_oom_kill(const struct advice_facts *facts, struct advice *advice, struct estimate_range *range) {
    struct memory_rules rules = memory_rules_for(facts->settings, advice->policy);
    int64_t needed = advice->worst_kill.amount ? oom_bump(&rules, advice->worst_kill.amount) : 0;
    advice->raised_by_oom = needed > MAX(range->target, floor_for(facts, advice->strategy, RESOURCE_MEMORY));
    range->target = MAX(range->target, needed);
    range->upper = MAX(range->upper, needed);
    if (needed && !advice->strategy->is_exact) range->lower = MAX(range->lower, advice->worst_kill.amount + 1);
}

/* A checkpoint may outlive by far the last time that anything ran. */
static bool is_thin(const struct advice_facts *facts, const struct container_history *container,
                    enum resource resource) {
    const struct settings *settings = facts->settings;
    const struct usage_extent *extent = &container->extents[resource];
    bool is_stale = container->checkpoint.name && extent->last < facts->now - settings->history_length;
    bool is_glimpsed =
        container->is_glimpsed && extent_is_thin(&container->extents[RESOURCE_CPU], settings->min_history);
    return !extent->samples || (settings->min_history && is_stale) || is_glimpsed ||
           extent_is_thin(extent, settings->min_history);
}

/* Whoever reads a target may apply it with no further check. In these modes the VPA project's webhook does: it
 * gives every new pod the target, however short the history, and moves limits in ratio. */
static void hold_back_from_harm(const struct advice_facts *facts, struct advice *advice, enum resource resource,
                                struct estimate_range *range) {
    const struct container *spec = facts->template ? containers_find(facts->template, advice->history->name) : NULL;
    if (!spec || advice->strategy->is_exact) return;
    struct container admitted = *spec;
    if (admitted.requests[resource] == AMOUNT_UNSET) admitted.requests[resource] = admitted.limits[resource];
    bool webhook_applies = facts->vpa && list_contains("Auto,Recreate,Initial", facts->vpa->update_mode);
    bool limit_follows = webhook_applies && !advice->policy->requests_only && admitted.requests[resource] > 0 &&
                         admitted.limits[resource] > 0;
    struct request_range allowed = {0};
    if (webhook_applies && is_thin(facts, advice->history, resource))
        allowed = (struct request_range){.low = MAX(admitted.requests[resource], 0), .low_bound = BOUND_THIN};
    request_range_hold(&allowed, &admitted, &(struct size_goal){.evidence = advice->evidence}, resource, limit_follows);
    if (allowed.low <= range->target) return;
    advice->held_by[resource] = allowed.low_bound;
    range->target = allowed.low;
    range->upper = MAX(range->upper, allowed.low);
}

struct advice advice_for(const struct advice_facts *facts, const struct container_history *container) {
    const struct settings *settings = facts->settings;
    struct advice advice = {.recommendation = {.container = container->name},
                            .history = container,
                            .policy = advice_policy(facts->vpa, container->name),
                            .strategy = strategy_for(facts->vpa, settings),
                            .evidence = evidence_of(container),
                            .worst_kill = history_worst_kill(container, facts->now - settings->history_length)};
    RESOURCE_EACH (r) {
        for (enum estimate e = 0; e < ESTIMATE_COUNT; e++) advice.recommendation.amounts[e][r] = AMOUNT_UNSET;
        bool is_sampled = !histogram_empty(&container->aggregate.histograms[r]);
        bool is_known = is_sampled || (r == RESOURCE_MEMORY && advice.worst_kill.amount);
        if (!is_known || advice.policy->off || advice.policy->uncontrolled[r]) continue;
        struct estimate_range range = is_sampled ? advice.strategy->estimate(container, r, settings)
                                                 : (struct estimate_range){.upper = AMOUNT_MAX};
        if (r == RESOURCE_MEMORY) clear_oom_kill(facts, &advice, &range);
        hold_back_from_harm(facts, &advice, r, &range);
        constrain(facts, &advice, r, range);
        advice.has_target = true;
        advice.thin |= is_thin(facts, container, r);
    }
    return advice;
}

struct size_goal advice_goal(const struct advice *advice, const struct settings *settings) {
    struct size_goal goal =
        constraints_goal(&advice->recommendation, advice->policy, advice->worst_kill.amount, settings);
    goal.thin = advice->thin;
    goal.evidence = advice->evidence;
    return goal;
}
