/* The state that the steps of a plan share. */
#pragma once
#include "model/packing/drain_rules.h"
#include "model/packing/fit.h"
#include "model/packing/plan.h"
#include "model/packing/search.h"
#include "settings/node_groups.h"

typedef VEC(struct pod_plan *) pod_plan_list;
typedef VEC(struct group_plan *) group_list;
typedef VEC(struct pending_batch) batch_list;

struct new_node {
    struct group_plan *group;
    bool is_bought_now; /* and not on its way already */
};

struct cluster_totals {
    int64_t nodes, of[RESOURCE_COUNT];
};

struct planner {
    struct arena *arena;
    struct packing_request in;
    struct packing_plan *plan;
    struct sim *sim;
    struct drain_rules drain_rules;
    struct id_map node_by_name;
    sim_pod_list daemon_pods; /* one for each DaemonSet */
    sim_pod_list unbound;
    VEC(struct node_plan *) simulated; /* the real nodes, by their index in the simulation */
    VEC(struct new_node) new_nodes;    /* these come after the real ones */
    size_t real_nodes_mark;            /* the simulation before any new node was added */
    int64_t searches;                  /* for a node, by pending pods */
    struct cluster_totals totals;      /* of the nodes that stay or are on their way */
    struct total_range total_bounds[RESOURCE_COUNT];
    batch_list trial_batches; /* scratch */
    sim_pod_list moving;      /* scratch */
};

static inline struct node_plan *planner_node(const struct planner *planner, const char *name) {
    return id_map_get(&planner->node_by_name, id_of_name("", name)).value;
}
static inline int64_t group_time(int64_t override, int64_t setting) { return override < 0 ? setting : override; }
static inline bool taint_is_among(const struct taint *taint, const text_list *keys) {
    VEC_EACH (key, keys)
        if (text_equal(*key, taint->key)) return true;
    return false;
}
static inline void totals_add(struct cluster_totals *totals, const struct node *node, int64_t count) {
    totals->nodes += count;
    RESOURCE_EACH (r) totals->of[r] += node->allocatable.of[r] * count;
}
static inline void pod_decide(struct pod_plan *pod, enum pending_outcome outcome, const char *reason) {
    pod->outcome = outcome;
    pod->reason = reason;
}
/* Changes the group's increase, by a negative number too. */
static inline void planner_grow(struct planner *planner, struct group_plan *group, int64_t nodes) {
    if (!nodes) return;
    group->increase += nodes;
    totals_add(&planner->totals, group->template, nodes);
}

struct group_headroom {
    int64_t nodes;
    const char *limit; /* the one that binds */
};
/* By how much more a group that has a template may grow. */
struct group_headroom planner_headroom(const struct planner *planner, const struct group_plan *group);
/* The bounds that cores-total or memory-total sets, in millicores or bytes. */
struct total_range total_bounds(const struct settings *settings, enum resource resource);
const char *total_setting_name(enum resource resource);
/* sim_undo, which also forgets the new nodes that it drops. */
void planner_undo(struct planner *planner, size_t mark);
