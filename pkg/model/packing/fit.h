/* The parts of the fit check that concern one pod and one node. For the simulation's own files. */
#pragma once
#include "model/packing/sim.h"

/* Cordon, taints, selectors and volumes: the answer never changes during a pass. */
struct obstacle fit_target(const struct sim_pod *pod, const struct node *node);
/* Resources, host ports and attachments: placing more pods never turns a no into a yes. */
struct obstacle fit_room(const struct sim_pod *pod, const struct sim_node *node);
