/* The ConfigMap of the priority expander: a YAML map from priorities to lists of patterns for groups' names. */
#pragma once
#include "kube/cache.h"
#include "model/packing/world.h"

#define PRIORITIES_NAMESPACE "kube-system"
#define PRIORITIES_NAME "cluster-autoscaler-priority-expander"

enum { PRIORITIES_MAX_PATTERNS = 200, PRIORITIES_MAX_PATTERN_BYTES = 256, PRIORITIES_MAX_REPEATS = 256 };

struct priorities_record {
    struct record meta;
    const char *text;
};
record_decoder priorities_decode;

/* Gives each group the highest priority with a pattern that is found in its id. `text` is NULL without the ConfigMap.
 * On failure no group has a priority. */
bool priorities_apply(struct arena *arena, const char *text, struct world *world, struct error *err);
