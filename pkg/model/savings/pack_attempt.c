#include "model/savings/pack_attempt.h"

#include "model/packing/fit.h"

struct pack_attempt *pack_attempt_new(struct arena *arena, const struct pack_problem *problem, uint64_t variation,
                                      bool is_checked) {
    struct pack_attempt *attempt = ARENA_NEW(arena, struct pack_attempt);
    *attempt = (struct pack_attempt){.arena = arena,
                                     .problem = problem,
                                     .variation = variation,
                                     .is_checked = is_checked,
                                     .node_is_used = ARENA_ARRAY(arena, bool, problem->nodes.len),
                                     .pod_is_placed = ARENA_ARRAY(arena, bool, problem->pods.len),
                                     .group_sizes = ARENA_ARRAY(arena, int64_t, problem->request->fleet->groups.len)};
    attempt->moves.items = ARENA_ARRAY(arena, struct pack_move, attempt->moves.cap = problem->pods.len);
    if (is_checked) sim_undo(problem->sim, 0);
    return attempt;
}

bool pack_can_open(const struct pack_attempt *attempt, const struct pack_node *node) {
    const struct fleet_group *group = node->source->group;
    return node->is_new ? attempt->group_sizes[group->index] < group->max : !attempt->node_is_used[node->index];
}

static void count_node(struct pack_attempt *attempt, const struct pack_node *node, int change) {
    attempt->node_is_used[node->index] = change > 0;
    attempt->group_sizes[node->source->group->index] += change;
}

size_t pack_open(struct pack_attempt *attempt, const struct pack_node *node) {
    size_t bin = attempt->bins.len;
    count_node(attempt, node, 1);
    if (node->is_new) {
        struct pack_node *copy = ARENA_NEW(attempt->arena, struct pack_node);
        *copy = *node;
        pack_node_rename(attempt->arena, copy, arena_printf(attempt->arena, "(new %zu)", bin));
        node = copy;
    }
    *VEC_PUSH(attempt->arena, &attempt->bins) = (struct pack_bin){.node = node, .room = node->room};
    if (!attempt->is_checked) return bin;
    struct sim *sim = attempt->problem->sim;
    sim_add_node(sim, &node->facts, node->source->attach_limits, node->source->takes_pods);
    VEC_EACH (pod, &node->fixed) sim_place(sim, (*pod)->simulated, bin);
    return bin;
}

void pack_open_required(struct pack_attempt *attempt) {
    VEC_EACH (node, &attempt->problem->nodes)
        if (node->is_kept && pack_can_open(attempt, node)) pack_open(attempt, node);
    VEC_EACH (node, &attempt->problem->nodes) {
        const struct fleet_group *group = node->source->group;
        if (!node->is_new && attempt->group_sizes[group->index] < group->min && pack_can_open(attempt, node))
            pack_open(attempt, node);
    }
}

bool pack_open_for(struct pack_attempt *attempt, const struct pack_node *node, struct pack_pod *pod) {
    size_t mark = sim_mark(attempt->problem->sim), bin = pack_open(attempt, node);
    if (pack_fits(attempt, pod, bin)) {
        pack_place(attempt, pod, bin);
        return true;
    }
    sim_undo(attempt->problem->sim, mark);
    count_node(attempt, node, -1);
    attempt->bins.len--;
    return false;
}

bool pack_fits(const struct pack_attempt *attempt, struct pack_pod *pod, size_t bin) {
    const struct pack_bin *target = &attempt->bins.items[bin];
    return pack_tier_allows(pod->tier, target->node) && footprint_fits(&pod->size, &target->room) &&
           (!attempt->is_checked || !fit_check(attempt->problem->sim, pod->simulated, bin).what);
}

void pack_place(struct pack_attempt *attempt, struct pack_pod *pod, size_t bin) {
    footprint_shift(&attempt->bins.items[bin].room, &pod->size, -1);
    attempt->bins.items[bin].pods++;
    attempt->pod_is_placed[pod->index] = true;
    *VEC_PUSH(attempt->arena, &attempt->moves) = (struct pack_move){.pod = pod, .bin = bin};
    if (attempt->is_checked) sim_place(attempt->problem->sim, pod->simulated, bin);
}

double pack_cost(const struct pack_attempt *attempt) {
    double cost = 0;
    VEC_EACH (bin, &attempt->bins) cost += bin->node->source->weight;
    return cost;
}
