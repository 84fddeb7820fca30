/* The record of a PodDisruptionBudget. */
#pragma once
#include "kube/record.h"

struct disruption_budget {
    struct record meta;
    struct selector pods;
    int64_t allowed; /* evictions that the API server would accept now */
    int64_t desired_healthy, expected;
    bool lets_unready_go; /* evicting a pod that is not ready needs no allowance at present */
};

extern const struct cache_source disruption_budget_source;
