/* Decides which nodes are unneeded, and which of those go now. */
#pragma once
#include "model/packing/planner.h"

void scale_down_measure(struct planner *planner, struct node_plan *node);
void scale_down_plan(struct planner *planner);
