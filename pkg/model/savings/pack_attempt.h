/* One way to put the pods on nodes, while it is being built. */
#pragma once
#include "model/savings/pack_problem.h"

/* A node that is in use. Its position among the attempt's is also its index in the simulation. */
struct pack_bin {
    const struct pack_node *node;
    struct footprint room;
    size_t pods; /* Beside the node's fixed ones. */
};

struct pack_move {
    struct pack_pod *pod;
    size_t bin;
};

struct pack_attempt {
    struct arena *arena;
    const struct pack_problem *problem;
    uint64_t variation;
    bool is_checked;      /* It goes by the scheduler's rules. A draft goes by footprints and tiers alone. */
    const double *worths; /* For each pod, what earlier attempts spent on it; or NULL. */
    size_t effort;
    VEC(struct pack_bin) bins;
    VEC(struct pack_move) moves; /* In an order in which they can be made. */
    pack_pod_list unplaced;

    bool *node_is_used, *pod_is_placed;
    int64_t *group_sizes;
};

/* Of the checked attempts at a problem, only the latest can be added to. */
struct pack_attempt *pack_attempt_new(struct arena *arena, const struct pack_problem *problem, uint64_t variation,
                                      bool is_checked);
/* Whether the node, or one more from this template, can still be opened. */
bool pack_can_open(const struct pack_attempt *attempt, const struct pack_node *node);
/* Returns the new bin. */
size_t pack_open(struct pack_attempt *attempt, const struct pack_node *node);
/* Opens the nodes that must stay, and as many as each group's minimum asks for. */
void pack_open_required(struct pack_attempt *attempt);
/* Opens the node and places the pod there, or does neither. */
bool pack_open_for(struct pack_attempt *attempt, const struct pack_node *node, struct pack_pod *pod);

bool pack_fits(const struct pack_attempt *attempt, struct pack_pod *pod, size_t bin);
/* Does not check the fit. */
void pack_place(struct pack_attempt *attempt, struct pack_pod *pod, size_t bin);
/* The sum of the weights of the nodes in use. */
double pack_cost(const struct pack_attempt *attempt);
