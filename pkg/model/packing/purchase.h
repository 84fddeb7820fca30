/* The search for the increases that serve the most waiting pods at the least cost. */
#pragma once
#include "model/packing/pod_batches.h"

/* `left` holds the pods that the present layout has no room for. Afterwards the groups have their increases, the
 * simulation has that layout, and `left` has the pods that still find no room. */
void purchase_choose(struct planner *planner, const batch_list *waiting, batch_list *left);
