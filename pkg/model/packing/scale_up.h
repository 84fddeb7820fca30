/* Decides which groups grow for the pods that fit no node. */
#pragma once
#include "model/packing/planner.h"

void scale_up_plan(struct planner *planner, pod_plan_list waiting);
