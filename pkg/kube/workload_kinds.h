/* The kinds of workload that are built into Kubernetes. */
#pragma once
#include "kube/resource.h"

struct workload_kind {
    const struct kube_resource *resource;
    const char *short_name;                   /* kubectl's, or "" */
    const char *template_path;                /* of its pod template, for json_at */
    const struct kube_resource *intermediate; /* the kind through which it owns its pods, or NULL */
    bool has_scale;
};

enum { WORKLOAD_KIND_COUNT = 7 };
extern const struct workload_kind workload_kinds[WORKLOAD_KIND_COUNT];

/* By a reference's fields. NULL for any other kind, such as another group's StatefulSet. An empty api_version matches
 * any group. */
const struct workload_kind *workload_kind_find(const char *api_version, const char *kind);
/* By what people type, in any letter case: "deploy", "Deployment", "deployments.apps". The group is not checked. */
const struct workload_kind *workload_kind_typed(struct str type);
