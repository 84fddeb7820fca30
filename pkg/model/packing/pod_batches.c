#include "model/packing/pod_batches.h"

#include "model/packing/node_template.h"

enum { RANK_CONSTRAINED, RANK_FOLLOWS_OTHERS, RANK_FREE };
/* A pod that waits for others to be placed is tried again, this many times in all. */
enum { MAX_SWEEPS = 8 };

static int rank_of(struct planner *planner, const struct sim_pod *pod) {
    if (pod->facts->rules->affinity.len) return RANK_FOLLOWS_OTHERS;
    bool constrained = pod->facts->rules->ports.len || topology_concerns(planner->sim->topology, pod->peers);
    return constrained ? RANK_CONSTRAINED : RANK_FREE;
}

static const bool *groups_that_suit(struct planner *planner, const struct sim_pod *pod) {
    bool *suits = ARENA_ARRAY(planner->arena, bool, planner->plan->groups.len + 1), *next = suits;
    VEC_EACH (group, &planner->plan->groups) *next++ = group->template && !node_template_check_alone(group, pod).what;
    return suits;
}

batch_list batches_make(struct planner *planner, const pod_plan_list *pods) {
    batch_list batches = {0};
    struct id_map numbers = {0}; /* of the batches, from 1 */
    VEC_EACH (each, pods) {
        const struct sim_pod *pod = (*each)->pod;
        struct id_slot *number = id_map_at(planner->arena, &numbers, fit_id(pod));
        if (!number->count) {
            const struct pending_batch batch = {
                .suits = groups_that_suit(planner, pod), .rank = rank_of(planner, pod), .position = batches.len};
            *VEC_PUSH(planner->arena, &batches) = batch;
            number->count = (int64_t)batches.len;
        }
        *VEC_PUSH(planner->arena, &batches.items[number->count - 1].pods) = *each;
    }
    return batches;
}

void batches_copy(struct arena *arena, batch_list *copy, const batch_list *batches) {
    copy->len = 0;
    VEC_EACH (batch, batches) *VEC_PUSH(arena, copy) = *batch;
}

int64_t batches_count_pods(const batch_list *batches) {
    int64_t count = 0;
    VEC_EACH (batch, batches) count += (int64_t)batch->pods.len;
    return count;
}

bool batches_have_constraints(const batch_list *batches) {
    VEC_EACH (batch, batches)
        if (batch->rank != batches->items[0].rank) return true;
    return false;
}

int64_t batch_count_choices(const struct planner *planner, const struct pending_batch *batch,
                            const group_list *groups) {
    int64_t choices = 0;
    VEC_EACH (group, groups) choices += batch_suits(planner, batch, *group);
    return choices;
}

static int largest_first(const void *left, const void *right) {
    const struct pending_batch *a = left, *b = right;
    if (a->choices != b->choices) return a->choices < b->choices ? -1 : 1;
    if (a->weight != b->weight) return a->weight > b->weight ? -1 : 1;
    return a->position < b->position ? -1 : a->position > b->position;
}

static int constrained_first(const void *left, const void *right) {
    const struct pending_batch *a = left, *b = right;
    return a->choices == b->choices && a->rank != b->rank ? a->rank - b->rank : largest_first(a, b);
}

void batches_sort(const struct planner *planner, batch_list *batches, const group_list *groups,
                  const int64_t *node_size, enum packing_order order) {
    VEC_EACH (batch, batches) {
        const int64_t *requests = batch_sample(batch)->facts->requests.of;
        batch->choices = batch_count_choices(planner, batch, groups);
        batch->weight = 0;
        RESOURCE_EACH (r) batch->weight += (double)requests[r] / (double)MAX(node_size[r], 1);
    }
    VEC_SORT(batches, order == ORDER_LARGEST_FIRST ? largest_first : constrained_first);
}

/* Returns whether it placed any pod. Once one fits nowhere, neither do the rest. */
static bool place_batch(struct planner *planner, struct pending_batch *batch, node_opener *open, void *context) {
    size_t placed = 0;
    VEC_EACH (each, &batch->pods) {
        planner->searches++;
        size_t node = search_find_node(planner->sim, (*each)->pod, 0);
        if (node == NO_NODE && open) node = open(planner, batch, context);
        if (node == NO_NODE) break;
        sim_place(planner->sim, (*each)->pod, node);
        (*each)->node = node;
        placed++;
    }
    batch_advance(batch, placed);
    return placed > 0;
}

/* Placing other pods can make room for this one, by evening out a spread or by being the pod that it must be near. */
static bool may_fit_later(const struct pending_batch *batch) {
    const struct pod_rules *rules = batch_sample(batch)->facts->rules;
    return rules->spreads.len || rules->affinity.len;
}

void batches_place(struct planner *planner, batch_list *batches, node_opener *open, void *context) {
    bool progress = true;
    for (int sweep = 0; sweep < MAX_SWEEPS && progress; sweep++) {
        size_t kept = 0;
        progress = false;
        VEC_EACH (batch, batches) {
            if (!sweep || may_fit_later(batch)) progress |= place_batch(planner, batch, open, context);
            if (batch->pods.len) batches->items[kept++] = *batch;
        }
        batches->len = kept;
    }
}
