/* The objects that `install` applies. Pure. */
#pragma once
#include "controller/credentials.h"
#include "engine/published_state.h"

struct installation {
    struct controller_home home;
    const char *image;      /* NULL for the CRDs and their roles alone */
    const char *scope;      /* The one namespace that it serves, with Roles alone; NULL for all. */
    const char *prometheus; /* The address that its engines query, or NULL. */
    int64_t replicas;
    bool read_only;
    bool lacks_admission; /* The server cannot check who writes a query, so `edit` may not write ScalePolicies. */
    credentials credentials;
    struct str cloud_config;         /* the kubeconfig to keep in a Secret of ours; empty for none */
    const assignments *flags;        /* for `run` */
    const struct settings *settings; /* that it will have, which choose its permissions */
};

struct manifest {
    const struct kube_resource *resource;
    const char *namespace, *name; /* the namespace may be NULL */
    const char *json;
    bool only_if_absent; /* it may be someone else's */
    bool outlives_removal;
    bool is_secret; /* never to be printed */
};
typedef VEC(struct manifest) manifests;

#define READ_ONLY_ARGUMENT "--read-only"

/* The Secret that holds `cloud_config`. */
struct manifest manifests_cloud_config(struct arena *arena, const struct installation *installation);
/* The CRDs and all else that the controllers of a cluster share. */
manifests manifests_shared(struct arena *arena, const struct installation *installation);
/* In the order in which to apply them. What is shared comes first, unless the controller serves one namespace. */
manifests manifests_build(struct arena *arena, const struct installation *installation);
