/* The compact record of a LimitRange. */
#pragma once
#include "objects/pod_resources.h"

struct limit_range {
    struct record meta;
    struct size_range container[RESOURCE_COUNT], pod[RESOURCE_COUNT];
};

/* NULL is every namespace. */
struct cache_source limit_range_source(const char *namespace);
/* Keeps the stricter of each constraint, and the first default. */
void size_range_combine(struct size_range *into, const struct size_range *other);
