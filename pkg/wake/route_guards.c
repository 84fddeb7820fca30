/* Gathers the facts that sleep_guards decides on: from the waker's caches for a route, or by lists for a command. */
#include "wake/load_balancer.h"
#include "wake/routes.h"
#include "wake/sleep_guards.h"

struct guard_caches {
    struct cache *services, *ingresses, *pods;
    const struct policy_caches *network_policies;
};

static void take_snapshots(const struct guard_caches *caches, struct sleep_facts *facts) {
    const char *namespace = facts->service->meta.namespace;
    facts->services = cache_snapshot(caches->services, namespace);
    facts->ingresses = cache_snapshot(caches->ingresses, namespace);
    facts->network_policies = policy_caches_snapshot(caches->network_policies, namespace);
    if (caches->pods) facts->pods = cache_snapshot(caches->pods, namespace);
}

static void release_snapshots(struct sleep_facts *facts) {
    snapshot_release(&facts->services);
    snapshot_release(&facts->ingresses);
    snapshot_release(&facts->network_policies);
    snapshot_release(&facts->pods);
}

/* Once listed, the last known state serves through an outage. */
static bool check_listed(struct waker *waker, struct error *err) {
    waker->guards_listed = waker->guards_listed || (policy_caches_own_ready(&waker->network_policies, err) &&
                                                    cache_ready(waker->ingresses, err));
    if (waker->guards_listed) return true;
    if (err->kind == ERROR_FORBIDDEN)
        return error_set(err, ERROR_INVALID,
                         "one pod stays, because the controller may not list NetworkPolicies and Ingresses to see "
                         "whether sleep is safe; run `install` again to update its role");
    err->kind = ERROR_INVALID;
    return error_wrap(err, "one pod stays until the controller can see whether sleep is safe");
}

/* A controller that is confined to a namespace can never list the cluster-wide kinds. */
static bool check_plugins_listed(struct waker *waker, struct error *err) {
    waker->plugins_listed = waker->plugins_listed || policy_caches_plugins_ready(&waker->network_policies, err);
    if (waker->plugins_listed) return true;
    err->kind = ERROR_INVALID;
    return error_wrap(
        err,
        "one pod stays until the controller can list the network plugin's policies, or the policy sets wakeBypassesNetworkPolicy");
}

/* While the labels cannot be read, the last known ones stand. False if there are none. */
static bool learn_labels(struct sync_pass *pass, struct wake_route *route, struct error *err) {
    struct route_guards *guards = &route->guards;
    const struct workload *target = route->followed.target;
    uint64_t version =
        str_hash(str_of(arena_printf(&pass->arena, "%s %ld", target->meta.uid, target->meta.generation)));
    if (version == guards->labels_of) return true;
    struct arena arena = {0};
    label_sets found = {0};
    if (!workload_pod_labels(pass->waker->env->kube, &arena, target, &found, err)) {
        arena_release(&arena);
        guards->check_at = pass->now + LONGEST_RETRY;
        /* A custom kind at zero may show no labels. The relay then judges each pod before it connects. */
        return guards->labels.len || err->kind == ERROR_NOT_FOUND;
    }
    arena_release(&guards->arena);
    guards->arena = arena;
    guards->labels = found;
    guards->labels_of = version;
    return true;
}

static bool check_afresh(struct sync_pass *pass, struct wake_route *route, const struct service *service,
                         struct error *err) {
    const struct waker *waker = pass->waker;
    struct sleep_facts facts = {.service = service, .bypasses_network_policy = route->followed.bypasses_network_policy};
    take_snapshots(&(struct guard_caches){.services = waker->services,
                                          .ingresses = waker->ingresses,
                                          .network_policies = &waker->network_policies,
                                          .pods = waker->env->pods},
                   &facts);
    struct route_guards *guards = &route->guards;
    guards->check_at = TIME_NEVER;
    bool needs_labels = sleep_guards_need_labels(&facts), known = !needs_labels || learn_labels(pass, route, err);
    if (known) {
        if (needs_labels) facts.template_labels = guards->labels;
        free(guards->problem);
        guards->problem = sleep_guards_check(&facts, err) ? NULL : heap_copy(err->message);
        /* The cause may be a pod, and a change of pods starts no pass. */
        if (guards->problem) guards->check_at = pass->now + LONGEST_RETRY;
    }
    release_snapshots(&facts);
    return known;
}

bool route_check_guards(struct sync_pass *pass, struct wake_route *route, const struct service *service,
                        struct error *err) {
    const struct route_spec *spec = &route->followed;
    if (!check_listed(pass->waker, err) || !(spec->bypasses_network_policy || check_plugins_listed(pass->waker, err)))
        return false;
    struct route_guards *guards = &route->guards;
    /* The target's count and the wish for a route are among these, so the last pod is looked at before it goes. */
    uint64_t inputs = str_hash(str_of(arena_printf(
        &pass->arena, "%lu %s %s %s %ld %d %d", pass->guard_changes, service->meta.uid, service->meta.version,
        spec->target->meta.uid, spec->target->meta.generation, spec->route, spec->bypasses_network_policy)));
    if (inputs != guards->checked || pass->now >= guards->check_at) {
        if (!check_afresh(pass, route, service, err)) return false;
        guards->checked = inputs;
    }
    sync_again_at(pass, guards->check_at);
    return !guards->problem || error_set(err, ERROR_INVALID, "%s", guards->problem);
}

static struct cache *list_once(struct kube *kube, struct cache_source source) { return cache_list(kube, &source); }

bool wake_may_sleep(struct kube *kube, const char *service, bool bypasses_network_policy, const struct workload *target,
                    struct error *err) {
    const char *namespace = target->meta.namespace;
    /* What a command cannot read, the controller still judges. */
    struct caches *lists = caches_open(kube, CACHES_LIST);
    struct policy_caches policies = {0};
    if (policy_caches_open(&policies, kube, lists, namespace, err))
        for (size_t i = 0; i < policies.len; i++) cache_ready(policies.items[i], err);
    const struct guard_caches caches = {.services = list_once(kube, service_source(namespace)),
                                        .ingresses = list_once(kube, ingress_source(namespace)),
                                        .network_policies = &policies};
    struct sleep_facts facts = {.service = cache_get(caches.services, namespace, service),
                                .bypasses_network_policy = bypasses_network_policy};
    struct arena arena = {0};
    if (facts.service) take_snapshots(&caches, &facts);
    if (sleep_guards_need_labels(&facts)) workload_pod_labels(kube, &arena, target, &facts.template_labels, err);
    bool may_sleep = !facts.service || sleep_guards_check(&facts, err);
    arena_release(&arena);
    release_snapshots(&facts);
    record_release(facts.service);
    cache_close(caches.services);
    cache_close(caches.ingresses);
    caches_close(lists);
    return may_sleep;
}
