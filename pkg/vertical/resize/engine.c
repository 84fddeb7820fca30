#include "vertical/resize/engine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/task.h"
#include "objects/lease.h"
#include "vertical/change/patch.h"
#include "vertical/resize/review.h"
#include "json/writer.h"

#define NAME "resize"
#define SHORTEST_GAP (TIME_SECOND / 2)
#define RETRY_SOON TIME_SECOND
#define REFUSAL_PASSES 5
#define RIVAL_LEASE "vpa-updater"

struct resizer {
    const struct engine_env *env;
    char *namespace;
    struct task *task;
    struct resize_reviewer reviewer;
    struct map announced; /* the uids of the pods that were blocked in the last pass */
    struct arena announced_keys;
    _Atomic bool has_vpas;
};

struct resize_round {
    struct resizer *resizer;
    struct resize_review review;
    struct pass *pass;
    struct arena arena; /* for one VPA */
    size_t vpas, pods;
    struct map blocked;
    struct arena blocked_keys;
    bool rival_checked, stands_by;
    struct error failure; /* the first */
};

static bool looks_alike(const struct pod *a, const struct pod *b) {
    const struct resize_detail *left = resize_detail_of(a), *right = resize_detail_of(b);
    return a->phase == b->phase && a->ready == b->ready && left && right && left->state == right->state &&
           left->kills.len == right->kills.len;
}

static void on_pod_change(void *context, const void *before, const void *after) {
    struct resizer *resizer = context;
    if (resizer->has_vpas && !(before && after && looks_alike(before, after))) task_wake(resizer->task);
}

static void *start(const struct engine_env *env, const struct settings *settings, UNUSED struct error *err) {
    struct resizer *resizer = HEAP_NEW(struct resizer);
    resizer->env = env;
    resizer->namespace = heap_copy(text_or(env->namespace, settings->vpa_namespace));
    resizer->task = task_current();
    resizer->reviewer = (struct resize_reviewer){env->kube, resizer->namespace, !env->once, env->pods, env->workloads};
    reviewer_open(&resizer->reviewer);
    cache_subscribe(resizer->reviewer.vpas, cache_wake_task, resizer->task);
    cache_subscribe(env->pods, on_pod_change, resizer);
    return resizer;
}

static bool drop_if_expired(void *value, void *context) {
    struct resize_refusal *refusal = value;
    if (refusal->until > *(const int64_t *)context) return false;
    free(refusal->uid);
    free(refusal);
    return true;
}

/* It takes a Lease only when asked to, so its pod is looked for too. */
static bool rival_is_active(struct resize_round *round) {
    SNAPSHOT_EACH (struct pod, pod, &round->review.pods) {
        const char *name = pod->meta.name;
        if (pod->ready && (strstr(name, "vpa-updater") || strstr(name, "vertical-pod-autoscaler-updater"))) return true;
    }
    return *lease_holder(round->resizer->env->kube, &round->arena, "kube-system", RIVAL_LEASE, round->review.now);
}

static bool may_write(struct resize_round *round) {
    if (!round->rival_checked && rival_is_active(round)) {
        round->stands_by = true;
        error_fill(&round->failure, ERROR_CONFLICT,
                   "the VPA updater is active, so this engine resizes nothing; stop one of them");
    }
    round->rival_checked = true;
    return !round->stands_by;
}

/* Once the memory has changed, only the annotation can tell how much there was at a kill. So it is written first. */
static bool write_resize(struct resize_round *round, const struct pod *pod, const struct resize_verdict *verdict,
                         struct error *err) {
    const struct engine_env *env = round->resizer->env;
    const struct resize_detail *detail = resize_detail_of(pod);
    struct arena *arena = &round->arena;
    const char *path = kube_path(arena, &kube_pods, pod->meta.namespace, pod->meta.name, NULL),
               *version = pod->meta.version;
    if (detail->kills.len > detail->noted_kills) {
        const char *note = json_format(arena, "{'metadata':{'resourceVersion':%s,'annotations':{%s:%s}}}", version,
                                       OOM_ANNOTATION, oom_kills_text(arena, &detail->kills));
        const struct json *noted = kube_patch(env->kube, arena, path, KUBE_MERGE_PATCH, note, err);
        if (!noted) return false;
        version = json_text(noted, "metadata.resourceVersion");
    }
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'resourceVersion':%s},'spec':{", version);
    patch_write_containers(&patch, &(struct resource_change){pod->containers, verdict->sized.containers});
    json_write(&patch, "}}");
    const struct json *resized = kube_patch(env->kube, arena, arena_printf(arena, "%s/resize", path),
                                            KUBE_STRATEGIC_PATCH, arena_take(arena, &patch), err);
    if (resized && !env->dry_run) cache_note_write(env->pods, resized);
    return resized != NULL;
}

static void note_failure(struct resize_round *round, const struct error *err) {
    if (!round->failure.kind) round->failure = *err;
}

static void note_refusal(struct resize_round *round, const struct pod *pod, const struct error *err) {
    struct resize_refusal *refusal = HEAP_NEW(struct resize_refusal);
    *refusal = (struct resize_refusal){heap_copy(pod->meta.uid),
                                       clock_now() + REFUSAL_PASSES * round->review.settings->resize_interval, *err};
    map_put(&round->resizer->reviewer.refusals, refusal->uid, refusal);
    round->pass->next = clock_now() + RETRY_SOON;
}

static void resize(struct resize_round *round, const struct pod *pod, const struct resize_verdict *verdict) {
    struct error err;
    if (write_resize(round, pod, verdict, &err)) {
        engine_count_decision(NAME, "resized");
        events_post(round->resizer->env->events, &kube_pods, &pod->meta, EVENT_NORMAL, "Resized",
                    "Resizing in place%s: %s", verdict->restarts ? ", with a restart" : "", verdict->reason);
        return;
    }
    bool is_gone =
        err.kind == ERROR_NOT_FOUND && strstr(err.message, arena_printf(&round->arena, "\"%s\"", pod->meta.name));
    if (err.kind == ERROR_CONFLICT || is_gone) {
        round->pass->next = clock_now() + RETRY_SOON;
        return;
    }
    error_prefix(&err, "resize pod %s", pod->meta.key);
    note_failure(round, &err);
    if (err.kind == ERROR_INVALID || err.kind == ERROR_FORBIDDEN || err.kind == ERROR_NOT_FOUND)
        note_refusal(round, pod, &err);
    else
        round->stands_by = true; /* the server is in trouble, and the other pods can wait */
}

static void act(struct resize_round *round, const struct pod_review *item) {
    struct resizer *resizer = round->resizer;
    const struct record *pod = &item->pod->meta;
    if (item->verdict.outcome == OUTCOME_RESIZE && may_write(round)) resize(round, item->pod, &item->verdict);
    if (item->verdict.outcome != OUTCOME_BLOCKED) return;
    const struct resize_refusal *refusal = map_get(&resizer->reviewer.refusals, pod->uid);
    if (refusal) note_failure(round, &refusal->cause);
    map_put(&round->blocked, arena_text(&round->blocked_keys, pod->uid), resizer);
    if (map_get(&resizer->announced, pod->uid)) return;
    engine_count_decision(NAME, "blocked");
    events_post(resizer->env->events, &kube_pods, pod, EVENT_WARNING, "CannotResize", "%s", item->verdict.reason);
}

static void serve_all(struct resize_round *round) {
    SNAPSHOT_EACH (struct vpa, vpa, &round->review.vpas) {
        struct vpa_review result;
        round->vpas += review_vpa(&round->review, vpa, &round->arena, &result);
        round->pods += result.pods.len;
        VEC_EACH (item, &result.pods) act(round, item);
        arena_reset(&round->arena);
    }
    snprintf(round->pass->summary, sizeof round->pass->summary, "%zu VPA%s, %zu pod%s, %zu that cannot be resized",
             round->vpas, plural((int64_t)round->vpas), round->pods, plural((int64_t)round->pods), round->blocked.len);
    struct resizer *resizer = round->resizer;
    map_release(&resizer->announced);
    arena_release(&resizer->announced_keys);
    resizer->announced = round->blocked;
    resizer->announced_keys = round->blocked_keys;
}

static bool run_pass(void *state, struct pass *pass, struct error *err) {
    struct resizer *resizer = state;
    struct resize_round round = {resizer, {&resizer->reviewer, pass->settings, clock_wall()}, pass};
    int64_t now = clock_now();
    double began = clock_seconds();
    pass->not_before = now + SHORTEST_GAP;
    pass->next = now + pass->settings->resize_interval;
    map_drop_if(&resizer->reviewer.refusals, drop_if_expired, &now);
    resizer->has_vpas = true; /* so that no change is missed before we know */
    bool began_well = review_begin(&round.review, err);
    resizer->has_vpas = round.review.vpas.len > 0;
    if (began_well) {
        serve_all(&round);
        *err = round.failure;
    } else {
        vpa_explain_unlisted(err);
    }
    review_end(&round.review);
    arena_release(&round.arena);
    engine_step_done(NAME, "resize_pods", began);
    return began_well && !round.failure.kind;
}

static void finish(void *state) {
    struct resizer *resizer = state;
    cache_unsubscribe(resizer->env->pods, resizer);
    reviewer_close(&resizer->reviewer);
    map_drop_if(&resizer->reviewer.refusals, drop_if_expired, &(int64_t){TIME_NEVER});
    map_release(&resizer->reviewer.refusals);
    map_release(&resizer->announced);
    arena_release(&resizer->announced_keys);
    free(resizer->namespace);
    free(resizer);
}

static const struct permission permissions[] = {
    {"autoscaling.k8s.io", "verticalpodautoscalers,verticalpodautoscalercheckpoints", "list,watch"},
    {"", "pods,pods/resize", "patch"},
    {"", "limitranges,resourcequotas,nodes", "list,watch"},
    {"autoscaling", "horizontalpodautoscalers", "list,watch"},
    {"metrics.k8s.io", "pods", "list"},
    {"*", "*/scale", "get"},
    {"coordination.k8s.io", "leases", "get", RIVAL_LEASE},
    {0},
};

const struct engine resize_engine = {
    .name = NAME,
    .start = start,
    .pass = run_pass,
    .finish = finish,
    .decode_pod = resize_detail_decode,
    .pod_detail = POD_DETAIL_RESIZE,
    .permissions = permissions,
};
