/* Decides which groups grow for the pods that fit no node, and gives each such pod its reason. */
#pragma once
#include "model/packing/pending_pods.h"

void scale_up_plan(struct planner *planner, const struct pending_pods *pending);
