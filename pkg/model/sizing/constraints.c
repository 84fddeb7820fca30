#include "model/sizing/constraints.h"

#include "model/sizing/aggregate.h"
#include "objects/limit_range.h"

void constraints_release(struct constraints *constraints) {
    map_release(&constraints->reserved);
    arena_release(&constraints->arena);
    *constraints = (struct constraints){0};
}

struct size_goal constraints_goal(const struct recommendation *recommendation, const struct container_policy *policy,
                                  int64_t oom_level, const struct settings *settings) {
    struct memory_rules rules = memory_rules_for(settings, policy);
    struct size_goal goal = {.requests_only = policy->requests_only,
                             .keeps_ratio = policy->keeps_ratio || text_equal(settings->limits, "ratio"),
                             .oom_level = oom_level,
                             .oom_bump = oom_level ? oom_bump(&rules, oom_level) : 0};
    for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && !policy->off; r++) {
        int64_t target = recommendation->amounts[ESTIMATE_TARGET][r];
        if (policy->uncontrolled[r] || target <= 0) continue;
        goal.target[r] = MAX(target, policy->min_allowed[r]);
        goal.most[r] =
            recommendation->limited_by[r] == LIMITED_BY_MAX_ALLOWED ? target : MAX(policy->max_allowed[r], 0);
    }
    return goal;
}

static const char *hold(const struct hpa *hpa, const struct hpa_metric *target, const struct containers *containers,
                        struct size_goal *goals, struct arena *arena) {
    enum resource r = target->resource;
    int64_t requested = 0;
    for (size_t i = 0; i < containers->len; i++) {
        const struct container *container = &containers->items[i];
        if (container->role == CONTAINER_INIT ||
            !text_equal(text_or(target->container, container->name), container->name))
            continue;
        goals[i].held_by_hpa[r] = true;
        requested += MIN(MAX(container->requests[r], 0), POD_RESOURCES_MAX);
    }
    int64_t absolute = whole_up(r, fraction_up(requested, target->percent, 100));
    const char *policy = hpa->is_policy                                    ? hpa->meta.name
                         : text_equal(hpa->meta.owner.kind, "ScalePolicy") ? hpa->meta.owner.name
                                                                           : NULL;
    if (policy)
        return arena_printf(
            arena,
            "%s is left alone: ScalePolicy %s targets %ld%% of the request, so a new request would move "
            "its threshold; give it --%s %s instead",
            resource_name(r), policy, target->percent, resource_name(r),
            absolute ? amount_text(r, absolute).text : "QUANTITY");
    return arena_printf(arena,
                        "%s is left alone: HPA %s targets %ld%% of the request%s%s, so a new request would move its "
                        "threshold; give it %s%s instead, an absolute target that is safe beside resizing",
                        resource_name(r), hpa->meta.name, target->percent, *target->container ? " of " : "",
                        target->container, absolute ? "averageValue " : "an averageValue",
                        absolute ? amount_text(r, absolute).text : "");
}

/* Until the HPA controller reports a reading by the pinned target, it may still be going by the percentage. */
static bool awaits_pinned_reading(const struct hpa *hpa, const struct hpa_metric *metric) {
    return metric->resource < RESOURCE_COUNT && hpa->pinned_percent[metric->resource] > 0 &&
           text_empty(metric->current);
}

text_list constraints_hold_for_hpas(const hpa_list *hpas, const struct containers *containers, struct size_goal *goals,
                                    struct arena *arena) {
    text_list advice = {0};
    VEC_EACH (hpa, hpas) {
        VEC_EACH (metric, &(*hpa)->metrics) {
            for (size_t i = 0; awaits_pinned_reading(*hpa, metric) && i < containers->len; i++)
                goals[i].held_by_hpa[metric->resource] = true;
            if (!hpa_metric_is_utilization(metric)) continue;
            const char *line = hold(*hpa, metric, containers, goals, arena);
            *VEC_PUSH(arena, &advice) = line;
        }
    }
    return advice;
}

text_list constraints_hold_template_for_hpas(const hpa_list *hpas, const struct containers *containers,
                                             struct size_goal *goals, struct arena *arena) {
    text_list advice = constraints_hold_for_hpas(hpas, containers, goals, arena);
    VEC_EACH (hpa, hpas) {
        RESOURCE_EACH (r) {
            struct hpa_metric pinned = {.container = "", .resource = r, .percent = (*hpa)->pinned_percent[r]};
            const char *line = pinned.percent > 0 ? hold(*hpa, &pinned, containers, goals, arena) : NULL;
            if (line) *VEC_PUSH(arena, &advice) = line;
        }
    }
    return advice;
}

void constraints_limit_ranges(const struct constraints *constraints, const char *namespace,
                              struct sizing_facts *facts) {
    struct snapshot ranges = snapshot_namespace(&constraints->records[CONSTRAINT_LIMIT_RANGES], namespace);
    SNAPSHOT_EACH (struct limit_range, range, &ranges) {
        RESOURCE_EACH (r) {
            size_range_combine(&facts->container_range[r], &range->container[r]);
            size_range_combine(&facts->pod_range[r], &range->pod[r]);
        }
    }
}

/* A node that has only just registered reports no size. */
static bool read_size(const struct node *node, struct node_size *size) {
    RESOURCE_EACH (r) size->allocatable[r] = node->allocatable.of[r];
    return size->allocatable[RESOURCE_CPU] > 0 && size->allocatable[RESOURCE_MEMORY] > 0;
}

void constraints_own_node(const struct constraints *constraints, const char *node_name, struct sizing_facts *facts,
                          struct arena *arena) {
    const struct node *node = snapshot_find(&constraints->records[CONSTRAINT_NODES], "", node_name);
    struct node_size *size = ARENA_NEW(arena, struct node_size);
    facts->nodes = size;
    facts->node_count = node && read_size(node, size);
}
