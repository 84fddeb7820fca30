/* The records of Cluster API's objects, and which of them belong together. */
#pragma once
#include "kube/cache.h"
#include "model/packing/cluster_snapshot.h"
#include "settings/node_groups.h"

#define CAPI_PREFIX "cluster.x-k8s.io/"
#define DELETE_ANNOTATION CAPI_PREFIX "delete-machine"
#define DELETE_ANNOTATION_VALUE "kubectl-autoscale"

enum capi_kind { CAPI_DEPLOYMENT, CAPI_SET, CAPI_POOL, CAPI_MACHINE, CAPI_CLUSTER, CAPI_KIND_COUNT };
const char *capi_kind_name(enum capi_kind kind);

/* A MachineDeployment, MachineSet or MachinePool. */
struct capi_scalable {
    struct record meta;
    struct labels annotations;
    const char *cluster;
    const char *deployment; /* that owns it, or "" */
    const char *manager;    /* of its replicas */
    int64_t replicas;       /* -1 if unset */
    bool paused, unobserved;
    struct labels machine_labels;
    taint_list machine_taints;
    struct owner infrastructure;
    text_list provider_ids;
};

struct capi_machine {
    struct record meta;
    const char *cluster, *provider_id, *node;
    const char *set, *pool;  /* the one that it belongs to, or "" */
    const char *delete_mark; /* the annotation's value, or NULL */
    bool failed;
};

struct capi_cluster {
    struct record meta;
    bool paused;
};

record_decoder capi_scalable_decode, capi_machine_decode, capi_cluster_decode;

/* One object of the first three kinds, with what belongs to it. */
struct capi_group {
    enum capi_kind kind;
    const struct capi_scalable *object;
    VEC(const struct capi_scalable *) sets;
    VEC(const struct capi_machine *) machines;
    const struct group_bounds *listed; /* or NULL */
    bool paused;                       /* itself, one of its sets, or its Cluster */
};
typedef VEC(struct capi_group *) capi_group_list;

/* `objects` has one snapshot for each kind. */
capi_group_list capi_assemble(struct arena *arena, const struct snapshot *objects);
const char *capi_group_id(struct arena *arena, const struct capi_group *group);
/* Why no particular machine can be removed from it, or NULL. */
const char *capi_why_cannot_shrink(struct arena *arena, const struct capi_group *group);
int64_t capi_live_machines(const struct capi_group *group);
bool capi_is_marked_by_us(const struct capi_machine *machine);
