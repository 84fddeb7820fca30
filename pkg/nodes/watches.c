#include "nodes/watches.h"

#include "engine/caches.h"
#include "engine/rival.h"
#include "engine/workloads.h"
#include "nodes/price_expander.h"
#include "nodes/priority_expander.h"

struct node_watches {
    const struct engine_env *env;
    bool reporting;
    struct provider *provider;
    struct rival_watch *rival;
    struct node_prices prices;
    struct workloads *workloads; /* the env's, or our own if those cover only one namespace */
    struct cache *caches[WATCHED_COUNT];
    struct snapshot pods, records[WATCHED_COUNT];
};

static const struct cache_source namespace_source = {.query.resource = &kube_namespaces,
                                                     .record_size = sizeof(struct record)};

#define BY_NAME(map) .by_name = offsetof(struct cluster_snapshot, map), .report_can_lack = true
const struct watched_kind watched_kinds[WATCHED_COUNT] = {
    [WATCHED_NODES] = {.source = &node_source},
    {.source = &disruption_budget_source},
    {.workloads = &kube_replica_sets},
    {.workloads = &kube_replication_controllers},
    {.workloads = &kube_stateful_sets},
    {.workloads = &kube_jobs},
    {.workloads = &kube_daemon_sets},
    {.source = &namespace_source, BY_NAME(namespaces)},
    {.source = &volume_claim_source, BY_NAME(claims)},
    {.source = &persistent_volume_source, BY_NAME(volumes)},
    {.source = &storage_class_source, BY_NAME(storage_classes)},
    {.source = &csi_node_source, BY_NAME(csi_nodes)},
    {.source = &priorities_source, .report_can_lack = true},
};

void watched_add(struct arena *arena, struct cluster_snapshot *snapshot, const struct watched_kind *kind,
                 const void *record) {
    const struct record *meta = record;
    if (kind->by_name) {
        struct id_map *map = (void *)((char *)snapshot + kind->by_name);
        id_map_at(arena, map, id_of_name(meta->namespace, meta->name))->value = (void *)record;
    } else if (kind->workloads == &kube_daemon_sets) {
        const struct known_pod *pod = ((const struct workload *)record)->detail;
        if (pod) *VEC_PUSH(arena, &snapshot->daemon_sets) = *pod;
    } else if (kind->workloads) {
        id_map_at(arena, &snapshot->workloads, id_of_name("", meta->uid))->value = (void *)record;
    } else if (kind->source == &node_source) {
        *VEC_PUSH(arena, &snapshot->nodes) = record;
    } else if (kind->source == &disruption_budget_source) {
        *VEC_PUSH(arena, &snapshot->budgets) = record;
    } else {
        snapshot->priorities = ((const struct priorities_record *)record)->text;
    }
}

struct node_watches *watches_open(const struct engine_env *env, const struct settings *settings, bool reporting,
                                  struct error *err) {
    struct provider *provider = provider_open(env->kube, settings, !env->once, err);
    if (!provider) return NULL;
    struct node_watches *watches = HEAP_NEW(struct node_watches);
    *watches = (struct node_watches){.env = env,
                                     .reporting = reporting,
                                     .provider = provider,
                                     .rival = rival_watch_open(env, RIVAL_NODE_AUTOSCALER)};
    watches->workloads = env->workloads && !env->namespace
                             ? env->workloads
                             : workloads_open(env->kube, NULL, env->once ? WORKLOADS_LIST : WORKLOADS_WATCH);
    workloads_detail_daemon_sets(watches->workloads, daemon_pod_decode);
    for (size_t i = 0; i < WATCHED_COUNT; i++)
        watches->caches[i] = watched_kinds[i].source ? caches_acquire(env->caches, watched_kinds[i].source)
                                                     : workloads_cache(watches->workloads, watched_kinds[i].workloads);
    return watches;
}

void watches_release_snapshot(struct node_watches *watches) {
    snapshot_release(&watches->pods);
    for (size_t i = 0; i < WATCHED_COUNT; i++) snapshot_release(&watches->records[i]);
}

void watches_close(struct node_watches *watches) {
    if (!watches) return;
    watches_release_snapshot(watches);
    for (size_t i = 0; i < WATCHED_COUNT; i++)
        if (watched_kinds[i].source) caches_release(watches->env->caches, watches->caches[i]);
    if (watches->workloads != watches->env->workloads) workloads_close(watches->workloads);
    rival_watch_close(watches->rival);
    node_prices_release(&watches->prices);
    provider_close(watches->provider);
    free(watches);
}

struct provider *watches_provider(const struct node_watches *watches) {
    return watches->provider;
}
struct cache *watches_nodes(const struct node_watches *watches) {
    return watches->caches[WATCHED_NODES];
}

static bool can_do_without(const struct node_watches *watches, const struct error *err) {
    return watches->reporting && (err->kind == ERROR_FORBIDDEN || err->kind == ERROR_NOT_FOUND);
}

static bool await_caches(struct node_watches *watches, struct arena *arena, struct cluster_snapshot *snapshot,
                         struct error *err) {
    const char *unread = NULL;
    for (size_t i = 0; i < WATCHED_COUNT; i++) {
        if (cache_ready(watches->caches[i], err)) continue;
        if (!watched_kinds[i].report_can_lack || !can_do_without(watches, err)) return false;
        const char *plural_name = watched_kinds[i].source->query.resource->plural;
        unread = unread ? arena_printf(arena, "%s, %s", unread, plural_name) : plural_name;
    }
    if (unread)
        *VEC_PUSH(arena, &snapshot->gaps) =
            arena_printf(arena, "you may not list %s, so some reasons may be wrong", unread);
    return cache_ready(watches->env->pods, err);
}

/* Cluster Autoscaler often runs beside the groups that it scales. Whoever can write there controls the cluster anyway.
 */
static bool find_rival(struct node_watches *watches, struct arena *arena, const struct settings *settings,
                       struct cluster_snapshot *snapshot, struct error *err) {
    struct buf trusted = {0};
    VEC_EACH (group, &snapshot->groups) {
        if (group->skipped || provider_is_elsewhere(settings)) continue;
        buf_separate(&trusted, ",");
        buf_add_text(&trusted, group->namespace);
    }
    rival_watch_trust(watches->rival, arena_take(arena, &trusted));
    struct rival rival;
    if (!rival_find(watches->rival, settings, arena, &rival, err)) {
        if (!can_do_without(watches, err)) return false;
        *VEC_PUSH(arena, &snapshot->gaps) = "you may not check whether another node autoscaler is active";
    }
    if (rival.program) snapshot->rival = arena_printf(arena, "%s (%s)", rival.program, rival.evidence);
    return true;
}

bool watches_snapshot(struct node_watches *watches, struct arena *arena, const struct settings *settings,
                      struct cluster_snapshot *snapshot, struct error *err) {
    if (!await_caches(watches, arena, snapshot, err)) return false;
    /* Pods come first: the node and the owner of any pod that we see exist by then. */
    watches->pods = cache_snapshot(watches->env->pods, NULL);
    snapshot->pods.items = ARENA_ARRAY(arena, struct known_pod, watches->pods.len);
    SNAPSHOT_EACH (struct pod, pod, &watches->pods)
        snapshot->pods.items[snapshot->pods.len++] =
            (struct known_pod){.meta = &pod->meta, .facts = pod->details[POD_DETAIL_NODES], .node = pod->node};
    for (size_t i = 0; i < WATCHED_COUNT; i++) {
        watches->records[i] = cache_snapshot(watches->caches[i], NULL);
        SNAPSHOT_EACH (struct record, record, &watches->records[i])
            watched_add(arena, snapshot, &watched_kinds[i], record);
    }
    if (!provider_observe(watches->provider, arena, settings, snapshot, err)) {
        if (!can_do_without(watches, err)) return false;
        *VEC_PUSH(arena, &snapshot->gaps) = arena_text(arena, err->message);
    }
    if (list_contains(settings->expander, "priority")) priorities_apply(arena, snapshot);
    if (list_contains(settings->expander, "price"))
        node_prices_apply(&watches->prices, arena, watches->env->kube, settings, snapshot);
    return find_rival(watches, arena, settings, snapshot, err);
}
