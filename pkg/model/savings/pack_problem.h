/* What there is to pack, worked out once for all the attempts at it. */
#pragma once
#include "model/packing/sim.h"
#include "model/savings/filler.h"
#include "model/savings/fleet.h"

struct pack_request {
    const struct fleet *fleet;
    fleet_pod_list pods;
    enum plan_stage stage;  /* Whose sizes count. */
    double max_utilization; /* Of CPU and of memory. */
};

struct pack_pod {
    const struct fleet_pod *source;
    struct sim_pod *simulated;
    struct footprint size;
    struct pack_tier *tier;
    const char *stays;  /* Why it stays on its node, or NULL. */
    bool is_homeless;   /* No node can hold it. */
    bool is_particular; /* More than its footprint and its tier decides where it fits. */
    size_t index;
};
typedef VEC(struct pack_pod *) pack_pod_list;

struct pack_node {
    const struct fleet_node *source;
    struct node facts; /* With no more CPU and memory than may be used. */
    size_t index;      /* A new node has that of its template. */
    bool is_new, is_kept;
    pack_pod_list fixed;   /* Its residents, and the pods that stay. */
    struct footprint room; /* Beside those. */
};

/* Pods that may use the same nodes. */
struct pack_tier {
    uint64_t *allowed; /* A bit for each node. */
    size_t allowed_count, order;
    size_t roomy;       /* The node that last proved large enough for one of them. */
    pack_pod_list pods; /* Those that move. */
    struct footprint demand;
};
static inline bool pack_tier_allows(const struct pack_tier *tier, const struct pack_node *node) {
    return tier->allowed[node->index / 64] >> node->index % 64 & 1;
}

struct pack_problem {
    const struct pack_request *request;
    struct sim *sim;               /* Every pod is declared in it. An attempt begins by undoing all. */
    VEC(struct pack_node) nodes;   /* The fleet's, and then a template for each kind of node that could be added. */
    VEC(struct pack_pod) pods;     /* In the order of the request. */
    VEC(struct pack_tier *) tiers; /* Those with the least choice first. */
    bool has_particular;
};

/* `stays` has an entry for each of the request's pods: a further reason for it to stay, or NULL. */
struct pack_problem *pack_problem_make(struct arena *arena, const struct pack_request *request,
                                       const char *const *stays);
/* Gives a copy of a node a name of its own, in its hostname label too. */
void pack_node_rename(struct arena *arena, struct pack_node *node, const char *name);
