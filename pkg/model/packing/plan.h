/* The decision: which groups to grow and which nodes to remove, with a reason for every pending pod and every node.
 * The controller and `status nodes` both call it. */
#pragma once
#include "model/packing/memory.h"
#include "model/packing/sim.h"

struct group_plan {
    const struct node_group *group;
    struct group_memory *memory;
    int64_t ready, unready;
    int64_t upcoming;    /* paid for, and not ready yet */
    int64_t leaving;     /* tainted for removal, or being deleted */
    int64_t unfulfilled; /* failed, or without a node after the provision time */
    const char *cannot_grow;

    const char *failure;                 /* a failed scale-up that this pass discovered, or NULL */
    VEC(const struct machine *) abandon; /* machines that never became a node, to remove */
    int64_t excess;                      /* size for which no machine was ever created, to give back */
    int64_t increase;                    /* nodes to add */
    const char *increase_reason;

    /* The planner's own. */
    const struct node *template;
    struct sim_node empty_node; /* the template with its DaemonSet and static pods, outside the simulation */
    const char *awaiting_reason;
    int64_t unneeded;
};

enum pod_outcome {
    POD_GETS_NODE,   /* causes a scale-up */
    POD_AWAITS_NODE, /* fits a node that is on its way */
    POD_FITS,        /* fits a node that exists */
    POD_DEFERRED,    /* a later pass decides */
    POD_IGNORED,
    POD_STUCK, /* no group can help */
    POD_OUTCOME_COUNT
};
const char *pod_outcome_name(enum pod_outcome outcome);

struct pod_plan {
    struct sim_pod *pod;
    enum pod_outcome outcome;
    struct group_plan *group; /* for the first two outcomes */
    const char *reason;
    double weight; /* the planner's own */
};

enum node_outcome {
    NODE_UNMANAGED,
    NODE_STARTING,
    NODE_NEEDED,
    NODE_HELD, /* underused, but something keeps it */
    NODE_UNNEEDED,
    NODE_REMOVE,
    NODE_LEAVING,
    NODE_OUTCOME_COUNT
};
const char *node_outcome_name(enum node_outcome outcome);

struct node_plan {
    const struct node *node;
    struct group_plan *group;      /* may be NULL */
    const struct machine *machine; /* likewise */
    sim_pod_list pods;
    struct resource_list requested;
    double utilization;
    const char *busiest; /* the resource behind it */
    enum node_outcome outcome;
    const char *reason;
    int64_t pods_to_move;
    const char *budget_hold; /* it is being drained, and this pod waits for its budget; or NULL */
    bool lost_its_room;      /* it is being drained, and one of its pods no longer fits anywhere else */

    /* The planner's own. */
    size_t index; /* in the simulation, or NO_NODE */
    int64_t unneeded_since;
};

struct plan {
    VEC(struct group_plan) groups;
    VEC(struct node_plan) nodes; /* in the order of the world's */
    VEC(struct pod_plan) pods;   /* the unschedulable ones */
    const char *halted;          /* why nothing is scaled, or NULL */
    int64_t next_look;           /* when a short wait ends, or TIME_NEVER */
};

struct plan_request {
    const struct world *world;
    const struct settings *settings;
    struct node_memory *memory; /* its timers are brought up to date; the caller records what it then does */
    int64_t now;
    bool explain;             /* count the obstacles on every node when a pod fits none, which is slow */
    int64_t removals, drains; /* in progress */
};

/* The plan lives in the arena, and borrows from the world. */
struct plan *plan_make(struct arena *arena, const struct plan_request *request);
/* The first thing that needs a person's attention, or NULL. The text has no ages or counts, since it is stored. */
const char *plan_problem(struct arena *arena, const struct world *world, const struct plan *plan, int64_t now);
