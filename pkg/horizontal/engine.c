#include "horizontal/engine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/program.h"
#include "base/task.h"
#include "engine/published_state.h"
#include "horizontal/changes.h"
#include "horizontal/load_loop.h"
#include "horizontal/policy_loop.h"
#include "horizontal/thaw.h"
#include "net/socket.h"
#include "objects/vpa.h"
#include "settings/freeze.h"

EMBED(scale_policy_crd, "pkg/horizontal/crd.json");

/* A worker that scrapes may hold a descriptor for each pod of its samples. */
enum { WORKERS_PER_SOURCE = 32, MOST_WORKERS_PER_SOURCE = 256, DESCRIPTORS_PER_WORKER = 64 };

static bool stays_and_acts(const struct engine_env *env) { return !env->once && env->dry_run == DRY_RUN_NONE; }

static bool inherit_sleepers(struct asleep *asleep, const struct engine_env *env, struct error *err) {
    struct arena arena = {0};
    struct controller_state predecessor;
    bool ok = controller_state_read(env->kube, &arena, env->configmap, &predecessor, err);
    if (ok) asleep_decode(asleep, controller_state_memory(&predecessor, HORIZONTAL), env->namespace);
    arena_release(&arena);
    return ok;
}

static struct workqueue *open_workqueue(void) {
    struct queue_options queues[QUEUE_FIRST_SOURCE + LOAD_SOURCE_COUNT] = {
        [QUEUE_RECONCILE] = {.name = HORIZONTAL, .workers = 4},
        [QUEUE_SCALE] = {.name = HORIZONTAL, .workers = 8},
        [QUEUE_WAKE] = {.name = HORIZONTAL, .workers = 8},
        [QUEUE_STATUS] = {.name = HORIZONTAL, .workers = 2},
    };
    size_t affordable =
        MAX((size_t)socket_raise_descriptor_limit() / DESCRIPTORS_PER_WORKER, (size_t)2 * WORKERS_PER_SOURCE);
    for (size_t i = 0; i < LOAD_SOURCE_COUNT; i++)
        queues[QUEUE_FIRST_SOURCE + i] =
            (struct queue_options){.name = load_sources[i]->name,
                                   .workers = WORKERS_PER_SOURCE,
                                   .most_workers = MIN(affordable, (size_t)MOST_WORKERS_PER_SOURCE),
                                   .suspects_per_tenant = load_sources[i]->suspects_per_tenant};
    return workqueue_open(queues, COUNT(queues));
}

static void *start(const struct engine_env *env, const struct settings *settings, struct error *err) {
    struct asleep asleep = {0};
    if (stays_and_acts(env) && !inherit_sleepers(&asleep, env, err)) return NULL;
    struct horizontal *engine = HEAP_NEW(struct horizontal);
    const struct cache_source policies = scale_policy_source(env->namespace);
    *engine = (struct horizontal){.env = env,
                                  .settings = settings_retain(settings),
                                  .reconciler = {.kube = env->kube,
                                                 .workloads = env->workloads,
                                                 .policies = caches_acquire(env->caches, &policies),
                                                 .pods = env->pods,
                                                 .events = env->events},
                                  .workqueue = open_workqueue(),
                                  .clients = {.kube = env->kube},
                                  .changes = {.reader = task_current(), .lock = PTHREAD_MUTEX_INITIALIZER},
                                  .asleep = asleep,
                                  .next_beat = TIME_NEVER};

    cache_subscribe(engine->reconciler.policies, changes_policy_changed, &engine->changes);
    return engine;
}

static void watch_vpas(struct horizontal *engine) {
    const struct engine_env *env = engine->env;
    if (engine->vpas || !engine->reconciler.hpas || !list_contains(engine->settings->engines, "resize")) return;
    const struct cache_source vpas = vpa_source(env->namespace);
    engine->vpas = caches_acquire(env->caches, &vpas);
    if (!env->once) cache_subscribe(engine->vpas, changes_vpa_changed, &engine->changes);
}

/* Nothing else is watched until there is a policy. */
static void watch_surroundings(struct horizontal *engine) {
    const struct engine_env *env = engine->env;
    if (engine->reconciler.hpas) return;
    const struct cache_source hpas = hpa_source(env->namespace);
    engine->reconciler.hpas = caches_acquire(env->caches, &hpas);
    watch_vpas(engine);
    if (env->once) return;
    cache_subscribe(engine->reconciler.hpas, changes_hpa_changed, &engine->changes);
    cache_subscribe(env->pods, changes_pod_changed, &engine->changes);
    workloads_subscribe(env->workloads, changes_workload_changed, &engine->changes);
}

static bool concerns(const struct policy_state *state, enum change_kind kind, const struct record *record) {
    const struct scale_policy *policy = state->policy;
    /* A reconcile that is out may be the first to count pods. */
    if (kind == CHANGE_OF_POD && !state->result.counts_pods)
        return state->reconciling && !(state->result.target && policy_state_is_current(state));
    if (!record) return true;
    if (kind == CHANGE_OF_POD) return selector_matches(&state->result.target->selector, &record->labels);
    if (kind == CHANGE_OF_WORKLOAD) return text_equal(record->name, policy->target.name);
    if (kind == CHANGE_OF_POLICY) return policy_targets(policy, &((const struct scale_policy *)record)->target);
    if (kind == CHANGE_OF_VPA) return policy_targets(policy, &((const struct vpa *)record)->target);
    const struct hpa *hpa = (const struct hpa *)record;
    return policy_targets(policy, &hpa->target) || hpa_is_owned_by(hpa, policy) ||
           text_equal(record->name, policy->meta.name);
}

/* A record concerns only the policies of its namespace. One that has left the cache is about to be removed. */
static void invalidate_concerned(struct horizontal *engine, enum change_kind kind, const struct record *record) {
    struct snapshot policies = cache_snapshot(engine->reconciler.policies, record ? record->namespace : NULL);
    SNAPSHOT_EACH (struct record, policy, &policies) {
        struct policy_state *state = map_get(&engine->states, policy->key);
        if (state && concerns(state, kind, record)) policy_state_invalidate(state);
    }
    snapshot_release(&policies);
}

/* A policy that is being deleted counts as gone, so that its HPA can be orphaned. */
static void follow_policy(struct horizontal *engine, const struct record *meta) {
    bool api_is_gone = engine->list_failure.kind == ERROR_NOT_FOUND;
    const struct scale_policy *policy =
        api_is_gone ? NULL : cache_get(engine->reconciler.policies, meta->namespace, meta->name);
    bool exists = policy && !policy->meta.deleted;
    struct policy_state *state = map_get(&engine->states, meta->key);
    if (state && !(exists && text_equal(policy->meta.uid, state->policy->meta.uid))) {
        map_remove(&engine->states, state->key);
        invalidate_concerned(engine, CHANGE_OF_POLICY, &state->policy->meta);
        policy_loop_remove(state);
        state = NULL;
    }
    if (state) {
        policy_state_update(state, policy);
    } else if (exists) {
        watch_surroundings(engine);
        if (engine->listed) invalidate_concerned(engine, CHANGE_OF_POLICY, &policy->meta);
        state = policy_state_open(engine, policy);
        map_put(&engine->states, state->key, state);
    }
    record_release(policy);
}

static void follow_all_policies(struct horizontal *engine) {
    if (cache_ready(engine->reconciler.policies, &engine->list_failure))
        engine->list_failure.kind = ERROR_NONE;
    else if (engine->list_failure.kind != ERROR_NOT_FOUND)
        return;
    if (!engine->waker && stays_and_acts(engine->env) && !engine->list_failure.kind)
        engine->waker = waker_start(engine->env, engine->settings, changes_wake, &engine->changes);

    struct arena arena = {0};
    VEC(const struct record *) known = {0};
    MAP_EACH (entry, &engine->states)
        *VEC_PUSH(&arena, &known) = record_retain(((struct policy_state *)entry->value)->policy);
    struct snapshot policies = cache_snapshot(engine->reconciler.policies, NULL);
    for (size_t i = 0; i < policies.len; i++) follow_policy(engine, policies.items[i]);
    VEC_EACH (policy, &known) {
        follow_policy(engine, *policy);
        record_release(*policy);
    }
    snapshot_release(&policies);
    arena_release(&arena);
    engine->listed = true;
}

static void take_change(struct horizontal *engine, const struct horizontal_change *change) {
    if (change->kind == CHANGE_OF_ROUTE) {
        struct policy_state *state = map_get(&engine->states, change->policy_key);
        if (!state) return;
        load_loop_react(state);
        policy_state_mark_due(state);
        /* A connection is waiting, so its write does not wait for the rest of the changes. */
        policy_loop_advance(engine);
    } else if (change->kind != CHANGE_OF_POLICY) {
        invalidate_concerned(engine, change->kind, change->record);
    } else if (change->record && !engine->list_failure.kind) {
        follow_policy(engine, change->record);
    } else {
        follow_all_policies(engine);
    }
}

static void take_settings(struct horizontal *engine, const struct settings *settings) {
    const struct settings *before = engine->settings;
    engine->settings = settings_retain(settings);
    settings_release(before);
    if (engine->waker) waker_configure(engine->waker, settings);
    watch_vpas(engine);
    MAP_EACH (entry, &engine->states) policy_state_invalidate(entry->value);
}

/* Returns the clock_now() at which the freeze ends by itself, or TIME_NEVER. */
static int64_t follow_freeze(struct horizontal *engine) {
    int64_t now = clock_wall(), until = freeze_until(engine->settings, now);
    if (engine->frozen != (until != 0))
        MAP_EACH (entry, &engine->states) policy_state_invalidate(entry->value);
    engine->frozen = until != 0;
    return until && until != TIME_NEVER ? clock_now() + (until - now) : TIME_NEVER;
}

static void beat(struct horizontal *engine, int64_t now) {
    double began = clock_seconds();
    engine->next_beat = TIME_NEVER;
    MAP_EACH (entry, &engine->states) policy_loop_beat(entry->value, now);
    policy_loop_advance(engine);
    engine_step_done(HORIZONTAL, "beat", began);
}

/* Only once every policy has requested its route can the waker tell which slices are left over. */
static void sweep_routes(struct horizontal *engine) {
    MAP_EACH (entry, &engine->states) {
        const struct policy_state *state = entry->value;
        if (!state->reconciled && !text_empty(state->policy->wake_service)) return;
    }
    waker_sweep(engine->waker);
    engine->swept = true;
}

static bool pass(void *context, struct pass *pass, struct error *err) {
    struct horizontal *engine = context;
    const struct engine_env *env = engine->env;
    if (pass->settings_changed) take_settings(engine, pass->settings);
    int64_t thaw_at = follow_freeze(engine);
    if (!engine->listed) follow_all_policies(engine);
    struct change_list list = changes_take(&engine->changes);
    VEC_EACH (change, &list.changes) take_change(engine, change);
    change_list_release(&list);
    do {
        workqueue_collect(engine->workqueue);
        policy_loop_advance(engine);
    } while (env->once && workqueue_is_busy(engine->workqueue) &&
             task_idle(workqueue_tend(engine->workqueue, clock_now())));
    if (!env->once && clock_now() >= engine->next_beat) beat(engine, clock_now());
    if (engine->waker && !engine->swept) sweep_routes(engine);
    pass->next = MIN(MIN(engine->next_beat, thaw_at), workqueue_tend(engine->workqueue, clock_now()));
    if (engine->listed)
        pass->next = MIN(pass->next, asleep_wake_abandoned(&engine->asleep, env, engine->workqueue, QUEUE_WAKE));
    if (engine->listed && stays_and_acts(env)) asleep_publish(&engine->asleep, pass);

    size_t count = engine->states.len;
    if (engine->list_failure.kind == ERROR_NOT_FOUND)
        snprintf(pass->summary, sizeof pass->summary, "waiting for the ScalePolicy CRD: %s install --crds-only",
                 program_name());
    else
        snprintf(pass->summary, sizeof pass->summary, "%zu ScalePolic%s", count, count == 1 ? "y" : "ies");
    if (engine->list_failure.kind == ERROR_NONE || engine->list_failure.kind == ERROR_NOT_FOUND) return true;
    *err = engine->list_failure;
    return false;
}

static void stop(void *context, enum engine_stop why) {
    struct horizontal *engine = context;
    engine->stopping = true;
    MAP_EACH (entry, &engine->states) policy_loop_remove(entry->value);
    map_release(&engine->states);
    workqueue_close(engine->workqueue);
    policy_loop_advance(engine);
    struct error err;
    if (why == ENGINE_DISABLED && !asleep_wake_all(&engine->asleep, engine->env->kube, &err))
        log_error("%s", err.message);
    if (engine->waker) waker_stop(engine->waker, why);
    if (why != ENGINE_DISABLED) return;
    struct snapshot policies = cache_snapshot(engine->reconciler.policies, NULL);
    if (!thaw_hpas(engine->env->kube, engine->env->namespace, &policies, &err)) log_error("%s", err.message);
    snapshot_release(&policies);
}

static void finish(void *context) {
    struct horizontal *engine = context;
    const struct engine_env *env = engine->env;
    if (engine->waker) waker_finish(engine->waker);
    cache_unsubscribe(env->pods, &engine->changes);
    cache_unsubscribe(engine->reconciler.policies, &engine->changes);
    if (engine->reconciler.hpas) cache_unsubscribe(engine->reconciler.hpas, &engine->changes);
    if (engine->vpas) cache_unsubscribe(engine->vpas, &engine->changes);
    caches_release(env->caches, engine->vpas);
    workloads_unsubscribe(env->workloads, &engine->changes);
    caches_release(env->caches, engine->reconciler.hpas);
    caches_release(env->caches, engine->reconciler.policies);
    load_clients_close(&engine->clients);
    asleep_release(&engine->asleep);
    change_list_release(&engine->changes.list);
    settings_release(engine->settings);
    arena_release(&engine->scratch);
    free(engine);
}

static bool uninstall(struct kube *kube, const char *namespace, struct error *err) {
    const struct cache_source source = scale_policy_source(namespace);
    struct cache *cache = cache_list(kube, &source);
    struct snapshot policies = cache_snapshot(cache, NULL);
    struct asleep asleep = {0};
    SNAPSHOT_EACH (struct scale_policy, policy, &policies) asleep_claim(&asleep, policy);
    bool ok = (cache_ready(cache, err) || err->kind == ERROR_NOT_FOUND) && asleep_wake_all(&asleep, kube, err) &&
              wake_remove_routes(kube, namespace, err) && thaw_hpas(kube, namespace, &policies, err);
    asleep_release(&asleep);
    snapshot_release(&policies);
    cache_close(cache);
    return ok;
}

static const struct permission permissions[] = {
    {"kubectl-autoscale.dev", "scalepolicies", "get,list,watch"},
    {"kubectl-autoscale.dev", "scalepolicies/status", "patch"},
    {"autoscaling", "horizontalpodautoscalers", "get,list,watch,create,patch,delete"},
    {"*", "*/scale", "get,patch"},
    /* To name the manager that resets replicas, and to see whether a wake Service selects the template. */
    {"apps", "deployments,replicasets,statefulsets", "get"},
    {"", "replicationcontrollers", "get"},
    {"metrics.k8s.io", "pods", "list"},
    {"", "services", "list,watch"},
    /* To keep awake what a NetworkPolicy isolates, or a load balancer reaches directly. */
    {"networking.k8s.io", "networkpolicies,ingresses", "list,watch"},
    {"cilium.io", "ciliumnetworkpolicies,ciliumclusterwidenetworkpolicies", "list,watch"},
    {"crd.projectcalico.org", "networkpolicies,globalnetworkpolicies", "list,watch"},
    {"policy.networking.k8s.io", "adminnetworkpolicies,baselineadminnetworkpolicies,clusternetworkpolicies",
     "list,watch"},
    /* Our own, for its address of the other family. */
    {"", "pods", "get"},
    {"discovery.k8s.io", "endpointslices", "list,watch,create,patch,delete"},
    {0},
};

const struct engine horizontal_engine = {.name = HORIZONTAL,
                                         .start = start,
                                         .pass = pass,
                                         .stop = stop,
                                         .finish = finish,
                                         .uninstall = uninstall,
                                         .permissions = permissions,
                                         .crds = scale_policy_crd};
