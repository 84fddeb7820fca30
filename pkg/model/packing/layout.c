#include "model/packing/layout.h"

#include "model/packing/node_template.h"

/* More nodes than pods would stay empty. */
static int64_t nodes_to_simulate(const struct planner *planner, const struct group_plan *group) {
    return group->template ? MIN(group->upcoming + group->increase, (int64_t)planner->unbound.len + 1) : 0;
}

/* Large nodes are filled first, since small pods can fill their gaps and so spare small nodes. */
static int costliest_first(const void *left, const void *right) {
    const struct group_plan *a = *(struct group_plan *const *)left, *b = *(struct group_plan *const *)right;
    if (a->like != b->like && a->like->node_cost.size != b->like->node_cost.size)
        return a->like->node_cost.size > b->like->node_cost.size ? -1 : 1;
    if (a->like != b->like) return a->like < b->like ? -1 : 1;
    return a < b ? -1 : a > b;
}

/* Like groups take turns, so that the nodes which stay empty are shared evenly among them. */
static void add_like_groups(struct planner *planner, const group_list *groups) {
    int64_t most = 0;
    VEC_EACH (group, groups) most = MAX(most, nodes_to_simulate(planner, *group));
    for (int64_t turn = 0; turn < most; turn++)
        VEC_EACH (group, groups)
            if (turn < nodes_to_simulate(planner, *group))
                node_template_add(planner, *group, turn >= (*group)->upcoming);
}

/* Returns the groups that have new nodes, and sets what such a node can allocate on average. */
static group_list add_new_nodes(struct planner *planner, int64_t *node_size) {
    group_list groups = {0};
    struct cluster_totals added = {0};
    VEC_EACH (group, &planner->plan->groups) {
        if (!nodes_to_simulate(planner, group)) continue;
        *VEC_PUSH(planner->arena, &groups) = group;
        totals_add(&added, group->template, nodes_to_simulate(planner, group));
    }
    RESOURCE_EACH (r) node_size[r] = added.of[r] / MAX(added.nodes, 1);
    VEC_SORT(&groups, costliest_first);
    for (size_t start = 0, end = 0; start < groups.len; start = end) {
        while (end < groups.len && groups.items[end]->like == groups.items[start]->like) end++;
        add_like_groups(planner, &(group_list){.items = groups.items + start, .len = end - start});
    }
    return groups;
}

/* Returns how many of the pods left would fit a new node, if there were one more. */
static int64_t fill(struct planner *planner, const batch_list *waiting, enum packing_order order, batch_list *left) {
    planner_undo(planner, planner->real_nodes_mark);
    int64_t node_size[RESOURCE_COUNT], missed = 0;
    group_list groups = add_new_nodes(planner, node_size);
    batches_copy(planner->arena, left, waiting);
    if (!groups.len) return 0;
    batches_sort(planner, left, &groups, node_size, order);
    batches_place(planner, left, NULL, NULL);
    VEC_EACH (batch, left) missed += batch->choices ? (int64_t)batch->pods.len : 0;
    return missed;
}

void layout_make(struct planner *planner, const batch_list *waiting, batch_list *left) {
    int64_t missed = fill(planner, waiting, ORDER_CONSTRAINED_FIRST, left);
    if (missed && batches_have_constraints(waiting) && fill(planner, waiting, ORDER_LARGEST_FIRST, left) >= missed)
        fill(planner, waiting, ORDER_CONSTRAINED_FIRST, left);
}

bool layout_trim(struct planner *planner) {
    bool trimmed = false;
    const struct sim_node *node = planner->sim->nodes.items + planner->simulated.len;
    VEC_EACH (added, &planner->new_nodes) {
        bool is_empty = node++->pods.len == added->group->empty_node.pods.len;
        if (!is_empty || !added->group->increase) continue;
        planner_grow(planner, added->group, -1);
        trimmed = true;
    }
    return trimmed;
}

void layout_record(struct planner *planner, struct pod_plan *pod) {
    if (pod->node >= planner->simulated.len) {
        const struct new_node *node = &planner->new_nodes.items[pod->node - planner->simulated.len];
        pod->group = node->group;
        pod_decide(pod, node->is_bought_now ? PENDING_GETS_NODE : PENDING_AWAITS_NODE, node->group->awaiting_reason);
        return;
    }
    const char *name = planner->simulated.items[pod->node]->node->meta.name, *unknown = fit_unknown(pod->pod);
    pod_decide(pod, PENDING_FITS,
               unknown ? arena_printf(planner->arena, "fits node %s, apart from what is unknown: %s", name, unknown)
                       : arena_printf(planner->arena, "fits node %s", name));
}
