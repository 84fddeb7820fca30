/* How many new nodes some pods need: they are packed first fit, and a node is added when one fits nowhere. */
#pragma once
#include "model/packing/expander.h"
#include "model/packing/pod_batches.h"

struct node_estimate {
    struct expansion expansion;
    enum packing_order order; /* that did best */
};
typedef VEC(struct node_estimate) estimate_list;

/* For one group, or for like groups, of which the smallest gets each next node. It changes nothing. */
struct node_estimate estimate_make(struct planner *planner, const group_list *groups, const batch_list *pods);
/* One for each set of like groups that can grow for any of the pods, the best first. They replace the list's content.
 */
void estimates_make(struct planner *planner, const batch_list *pods, estimate_list *estimates);
/* The group to grow for one pod of the batch, whatever room other nodes have; or NULL. */
struct group_plan *estimate_best_group(struct planner *planner, const struct pending_batch *batch);
/* Grows the groups as estimated, and leaves in the list the pods that found no room. */
void estimate_adopt(struct planner *planner, const struct node_estimate *estimate, batch_list *pods);
