#include "vertical/change/guards.h"

#include "vertical/change/guard_records.h"

void guards_open(struct guards *guards, enum guard_kind kind, struct kube *kube, const char *namespace, bool watch) {
    struct cache_source source = guard_sources[kind];
    source.query.namespace = kind == GUARD_NODES ? NULL : namespace;
    guards->caches[kind] = cache_open(kube, &source, watch);
}

static void forget(struct guards *guards) {
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) {
        snapshot_release(&guards->seen[kind]);
        guards->seen[kind] = (struct snapshot){0};
    }
    map_release(&guards->promised);
    arena_release(&guards->arena);
}

bool guards_refresh(struct guards *guards, struct error *err) {
    forget(guards);
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) {
        if (!guards->caches[kind]) continue;
        bool is_known = cache_ready(guards->caches[kind], err);
        if (kind == GUARD_NODES) guards->nodes_are_hidden = !is_known && err->kind == ERROR_FORBIDDEN;
        if (!is_known && !(kind == GUARD_NODES && guards->nodes_are_hidden))
            return error_wrap(err, "a safe size depends on the %s", guard_sources[kind].query.resource->plural);
        guards->seen[kind] = cache_snapshot(guards->caches[kind], NULL);
    }
    return true;
}

void guards_close(struct guards *guards) {
    forget(guards);
    for (size_t kind = 0; kind < GUARD_COUNT; kind++) cache_close(guards->caches[kind]);
    *guards = (struct guards){0};
}

struct size_goal size_goal_for(const struct recommendation *recommendation, const struct container_policy *policy) {
    struct size_goal size_goal = {.requests_only = policy->requests_only};
    for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && !policy->off; r++) {
        int64_t target = recommendation->amounts[ESTIMATE_TARGET][r];
        if (policy->uncontrolled[r] || target <= 0) continue;
        size_goal.target[r] = MAX(target, policy->min_allowed[r]);
        size_goal.most[r] =
            recommendation->limited_by[r] == LIMITED_BY_MAX_ALLOWED ? target : MAX(policy->max_allowed[r], 0);
    }
    return size_goal;
}

static const char *hold(const struct hpa_guard *hpa, const struct utilisation_target *target,
                        const struct containers *containers, struct size_goal *goals, struct arena *arena) {
    enum resource r = target->resource;
    int64_t requested = 0;
    for (size_t i = 0; i < containers->len; i++) {
        const struct container *container = &containers->items[i];
        if (container->role == CONTAINER_INIT ||
            !text_equal(text_or(target->container, container->name), container->name))
            continue;
        goals[i].held_by_hpa[r] = true;
        requested += MIN(MAX(container->requests[r], 0), SHAPE_MAX_AMOUNT);
    }
    int64_t absolute = whole_up(r, fraction_up(requested, target->percent, 100));
    return arena_printf(arena,
                        "%s is left alone: HPA %s targets %ld%% of the request%s%s, so a new request would move its "
                        "threshold; give it %s%s instead, an absolute target that is safe beside resizing",
                        resource_name(r), hpa->meta.name, target->percent, *target->container ? " of " : "",
                        target->container, absolute ? "averageValue " : "an averageValue",
                        absolute ? amount_text(r, absolute).text : "");
}

text_list guards_hold_for_hpas(const struct guards *guards, const struct workload *workload,
                               const struct containers *containers, struct size_goal *goals, struct arena *arena) {
    text_list advice = {0};
    struct snapshot hpas = snapshot_namespace(&guards->seen[GUARD_HPAS], workload->meta.namespace);
    SNAPSHOT_EACH (struct hpa_guard, hpa, &hpas) {
        if (!text_equal(hpa->target.name, workload->meta.name) ||
            !text_equal(hpa->target.kind, workload->resource->kind))
            continue;
        VEC_EACH (target, &hpa->targets) {
            const char *line = hold(hpa, target, containers, goals, arena);
            *VEC_PUSH(arena, &advice) = line;
        }
    }
    return advice;
}

void guards_ranges(const struct guards *guards, const char *namespace, struct sizing_facts *facts) {
    struct snapshot ranges = snapshot_namespace(&guards->seen[GUARD_RANGES], namespace);
    SNAPSHOT_EACH (struct range_guard, range, &ranges) {
        RESOURCE_EACH (r) {
            size_range_combine(&facts->container_range[r], &range->container[r]);
            size_range_combine(&facts->pod_range[r], &range->pod[r]);
        }
    }
}

void guards_nodes(const struct guards *guards, const struct placement *placement, bool on_all,
                  struct sizing_facts *facts, struct arena *arena) {
    VEC(struct node_size) sizes = {0};
    SNAPSHOT_EACH (struct node_guard, node, &guards->seen[GUARD_NODES]) {
        if (!placement_allows(placement, node->meta.name, &node->meta.labels, &node->taints)) continue;
        if (!on_all || !sizes.len) *VEC_PUSH(arena, &sizes) = node->size;
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && on_all; r++)
            sizes.items[0].allocatable[r] = MIN(sizes.items[0].allocatable[r], node->size.allocatable[r]);
    }
    facts->nodes = sizes.items;
    facts->node_count = sizes.len;
}

void guards_own_node(const struct guards *guards, const char *node_name, struct sizing_facts *facts) {
    const struct node_guard *node = snapshot_find(&guards->seen[GUARD_NODES], "", node_name);
    facts->nodes = node ? &node->size : NULL;
    facts->node_count = node != NULL;
}
