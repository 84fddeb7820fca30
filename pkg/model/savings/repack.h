/* Puts a cluster's pods on the cheapest set of its nodes that can be found, by the scheduler's rules. It adds nodes
 * like the present ones only where those do not suffice. The same request always gives the same layout. */
#pragma once
#include "model/savings/pack_problem.h"

struct layout_node {
    const struct fleet_node *source; /* For a new node, the one that it is like. */
    const char *name;
    bool is_new;
    struct footprint requested;
};

struct layout_pod {
    const struct fleet_pod *pod;
    size_t node;       /* Its index in the layout. */
    const char *stays; /* Why it could not move, or NULL. For an unplaced pod, why it has no node. */
};

struct layout {
    enum plan_stage stage;
    VEC(struct layout_node) nodes;
    /* First those that do not move; then the others, in an order in which the scheduler would take them. */
    VEC(struct layout_pod) pods;
    VEC(struct layout_pod) unplaced;
};

struct layout repack(struct arena *arena, const struct pack_request *request);
/* The cluster as it stands. */
struct layout layout_of_fleet(struct arena *arena, const struct fleet *fleet);
