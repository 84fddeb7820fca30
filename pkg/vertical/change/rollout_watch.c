#include "vertical/change/rollout_watch.h"

#include "base/clock.h"
#include "base/task.h"
#include "engine/wait.h"
#include "vertical/change/lessons.h"
#include "vertical/change/rollouts.h"
#include "vertical/report/manifest.h"

#define CONTROLLER_RESPONSE_TIME (30 * TIME_SECOND)

struct watched_pod {
    struct pod pod;
    int64_t unschedulable_since; /* 0 if it is not, or if room is being made for it. */
};

static bool decode_pod(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct watched_pod *watched = record;
    struct condition scheduled = condition_of(object, "PodScheduled");
    if (condition_is(scheduled, CONDITION_FALSE, "Unschedulable") && !*json_text(object, "status.nominatedNodeName"))
        watched->unschedulable_since = scheduled.since ? scheduled.since : watched->pod.meta.created;
    return pod_source(NULL, NULL).decode(arena, object, record, NULL);
}

void rollout_watch_prepare(struct rollout_watch *watch, struct kube *kube, const struct workload_report *workload) {
    *watch = (struct rollout_watch){.kube = kube, .workload = workload, .change = workload->proposal->written};
    int64_t ready = 0;
    SNAPSHOT_EACH (struct pod, pod, &workload->usage.pods) {
        staging_count_old_pod(&watch->baseline, pod);
        ready += pod->ready;
    }
    watch->baseline.unready = MAX(watch->baseline.unready, workload->usage.workload->replicas - ready);
}

bool rollout_watch_resume(struct rollout_watch *watch, struct kube *kube, const struct workload_report *workload) {
    if (!strstr(workload->manifest, UNDO_ANNOTATION)) return false;
    *watch = (struct rollout_watch){.kube = kube,
                                    .workload = workload,
                                    .is_resumed = true,
                                    .generation = workload->usage.workload->meta.generation};
    struct error err;
    struct undo undo;
    const struct json *object = json_parse(&watch->arena, str_of(workload->manifest), &err);
    struct rollout_state state = rollout_state_of(workload, object);
    int64_t old = 0, unready_new = 0;
    if (undo_read(&watch->arena, workload->usage.kind, object, &undo, &err) && !undo.is_overtaken) {
        watch->change = (struct resource_change){.before = undo.change.after, .after = undo.change.before};
        SNAPSHOT_EACH (struct pod, pod, &workload->usage.pods) {
            if (pod_finished(pod) || pod->meta.deleted) continue;
            bool is_old = change_starts_from(&watch->change, pod);
            if (is_old) staging_count_old_pod(&watch->baseline, pod);
            old += is_old;
            unready_new += !is_old && !pod->ready;
        }
    }
    /* A pod that was resized in place, or that a partition holds back, is no sign of a rollout. */
    bool is_replaced = !state.is_custom && state.observed >= state.meta.generation && state.updated >= state.due &&
                       state.present <= state.desired;
    bool is_over = is_replaced && (state.due == state.desired || !unready_new);
    if (old && !is_over && !staging_deferral(&state, old)) return true;
    rollout_watch_close(watch);
    return false;
}

static struct kube_query own_query(struct arena *arena, const struct workload *workload) {
    return (struct kube_query){.resource = workload->resource,
                               .namespace = workload->meta.namespace,
                               .field_selector = arena_printf(arena, "metadata.name=%s", workload->meta.name)};
}

static void start(struct rollout_watch *watch) {
    const struct workload *workload = watch->workload->usage.workload;
    struct cache_source own = {.query = own_query(&watch->arena, workload),
                               .record_size = sizeof(struct rollout_state),
                               .decode = rollout_state_decode,
                               .context = (void *)workload->resource};
    struct cache_source pods = pod_source(workload->meta.namespace, NULL);
    pods.query.label_selector = selector_text(&watch->arena, &workload->selector);
    pods.record_size = sizeof(struct watched_pod);
    pods.decode = decode_pod;
    watch->own = cache_open(watch->kube, &own, true);
    watch->pods = cache_open(watch->kube, &pods, true);
    cache_subscribe(watch->own, cache_wake_task, task_current());
    cache_subscribe(watch->pods, cache_wake_task, task_current());
    watch->progressed_at = clock_now();
}

/* A ReplicaSet is named after its owner, with a hash. */
static struct str owner_stem(const struct pod *pod) {
    const char *name = pod->meta.owner.name, *dash = strrchr(name, '-');
    return dash && text_equal(pod->meta.owner.kind, kube_replica_sets.kind) ? (struct str){name, (size_t)(dash - name)}
                                                                            : str_of(name);
}

/* Selectors may overlap, and a rollout makes a new ReplicaSet, so a pod is known by the name of its owner. */
static bool belongs(const struct workload_usage *usage, const struct pod *pod) {
    if (!*pod->meta.owner.kind) return false;
    if (text_equal(pod->meta.owner.uid, usage->workload->meta.uid)) return true;
    SNAPSHOT_EACH (struct pod, known, &usage->pods)
        if (text_equal(known->meta.owner.kind, pod->meta.owner.kind) && str_equal(owner_stem(known), owner_stem(pod)))
            return true;
    return text_equal(pod->meta.owner.kind, kube_replica_sets.kind) && str_is(owner_stem(pod), usage->name);
}

static bool is_new(const struct rollout_watch *watch, const struct pod *pod) {
    const struct pod *known = snapshot_find(&watch->workload->usage.pods, pod->meta.namespace, pod->meta.name);
    bool was_there = known && text_equal(known->meta.uid, pod->meta.uid);
    if (watch->is_resumed)
        return change_starts_from(
            &(struct resource_change){.before = watch->change.after, .after = watch->change.before}, pod);
    /* A webhook may give a new pod any size, so it is known by not having the old one. */
    return !was_there && !change_starts_from(&watch->change, pod);
}

static bool note_scale_up(void *context, const struct json *event, UNUSED struct error *err) {
    *(bool *)context |= list_contains("TriggeredScaleUp,Nominated", json_text(event, "reason"));
    return true;
}

/* Node autoscalers say so in an Event: the first reason is ours and Cluster Autoscaler's, and the second Karpenter's.
 */
static bool awaits_node(struct rollout_watch *watch, const struct pod *pod) {
    if (map_get(&watch->scale_ups, pod->meta.uid)) return true;
    bool awaits = false;
    struct error unknown;
    struct arena scratch = {0};
    struct kube_query events = {.resource = &kube_events,
                                .namespace = pod->meta.namespace,
                                .field_selector = arena_printf(&scratch, "involvedObject.uid=%s", pod->meta.uid)};
    kube_list(watch->kube, &events, note_scale_up, &awaits, NULL, &unknown);
    arena_release(&scratch);
    if (awaits) map_put(&watch->scale_ups, arena_text(&watch->arena, pod->meta.uid), watch);
    return awaits;
}

static struct rollout_verdict judge(struct rollout_watch *watch, const struct rollout_state *state, int64_t timeout) {
    struct arena scratch = {0};
    struct snapshot pods = cache_snapshot(watch->pods, NULL);
    struct rollout_facts facts = {.state = state,
                                  .generation = watch->generation,
                                  .before = watch->change.before,
                                  .after = watch->change.after,
                                  .baseline = watch->baseline,
                                  .timeout = timeout};
    SNAPSHOT_EACH (struct watched_pod, watched, &pods) {
        if (!belongs(&watch->workload->usage, &watched->pod)) continue;
        struct rollout_pod pod = {.pod = &watched->pod, .is_new = is_new(watch, &watched->pod)};
        if (pod.is_new && watched->unschedulable_since && !map_get(&watch->scale_ups, pod.pod->meta.uid))
            pod.unschedulable_for = clock_wall() - watched->unschedulable_since;
        *VEC_PUSH(&scratch, &facts.pods) = pod;
    }
    int64_t progress = staging_progress(&facts);
    if (progress > watch->progress) watch->progress = progress, watch->progressed_at = clock_now();
    facts.quiet_for = clock_now() - watch->progressed_at;
    struct rollout_verdict verdict = staging_judge(&facts);
    if (verdict.health == HEALTH_UNSCHEDULABLE &&
        awaits_node(watch, snapshot_find(&pods, state->meta.namespace, verdict.pod)))
        verdict = (struct rollout_verdict){.health = HEALTH_UNDER_WAY};
    verdict.pod = arena_text(&watch->arena, verdict.pod);
    verdict.container = arena_text(&watch->arena, verdict.container);
    snapshot_release(&pods);
    arena_release(&scratch);
    return verdict;
}

bool rollout_watch_judge(struct rollout_watch *watch, int64_t timeout, struct rollout_verdict *verdict,
                         struct error *err) {
    if (!watch->own) start(watch);
    *verdict = (struct rollout_verdict){.health = HEALTH_UNDER_WAY};
    if (!cache_ready(watch->own, err) || !cache_ready(watch->pods, err))
        return err->kind != ERROR_FORBIDDEN && clock_now() - watch->progressed_at < timeout;
    const struct record *meta = &watch->workload->usage.workload->meta;
    const struct rollout_state *state = cache_get(watch->own, meta->namespace, meta->name);
    bool exists = state && text_equal(state->meta.uid, meta->uid);
    if (exists) *verdict = judge(watch, state, timeout);
    record_release(state);
    return exists || error_set(err, ERROR_NOT_FOUND, "it has been deleted");
}

bool rollout_watch_undo(struct rollout_watch *watch, struct error *err) {
    struct arena *arena = &watch->arena;
    struct workload_report present = *watch->workload;
    const struct workload *record = present.usage.workload;
    const struct json *object = kube_get(
        watch->kube, arena, kube_path(arena, record->resource, record->meta.namespace, record->meta.name, NULL), err);
    if (!object) return false;
    struct snapshot selected = cache_snapshot(watch->pods, NULL);
    struct snapshot pods = {.items = ARENA_ARRAY(arena, const struct record *, selected.len)};
    SNAPSHOT_EACH (struct pod, pod, &selected)
        if (belongs(&present.usage, pod)) pods.items[pods.len++] = &pod->meta;
    present.manifest = report_manifest(arena, object, false);
    present.proposal = proposal_undo(arena, present.usage.kind, object, &pods, false);
    int64_t generation;
    bool ok = proposal_changes(&present) ? proposal_write(watch->kube, &present, &generation, err) &&
                                               rollout_clear_stuck_pods(watch->kube, &present, &pods, generation, err)
                                         : error_set(err, ERROR_FAILED, "someone has changed its resources meanwhile");
    snapshot_release(&selected);
    return ok;
}

void rollout_watch_close(struct rollout_watch *watch) {
    cache_close(watch->own);
    cache_close(watch->pods);
    map_release(&watch->scale_ups);
    arena_release(&watch->arena);
    *watch = (struct rollout_watch){0};
}

/* A pod that was deleted any sooner would come back as it was. */
static void await_controller(struct kube *kube, const struct workload *workload, int64_t generation) {
    struct arena arena = {0};
    struct cache_wait wait = {
        .kube = kube, .query = own_query(&arena, workload), .deadline = clock_now() + CONTROLLER_RESPONSE_TIME};
    const char *path = kube_path(&arena, workload->resource, workload->meta.namespace, workload->meta.name, NULL);
    struct error unknown;
    while (json_int(kube_get(kube, &arena, path, &unknown), "status.observedGeneration", 0) < generation &&
           wait_for_change(&wait))
        continue;
    wait_finish(&wait);
    arena_release(&arena);
}

bool rollout_clear_stuck_pods(struct kube *kube, const struct workload_report *workload, const struct snapshot *pods,
                              int64_t generation, struct error *err) {
    if (workload->usage.workload->resource != &kube_stateful_sets || workload->proposal->deferral) return true;
    struct arena arena = {0};
    bool ok = true, any_down = false;
    SNAPSHOT_EACH (struct pod, pod, pods) any_down |= !pod->ready;
    SNAPSHOT_EACH (struct pod, pod, pods) {
        if (!ok || pod->meta.deleted || !change_starts_from(&workload->proposal->change, pod)) continue;
        /* A pod that keeps being killed is Ready now and then. It goes only if no other is down. */
        if (pod->ready && (!pod->kills || any_down)) continue;
        any_down = true;
        await_controller(kube, workload->usage.workload, generation);
        ok = kube_delete(kube, kube_path(&arena, &kube_pods, pod->meta.namespace, pod->meta.name, NULL), pod->meta.uid,
                         err) ||
             err->kind == ERROR_CONFLICT ||
             error_wrap(err, "its template is restored, but the pod %s must be deleted for that to take effect",
                        pod->meta.name);
    }
    arena_release(&arena);
    return ok;
}
