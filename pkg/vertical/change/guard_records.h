/* What the guards keep of each kind of object. */
#pragma once
#include "kube/cache.h"
#include "vertical/change/guards.h"

struct utilisation_target {
    const char *container; /* "" for the whole pod */
    enum resource resource;
    int64_t percent;
};

struct hpa_guard {
    struct record meta;
    struct target_ref target;
    VEC(struct utilisation_target) targets;
};

struct range_guard {
    struct record meta;
    struct size_range container[RESOURCE_COUNT], pod[RESOURCE_COUNT];
};
/* Keeps the stricter of each constraint, and the first default. */
void size_range_combine(struct size_range *into, const struct size_range *other);

struct quota_guard {
    struct record meta;
    struct sizes hard, used;
    int64_t hard_pods, used_pods; /* AMOUNT_UNSET if they are not counted */
    struct selector scopes;       /* over the keys Terminating, NotTerminating and PriorityClass */
};

struct node_guard {
    struct record meta;
    struct node_size size;
    taint_list taints;
};

extern const struct cache_source guard_sources[GUARD_COUNT];
