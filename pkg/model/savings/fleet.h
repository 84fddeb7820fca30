/* A cluster's nodes with their groups and prices, and its pods with what keeps them in place. */
#pragma once
#include "model/packing/cluster_snapshot.h"
#include "model/pricing/prices.h"

/* The cluster as it stands, today's requests packed well, and the advised requests packed well. */
enum plan_stage { STAGE_NOW, STAGE_REPACKED, STAGE_AFTER, STAGE_COUNT };
#define STAGE_EACH(s) for (enum plan_stage s = STAGE_NOW; (s) < STAGE_COUNT; (s)++)

struct fleet_group {
    const char *name;
    size_t index;
    int64_t min, max; /* Cluster API's bounds; otherwise 0 and INT64_MAX. */
};

struct fleet_node {
    const struct node *node;
    const struct csi_node *attach_limits; /* May be NULL. */
    const struct fleet_group *group;
    struct node_kind kind;
    size_t index;
    double hourly;    /* NaN if it is unknown. */
    double weight;    /* What the packer takes it to cost: the price, or else an assumed one. */
    const char *kept; /* Why it stays even if it is empty, or NULL. */
    bool takes_pods;
    int64_t pods, rank_in_zone;
};

struct fleet_pod {
    const struct record *meta;
    const struct pod_scheduling *today, *advised;
    const struct fleet_node *node;     /* NULL if it has none yet. */
    const char *stays;                 /* Why it cannot move, or NULL. */
    bool is_resident;                  /* A DaemonSet's pod or a static one, which comes and goes with its node. */
    bool is_extra;                     /* A replica that only a busier moment has. */
    const struct labels *owner_labels; /* Its workload's, or NULL. */
};
typedef VEC(const struct fleet_pod *) fleet_pod_list;

static inline const struct pod_scheduling *fleet_pod_facts(const struct fleet_pod *pod, enum plan_stage stage) {
    return stage == STAGE_AFTER ? pod->advised : pod->today;
}

struct fleet {
    const struct cluster_snapshot *snapshot;
    VEC(struct fleet_group *) groups; /* By name. */
    VEC(struct fleet_node) nodes;     /* In the order in which to keep them: zones take turns, the fullest first. */
    VEC(struct fleet_pod) pods;       /* Without those that have finished or are terminating. */
    struct id_map pod_by_name;
};

/* It borrows from the snapshot. Every pod is advised to stay as it is. */
struct fleet *fleet_make(struct arena *arena, const struct cluster_snapshot *snapshot, const struct price_list *prices,
                         const struct settings *settings, int64_t now);
/* The same facts with other requests for CPU and memory. */
const struct pod_scheduling *fleet_resized(struct arena *arena, const struct pod_scheduling *facts,
                                           const int64_t requests[RESOURCE_COUNT]);
