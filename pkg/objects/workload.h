/* Whatever runs pods from a template or has a /scale subresource. */
#pragma once
#include "kube/condition.h"
#include "kube/resource.h"
#include "objects/pod.h"

/* A reference to a workload in the referrer's own namespace: a targetRef or scaleTargetRef. */
struct target_ref {
    const char *api_version, *kind, *name;
};
struct target_ref target_ref_decode(struct arena *arena, const struct json *reference);

struct workload {
    struct record meta;
    const struct kube_resource *resource;
    struct selector selector;     /* of its pods */
    struct containers containers; /* of its template; none for a custom kind */
    int64_t replicas;             /* spec.replicas; -1 for a kind without it */
    /* From its status. A custom kind has only the first. */
    int64_t present_replicas, ready_replicas;
    enum condition_status progressing;
};

enum { WORKLOAD_BUILTIN_COUNT = 7 };
extern const struct kube_resource *const workload_builtins[WORKLOAD_BUILTIN_COUNT];
/* Deployment, ReplicaSet, StatefulSet, DaemonSet, Job, CronJob and ReplicationController; NULL for any other kind,
 * such as another group's StatefulSet. An empty api_version matches any. */
const struct kube_resource *workload_builtin(const char *api_version, const char *kind);
/* A record_decoder. Its context is the kind's struct kube_resource, one of the built-in ones. */
bool workload_decode(struct arena *arena, const struct json *object, void *record, void *context);
