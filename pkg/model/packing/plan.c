#include "model/packing/planner.h"

const char *pod_outcome_name(enum pod_outcome outcome) {
    static const char *const names[POD_OUTCOME_COUNT] = {"ScaleUp",  "AwaitingNode", "Fits",
                                                         "Deferred", "Ignored",      "Stuck"};
    return names[outcome];
}

const char *node_outcome_name(enum node_outcome outcome) {
    static const char *const names[NODE_OUTCOME_COUNT] = {"Unmanaged", "Starting",  "Needed", "Held",
                                                          "Unneeded",  "Removable", "Leaving"};
    return names[outcome];
}

struct total_range total_bounds(const struct settings *settings, enum resource resource) {
    struct total_range range = {0};
    struct error checked_with_the_settings;
    total_range_parse(resource == RESOURCE_CPU ? settings->cores_total : settings->memory_total, &range,
                      &checked_with_the_settings);
    int64_t unit = resource == RESOURCE_CPU ? MILLICORES : GIB;
    return (struct total_range){range.min * unit, range.max * unit};
}

const char *total_setting_name(enum resource resource) {
    return resource == RESOURCE_CPU ? "cores-total" : "memory-total";
}

static void list_nodes(struct planner *planner) {
    struct plan *plan = planner->plan;
    const struct world *world = planner->in.world;
    plan->nodes.items = ARENA_ARRAY(planner->arena, struct node_plan, world->nodes.len);
    VEC_EACH (facts, &world->nodes) {
        struct node_plan *node = &plan->nodes.items[plan->nodes.len++];
        const struct unneeded_node *unneeded = map_get(&planner->in.memory->unneeded, (*facts)->meta.name);
        *node = (struct node_plan){
            .node = *facts, .index = NO_NODE, .unneeded_since = unneeded ? unneeded->since : TIME_NEVER};
        id_map_at(planner->arena, &planner->node_by_name, world_key("", (*facts)->meta.name))->value = node;
    }
}

static void list_pods(struct planner *planner) {
    struct arena *arena = planner->arena;
    VEC_EACH (known, &planner->in.world->pods) {
        if (known->facts->stage == POD_INERT) continue;
        struct sim_pod *pod = sim_declare(planner->sim, *known);
        struct node_plan *node = planner_node(planner, known->facts->placement.node_name);
        if (node) {
            *VEC_PUSH(arena, &node->pods) = pod;
            resource_list_add(arena, &node->requested, &pod->facts->requests, 1);
        } else if (known->facts->stage != POD_BOUND) {
            *VEC_PUSH(arena, &planner->unbound) = pod;
        }
    }
    VEC_EACH (known, &planner->in.world->daemon_sets)
        *VEC_PUSH(arena, &planner->daemon_pods) = sim_declare(planner->sim, *known);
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
        measure_utilization(planner, node);
        if (node->outcome == NODE_LEAVING || node->outcome == NODE_STARTING) continue;
        *VEC_PUSH(planner->arena, &planner->simulated) = node;
        totals_add(&planner->totals, node->node, 1);
    }
    VEC_SORT(&planner->simulated, compare_for_packing);
    VEC_EACH (each, &planner->simulated) {
        struct node_plan *node = *each;
        const struct attach_limits *limits = world_find(&planner->in.world->attach_limits, "", node->node->meta.name);
        node->index = sim_add_node(planner->sim, node->node, limits, node->node->ready);
        VEC_EACH (pod, &node->pods)
            if ((*pod)->facts->priority >= planner->in.settings->expendable_priority)
                sim_place(planner->sim, *pod, node->index);
        reserve_for_daemons(planner, node);
    }
}

static void simulate_upcoming_nodes(struct planner *planner) {
    VEC_EACH (group, &planner->plan->groups) {
        if (!group->template) {
            planner->totals.nodes += group->upcoming;
            continue;
        }
        totals_add(&planner->totals, group->template, group->upcoming);
        /* More nodes than pods would stay empty. */
        for (int64_t i = 0; i < MIN(group->upcoming, (int64_t)planner->unbound.len + 1); i++)
            invent_node(planner, group);
    }
}

struct plan *plan_make(struct arena *arena, const struct plan_request *request) {
    struct planner planner = {
        .arena = arena,
        .in = *request,
        .plan = ARENA_NEW(arena, struct plan),
        .sim = sim_new(arena, request->world),
        .drain_rules = drain_rules_make(arena, request->world, request->settings, request->now),
    };
    planner.plan->next_look = TIME_NEVER;
    list_nodes(&planner);
    list_pods(&planner);
    take_census(&planner);
    simulate_real_nodes(&planner);
    choose_templates(&planner);
    simulate_upcoming_nodes(&planner);
    plan_scale_up(&planner, place_pending(&planner));
    plan_scale_down(&planner);
    memory_sweep(request->memory);
    return planner.plan;
}

const char *plan_problem(struct arena *arena, const struct world *world, const struct plan *plan, int64_t now) {
    if (world->problems.len) return world->problems.items[0];
    VEC_EACH (group, &plan->groups) {
        if (group->group->skipped) continue;
        if (group->memory->backoff.until > now)
            return arena_printf(arena, "group %s is backing off after a failed scale-up", group->group->name);
        if (group->unfulfilled)
            return arena_printf(arena, "group %s lacks nodes that it asked for", group->group->name);
    }
    VEC_EACH (pod, &plan->pods)
        if (pod->outcome == POD_STUCK) return "no group can grow for some pending pods";
    return NULL;
}
