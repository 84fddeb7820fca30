#include "model/packing/scale_up.h"

#include "model/packing/expander.h"
#include "model/packing/node_template.h"
#include "model/packing/pending_pods.h"

/* Each round grows one group, and the next looks at the pods that are left. */
enum { MAX_ROUNDS = 16, MAX_GROUPS_EXPLAINED = 8 };

struct group_headroom {
    int64_t nodes;
    const char *limit; /* the one that binds */
};

static void lower(struct group_headroom *room, int64_t nodes, const char *limit) {
    if (nodes < room->nodes) *room = (struct group_headroom){.nodes = MAX(nodes, 0), .limit = limit};
}

static struct group_headroom headroom_of(const struct planner *planner, const struct group_plan *group) {
    const struct settings *settings = planner->in.settings;
    struct group_headroom room = {.nodes = MAX(group->group->max - group->group->size - group->increase, 0),
                                  .limit = "its maximum size"};
    lower(&room, settings->max_nodes_per_scale_up - group->increase, "max-nodes-per-scaleup");
    if (settings->max_nodes_total) lower(&room, settings->max_nodes_total - planner->totals.nodes, "max-nodes-total");
    RESOURCE_EACH (r) {
        int64_t left = total_bounds(settings, r).max - planner->totals.of[r];
        lower(&room, left / MAX(group->template->allocatable.of[r], 1), total_setting_name(r));
    }
    return room;
}

static double waste_from(const struct sim *sim, size_t first) {
    double waste = 0;
    RESOURCE_EACH (r) {
        double allocatable = 0, requested = 0;
        for (const struct sim_node *node = sim->nodes.items + first; node < sim->nodes.items + sim->nodes.len; node++) {
            allocatable += (double)node->facts->allocatable.of[r];
            requested += (double)node->requested.of[r];
        }
        if (allocatable > 0) waste += 1 - requested / allocatable;
    }
    return waste;
}

/* First fit, largest first, on new nodes of the group. The pods placed are listed in `placed`, if that is not NULL. */
static struct expansion pack(struct planner *planner, struct group_plan *group, pod_plan_list *pods,
                             pod_plan_list *placed) {
    struct sim *sim = planner->sim;
    struct expansion result = {.group = group};
    int64_t room = headroom_of(planner, group).nodes;
    size_t first = sim->nodes.len;
    pending_pods_sort(pods, group->template->allocatable.of);
    const struct sim_pod *refused = NULL;
    VEC_EACH (each, pods) {
        struct sim_pod *pod = (*each)->pod;
        if (refused && fit_alike(refused, pod)) continue;
        size_t node = search_find_node(sim, pod, first);
        if (node == NO_NODE && result.nodes < room && !node_template_check(planner, group, pod).what)
            node = node_template_add(planner, group);
        refused = node == NO_NODE ? pod : NULL;
        if (refused) continue;
        sim_place(sim, pod, node);
        result.nodes = (int64_t)(sim->nodes.len - first);
        result.pods++;
        if (placed) *VEC_PUSH(planner->arena, placed) = *each;
    }
    if (result.nodes) result.waste = waste_from(sim, first);
    return result;
}

static struct expansion best_expansion(struct planner *planner, pod_plan_list *pods) {
    struct expansion best = {0};
    VEC_EACH (group, &planner->plan->groups) {
        if (group->cannot_grow || !headroom_of(planner, group).nodes) continue;
        size_t mark = sim_mark(planner->sim);
        struct expansion option = pack(planner, group, pods, NULL);
        planner_undo(planner, mark);
        if (option.nodes && (!best.nodes || expansion_beats(planner->in.settings->expander, &option, &best)))
            best = option;
    }
    return best;
}

static void grow(struct planner *planner, struct group_plan *group, int64_t nodes) {
    group->increase += nodes;
    totals_add(&planner->totals, group->template, nodes);
}

static void adopt(struct planner *planner, struct group_plan *group, pod_plan_list *waiting) {
    pod_plan_list placed = {0};
    grow(planner, group, pack(planner, group, waiting, &placed).nodes);
    VEC_EACH (pod, &placed) {
        (*pod)->outcome = PENDING_GETS_NODE;
        (*pod)->group = group;
    }
    /* A new node can make room elsewhere, by evening out a spread or by hosting a pod that others want to be near. */
    size_t kept = 0;
    VEC_EACH (pod, waiting) {
        if ((*pod)->outcome == PENDING_GETS_NODE) continue;
        const struct pod_rules *rules = (*pod)->pod->facts->rules;
        if (!(rules->spreads.len || rules->affinity.len) || !pending_pod_place(planner, *pod))
            waiting->items[kept++] = *pod;
    }
    waiting->len = kept;
}

/* Why the group does not grow for the pod; NULL if it could. */
static const char *why_not_grown(struct planner *planner, struct group_plan *group, struct sim_pod *pod) {
    if (group->group->skipped) return "skipped";
    if (!group->template) return group->cannot_grow;
    struct fit_reason reason = node_template_check(planner, group, pod);
    if (reason.what) return fit_reason_text(planner->arena, reason);
    if (group->cannot_grow) return group->cannot_grow;
    struct group_headroom room = headroom_of(planner, group);
    return room.nodes ? NULL : arena_printf(planner->arena, "at %s", room.limit);
}

static void explain_stuck_pod(struct planner *planner, struct pod_plan *pod) {
    struct buf text = {0};
    size_t groups = 0;
    VEC_EACH (group, &planner->plan->groups) {
        const char *why = why_not_grown(planner, group, pod->pod);
        if (!why) {
            buf_release(&text);
            pod->outcome = PENDING_DEFERRED;
            pod->reason = "waits for the next pass";
            return;
        }
        if (++groups > MAX_GROUPS_EXPLAINED) continue;
        buf_separate(&text, "; ");
        buf_printf(&text, "%s: %s", group->group->name, why);
    }
    if (groups > MAX_GROUPS_EXPLAINED) buf_printf(&text, "; and %zu more groups", groups - MAX_GROUPS_EXPLAINED);
    if (!groups) buf_add_text(&text, "there is no node group");
    if (!groups && planner->in.explain)
        buf_printf(&text, ", and it fits no node (%s)", fit_explain(planner->sim, pod->pod));
    pod->outcome = PENDING_STUCK;
    pod->reason = arena_take(planner->arena, &text);
}

static void explain_the_rest(struct planner *planner, const pod_plan_list *waiting) {
    const struct pod_plan *previous = NULL;
    VEC_EACH (each, waiting) {
        struct pod_plan *pod = *each;
        if (previous && fit_alike(previous->pod, pod->pod))
            *pod = (struct pod_plan){.pod = pod->pod, .outcome = previous->outcome, .reason = previous->reason};
        else
            explain_stuck_pod(planner, pod);
        previous = pod;
    }
}

static void explain_increases(struct planner *planner) {
    VEC_EACH (group, &planner->plan->groups) {
        if (!group->increase) continue;
        int64_t pods = 0, size = group->group->size;
        const char *reason = arena_printf(planner->arena, "group %s grows from %ld to %ld", group->group->name, size,
                                          size + group->increase);
        VEC_EACH (pod, &planner->plan->pods) {
            if (pod->outcome != PENDING_GETS_NODE || pod->group != group) continue;
            pod->reason = reason;
            pods++;
        }
        struct group_headroom room = headroom_of(planner, group);
        group->increase_reason = arena_printf(planner->arena, "for %ld pending pod%s%s%s", pods, plural(pods),
                                              room.nodes ? "" : ", up to ", room.nodes ? "" : room.limit);
    }
}

static void enforce_minimums(struct planner *planner) {
    VEC_EACH (group, &planner->plan->groups) {
        if (group->cannot_grow) continue;
        int64_t nodes =
            MIN(group->group->min - group->group->size - group->increase, headroom_of(planner, group).nodes);
        if (nodes <= 0) continue;
        grow(planner, group, nodes);
        group->increase_reason = "to reach its minimum";
    }
}

void scale_up_plan(struct planner *planner, pod_plan_list waiting) {
    VEC_EACH (pod, &waiting) {
        (*pod)->outcome = PENDING_STUCK;
        (*pod)->reason = planner->plan->halted;
    }
    if (planner->plan->halted) return;
    for (int round = 0; round < MAX_ROUNDS && waiting.len; round++) {
        struct expansion best = best_expansion(planner, &waiting);
        if (!best.nodes) break;
        adopt(planner, best.group, &waiting);
    }
    explain_the_rest(planner, &waiting);
    explain_increases(planner);
    if (planner->in.settings->enforce_min_size) enforce_minimums(planner);
}
