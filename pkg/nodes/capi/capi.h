/* Cluster API's objects, and how node groups are assembled from them. For the provider's own files and tests. */
#pragma once
#include "kube/cache.h"
#include "model/packing/world.h"
#include "settings/node_groups.h"

#define CAPI_PREFIX "cluster.x-k8s.io/"
#define DELETE_ANNOTATION CAPI_PREFIX "delete-machine"
#define DELETE_ANNOTATION_VALUE "kubectl-autoscale"

enum capi_kind { CAPI_DEPLOYMENT, CAPI_SET, CAPI_POOL, CAPI_MACHINE, CAPI_KIND_COUNT };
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

record_decoder capi_scalable_decode, capi_machine_decode;

/* One object of the first three kinds, with what belongs to it. */
struct capi_group {
    enum capi_kind kind;
    const struct capi_scalable *object;
    VEC(const struct capi_scalable *) sets;
    VEC(const struct capi_machine *) machines;
    const struct group_bounds *listed; /* or NULL */
};
typedef VEC(struct capi_group *) capi_group_list;

/* `objects` has one snapshot for each kind. */
capi_group_list capi_assemble(struct arena *arena, const struct snapshot *objects);
const char *capi_group_id(struct arena *arena, const struct capi_group *group);
/* Why no particular machine can be removed from it, or NULL. */
const char *capi_shrink_objection(struct arena *arena, const struct capi_group *group);
int64_t capi_live_machines(const struct capi_group *group);
bool capi_is_marked_by_us(const struct capi_machine *machine);

/* The status of a group's infrastructure template, or NULL. */
typedef const struct json *template_status_finder(void *context, const struct capi_scalable *group);
/* Adds the groups that the annotations or the settings ask for to the world. */
void capi_add_groups(struct arena *arena, const struct snapshot *objects, const struct settings *settings,
                     template_status_finder *find_status, void *context, struct world *world);

/* A line for each listed name that is not that of exactly one group. */
text_list capi_check_list(struct arena *arena, const struct snapshot *objects, const group_bounds_list *listed);

bool capi_has_maximum(const struct capi_scalable *object);
/* These fail on a bad annotation, which the message names. */
bool capi_read_bounds(const struct capi_scalable *object, struct node_group *group, struct error *err);
bool capi_read_overrides(const struct capi_scalable *object, struct node_group *group, struct error *err);
/* Leaves the description NULL unless both CPU and memory are known. */
bool capi_describe(struct arena *arena, const struct capi_scalable *object, const struct json *template_status,
                   struct node_group *group, struct error *err);
