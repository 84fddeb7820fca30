/* Whatever runs pods from a template or has a /scale subresource. */
#pragma once
#include "kube/condition.h"
#include "kube/workload_kinds.h"
#include "objects/pod.h"

/* A reference to a workload in the referrer's own namespace: a targetRef or scaleTargetRef. */
struct target_ref {
    const char *api_version, *kind, *name;
};
struct target_ref target_ref_decode(struct arena *arena, const struct json *reference);
struct target_ref target_ref_copy(struct arena *arena, const struct target_ref *reference);
/* Whether both name one object. Versions do not matter, and groups do. */
bool target_ref_equal(const struct target_ref *a, const struct target_ref *b);
static inline struct target_ref target_ref_of_owner(const struct owner *owner) {
    return (struct target_ref){.api_version = owner->api_version, .kind = owner->kind, .name = owner->name};
}

/* On a namespace it is "off" or "inplace". On a workload in such a namespace it may be either, or "none". */
#define ENROLMENT_LABEL "kubectl-autoscale.dev/size"
/* The object's label or else, since people mix the two up, its annotation; "" without either. */
const char *workload_enrolment(struct arena *arena, const struct json *object);

struct workload {
    struct record meta;
    const struct kube_resource *resource;
    struct selector selector;             /* of its pods */
    struct containers containers;         /* of its template; none for a custom kind without one */
    int64_t own_requests[RESOURCE_COUNT]; /* of its template; see pod_own_requests_decode */
    const oom_kills *kills;               /* from its annotation, or NULL */
    const char *enrolment;                /* see workload_enrolment; may be NULL */
    int64_t replicas;                     /* spec.replicas; -1 for a kind without it */
    int64_t surge;                        /* the pods that a rollout adds for a while */
    /* From its status. A custom kind has only the first. */
    int64_t present_replicas, ready_replicas;
    enum condition_status progressing;
    const struct target_ref *template_from; /* the workloadRef of a custom kind such as an Argo Rollout, or NULL */
    const void *detail;                     /* see workloads_detail_daemon_sets */
};

static inline struct target_ref target_ref_of(const struct workload *workload) {
    return (struct target_ref){
        .api_version = workload->resource->api_version, .kind = workload->resource->kind, .name = workload->meta.name};
}

/* The resource of workload_kind_find, or NULL. */
const struct kube_resource *workload_builtin(const char *api_version, const char *kind);
/* A record_decoder. Its context is the kind's struct kube_resource. A custom kind needs workload_has_template. */
bool workload_decode(struct arena *arena, const struct json *object, void *record, void *context);

/* For json_at. A custom kind is taken to keep its pod template where most kinds do. */
const char *workload_template_path(const char *kind);
const struct json *workload_template(const char *kind, const struct json *object);
/* Whether an object of a custom kind has a pod template and a selector, as a Deployment has. */
bool workload_has_template(const struct json *object);
/* How many pods a rollout of that many adds for a while. */
int64_t workload_surge(const char *kind, const struct json *object, int64_t pods);
/* A number, or a percentage of the pods, as maxSurge and maxUnavailable are written. */
int64_t workload_share_of_pods(const char *text, int64_t pods, bool rounds_up);
