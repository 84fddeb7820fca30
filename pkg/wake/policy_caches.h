/* Every kind of network policy that the cluster has, read as one. Safe from any thread once it is open. */
#pragma once
#include "engine/caches.h"
#include "wake/plugin_policy.h"

struct policy_caches {
    struct cache *items[1 + PLUGIN_POLICY_KIND_COUNT]; /* Kubernetes' own first. */
    size_t len;
};

/* A plugin is installed before any pod can run, so its kinds are looked for only here. NULL is every namespace. */
bool policy_caches_open(struct policy_caches *policies, struct kube *kube, struct caches *caches, const char *namespace,
                        struct error *err);
void policy_caches_close(struct policy_caches *policies, struct caches *caches);
/* As cache_ready, for Kubernetes' own kind, and for the others. */
bool policy_caches_own_ready(const struct policy_caches *policies, struct error *err);
bool policy_caches_plugins_ready(const struct policy_caches *policies, struct error *err);
/* Those that may select pods in the namespace, in no order. */
struct snapshot policy_caches_snapshot(const struct policy_caches *policies, const char *namespace);
