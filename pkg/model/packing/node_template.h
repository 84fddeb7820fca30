/* What a new node of each group would be like. */
#pragma once
#include "model/packing/planner.h"

void node_templates_choose(struct planner *planner);
/* Adds such a node, with its DaemonSet pods, to the simulation, and returns its index. */
size_t node_template_add(struct planner *planner, struct group_plan *group, bool is_bought_now);
/* What would keep the pod off such a node if no pods but its DaemonSets' counted. */
struct fit_reason node_template_check_alone(const struct group_plan *group, const struct sim_pod *pod);
/* What would keep the pod off one more such node. */
struct fit_reason node_template_check(struct planner *planner, struct group_plan *group, struct sim_pod *pod);
/* Sets room aside on a real node that is so new that some of its DaemonSet pods have yet to arrive. */
void reserve_for_daemons(struct planner *planner, const struct node_plan *node);
