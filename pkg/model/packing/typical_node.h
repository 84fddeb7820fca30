/* Which real node a group's next one will be like. */
#pragma once
#include "model/packing/planner.h"

/* A node that has just become ready may not have all of its labels and DaemonSet pods yet. */
#define NODE_SETTLING_TIME TIME_MINUTE

/* The node that has most in common with the others, so that one with a size, a taint, a label or a static pod of its
 * own does not stand for the group. NULL if the group's description is the better guide. */
const struct node_plan *typical_node_find(struct planner *planner, const struct node_group *group);
