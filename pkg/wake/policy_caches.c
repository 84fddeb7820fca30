#include "wake/policy_caches.h"

#include "kube/discovery.h"

bool policy_caches_open(struct policy_caches *policies, struct kube *kube, struct caches *caches, const char *namespace,
                        struct error *err) {
    const struct cache_source own = network_policy_source(namespace);
    policies->items[policies->len++] = caches_acquire(caches, &own);
    for (size_t i = 0; i < PLUGIN_POLICY_KIND_COUNT; i++) {
        const struct plugin_policy_kind *kind = &plugin_policy_kinds[i];
        const struct kube_api *api = kube_find_kind(kube, kind->group, kind->kind, err);
        if (!api && err->kind == ERROR_NOT_FOUND) continue;
        if (!api) {
            policy_caches_close(policies, caches);
            return error_wrap(err, "look for kinds of network policy");
        }
        const struct cache_source source = {
            .query = {.resource = &api->resource, .namespace = api->namespaced ? namespace : NULL},
            .record_size = sizeof(struct network_policy),
            .decode = kind->decode,
            .context = (void *)kind};
        policies->items[policies->len++] = caches_acquire(caches, &source);
    }
    return true;
}

void policy_caches_close(struct policy_caches *policies, struct caches *caches) {
    while (policies->len) caches_release(caches, policies->items[--policies->len]);
}

bool policy_caches_own_ready(const struct policy_caches *policies, struct error *err) {
    return cache_ready(policies->items[0], err);
}

bool policy_caches_plugins_ready(const struct policy_caches *policies, struct error *err) {
    for (size_t i = 1; i < policies->len; i++)
        if (!cache_ready(policies->items[i], err) && err->kind != ERROR_NOT_FOUND) return false;
    return true;
}

static void add_reaching(struct snapshot *all, struct snapshot more, const char *namespace) {
    all->items = heap_resize((void *)all->items, (all->len + more.len) * sizeof(void *));
    SNAPSHOT_EACH (struct network_policy, policy, &more)
        if (plugin_policy_reaches(policy, namespace)) all->items[all->len++] = record_retain(policy);
    snapshot_release(&more);
}

struct snapshot policy_caches_snapshot(const struct policy_caches *policies, const char *namespace) {
    struct snapshot all = {0};
    for (size_t i = 0; i < policies->len; i++) {
        add_reaching(&all, cache_snapshot(policies->items[i], namespace), namespace);
        add_reaching(&all, cache_snapshot(policies->items[i], ""), namespace);
    }
    return all;
}
