#include "model/sizing/request_range.h"

static void at_least(struct span *span, enum resource r, int64_t amount, enum bound bound) {
    if (whole_up(r, amount) > span->low) span->low = whole_up(r, amount), span->low_bound = bound;
}

static void at_most(struct span *span, enum resource r, int64_t amount, enum bound bound) {
    if (whole_down(r, amount) < span->high) span->high = whole_down(r, amount), span->high_bound = bound;
}

/* A request of zero has no ratio to keep. */
static bool limit_follows(const struct sizing_facts *sizing, size_t index, enum resource r) {
    const struct container *container = &sizing->containers.items[index];
    return container->limits[r] > 0 && container->requests[r] > 0 && !sizing->goals[index].requests_only;
}

int64_t span_limit_for(const struct sizing_facts *sizing, size_t index, enum resource r, int64_t request) {
    const struct container *container = &sizing->containers.items[index];
    if (!limit_follows(sizing, index, r)) return container->limits[r];
    int64_t limit = whole_up(r, fraction_up(request, container->limits[r], container->requests[r]));
    int64_t ratio = sizing->container_range[r].ratio;
    if (ratio) limit = MIN(limit, whole_down(r, fraction_down(request, ratio, RATIO_ONE)));
    return MAX(limit, request);
}

static void bound_by_moving_limit(struct span *span, const struct sizing_facts *sizing, size_t index, enum resource r) {
    int64_t request = sizing->containers.items[index].requests[r], limit = sizing->containers.items[index].limits[r];
    int64_t most = sizing->container_range[r].max, in_use = sizing->goals[index].memory_in_use;
    if (most) at_most(span, r, fraction_down(whole_down(r, most), request, limit), BOUND_RANGE_MAX);
    if (r != RESOURCE_MEMORY || !in_use) return;
    /* One unit more, since the LimitRange's ratio may round the limit down. */
    int64_t enough = fraction_up(whole_up(r, in_use) + MIB, request, limit);
    at_least(span, r, MIN(enough, request), BOUND_IN_USE);
}

static void bound_by_fixed_limit(struct span *span, const struct sizing_facts *sizing, size_t index, enum resource r) {
    int64_t limit = sizing->containers.items[index].limits[r], ratio = sizing->container_range[r].ratio;
    at_most(span, r, limit, BOUND_LIMIT);
    if (ratio) at_least(span, r, fraction_up(limit, RATIO_ONE, ratio), BOUND_RANGE_RATIO);
    if (shape_qos(&sizing->containers) == QOS_GUARANTEED) at_least(span, r, limit, BOUND_QOS);
}

struct span span_of(const struct sizing_facts *sizing, size_t index, enum resource r) {
    const struct container *container = &sizing->containers.items[index];
    const struct size_goal *size_goal = &sizing->goals[index];
    const struct size_range *range = &sizing->container_range[r];
    struct span span = {.low = whole_unit(r), .high = SHAPE_MAX_AMOUNT};
    if (size_goal->most[r]) at_most(&span, r, size_goal->most[r], BOUND_POLICY);
    if (range->max) at_most(&span, r, range->max, BOUND_RANGE_MAX);
    at_least(&span, r, range->min, BOUND_RANGE_MIN);
    if (limit_follows(sizing, index, r))
        bound_by_moving_limit(&span, sizing, index, r);
    else if (container->limits[r] != AMOUNT_UNSET)
        bound_by_fixed_limit(&span, sizing, index, r);
    if (size_goal->thin) at_least(&span, r, container->requests[r], BOUND_THIN);
    if (r == RESOURCE_MEMORY && size_goal->oom_level)
        at_least(&span, r, MIN(size_goal->oom_level, SHAPE_MAX_AMOUNT) + 1, BOUND_OOM);
    return span;
}
