#include "vertical/resize/engine.h"

#include <stdatomic.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/metrics.h"
#include "base/once.h"
#include "base/task.h"
#include "engine/rival.h"
#include "settings/freeze.h"
#include "vertical/resize/preview.h"
#include "vertical/resize/writer.h"
#include "json/writer.h"

#define NAME "resize"
#define SHORTEST_GAP (TIME_SECOND / 2)
/* Each pass looks at every pod, so in a large cluster passes keep further apart. Pods that merely come and go, as some
 * always do there, wait longer than one in trouble. */
enum { PODS_FOR_EACH_SECOND_OF_GAP = 20000, PODS_FOR_EACH_SECOND_OF_ROUTINE_GAP = 2500 };
/* A container in a crash loop may show as running for only a second. */
#define SHORTEST_GAP_IN_A_CRASH (TIME_SECOND / 50)
#define RETRY_SOON TIME_SECOND
#define LOOK_AGAIN (5 * TIME_SECOND)
#define ADVICE_PATIENCE (10 * TIME_MINUTE)
#define BACKOFF_PASSES 5

static const struct metric deferred_pods = {
    .name = "resizes_deferred", .help = "Pods whose growth waits for room on their node.", .type = METRIC_GAUGE};

struct resizer {
    const struct engine_env *env;
    char *namespace;
    struct task *task;
    struct resize_reader reader;
    struct rival_watch *rival;
    struct map backoffs;  /* of struct resize_backoff, by uid */
    struct once_set said; /* of pods, by uid */
    struct buf preview;
    _Atomic bool has_vpas;
    _Atomic bool has_changes, pass_is_planned; /* Routine changes wait for a pass that is planned. */
    int64_t pod_count;                         /* at the last pass */
};

struct resize_pass {
    struct resizer *resizer;
    struct resize_snapshot snapshot;
    struct pass *pass;
    size_t vpas, pods, resizes, blocked, deferred;
    bool rival_checked, stands_by;
    struct error failure; /* the first one */
};

enum change_weight { CHANGE_NONE, CHANGE_ROUTINE, CHANGE_URGENT };

static enum change_weight weigh_pod_change(const struct pod *a, const struct pod *b) {
    const struct resize_detail *left = a ? resize_detail_of(a) : NULL, *right = b ? resize_detail_of(b) : NULL;
    if (!left || !right || a->containers.len != b->containers.len) return CHANGE_ROUTINE;
    if (left->state != right->state || (a->kills ? a->kills->len : 0) != (b->kills ? b->kills->len : 0))
        return CHANGE_URGENT;
    bool differs = a->phase != b->phase || a->ready != b->ready;
    for (size_t i = 0; i < a->containers.len; i++) {
        const struct container *old = &a->containers.items[i], *new = &b->containers.items[i];
        if (old->restarts != new->restarts || old->oom_killed != new->oom_killed) return CHANGE_URGENT;
        differs |= old->running != new->running;
    }
    /* Our own resize may be the cause. */
    return !differs ? CHANGE_NONE : right->note && !b->meta.deleted ? CHANGE_URGENT : CHANGE_ROUTINE;
}

static void note_change(struct resizer *resizer, enum change_weight weight) {
    if (weight == CHANGE_NONE) return;
    resizer->has_changes = true;
    if (weight == CHANGE_URGENT || !resizer->pass_is_planned) task_wake(resizer->task);
}

static void on_pod_change(void *context, const void *before, const void *after) {
    struct resizer *resizer = context;
    if (resizer->has_vpas) note_change(resizer, weigh_pod_change(before, after));
}

static void on_vpa_change(void *context, const void *before, const void *after) {
    const struct vpa *old = before, *new = after;
    if (!old || !new || new->meta.generation != old->meta.generation)
        note_change(context, CHANGE_URGENT);
    else if (mode_is_in_place(old->update_mode))
        note_change(context, CHANGE_ROUTINE);
}

static void *start(const struct engine_env *env, const struct settings *settings, UNUSED struct error *err) {
    struct resizer *resizer = HEAP_NEW(struct resizer);
    resizer->env = env;
    resizer->namespace = heap_copy(text_or(env->namespace, settings->vpa_namespace));
    resizer->task = task_current();
    resizer->reader = (struct resize_reader){.kube = env->kube,
                                             .caches = env->caches,
                                             .pods = env->pods,
                                             .workloads = env->workloads,
                                             .namespace = resizer->namespace};
    resizer->rival = rival_watch_open(env, RIVAL_UPDATER);
    resize_reader_open(&resizer->reader);
    cache_subscribe(resizer->reader.vpas, on_vpa_change, resizer);
    cache_subscribe(env->pods, on_pod_change, resizer);
    published_advice_notify(resizer->task);
    return resizer;
}

static bool drop_if_expired(void *value, void *context) {
    struct resize_backoff *backoff = value;
    if (backoff->until > *(const int64_t *)context) return false;
    free(backoff);
    return true;
}

static bool may_write(struct resize_pass *run) {
    if (run->rival_checked) return !run->stands_by;
    struct rival rival;
    struct error err;
    run->rival_checked = true;
    if (rival_find(run->resizer->rival, run->snapshot.settings, &run->snapshot.arena, &rival, &err)) {
        if (!rival.program) return true;
        error_fill(&err, ERROR_CONFLICT, "%s is active (%s), so this engine resizes nothing; stop one of them",
                   rival.program, rival.evidence);
    }
    if (run->snapshot.is_preview) {
        if (once_set_is_news(&run->resizer->said, "", err.message)) log_warning("in a real run: %s", err.message);
        return true;
    }
    run->failure = err;
    run->stands_by = true;
    return false;
}

static void note_failure(struct resize_pass *run, const struct error *err) {
    if (!run->failure.kind) run->failure = *err;
}

static void pass_again_in(struct resize_pass *run, int64_t delay) {
    run->pass->next = MIN(run->pass->next, clock_now() + delay);
}

static void back_off(struct resize_pass *run, const struct pod *pod, const struct error *err) {
    struct resize_backoff *backoff = HEAP_NEW_NAMED(struct resize_backoff, uid, pod->meta.uid);
    backoff->until = clock_now() + BACKOFF_PASSES * run->snapshot.settings->resize_interval;
    backoff->cause = *err;
    free(map_remove(&run->resizer->backoffs, backoff->uid));
    map_put(&run->resizer->backoffs, backoff->uid, backoff);
    pass_again_in(run, RETRY_SOON);
}

static void announce(struct resize_pass *run, const struct pod *pod, const struct resize_decision *decision) {
    const char *how = decision->restarts ? ", with a restart" : "";
    if (run->snapshot.is_preview) {
        log_info("Pod %s: would resize in place%s: %s", pod->meta.key, how, decision->reason);
        return;
    }
    bool is_restored = decision->purpose == PURPOSE_RESTORE, is_withdrawn = decision->purpose == PURPOSE_WITHDRAW;
    engine_count_decision(NAME, is_restored ? "restored" : is_withdrawn ? "withdrawn" : "resized");
    events_post(run->resizer->env->events, &kube_pods, &pod->meta,
                is_restored || is_withdrawn ? EVENT_WARNING : EVENT_NORMAL,
                is_restored    ? "ResizeUndone"
                : is_withdrawn ? "ResizeRefused"
                               : "Resized",
                "Resizing in place%s: %s", how, decision->reason);
}

static void carry_out(struct resize_pass *run, struct arena *arena, const struct pod *pod,
                      const struct resize_decision *decision) {
    struct error err;
    if (resize_write(run->resizer->env, arena, pod, decision, &err)) {
        if (decision->outcome == OUTCOME_RESIZE) announce(run, pod, decision);
        return;
    }
    if (err.kind == ERROR_CONFLICT || (err.kind == ERROR_NOT_FOUND && !err.api_missing)) {
        pass_again_in(run, decision->purpose == PURPOSE_REPEAT ? SHORTEST_GAP_IN_A_CRASH : RETRY_SOON);
        return;
    }
    error_prefix(&err, "resize pod %s", pod->meta.key);
    note_failure(run, &err);
    if (err.kind == ERROR_INVALID || err.kind == ERROR_FORBIDDEN || err.kind == ERROR_NOT_FOUND)
        back_off(run, pod, &err);
    else
        run->stands_by = true; /* The server is failing, so the other pods can wait. */
}

static void report_once(struct resize_pass *run, const struct pod *pod, const char *finding, const char *event,
                        const char *reason) {
    if (!once_set_is_news(&run->resizer->said, pod->meta.uid, finding)) return;
    engine_count_decision(NAME, finding);
    events_post(run->resizer->env->events, &kube_pods, &pod->meta, EVENT_WARNING, event, "%s", reason);
}

static void report(struct resize_pass *run, const struct pod *pod, const struct resize_decision *decision) {
    run->deferred += decision->is_deferred;
    if (decision->is_deferred) report_once(run, pod, "deferred", "ResizeDeferred", decision->reason);
    if (decision->outcome != OUTCOME_BLOCKED) return;
    const struct resize_backoff *backoff = map_get(&run->resizer->backoffs, pod->meta.uid);
    if (backoff) note_failure(run, &backoff->cause);
    run->blocked++;
    report_once(run, pod, "blocked", "CannotResize", decision->reason);
}

static bool awaits_a_run(const struct pod *pod, const struct resize_decision *decision, int64_t now) {
    const struct resize_note *note = decision->note ? decision->note : resize_detail_of(pod)->note;
    for (size_t i = 0; note && now - note->asked_at < RESIZE_PATIENCE && i < pod->containers.len; i++)
        if (note->containers[i].raise.from) return true;
    return false;
}

static void act(struct resize_pass *run, struct arena *arena, const struct pod *pod,
                const struct resize_decision *decision) {
    bool resizes = decision->outcome == OUTCOME_RESIZE, writes = resizes || decision->note || decision->drops_note;
    run->resizes += resizes;
    /* A dry run meets the same pods in every pass. */
    if (run->snapshot.is_preview)
        writes = resizes && may_write(run) && once_set_is_news(&run->resizer->said, pod->meta.uid, decision->reason);
    if (writes && may_write(run)) carry_out(run, arena, pod, decision);
    report(run, pod, decision);
    if (run->snapshot.is_preview) return;
    if (awaits_a_run(pod, decision, run->snapshot.now))
        run->pass->not_before = MIN(run->pass->not_before, clock_now() + SHORTEST_GAP_IN_A_CRASH);
    if (resize_detail_of(pod)->state != RESIZE_IN_PROGRESS && resize_is_under_way(pod, run->snapshot.now))
        pass_again_in(run, LOOK_AGAIN);
}

static void serve(void *context, const struct resize_plan *plan, struct arena *arena) {
    struct resize_pass *run = context;
    run->vpas++;
    run->pods += plan->pods.len;
    VEC_EACH (item, &plan->pods) act(run, arena, item->pod, &item->decision);
    if (run->snapshot.is_preview) preview_add(&run->resizer->preview, plan);
}

static void serve_all(struct resize_pass *run) {
    struct buf *preview = &run->resizer->preview;
    buf_truncate(preview, 0);
    json_write(preview, "{");
    resize_plan_all(&run->snapshot, serve, run);
    json_write(preview, "}");
    run->pass->memory = buf_text(preview);
    snprintf(run->pass->summary, sizeof run->pass->summary, "%zu VPA%s, %zu pod%s, %s%zu that cannot be resized",
             run->vpas, plural((int64_t)run->vpas), run->pods, plural((int64_t)run->pods),
             run->snapshot.is_preview ? short_printf("%zu to resize, ", run->resizes).text : "", run->blocked);
    metric_set(&deferred_pods, (double)run->deferred);
    once_set_sweep(&run->resizer->said);
}

/* A single pass has no next one in which to take up the recommender's advice. */
static bool await_advice(struct resizer *resizer, struct error *err) {
    if (!cache_ready(resizer->reader.vpas, err) || !cache_ready(resizer->env->pods, err)) return false;
    int64_t deadline = clock_now() + ADVICE_PATIENCE;
    do {
        struct published_advice *advice = published_advice_acquire();
        bool has_come = advice != NULL;
        published_advice_release(advice);
        if (has_come) return true;
    } while (clock_now() < deadline && task_idle(deadline));
    return error_set(err, ERROR_TIMEOUT, "the vertical engine gave no advice, so nothing was resized");
}

/* Call it before the snapshot is taken, so that a change is either in that or noted for the next pass. */
static void plan_routine_pass(struct resize_pass *run) {
    struct resizer *resizer = run->resizer;
    int64_t gap = resizer->pod_count * TIME_SECOND / PODS_FOR_EACH_SECOND_OF_ROUTINE_GAP;
    resizer->pass_is_planned = atomic_exchange(&resizer->has_changes, false) && gap > SHORTEST_GAP;
    if (resizer->pass_is_planned) pass_again_in(run, gap);
}

static bool run_pass(void *state, struct pass *pass, struct error *err) {
    struct resizer *resizer = state;
    const struct engine_env *env = resizer->env;
    bool has_recommender = list_contains(pass->settings->engines, "vertical");
    if (env->once && has_recommender && !await_advice(resizer, err)) return vpa_explain_unlisted(err);
    struct resize_pass run = {.resizer = resizer,
                              .snapshot = {.reader = &resizer->reader,
                                           .settings = pass->settings,
                                           .now = clock_wall(),
                                           .backoffs = &resizer->backoffs,
                                           .has_recommender = has_recommender,
                                           .is_preview = env->dry_run != DRY_RUN_NONE},
                              .pass = pass};
    int64_t now = clock_now();
    double began = clock_seconds();
    pass->not_before = now + SHORTEST_GAP;
    pass->next = now + pass->settings->resize_interval;
    int64_t thaw = freeze_until(pass->settings, run.snapshot.now);
    if (thaw && thaw != TIME_NEVER) pass_again_in(&run, thaw - run.snapshot.now);
    map_drop_if(&resizer->backoffs, drop_if_expired, &now);
    plan_routine_pass(&run);
    resizer->has_vpas = true; /* No change may be missed while the VPAs are being read. */
    bool is_known = resize_snapshot_take(&run.snapshot, err);
    resizer->has_vpas = run.snapshot.owners != NULL || !is_known;
    resizer->pod_count = (int64_t)run.snapshot.pods.len;
    pass->not_before += resizer->pod_count * TIME_SECOND / PODS_FOR_EACH_SECOND_OF_GAP;
    if (is_known) {
        serve_all(&run);
        *err = run.failure;
    } else {
        vpa_explain_unlisted(err);
    }
    resize_snapshot_release(&run.snapshot);
    engine_step_done(NAME, "resize_pods", began);
    return is_known && !run.failure.kind;
}

static void finish(void *state) {
    struct resizer *resizer = state;
    published_advice_notify(NULL);
    cache_unsubscribe(resizer->env->pods, resizer);
    cache_unsubscribe(resizer->reader.vpas, resizer);
    rival_watch_close(resizer->rival);
    resize_reader_close(&resizer->reader);
    map_drop_if(&resizer->backoffs, drop_if_expired, &(int64_t){TIME_NEVER});
    map_release(&resizer->backoffs);
    once_set_release(&resizer->said);
    buf_release(&resizer->preview);
    free(resizer->namespace);
    free(resizer);
}

static const struct permission permissions[] = {
    {.groups = "autoscaling.k8s.io",
     .resources = "verticalpodautoscalers,verticalpodautoscalercheckpoints",
     .verbs = "list,watch"},
    {.groups = "", .resources = "pods,pods/resize", .verbs = "patch"},
    {.groups = "", .resources = "limitranges,resourcequotas,nodes", .verbs = "list,watch"},
    {.groups = "autoscaling", .resources = "horizontalpodautoscalers", .verbs = "list,watch"},
    {.groups = "kubectl-autoscale.dev", .resources = "scalepolicies", .verbs = "list,watch"},
    {.groups = "metrics.k8s.io", .resources = "pods", .verbs = "list"},
    {.groups = "*", .resources = "*/scale", .verbs = "get"},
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
