/* Everything that one pass observed. Plans are made from this alone. */
#pragma once
#include "base/id_map.h"
#include "model/pricing/prices.h"
#include "objects/disruption_budget.h"
#include "objects/pod_scheduling.h"
#include "objects/storage.h"

struct group_machine {
    const char *name; /* "" for an instance of a pool that has no Machines */
    const struct node *node;
    int64_t created;
    bool had_node; /* the provider has seen it join a cluster */
    bool failed, deleting;
    bool marked_by_us; /* annotated to be the next that its group deletes */
};

/* A value below 0 leaves the setting in force. */
struct group_overrides {
    double utilization_threshold, gpu_utilization_threshold;
    int64_t unneeded_time, unready_time, provision_time;
};

struct node_group {
    const char *id; /* KIND/NAMESPACE/NAME */
    const char *namespace, *name;
    const char *bounds_source;
    const char *manager; /* the field manager that last set its size */
    const void *source;  /* private to the provider */
    int64_t min, max, size;
    bool settling; /* the provider has yet to act on a change */
    VEC(struct group_machine) machines;
    const struct node *description; /* of a new node, or NULL */
    int64_t claimed_gpus;           /* those of a new node that pods get by resource claims, not by requests */
    struct group_overrides overrides;
    bool has_priority;
    int64_t priority;
    const char *skipped;       /* why it is left alone, or NULL */
    const char *cannot_shrink; /* why no machine can be removed now, or NULL */
};

struct cluster_snapshot {
    VEC(const struct node *) nodes;
    known_pods pods;
    known_pods daemon_sets; /* the pod that each would run */
    VEC(const struct disruption_budget *) budgets;
    VEC(struct node_group) groups;
    struct id_map workloads;                                               /* by uid */
    struct id_map namespaces, claims, volumes, storage_classes, csi_nodes; /* by id_of_name */
    const char *priorities;          /* the text of the priority expander's ConfigMap, or NULL */
    const struct price_list *prices; /* for the price expander, or NULL */
    const char *leader_node;         /* may be NULL */
    const char *rival;               /* another node autoscaler that is active, or NULL */
    text_list problems;              /* bad input that was skipped */
    text_list gaps;                  /* what a report could not read */
};
