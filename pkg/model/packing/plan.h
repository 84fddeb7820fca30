/* The decision: which groups to grow and which nodes to remove, with a reason for every pending pod and every node.
 * The controller and `status nodes` both call it. */
#pragma once
#include "model/packing/sim.h"
#include "model/packing/timers.h"

/* What nodes cost by the hour. */
struct node_cost {
    double size;     /* their cores, memory and GPUs at the settings' prices */
    double price;    /* of those whose price is known */
    double unpriced; /* the size of the others */
};

struct group_plan {
    const struct node_group *group;
    struct group_timers *timers;
    int64_t ready, unready;
    int64_t upcoming;    /* paid for, and not ready yet */
    int64_t leaving;     /* tainted for removal, or being deleted */
    int64_t unfulfilled; /* failed, or without a node after the provision time */
    const char *cannot_grow;

    const char *failure;                       /* a failed scale-up that this pass discovered, or NULL */
    VEC(const struct group_machine *) abandon; /* machines that never became a node, to remove */
    int64_t excess;                            /* size for which no machine was ever created, to give back */
    int64_t increase;                          /* nodes to add */
    const char *increase_reason;
    const char *trial;          /* the increase is a trial for pods of this kind, for timers_note_trial; or NULL */
    struct node_cost node_cost; /* of one new node */

    /* Private to the planner. */
    const struct node *template;
    struct sim_node empty_node;    /* the template with its DaemonSet and static pods, outside the simulation */
    const struct group_plan *like; /* the first of the groups that are like this one */
    const char *awaiting_reason;
    int64_t unneeded;
};

enum pending_outcome {
    PENDING_GETS_NODE,   /* causes a scale-up */
    PENDING_AWAITS_NODE, /* fits a node that is on its way */
    PENDING_FITS,        /* fits a node that exists */
    PENDING_DEFERRED,    /* a later pass decides */
    PENDING_IGNORED,
    PENDING_STUCK, /* no group can help */
    PENDING_OUTCOME_COUNT
};
const char *pending_outcome_name(enum pending_outcome outcome);

struct pod_plan {
    struct sim_pod *pod;
    enum pending_outcome outcome;
    struct group_plan *group; /* for the first two outcomes */
    const char *reason;
    bool is_refused; /* it seems to fit, but the scheduler keeps refusing it */
    size_t node;     /* private to the planner */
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
    struct group_plan *group;            /* may be NULL */
    const struct group_machine *machine; /* may be NULL */
    sim_pod_list pods;
    struct resource_list requested;
    double utilization;
    const char *busiest; /* the resource with that utilization */
    enum node_outcome outcome;
    const char *reason;
    int64_t pods_to_move;
    const char *budget_hold; /* it is being drained, and this pod waits for its budget; or NULL */
    bool lost_its_room;      /* it is being drained, and one of its pods no longer fits anywhere else */

    /* Private to the planner. */
    size_t index; /* in the simulation, or NO_NODE */
    int64_t unneeded_since;
};

struct packing_plan {
    VEC(struct group_plan) groups;
    VEC(struct node_plan) nodes; /* in the order of the snapshot's */
    VEC(struct pod_plan) pods;   /* the unschedulable ones */
    const char *halted;          /* why nothing is scaled, or NULL */
    const char *frozen;          /* why nothing is removed although groups may grow, or NULL */
    int64_t next_pass;           /* when a short wait ends, or TIME_NEVER */
};

struct packing_request {
    const struct cluster_snapshot *snapshot;
    const struct settings *settings;
    struct node_timers *timers; /* its timers are brought up to date; the caller records what it then does */
    int64_t now;
    bool explain;             /* count the reasons on every node when a pod fits none, which is slow */
    int64_t removals, drains; /* in progress */
};

/* The plan lives in the arena, and borrows from the snapshot. */
struct packing_plan *packing_plan_make(struct arena *arena, const struct packing_request *request);
/* The first thing that needs a person's attention, or NULL. The text has no ages or counts, since it is stored. */
const char *packing_plan_problem(struct arena *arena, const struct cluster_snapshot *snapshot,
                                 const struct packing_plan *plan, int64_t now);
