/* Which resources the server has. */
#pragma once
#include "kube/client.h"

struct kube_api {
    struct kube_resource resource;
    bool namespaced, has_scale;
};

/* These search a cached copy of discovery, which a miss refreshes at most every few seconds. The result lives as long
 * as the client. They return NULL with ERROR_NOT_FOUND if the server has no such resource. */

/* By what people type, in any letter case: "deploy", "Deployment", "deployments.apps", "rollouts.v1alpha1.argoproj.io".
 * The built-in workload kinds need no request. A miss suggests the nearest name. */
const struct kube_api *kube_find_type(struct kube *kube, const char *type, struct error *err);
/* By a reference's fields. A bare group with a slash ("cluster.x-k8s.io/"), or a version that is not served, gives the
 * preferred version of that group that serves the kind. An empty api_version matches any group, the core one first. */
const struct kube_api *kube_find_kind(struct kube *kube, const char *api_version, const char *kind, struct error *err);

typedef VEC(const struct kube_api *) kube_apis;
/* Appends the namespaced kinds that have /scale and are not built in, each in its preferred version. */
bool kube_find_scalable_custom_kinds(struct kube *kube, struct arena *arena, kube_apis *found, struct error *err);
