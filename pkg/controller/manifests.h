/* The objects that `install` applies. Pure. */
#pragma once
#include "engine/published_state.h"

struct installation {
    struct controller_home home;
    const char *image; /* NULL for the CRDs and their roles alone */
    int64_t replicas;
    const assignments *flags;        /* for `run` */
    const struct settings *settings; /* that it will have, which choose its permissions */
};

struct manifest {
    const struct kube_resource *resource;
    const char *namespace, *name; /* the namespace may be NULL */
    const char *json;
    bool only_if_absent; /* it may be someone else's */
    bool outlives_removal;
};
typedef VEC(struct manifest) manifests;

/* In the order in which to apply them. */
manifests manifests_build(struct arena *arena, const struct installation *installation);
