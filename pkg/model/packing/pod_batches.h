/* Pending pods, in batches of those that fit the same nodes, and the order in which they are packed. */
#pragma once
#include "model/packing/planner.h"

struct pending_batch {
    pod_plan_list pods; /* those that are not placed yet */
    const bool *suits;  /* for each group: whether one of them fits an empty new node, other pods aside */
    int rank;           /* see batches_sort */
    size_t position;    /* in the snapshot, which settles ties */
    int64_t choices;    /* how many of the groups in question suit it */
    double weight;
};

/* No single order packs best, so where the two differ both are tried. */
enum packing_order {
    ORDER_CONSTRAINED_FIRST, /* pods with host ports or rules about other pods, and then by size */
    ORDER_LARGEST_FIRST,
};

batch_list batches_make(struct planner *planner, const pod_plan_list *pods);
/* Replaces the content of `copy`. The pods are shared. */
void batches_copy(struct arena *arena, batch_list *copy, const batch_list *batches);
int64_t batches_count_pods(const batch_list *batches);
/* Whether the two orders can differ. */
bool batches_have_constraints(const batch_list *batches);

static inline struct sim_pod *batch_sample(const struct pending_batch *batch) { return batch->pods.items[0]->pod; }
static inline bool batch_suits(const struct planner *planner, const struct pending_batch *batch,
                               const struct group_plan *group) {
    return batch->suits[group - planner->plan->groups.items];
}
int64_t batch_count_choices(const struct planner *planner, const struct pending_batch *batch, const group_list *groups);
/* Drops the first pods of a batch. */
static inline void batch_advance(struct pending_batch *batch, size_t count) {
    batch->pods = (pod_plan_list){.items = batch->pods.items + count, .len = batch->pods.len - count};
}

/* Pods that the fewest of these groups suit come first, so that others do not take the only room that they can use.
 * Size is the share of a node that can allocate `node_size`. */
void batches_sort(const struct planner *planner, batch_list *batches, const group_list *groups,
                  const int64_t *node_size, enum packing_order order);

/* Adds a node that a pod of the batch fits, and returns its index, or NO_NODE. */
typedef size_t node_opener(struct planner *planner, const struct pending_batch *batch, void *context);
/* Puts each pod on the first node that it fits, which it notes in pod_plan.node, and leaves the rest in the list.
 * `open` may be NULL. */
void batches_place(struct planner *planner, batch_list *batches, node_opener *open, void *context);
