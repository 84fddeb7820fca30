/* Finds room for pods that have no node, on the nodes that exist or are on their way. */
#pragma once
#include "model/packing/planner.h"

/* Returns the pods for which there is no room. */
pod_plan_list pending_pods_place(struct planner *planner);
/* Places one pod and records the outcome. Returns false if it fits nowhere. */
bool pending_pod_place(struct planner *planner, struct pod_plan *pod);
/* Sorts by each pod's share of a node of this size. */
void pending_pods_sort(pod_plan_list *pods, const int64_t *node_size);
