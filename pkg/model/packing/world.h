/* Everything that one pass observed. Plans are made from this alone. */
#pragma once
#include "base/id_map.h"
#include "nodes/facts.h"

struct budget {
    const char *namespace, *name;
    struct selector pods;
    int64_t allowed;
};

/* A ReplicaSet, ReplicationController, StatefulSet, Job or DaemonSet. */
struct pod_owner {
    int64_t replicas; /* -1 where min-replica-count does not apply */
};

struct claim {
    const char *volume, *storage_class;
};

struct volume_reach {
    node_affinity nodes;
    uint64_t id;
};

struct volume {
    struct volume_reach reach;
    const char *driver; /* CSI only */
};

struct storage_class {
    bool waits_for_pod;
    struct volume_reach reach;
};

/* How many volumes of each CSI driver a node can attach. A driver that is not listed has no limit. */
struct attach_limits {
    VEC(struct named_amount) drivers;
};

struct machine {
    const char *name; /* "" for an instance of a pool that has no Machines */
    const struct node *node;
    int64_t created;
    bool had_node; /* the provider has seen it join a cluster */
    bool failed, deleting;
    bool marked_by_us; /* as the next to go */
};

/* A value below 0 leaves the setting in force. */
struct group_overrides {
    double utilization_threshold, gpu_utilization_threshold;
    int64_t unneeded_time, unready_time, provision_time;
};

struct node_group {
    const char *id; /* KIND/NAMESPACE/NAME */
    const char *name;
    const char *bounds_source;
    const char *manager; /* that last set its size */
    const void *source;  /* the provider's own */
    int64_t min, max, size;
    bool settling; /* the provider has yet to act on a change */
    VEC(struct machine) machines;
    const struct node *description; /* of a new node, or NULL */
    struct group_overrides overrides;
    bool has_priority;
    int64_t priority;
    const char *skipped;       /* why it is left alone, or NULL */
    const char *cannot_shrink; /* why no machine can be removed now, or NULL */
};

typedef VEC(struct known_pod) pod_list;

struct world {
    VEC(const struct node *) nodes;
    pod_list pods;
    pod_list daemon_sets; /* the pod that each would run */
    VEC(const struct budget *) budgets;
    VEC(struct node_group) groups;
    /* Keyed by world_key. */
    struct id_map owners; /* by uid */
    struct id_map namespace_labels, claims, volumes, storage_classes, attach_limits;
    const char *leader_node; /* may be NULL */
    const char *rival;       /* another node autoscaler that is active, or NULL */
    text_list problems;      /* bad input that was skipped */
    text_list gaps;          /* what a report had to do without */
};

static inline uint64_t world_key(const char *namespace, const char *name) {
    return id_mix_text(id_mix_text(0, namespace), name);
}
static inline const void *world_find(const struct id_map *map, const char *namespace, const char *name) {
    return id_map_get(map, world_key(namespace, name)).value;
}
