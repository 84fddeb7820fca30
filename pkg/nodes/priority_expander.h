/* The ConfigMap of the priority expander: a YAML map from priorities to lists of patterns for groups' names. */
#pragma once
#include "kube/cache.h"
#include "model/packing/cluster_snapshot.h"

#define PRIORITIES_NAMESPACE "kube-system"
#define PRIORITIES_NAME "cluster-autoscaler-priority-expander"

enum { PRIORITIES_MAX_PATTERNS = 200, PRIORITIES_MAX_PATTERN_BYTES = 256, PRIORITIES_MAX_REPEATS = 256 };

struct priorities_record {
    struct record meta;
    const char *text;
};
extern const struct cache_source priorities_source;

/* Gives each group the highest priority with a pattern that is found in its id. If the ConfigMap is missing or
 * bad, no group has a priority, and the snapshot gets a problem. */
void priorities_apply(struct arena *arena, struct cluster_snapshot *snapshot);
