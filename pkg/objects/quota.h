/* The compact record of a ResourceQuota. */
#pragma once
#include "objects/pod_resources.h"

struct quota {
    struct record meta;
    struct sizes hard, used;
    int64_t hard_pods, used_pods; /* AMOUNT_UNSET if they are not counted */
    struct selector scopes;       /* over the keys Terminating, NotTerminating and PriorityClass */
};

/* NULL is every namespace. */
struct cache_source quota_source(const char *namespace);
/* Whether its scopes take in such a pod. */
bool quota_covers(const struct quota *quota, const struct pod_extras *pod);
