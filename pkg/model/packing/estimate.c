#include "model/packing/estimate.h"

#include "model/packing/node_template.h"

static int smallest_first(const void *left, const void *right) {
    const struct group_plan *a = *(struct group_plan *const *)left, *b = *(struct group_plan *const *)right;
    int64_t size_a = a->group->size + a->increase, size_b = b->group->size + b->increase;
    if (size_a != size_b) return size_a < size_b ? -1 : 1;
    return a < b ? -1 : a > b;
}

/* A node_opener, whose context is a list of like groups. */
static size_t open_node(struct planner *planner, const struct pending_batch *batch, void *context) {
    group_list *groups = context;
    VEC_SORT(groups, smallest_first);
    VEC_EACH (each, groups) {
        struct group_plan *group = *each;
        if (!batch_suits(planner, batch, group) || !planner_headroom(planner, group).nodes) continue;
        size_t mark = sim_mark(planner->sim), node = node_template_add(planner, group, true);
        if (!fit_check(planner->sim, batch_sample(batch), node).what) {
            planner_grow(planner, group, 1);
            return node;
        }
        planner_undo(planner, mark);
    }
    return NO_NODE;
}

static double sum_requests(const struct planner *planner, const batch_list *batches) {
    double sum = 0;
    VEC_EACH (batch, batches)
        sum += prices_assumed(planner->in.settings, &batch_sample(batch)->facts->requests) * (double)batch->pods.len;
    return sum;
}

/* Replaces the content of `suited`. */
static void select_suited(struct planner *planner, const batch_list *pods, const group_list *groups,
                          batch_list *suited) {
    suited->len = 0;
    VEC_EACH (batch, pods)
        if (batch_count_choices(planner, batch, groups)) *VEC_PUSH(planner->arena, suited) = *batch;
}

static void pack(struct planner *planner, group_list groups, enum packing_order order, batch_list *pods) {
    batches_sort(planner, pods, &groups, groups.items[0]->like->template->allocatable.of, order);
    batches_place(planner, pods, open_node, &groups);
}

static struct node_estimate try_order(struct planner *planner, const group_list *groups, const batch_list *pods,
                                      enum packing_order order) {
    batch_list *scratch = &planner->trial_batches;
    select_suited(planner, pods, groups, scratch);
    struct expansion result = {
        .groups = *groups, .pods = batches_count_pods(scratch), .requested = sum_requests(planner, scratch)};
    size_t mark = sim_mark(planner->sim), first = planner->new_nodes.len;
    pack(planner, *groups, order, scratch);
    result.pods -= batches_count_pods(scratch);
    result.requested -= sum_requests(planner, scratch);
    for (size_t i = first; i < planner->new_nodes.len; i++, result.nodes++) {
        struct group_plan *group = planner->new_nodes.items[i].group;
        node_cost_add(&result.cost, group->node_cost, 1);
        planner_grow(planner, group, -1);
    }
    planner_undo(planner, mark);
    VEC_SORT(&result.groups, smallest_first);
    return (struct node_estimate){.expansion = result, .order = order};
}

struct node_estimate estimate_make(struct planner *planner, const group_list *groups, const batch_list *pods) {
    struct node_estimate first = try_order(planner, groups, pods, ORDER_CONSTRAINED_FIRST);
    if (!batches_have_constraints(pods)) return first;
    struct node_estimate second = try_order(planner, groups, pods, ORDER_LARGEST_FIRST);
    const struct expansion *a = &first.expansion, *b = &second.expansion;
    return b->pods > a->pods || (b->pods == a->pods && b->nodes < a->nodes) ? second : first;
}

static group_list like_groups_with_room(struct planner *planner, struct group_plan *first) {
    group_list groups = {0};
    VEC_EACH (group, &planner->plan->groups)
        if (group->like == first && !group->cannot_grow && planner_headroom(planner, group).nodes)
            *VEC_PUSH(planner->arena, &groups) = group;
    return groups;
}

void estimates_make(struct planner *planner, const batch_list *pods, estimate_list *estimates) {
    const char *expanders = planner->in.settings->expander;
    estimates->len = 0;
    VEC_EACH (group, &planner->plan->groups) {
        if (group->like != group) continue;
        group_list groups = like_groups_with_room(planner, group);
        if (!groups.len) continue;
        struct node_estimate estimate = estimate_make(planner, &groups, pods);
        if (!estimate.expansion.nodes) continue;
        struct node_estimate *slot = VEC_PUSH(planner->arena, estimates);
        for (; slot > estimates->items && expansion_beats(expanders, &estimate.expansion, &slot[-1].expansion); slot--)
            *slot = slot[-1];
        *slot = estimate;
    }
}

struct group_plan *estimate_best_group(struct planner *planner, const struct pending_batch *batch) {
    struct sim_pod *pod = batch_sample(batch);
    struct expansion best = {0};
    VEC_EACH (group, &planner->plan->groups) {
        if (group->cannot_grow || !planner_headroom(planner, group).nodes ||
            node_template_check(planner, group, pod).what)
            continue;
        struct expansion option = {.nodes = 1,
                                   .pods = 1,
                                   .cost = group->node_cost,
                                   .requested = prices_assumed(planner->in.settings, &pod->facts->requests)};
        *VEC_PUSH(planner->arena, &option.groups) = group;
        if (!best.nodes || expansion_beats(planner->in.settings->expander, &option, &best)) best = option;
    }
    return best.nodes ? best.groups.items[0] : NULL;
}

void estimate_adopt(struct planner *planner, const struct node_estimate *estimate, batch_list *pods) {
    batch_list *suited = &planner->trial_batches;
    size_t kept = 0;
    select_suited(planner, pods, &estimate->expansion.groups, suited);
    VEC_EACH (batch, pods)
        if (!batch_count_choices(planner, batch, &estimate->expansion.groups)) pods->items[kept++] = *batch;
    pods->len = kept;
    pack(planner, estimate->expansion.groups, estimate->order, suited);
    VEC_EACH (batch, suited) *VEC_PUSH(planner->arena, pods) = *batch;
}
