#include "horizontal/engine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/log.h"
#include "base/program.h"
#include "base/task.h"
#include "horizontal/inbox.h"
#include "horizontal/sleepers.h"
#include "horizontal/tracker.h"

EMBED(scale_policy_crd, "pkg/horizontal/crd.json");

enum { RAISING_WORKERS = 16 };

struct state {
    struct horizontal engine;
    struct inbox inbox;
    bool listed, swept;
};

static bool stays_and_acts(const struct engine_env *env) { return !env->once && env->dry_run == DRY_RUN_NONE; }

static void *start(const struct engine_env *env, const struct settings *settings, struct error *err) {
    struct roster roster = {0};
    if (stays_and_acts(env) && !roster_inherit(&roster, env, err)) return NULL;
    struct state *state = HEAP_NEW(struct state);
    const struct cache_source policies = policy_source(env->namespace);
    state->engine = (struct horizontal){.env = env,
                                        .settings = settings_retain(settings),
                                        .reviewer = {.kube = env->kube,
                                                     .workloads = env->workloads,
                                                     .policies = cache_open(env->kube, &policies, !env->once),
                                                     .pods = env->pods,
                                                     .events = env->events},
                                        .lanes = lanes_open(),
                                        .roster = roster,
                                        .next_beat = TIME_NEVER};
    inbox_init(&state->inbox);
    cache_subscribe(state->engine.reviewer.policies, inbox_policy_changed, &state->inbox);
    return state;
}

/* Nothing else is watched until there is a policy. */
static void watch_surroundings(struct state *state) {
    const struct engine_env *env = state->engine.env;
    if (state->engine.reviewer.hpas) return;
    const struct cache_source hpas = owned_hpa_source(env->namespace);
    state->engine.reviewer.hpas = cache_open(env->kube, &hpas, !env->once);
    if (env->once) return;
    cache_subscribe(state->engine.reviewer.hpas, inbox_hpa_changed, &state->inbox);
    cache_subscribe(env->pods, inbox_pod_changed, &state->inbox);
    workloads_subscribe(env->workloads, inbox_workload_changed, &state->inbox);
}

static bool concerns(const struct tracker *tracker, const struct news *news) {
    const struct policy *policy = tracker->policy;
    const struct record *record = news->record;
    /* A review that is out may be the first to count pods. */
    if (news->kind == NEWS_POD && !tracker->review.counts_pods)
        return tracker->reviewing && !(tracker->review.target && tracker_is_current(tracker));
    if (!record) return true;
    if (!text_equal(record->namespace, policy->meta.namespace)) return false;
    if (news->kind == NEWS_POD) return selector_matches(&tracker->review.target->selector, &record->labels);
    if (news->kind == NEWS_WORKLOAD) return text_equal(record->name, policy->target.name);
    if (news->kind == NEWS_POLICY) return policy_targets(policy, &((const struct policy *)record)->target);
    const struct hpa *hpa = (const struct hpa *)record;
    return policy_targets(policy, &hpa->target) || hpa_is_owned_by(hpa, policy) ||
           text_equal(record->name, policy->meta.name);
}

static void invalidate_concerned(struct horizontal *engine, const struct news *news) {
    MAP_EACH (entry, &engine->trackers)
        if (concerns(entry->value, news)) tracker_invalidate(entry->value);
}

/* `policy` is NULL if it is gone. One that is being deleted is left alone, so that its HPA can be orphaned. */
static void follow_policy(struct state *state, const char *key, const struct policy *policy) {
    struct horizontal *engine = &state->engine;
    struct tracker *tracker = map_get(&engine->trackers, key);
    if (policy && policy->meta.deleted) policy = NULL;
    if (tracker && !(policy && text_equal(policy->meta.uid, tracker->policy->meta.uid))) {
        map_remove(&engine->trackers, tracker->key);
        invalidate_concerned(engine, &(struct news){NEWS_POLICY, &tracker->policy->meta});
        tracker_remove(tracker);
        roster_note_removal(&engine->roster, clock_now());
        tracker = NULL;
    }
    if (!policy) return;
    if (tracker) {
        tracker_update(tracker, policy);
    } else {
        watch_surroundings(state);
        if (state->listed) invalidate_concerned(engine, &(struct news){NEWS_POLICY, &policy->meta});
        tracker = tracker_open(engine, policy);
        map_put(&engine->trackers, tracker->key, tracker);
    }
    tracker_advance(tracker);
}

static void follow_stored_policy(struct state *state, const struct record *meta) {
    bool api_is_gone = state->engine.list_failure.kind == ERROR_NOT_FOUND;
    const struct policy *policy =
        api_is_gone ? NULL : cache_get(state->engine.reviewer.policies, meta->namespace, meta->name);
    follow_policy(state, meta->key, policy);
    record_release(policy);
}

static void follow_all_policies(struct state *state) {
    struct horizontal *engine = &state->engine;
    if (cache_ready(engine->reviewer.policies, &engine->list_failure))
        engine->list_failure.kind = ERROR_NONE;
    else if (engine->list_failure.kind != ERROR_NOT_FOUND)
        return;
    if (!engine->waker && stays_and_acts(engine->env) && !engine->list_failure.kind)
        engine->waker = waker_start(engine->env, engine->settings, inbox_wake, &state->inbox);

    struct arena arena = {0};
    VEC(const struct record *) known = {0};
    MAP_EACH (entry, &engine->trackers)
        *VEC_PUSH(&arena, &known) = record_retain(((struct tracker *)entry->value)->policy);
    struct snapshot policies = cache_snapshot(engine->reviewer.policies, NULL);
    for (size_t i = 0; i < policies.len; i++) follow_stored_policy(state, policies.items[i]);
    VEC_EACH (policy, &known) {
        follow_stored_policy(state, *policy);
        record_release(*policy);
    }
    snapshot_release(&policies);
    arena_release(&arena);
    state->listed = true;
}

static void take_news(struct state *state, const struct news *news) {
    if (news->kind == NEWS_WAKE) {
        struct tracker *tracker = map_get(&state->engine.trackers, news->policy_key);
        if (!tracker) return;
        load_react(tracker);
        tracker_advance(tracker);
    } else if (news->kind != NEWS_POLICY) {
        invalidate_concerned(&state->engine, news);
    } else if (news->record && !state->engine.list_failure.kind) {
        follow_stored_policy(state, news->record);
    } else {
        follow_all_policies(state);
    }
}

static void take_settings(struct horizontal *engine, const struct settings *settings) {
    const struct settings *before = engine->settings;
    engine->settings = settings_retain(settings);
    settings_release(before);
    if (engine->waker) waker_configure(engine->waker, settings);
    MAP_EACH (entry, &engine->trackers) tracker_invalidate(entry->value);
}

static void beat(struct horizontal *engine, int64_t now) {
    double began = clock_seconds();
    engine->next_beat = TIME_NEVER;
    MAP_EACH (entry, &engine->trackers) tracker_beat(entry->value, now);
    engine_step_done(HORIZONTAL, "beat", began);
}

static void sweep_when_all_have_wished(struct state *state) {
    MAP_EACH (entry, &state->engine.trackers) {
        const struct tracker *tracker = entry->value;
        if (!tracker->reviewed && !text_empty(tracker->policy->wake_service)) return;
    }
    waker_sweep(state->engine.waker);
    state->swept = true;
}

static bool pass(void *context, struct pass *pass, struct error *err) {
    struct state *state = context;
    struct horizontal *engine = &state->engine;
    if (pass->settings_changed) take_settings(engine, pass->settings);
    if (!state->listed) follow_all_policies(state);
    struct news_list news = inbox_take(&state->inbox);
    VEC_EACH (item, &news) take_news(state, item);
    news_release(&news);
    lanes_collect(engine->lanes);
    while (engine->env->once && lanes_are_busy(engine->lanes) && task_idle(TIME_NEVER)) lanes_collect(engine->lanes);
    if (!engine->env->once && clock_now() >= engine->next_beat) beat(engine, clock_now());
    if (engine->waker && !state->swept) sweep_when_all_have_wished(state);
    pass->next = engine->next_beat;
    if (state->listed && stays_and_acts(engine->env))
        roster_advance(&engine->roster, &engine->trackers, engine->env, engine->lanes, pass);

    size_t count = engine->trackers.len;
    if (engine->list_failure.kind == ERROR_NOT_FOUND)
        snprintf(pass->summary, sizeof pass->summary, "waiting for the ScalePolicy CRD: %s install --crds-only",
                 program_name());
    else
        snprintf(pass->summary, sizeof pass->summary, "%zu ScalePolic%s", count, count == 1 ? "y" : "ies");
    if (engine->list_failure.kind == ERROR_NONE || engine->list_failure.kind == ERROR_NOT_FOUND) return true;
    *err = engine->list_failure;
    return false;
}

struct raising {
    struct kube *kube;
    VEC(const struct workload *) targets;
};

static void raise_one(void *context, size_t index) {
    const struct raising *raising = context;
    struct scale_target target = scale_target_of(raising->targets.items[index]);
    struct error err;
    if (!raise_sleeper(raising->kube, &target, &err)) log_warning("%s", err.message);
    record_release(raising->targets.items[index]);
}

static void stop(void *context, enum engine_stop why) {
    struct state *state = context;
    struct horizontal *engine = &state->engine;
    struct raising raising = {.kube = engine->env->kube};
    engine->stopping = true;
    arena_reset(&engine->scratch);
    MAP_EACH (entry, &engine->trackers) {
        struct tracker *tracker = entry->value;
        bool asleep = tracker->load && (tracker->review.readiness.replicas == 0 || tracker->desired == 0);
        if (asleep && why == ENGINE_DISABLED)
            *VEC_PUSH(&engine->scratch, &raising.targets) = record_retain(tracker->review.target);
        tracker_remove(tracker);
    }
    map_release(&engine->trackers);
    lanes_close(engine->lanes);
    engine->lanes = NULL;
    task_parallel(raising.targets.len, RAISING_WORKERS, raise_one, &raising);
    if (engine->waker) waker_stop(engine->waker, why);
}

static void finish(void *context) {
    struct state *state = context;
    struct horizontal *engine = &state->engine;
    if (engine->waker) waker_finish(engine->waker);
    cache_unsubscribe(engine->env->pods, &state->inbox);
    workloads_unsubscribe(engine->env->workloads, &state->inbox);
    cache_close(engine->reviewer.hpas);
    cache_close(engine->reviewer.policies);
    prometheus_close(engine->prometheus);
    roster_release(&engine->roster);
    inbox_release(&state->inbox);
    settings_release(engine->settings);
    arena_release(&engine->scratch);
    free(state);
}

static bool uninstall(struct kube *kube, struct error *err) {
    return raise_all_sleepers(kube, err) && wake_remove_routes(kube, err);
}

static const struct permission permissions[] = {
    {"kubectl-autoscale.dev", "scalepolicies", "get,list,watch"},
    {"kubectl-autoscale.dev", "scalepolicies/status", "patch"},
    {"autoscaling", "horizontalpodautoscalers", "get,list,watch,create,patch,delete"},
    {"*", "*/scale", "get,patch"},
    /* To name the manager that resets replicas, and to see whether a wake Service selects the template. */
    {"apps", "deployments,replicasets,statefulsets", "get"},
    {"", "replicationcontrollers", "get"},
    {"", "services", "list,watch"},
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
