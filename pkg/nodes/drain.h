/* The writes of a removal that concern the node and its pods. Each works from a fresh read, never from a cache. */
#pragma once
#include "kube/cache.h"
#include "objects/pod_scheduling.h"

struct live_node {
    const struct json *object; /* NULL if there is no such node */
    const struct node *record;
    bool tainted; /* for removal */
};
bool live_node_read(struct kube *kube, struct arena *arena, const char *name, struct live_node *node,
                    struct error *err);
bool live_pods_read(struct kube *kube, struct arena *arena, const char *node_name, known_pods *pods, struct error *err);

/* Each is one write, which fails with ERROR_CONFLICT if the node has changed since it was read. They return the node.
 * A cordon that was there before the mark is still there after it. */
const struct json *node_mark(struct kube *kube, struct arena *arena, const struct live_node *node,
                             const char *machine_id, bool cordon, int64_t now, struct error *err);
const struct json *node_unmark(struct kube *kube, struct arena *arena, const struct live_node *node, struct error *err);

/* A pod that is gone counts as evicted. A budget's refusal is ERROR_BUSY. */
bool pod_evict(struct kube *kube, struct arena *arena, struct known_pod pod, int64_t longest_grace, struct error *err);
