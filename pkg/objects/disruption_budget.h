/* The record of a PodDisruptionBudget. */
#pragma once
#include "kube/record.h"

struct disruption_budget {
    struct record meta;
    struct selector pods;
    int64_t allowed; /* evictions that the API server would accept now */
};

extern const struct cache_source disruption_budget_source;
