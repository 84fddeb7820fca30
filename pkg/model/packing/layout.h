/* How the waiting pods would fill the nodes that are on their way and those that the plan adds.
 *
 * A layout depends on how many such nodes each group has, and not on whether they were ordered in this pass or an
 * earlier one. The pass that buys and the next one therefore find the same layout, and nothing is bought twice. */
#pragma once
#include "model/packing/pod_batches.h"

/* Takes the last layout out of the simulation, and puts in the one for the groups' present increases. The pods that
 * find no room replace the content of `left`. */
void layout_make(struct planner *planner, const batch_list *waiting, batch_list *left);
/* Lowers the increases by the nodes that the layout leaves empty, and returns whether there were any. */
bool layout_trim(struct planner *planner);
/* Gives a pod the outcome that follows from the node that it was placed on. */
void layout_record(struct planner *planner, struct pod_plan *pod);
