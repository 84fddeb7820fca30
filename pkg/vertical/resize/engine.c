#include "vertical/resize/engine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/once.h"
#include "base/task.h"
#include "engine/rival.h"
#include "vertical/change/patch.h"
#include "vertical/resize/planner.h"
#include "json/writer.h"

#define NAME "resize"
#define SHORTEST_GAP (TIME_SECOND / 2)
#define RETRY_SOON TIME_SECOND
#define BACKOFF_PASSES 5

struct resizer {
    const struct engine_env *env;
    char *namespace;
    struct task *task;
    struct resize_planner planner;
    struct rival_watch *rival;
    struct once_set blocked; /* pods, by uid */
    _Atomic bool has_vpas;
};

struct resize_pass {
    struct resizer *resizer;
    struct resize_snapshot snapshot;
    struct pass *pass;
    struct arena arena; /* for one VPA */
    size_t vpas, pods, blocked;
    bool rival_checked, stands_by;
    struct error failure; /* the first one */
};

/* Whether a change to a pod leaves its resize decision as it was. */
static bool looks_alike(const struct pod *a, const struct pod *b) {
    const struct resize_detail *left = resize_detail_of(a), *right = resize_detail_of(b);
    return a->phase == b->phase && a->ready == b->ready && left && right && left->state == right->state &&
           (a->kills ? a->kills->len : 0) == (b->kills ? b->kills->len : 0);
}

static void on_pod_change(void *context, const void *before, const void *after) {
    struct resizer *resizer = context;
    if (resizer->has_vpas && !(before && after && looks_alike(before, after))) task_wake(resizer->task);
}

static void on_vpa_change(void *context, const void *before, const void *after) {
    struct resizer *resizer = context;
    const struct vpa *old = before, *new = after;
    if ((!old && !new) || (old && mode_is_in_place(old->update_mode)) || (new &&mode_is_in_place(new->update_mode)))
        task_wake(resizer->task);
}

static void *start(const struct engine_env *env, const struct settings *settings, UNUSED struct error *err) {
    struct resizer *resizer = HEAP_NEW(struct resizer);
    resizer->env = env;
    resizer->namespace = heap_copy(text_or(env->namespace, settings->vpa_namespace));
    resizer->task = task_current();
    resizer->planner = (struct resize_planner){.kube = env->kube,
                                               .caches = env->caches,
                                               .pods = env->pods,
                                               .workloads = env->workloads,
                                               .namespace = resizer->namespace};
    resizer->rival = rival_watch_open(env, RIVAL_UPDATER);
    resize_planner_open(&resizer->planner);
    cache_subscribe(resizer->planner.vpas, on_vpa_change, resizer);
    cache_subscribe(env->pods, on_pod_change, resizer);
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
    if (rival_find(run->resizer->rival, run->snapshot.settings, &run->arena, &rival, &err)) {
        if (!rival.program) return true;
        error_fill(&err, ERROR_CONFLICT, "%s is active (%s), so this engine resizes nothing; stop one of them",
                   rival.program, rival.evidence);
    }
    run->failure = err;
    run->stands_by = true;
    return false;
}

/* Once the memory has changed, only the annotation can tell how much there was at a kill. So it is written first. */
static bool write_resize(struct resize_pass *run, const struct pod *pod, const struct resize_decision *decision,
                         struct error *err) {
    const struct engine_env *env = run->resizer->env;
    struct arena *arena = &run->arena;
    const char *path = kube_path(arena, &kube_pods, pod->meta.namespace, pod->meta.name, NULL),
               *version = pod->meta.version;
    /* Kills that the status alone reports come last. */
    if (pod->kills && !pod->kills->items[pod->kills->len - 1].is_noted) {
        const char *note = json_format(arena, "{'metadata':{'resourceVersion':%s,'annotations':{%s:%s}}}", version,
                                       OOM_ANNOTATION, oom_kills_text(arena, pod->kills));
        const struct json *noted = kube_patch(env->kube, arena, path, KUBE_MERGE_PATCH, note, err);
        if (!noted) return false;
        version = json_text(noted, "metadata.resourceVersion");
    }
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'resourceVersion':%s},'spec':{", version);
    patch_write_containers(&patch,
                           &(struct resource_change){.before = pod->containers, .after = decision->sized.containers});
    json_write(&patch, "}}");
    const struct json *resized = kube_patch(env->kube, arena, arena_printf(arena, "%s/resize", path),
                                            KUBE_STRATEGIC_PATCH, arena_take(arena, &patch), err);
    if (resized && !env->dry_run) cache_note_write(env->pods, resized);
    return resized != NULL;
}

static void note_failure(struct resize_pass *run, const struct error *err) {
    if (!run->failure.kind) run->failure = *err;
}

static void back_off(struct resize_pass *run, const struct pod *pod, const struct error *err) {
    struct resize_backoff *backoff = HEAP_NEW_NAMED(struct resize_backoff, uid, pod->meta.uid);
    backoff->until = clock_now() + BACKOFF_PASSES * run->snapshot.settings->resize_interval;
    backoff->cause = *err;
    map_put(&run->resizer->planner.backoffs, backoff->uid, backoff);
    run->pass->next = clock_now() + RETRY_SOON;
}

static void resize(struct resize_pass *run, const struct pod *pod, const struct resize_decision *decision) {
    struct error err;
    if (write_resize(run, pod, decision, &err)) {
        engine_count_decision(NAME, "resized");
        events_post(run->resizer->env->events, &kube_pods, &pod->meta, EVENT_NORMAL, "Resized",
                    "Resizing in place%s: %s", decision->restarts ? ", with a restart" : "", decision->reason);
        return;
    }
    if (err.kind == ERROR_CONFLICT || (err.kind == ERROR_NOT_FOUND && !err.api_missing)) {
        run->pass->next = clock_now() + RETRY_SOON;
        return;
    }
    error_prefix(&err, "resize pod %s", pod->meta.key);
    note_failure(run, &err);
    if (err.kind == ERROR_INVALID || err.kind == ERROR_FORBIDDEN || err.kind == ERROR_NOT_FOUND)
        back_off(run, pod, &err);
    else
        run->stands_by = true; /* The server is failing, so the other pods can wait. */
}

static void act(struct resize_pass *run, const struct resize_pod_plan *item) {
    struct resizer *resizer = run->resizer;
    const struct record *pod = &item->pod->meta;
    if (item->decision.outcome == OUTCOME_RESIZE && may_write(run)) resize(run, item->pod, &item->decision);
    if (item->decision.outcome != OUTCOME_BLOCKED) return;
    const struct resize_backoff *backoff = map_get(&resizer->planner.backoffs, pod->uid);
    if (backoff) note_failure(run, &backoff->cause);
    run->blocked++;
    if (!once_set_is_news(&resizer->blocked, pod->uid, "blocked")) return;
    engine_count_decision(NAME, "blocked");
    events_post(resizer->env->events, &kube_pods, pod, EVENT_WARNING, "CannotResize", "%s", item->decision.reason);
}

static void serve_all(struct resize_pass *run) {
    SNAPSHOT_EACH (struct vpa, vpa, &run->snapshot.vpas) {
        struct resize_plan plan;
        run->vpas += resize_plan_vpa(&run->snapshot, vpa, &run->arena, &plan);
        run->pods += plan.pods.len;
        VEC_EACH (item, &plan.pods) act(run, item);
        arena_reset(&run->arena);
    }
    snprintf(run->pass->summary, sizeof run->pass->summary, "%zu VPA%s, %zu pod%s, %zu that cannot be resized",
             run->vpas, plural((int64_t)run->vpas), run->pods, plural((int64_t)run->pods), run->blocked);
    once_set_sweep(&run->resizer->blocked);
}

static bool run_pass(void *state, struct pass *pass, struct error *err) {
    struct resizer *resizer = state;
    struct resize_pass run = {
        .resizer = resizer,
        .snapshot = {.planner = &resizer->planner, .settings = pass->settings, .now = clock_wall()},
        .pass = pass};
    int64_t now = clock_now();
    double began = clock_seconds();
    pass->not_before = now + SHORTEST_GAP;
    pass->next = now + pass->settings->resize_interval;
    map_drop_if(&resizer->planner.backoffs, drop_if_expired, &now);
    resizer->has_vpas = true; /* No change may be missed while the VPAs are being read. */
    bool is_known = resize_snapshot_take(&run.snapshot, err);
    resizer->has_vpas = run.snapshot.owners != NULL;
    if (is_known) {
        serve_all(&run);
        *err = run.failure;
    } else {
        vpa_explain_unlisted(err);
    }
    resize_snapshot_release(&run.snapshot);
    arena_release(&run.arena);
    engine_step_done(NAME, "resize_pods", began);
    return is_known && !run.failure.kind;
}

static void finish(void *state) {
    struct resizer *resizer = state;
    cache_unsubscribe(resizer->env->pods, resizer);
    cache_unsubscribe(resizer->planner.vpas, resizer);
    rival_watch_close(resizer->rival);
    resize_planner_close(&resizer->planner);
    map_drop_if(&resizer->planner.backoffs, drop_if_expired, &(int64_t){TIME_NEVER});
    map_release(&resizer->planner.backoffs);
    once_set_release(&resizer->blocked);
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
