#include "model/sizing/resize_return.h"

static enum bound harm_of_limit(const struct size_goal *goal, int64_t limit) {
    if (limit <= goal->oom_level) return BOUND_OOM;
    if (limit < goal->evidence.peak[RESOURCE_MEMORY]) return BOUND_PEAK;
    return limit <= goal->memory_in_use ? BOUND_IN_USE : BOUND_NONE;
}

static enum bound return_resource(struct container *container, const struct container *wanted,
                                  const struct size_goal *goal, enum resource r, bool is_guaranteed) {
    int64_t request = container->requests[r], limit = container->limits[r];
    int64_t new_request = wanted->requests[r] == AMOUNT_UNSET ? request : wanted->requests[r];
    int64_t new_limit = wanted->limits[r] == AMOUNT_UNSET || limit == AMOUNT_UNSET ? limit : wanted->limits[r];
    if (goal->no_fall[r] && (new_request < request || new_limit < limit)) return goal->no_fall[r];
    if (goal->no_rise[r] && (new_request > request || new_limit > limit)) return goal->no_rise[r];
    enum bound harm = r == RESOURCE_MEMORY && new_limit < limit ? harm_of_limit(goal, new_limit) : BOUND_NONE;
    if (harm && is_guaranteed) return harm;
    if (!harm) container->limits[r] = limit = new_limit;
    container->requests[r] = limit == AMOUNT_UNSET ? new_request : MIN(new_request, limit);
    return harm;
}

struct sized resize_return(struct arena *arena, const struct containers *present, const struct containers *template,
                           const struct size_goal *goals) {
    struct sized sized = {.containers = pod_resources_copy(arena, present),
                          .bounds = arena_alloc(arena, present->len * sizeof *sized.bounds)};
    enum qos_class qos = pod_resources_qos(present);
    for (size_t i = 0; i < present->len; i++) {
        struct container *container = &sized.containers.items[i];
        const struct container *wanted = containers_find(template, container->name);
        if (!wanted || container->role == CONTAINER_INIT) continue;
        RESOURCE_EACH (r) sized.bounds[i][r] = return_resource(container, wanted, &goals[i], r, qos == QOS_GUARANTEED);
    }
    bool keeps_class = pod_resources_qos(&sized.containers) == qos;
    for (size_t i = 0; i < present->len; i++) {
        struct sizes before = sizes_of(&present->items[i]), after = sizes_of(&sized.containers.items[i]);
        RESOURCE_EACH (r) {
            if (!sizes_differ(&before, &after, r)) continue;
            sized.changed = keeps_class;
            if (!keeps_class) sized.bounds[i][r] = BOUND_QOS;
        }
    }
    if (!keeps_class) sized.containers = *present;
    return sized;
}
