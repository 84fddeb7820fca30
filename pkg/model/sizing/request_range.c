#include "model/sizing/request_range.h"

static void at_least(struct request_range *allowed, enum resource r, int64_t amount, enum bound bound) {
    if (whole_up(r, amount) > allowed->low) allowed->low = whole_up(r, amount), allowed->low_bound = bound;
}

static void at_most(struct request_range *allowed, enum resource r, int64_t amount, enum bound bound) {
    if (whole_down(r, amount) < allowed->high) allowed->high = whole_down(r, amount), allowed->high_bound = bound;
}

/* A limit kills or throttles, so it gets a wider margin than a request. */
enum { LIMIT_MARGIN_PERCENT = 115, AT_LIMIT_PERCENT = 95 };

static int64_t with_margin(int64_t amount) { return fraction_up(amount, LIMIT_MARGIN_PERCENT, PERCENT); }

static int64_t clear_of_kill(const struct size_goal *goal) {
    return goal->oom_level ? MIN(MAX(goal->oom_bump, goal->oom_level + 1), POD_RESOURCES_MAX) : 0;
}

/* The least to which a limit rises, once it has to. Bursts are left out, since page cache fills any limit. */
static int64_t needed_limit(const struct size_goal *goal, enum resource r) {
    return whole_up(r, MAX(with_margin(goal->evidence.peak[r]), r == RESOURCE_MEMORY ? clear_of_kill(goal) : 0));
}

/* A request of zero has no ratio to keep. */
static bool limit_follows(const struct sizing_facts *sizing, size_t index, enum resource r) {
    const struct container *container = &sizing->containers.items[index];
    const struct size_goal *goal = &sizing->goals[index];
    return container->limits[r] > 0 && container->requests[r] > 0 && !goal->requests_only &&
           (goal->keeps_ratio || pod_resources_qos(&sizing->containers) == QOS_GUARANTEED);
}

static int64_t within_range(const struct size_range *range, enum resource r, int64_t request, int64_t limit) {
    if (range->max) limit = MIN(limit, whole_down(r, range->max));
    return range->ratio ? MIN(limit, whole_down(r, fraction_down(request, range->ratio, RATIO_ONE))) : limit;
}

int64_t request_range_limit_for(const struct sizing_facts *sizing, size_t index, enum resource r, int64_t request) {
    const struct container *container = &sizing->containers.items[index];
    const struct size_goal *goal = &sizing->goals[index];
    int64_t present = container->limits[r], limit = needed_limit(goal, r);
    if (limit_follows(sizing, index, r)) {
        int64_t in_ratio = whole_up(r, fraction_up(request, present, container->requests[r]));
        /* A kill lifts the request to the old limit. Multiplying that by the ratio again would soon fill the node. */
        limit = r == RESOURCE_MEMORY && goal->oom_level ? MIN(in_ratio, MAX(whole_up(r, present), limit)) : in_ratio;
    } else if (present == AMOUNT_UNSET || request <= present) {
        return present;
    }
    return MAX(within_range(&sizing->container_range[r], r, request, limit), request);
}

int64_t request_range_lifted_limit(const struct container *container, const struct size_goal *goal,
                                   const struct size_range *range) {
    int64_t present = container->limits[RESOURCE_MEMORY];
    bool is_too_low = present <= goal->oom_level || present < goal->evidence.peak[RESOURCE_MEMORY];
    if (present <= 0 || !is_too_low || goal->requests_only || !goal->target[RESOURCE_MEMORY]) return present;
    int64_t request = container->requests[RESOURCE_MEMORY];
    return MAX(present, within_range(range, RESOURCE_MEMORY, request, needed_limit(goal, RESOURCE_MEMORY)));
}

/* Holds the request where the limit that follows it is at least `least`, or else where it is. */
static void hold_limit(struct request_range *allowed, const struct container *container, enum resource r, int64_t least,
                       enum bound bound) {
    int64_t request = container->requests[r], limit = container->limits[r];
    /* One unit more, since the LimitRange's ratio may round the limit down. */
    int64_t enough = request == limit ? least : fraction_up(whole_up(r, least) + whole_unit(r), request, limit);
    if (least) at_least(allowed, r, MIN(enough, request), bound);
}

void request_range_hold(struct request_range *allowed, const struct container *container, const struct size_goal *goal,
                        enum resource r, bool follows) {
    const struct usage_evidence *evidence = &goal->evidence;
    int64_t request = container->requests[r], limit = container->limits[r];
    if (r == RESOURCE_CPU) {
        bool is_at_limit = evidence->busy_cpu >= fraction_up(limit, AT_LIMIT_PERCENT, PERCENT);
        if (limit > 0 && (evidence->throttled || is_at_limit)) at_least(allowed, r, request, BOUND_THROTTLED);
    } else {
        if (evidence->leaking) at_least(allowed, r, request, BOUND_LEAK);
        at_least(allowed, r, MIN(with_margin(container->heap_mib * MIB), request), BOUND_HEAP);
    }
    if (!follows) return;
    if (r == RESOURCE_MEMORY) {
        hold_limit(allowed, container, r, clear_of_kill(goal), BOUND_OOM);
        hold_limit(allowed, container, r, goal->memory_in_use ? goal->memory_in_use + 1 : 0, BOUND_IN_USE);
    }
    hold_limit(allowed, container, r, with_margin(evidence->burst[r]), BOUND_PEAK);
}

struct request_range request_range_of(const struct sizing_facts *sizing, size_t index, enum resource r) {
    const struct container *container = &sizing->containers.items[index];
    const struct size_goal *goal = &sizing->goals[index];
    const struct size_range *range = &sizing->container_range[r];
    int64_t request = container->requests[r], limit = container->limits[r];
    bool follows = limit_follows(sizing, index, r),
         is_guaranteed = pod_resources_qos(&sizing->containers) == QOS_GUARANTEED;
    struct request_range allowed = {.low = whole_unit(r), .high = POD_RESOURCES_MAX};
    if (goal->most[r]) at_most(&allowed, r, goal->most[r], BOUND_POLICY);
    if (range->max) at_most(&allowed, r, range->max, BOUND_RANGE_MAX);
    at_least(&allowed, r, range->min, BOUND_RANGE_MIN);
    /* After a kill the limit does not grow in ratio. */
    if (follows && range->max && !(r == RESOURCE_MEMORY && goal->oom_level))
        at_most(&allowed, r, fraction_down(whole_down(r, range->max), request, limit), BOUND_RANGE_MAX);
    if (!follows && limit != AMOUNT_UNSET) {
        if (goal->requests_only) at_most(&allowed, r, limit, BOUND_LIMIT);
        if (range->ratio) at_least(&allowed, r, fraction_up(limit, RATIO_ONE, range->ratio), BOUND_RANGE_RATIO);
        if (is_guaranteed) at_least(&allowed, r, limit, BOUND_QOS);
    }
    if (goal->thin) at_least(&allowed, r, request, BOUND_THIN);
    if (goal->no_fall[r]) at_least(&allowed, r, request, goal->no_fall[r]);
    if (goal->no_rise[r]) at_most(&allowed, r, MAX(request, 0), goal->no_rise[r]);
    request_range_hold(&allowed, container, goal, r, follows);
    /* Where the limit cannot clear a kill by itself, the request has to. */
    if (r == RESOURCE_MEMORY && goal->oom_level && (limit == AMOUNT_UNSET || is_guaranteed || goal->requests_only))
        at_least(&allowed, r, MIN(goal->oom_level, POD_RESOURCES_MAX) + 1, BOUND_OOM);
    return allowed;
}
