#include "model/packing/plan.h"

#include "model/packing/daemon_pods.h"
#include "model/packing/expander.h"
#include "model/packing/group_health.h"
#include "model/packing/node_template.h"
#include "model/packing/pending_pods.h"
#include "model/packing/scale_down.h"
#include "model/packing/scale_up.h"
#include "settings/freeze.h"

const char *pending_outcome_name(enum pending_outcome outcome) {
    static const char *const names[PENDING_OUTCOME_COUNT] = {"ScaleUp",  "AwaitingNode", "Fits",
                                                             "Deferred", "Ignored",      "Stuck"};
    return names[outcome];
}

const char *node_outcome_name(enum node_outcome outcome) {
    static const char *const names[NODE_OUTCOME_COUNT] = {"Unmanaged", "Starting",  "Needed", "Held",
                                                          "Unneeded",  "Removable", "Leaving"};
    return names[outcome];
}

static void list_nodes(struct planner *planner) {
    struct packing_plan *plan = planner->plan;
    const struct cluster_snapshot *snapshot = planner->in.snapshot;
    plan->nodes.items = ARENA_ARRAY(planner->arena, struct node_plan, snapshot->nodes.len);
    VEC_EACH (facts, &snapshot->nodes) {
        struct node_plan *node = &plan->nodes.items[plan->nodes.len++];
        const struct named_timer *unneeded = map_get(&planner->in.timers->unneeded, (*facts)->meta.name);
        *node = (struct node_plan){
            .node = *facts, .index = NO_NODE, .unneeded_since = unneeded ? unneeded->since : TIME_NEVER};
        id_map_at(planner->arena, &planner->node_by_name, id_of_name("", (*facts)->meta.name))->value = node;
    }
}

static void list_pods(struct planner *planner) {
    struct arena *arena = planner->arena;
    VEC_EACH (known, &planner->in.snapshot->pods) {
        if (known->facts->stage == POD_STAGE_INERT) continue;
        struct sim_pod *pod = sim_declare(planner->sim, *known);
        struct node_plan *node = planner_node(planner, text_or(known->node, ""));
        if (node) {
            *VEC_PUSH(arena, &node->pods) = pod;
            resource_list_add(arena, &node->requested, &pod->facts->requests, 1);
        } else if (known->facts->stage != POD_STAGE_BOUND) {
            *VEC_PUSH(arena, &planner->unbound) = pod;
        }
    }
    known_pods daemons = daemon_pods_expected(arena, planner->in.snapshot);
    VEC_EACH (known, &daemons) *VEC_PUSH(arena, &planner->daemon_pods) = sim_declare(planner->sim, *known);
}

/* Pods go to the first node that they fit, and removal is tried from the last. So the nodes that will stay come first,
 * the fullest ahead; and those that have been unneeded longest come last, which keeps their timers running. */
static int compare_for_packing(const void *left, const void *right) {
    const struct node_plan *a = *(struct node_plan *const *)left, *b = *(struct node_plan *const *)right;
    bool a_stays = a->outcome == NODE_UNMANAGED, b_stays = b->outcome == NODE_UNMANAGED;
    if (a_stays != b_stays) return a_stays ? -1 : 1;
    if (a->unneeded_since != b->unneeded_since) return a->unneeded_since > b->unneeded_since ? -1 : 1;
    if (a->node->ready != b->node->ready) return a->node->ready ? -1 : 1;
    if (a->utilization != b->utilization) return a->utilization > b->utilization ? -1 : 1;
    return strcmp(a->node->meta.name, b->node->meta.name);
}

static void simulate_real_nodes(struct planner *planner) {
    VEC_EACH (node, &planner->plan->nodes) {
        scale_down_measure(planner, node);
        if (node->outcome == NODE_LEAVING || node->outcome == NODE_STARTING) continue;
        *VEC_PUSH(planner->arena, &planner->simulated) = node;
        totals_add(&planner->totals, node->node, 1);
    }
    VEC_SORT(&planner->simulated, compare_for_packing);
    VEC_EACH (each, &planner->simulated) {
        struct node_plan *node = *each;
        const struct csi_node *limits = id_map_find(&planner->in.snapshot->csi_nodes, "", node->node->meta.name);
        node->index = sim_add_node(planner->sim, node->node, limits, node->node->ready);
        VEC_EACH (pod, &node->pods)
            if ((*pod)->facts->priority >= planner->in.settings->expendable_priority)
                sim_place(planner->sim, *pod, node->index);
        reserve_for_daemons(planner, node);
    }
}

struct packing_plan *packing_plan_make(struct arena *arena, const struct packing_request *request) {
    struct planner planner = {
        .arena = arena,
        .in = *request,
        .plan = ARENA_NEW(arena, struct packing_plan),
        .sim = sim_new(arena, request->snapshot),
        .drain_rules = drain_rules_make(arena, request->snapshot, request->settings, request->now),
    };
    planner.plan->next_pass = TIME_NEVER;
    int64_t thaw = freeze_until(request->settings, request->now);
    if (thaw) planner.plan->frozen = arena_printf(arena, "the controller is %s", freeze_text(thaw).text);
    RESOURCE_EACH (r) planner.total_bounds[r] = total_bounds(request->settings, r);
    list_nodes(&planner);
    list_pods(&planner);
    group_health_assess(&planner);
    simulate_real_nodes(&planner);
    node_templates_choose(&planner);
    expander_prepare(&planner);
    struct pending_pods pending = pending_pods_place(&planner);
    scale_up_plan(&planner, &pending);
    pending_pods_reserve(&planner, &pending);
    scale_down_plan(&planner);
    timers_sweep(request->timers);
    return planner.plan;
}

const char *packing_plan_problem(struct arena *arena, const struct cluster_snapshot *snapshot,
                                 const struct packing_plan *plan, int64_t now) {
    if (snapshot->problems.len) return snapshot->problems.items[0];
    VEC_EACH (group, &plan->groups) {
        if (group->group->skipped) continue;
        if (group->timers->backoff.until > now)
            return arena_printf(arena, "group %s is backing off after a failed scale-up", group->group->name);
        if (group->unfulfilled)
            return arena_printf(arena, "group %s lacks nodes that it asked for", group->group->name);
    }
    VEC_EACH (pod, &plan->pods)
        if (pod->outcome == PENDING_STUCK)
            return pod->is_refused ? "the scheduler refuses some pods that seem to fit"
                                   : "no group can grow for some pending pods";
    return NULL;
}
