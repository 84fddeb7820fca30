/* Whether one pod fits one node, by the scheduler's filters, and why not. */
#pragma once
#include "model/packing/sim.h"

/* What keeps a pod off a node, such as "too little" with the detail "cpu". `what` is NULL if the pod fits. */
struct fit_reason {
    const char *what, *detail; /* the detail may be NULL */
};
const char *fit_reason_text(struct arena *arena, struct fit_reason reason);

/* Checks the cordon, taints, selectors and volumes. The answer never changes during a pass. */
struct fit_reason fit_placement(const struct sim_pod *pod, const struct node *node);
/* Checks resources, host ports and attachments. Placing more pods never turns a no into a yes. */
struct fit_reason fit_room(const struct sim_pod *pod, const struct sim_node *node);
/* Checks both of those, and the rules about other pods. */
struct fit_reason fit_check(struct sim *sim, struct sim_pod *pod, size_t node);
/* The reasons on all open nodes, counted: "too little cpu on 3 nodes, taint gpu on 1 node". */
const char *fit_explain(struct sim *sim, struct sim_pod *pod);

/* Pods with the same id fit exactly the same nodes. */
uint64_t fit_id(const struct sim_pod *pod);
/* Whether the two fit exactly the same nodes. */
bool fit_alike(const struct sim_pod *a, const struct sim_pod *b);
/* A constraint of the pod that is not modelled, or NULL. */
const char *fit_unknown(const struct sim_pod *pod);
