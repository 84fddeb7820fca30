#include "model/sizing/request_range.h"

static void at_least(struct request_range *allowed, enum resource r, int64_t amount, enum bound bound) {
    if (whole_up(r, amount) > allowed->low) allowed->low = whole_up(r, amount), allowed->low_bound = bound;
}

static void at_most(struct request_range *allowed, enum resource r, int64_t amount, enum bound bound) {
    if (whole_down(r, amount) < allowed->high) allowed->high = whole_down(r, amount), allowed->high_bound = bound;
}

/* A request of zero has no ratio to keep. */
static bool limit_follows(const struct sizing_facts *sizing, size_t index, enum resource r) {
    const struct container *container = &sizing->containers.items[index];
    return container->limits[r] > 0 && container->requests[r] > 0 && !sizing->goals[index].requests_only;
}

int64_t request_range_limit_for(const struct sizing_facts *sizing, size_t index, enum resource r, int64_t request) {
    const struct container *container = &sizing->containers.items[index];
    if (!limit_follows(sizing, index, r)) return container->limits[r];
    int64_t limit = whole_up(r, fraction_up(request, container->limits[r], container->requests[r]));
    int64_t ratio = sizing->container_range[r].ratio;
    if (ratio) limit = MIN(limit, whole_down(r, fraction_down(request, ratio, RATIO_ONE)));
    return MAX(limit, request);
}

static void bound_by_moving_limit(struct request_range *allowed, const struct sizing_facts *sizing, size_t index,
                                  enum resource r) {
    int64_t request = sizing->containers.items[index].requests[r], limit = sizing->containers.items[index].limits[r];
    int64_t most = sizing->container_range[r].max, in_use = sizing->goals[index].memory_in_use;
    if (most) at_most(allowed, r, fraction_down(whole_down(r, most), request, limit), BOUND_RANGE_MAX);
    if (r != RESOURCE_MEMORY || !in_use) return;
    /* One unit more, since the LimitRange's ratio may round the limit down. */
    int64_t enough = fraction_up(whole_up(r, in_use) + MIB, request, limit);
    at_least(allowed, r, MIN(enough, request), BOUND_IN_USE);
}

static void bound_by_fixed_limit(struct request_range *allowed, const struct sizing_facts *sizing, size_t index,
                                 enum resource r) {
    int64_t limit = sizing->containers.items[index].limits[r], ratio = sizing->container_range[r].ratio;
    at_most(allowed, r, limit, BOUND_LIMIT);
    if (ratio) at_least(allowed, r, fraction_up(limit, RATIO_ONE, ratio), BOUND_RANGE_RATIO);
    if (pod_resources_qos(&sizing->containers) == QOS_GUARANTEED) at_least(allowed, r, limit, BOUND_QOS);
}

struct request_range request_range_of(const struct sizing_facts *sizing, size_t index, enum resource r) {
    const struct container *container = &sizing->containers.items[index];
    const struct size_goal *goal = &sizing->goals[index];
    const struct size_range *range = &sizing->container_range[r];
    struct request_range allowed = {.low = whole_unit(r), .high = POD_RESOURCES_MAX};
    if (goal->most[r]) at_most(&allowed, r, goal->most[r], BOUND_POLICY);
    if (range->max) at_most(&allowed, r, range->max, BOUND_RANGE_MAX);
    at_least(&allowed, r, range->min, BOUND_RANGE_MIN);
    if (limit_follows(sizing, index, r))
        bound_by_moving_limit(&allowed, sizing, index, r);
    else if (container->limits[r] != AMOUNT_UNSET)
        bound_by_fixed_limit(&allowed, sizing, index, r);
    if (goal->thin) at_least(&allowed, r, container->requests[r], BOUND_THIN);
    if (r == RESOURCE_MEMORY && goal->oom_level)
        at_least(&allowed, r, MIN(goal->oom_level, POD_RESOURCES_MAX) + 1, BOUND_OOM);
    return allowed;
}
