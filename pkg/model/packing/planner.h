/* The steps of plan_make, and the state that they share. */
#pragma once
#include "model/packing/drain_rules.h"
#include "model/packing/plan.h"
#include "settings/node_groups.h"

struct totals {
    int64_t nodes, of[RESOURCE_COUNT];
};

struct planner {
    struct arena *arena;
    struct plan_request in;
    struct plan *plan;
    struct sim *sim;
    struct drain_rules drain_rules;
    struct id_map node_by_name;
    sim_pod_list daemon_pods; /* one for each DaemonSet */
    sim_pod_list unbound;
    VEC(struct node_plan *) simulated; /* the real nodes, by their index in the simulation */
    VEC(struct group_plan *) invented; /* the group of each node that follows them there */
    int64_t names_invented;
    struct totals totals;           /* of the nodes that stay or are on their way */
    int64_t floors[RESOURCE_COUNT]; /* below which removals must not take the totals */
    sim_pod_list moving;            /* scratch */
};

static inline struct node_plan *planner_node(const struct planner *planner, const char *name) {
    return id_map_get(&planner->node_by_name, world_key("", name)).value;
}
static inline int64_t group_time(int64_t override, int64_t setting) { return override < 0 ? setting : override; }
static inline bool taint_is_among(const struct taint *taint, const text_list *keys) {
    VEC_EACH (key, keys)
        if (text_equal(*key, taint->key)) return true;
    return false;
}
static inline void totals_add(struct totals *totals, const struct node *node, int64_t count) {
    totals->nodes += count;
    RESOURCE_EACH (r) totals->of[r] += node->allocatable.of[r] * count;
}
/* The bounds that cores-total or memory-total sets, in millicores or bytes. */
struct total_range total_bounds(const struct settings *settings, enum resource resource);
const char *total_setting_name(enum resource resource);

/* census.c: sorts machines and nodes by state, finds failed scale-ups, and applies the health gate. */
void take_census(struct planner *planner);

/* template.c: what a new node of each group would be like. */
void choose_templates(struct planner *planner);
/* Sets room aside on a real node that is so new that some of its DaemonSet pods have yet to arrive. */
void reserve_for_daemons(struct planner *planner, const struct node_plan *node);
/* Adds such a node, with its DaemonSet pods, to the simulation. */
size_t invent_node(struct planner *planner, struct group_plan *group);
/* What would keep the pod off one more such node. */
struct obstacle obstacle_on_new_node(struct planner *planner, struct group_plan *group, struct sim_pod *pod);
/* sim_undo, which forgets those nodes too. */
void planner_undo(struct planner *planner, size_t mark);

/* pending.c: finds room for pods that have no node, and returns those for which there is none. */
typedef VEC(struct pod_plan *) pod_plan_list;
pod_plan_list place_pending(struct planner *planner);
/* By their share of a node of this size. */
void sort_largest_first(pod_plan_list *pods, const int64_t *node_size);
/* Places the pod on a node that exists or is on its way, and records that. */
bool place_on_known_node(struct planner *planner, struct pod_plan *pod);

/* scale_up.c */
void plan_scale_up(struct planner *planner, pod_plan_list waiting);

/* scale_down.c */
void measure_utilization(struct planner *planner, struct node_plan *node);
void plan_scale_down(struct planner *planner);
