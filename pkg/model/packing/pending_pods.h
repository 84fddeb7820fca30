/* Finds room on real nodes for the pods that have none, and tells which of the others may cause a scale-up. */
#pragma once
#include "model/packing/pod_batches.h"

struct pending_pods {
    batch_list waiting;  /* they fit no real node */
    batch_list refused;  /* see refusals.h */
    pod_plan_list young; /* they fit no real node, and their scale-up delay has not passed */
};

struct pending_pods pending_pods_place(struct planner *planner);
/* Gives the room that is left, also on new nodes, to the pods that cause no scale-up: the young, those that the
 * scheduler has yet to try, and those on nodes that are leaving. */
void pending_pods_reserve(struct planner *planner, const struct pending_pods *pending);
