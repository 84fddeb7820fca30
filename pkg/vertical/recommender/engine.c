#include "vertical/recommender/engine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/metrics.h"
#include "base/task.h"
#include "engine/published_advice.h"
#include "engine/rival.h"
#include "vertical/recommender/checkpoints.h"
#include "vertical/recommender/enroller.h"
#include "vertical/recommender/feed.h"
#include "vertical/recommender/gauges.h"
#include "vertical/recommender/oom_watch.h"
#include "vertical/recommender/statuses.h"

#define NAME "vertical"
/* However many VPAs are applied at once, they cause no more than a pass in this time. */
#define SHORTEST_GAP TIME_SECOND

EMBED(vertical_crds, "pkg/vertical/recommender/crds.json");

static const struct metric vpa_count = {
    .name = "vpas", .help = "VPAs that the vertical engine serves.", .type = METRIC_GAUGE};

struct vertical {
    const struct engine_env *env;
    const char *namespace;
    const struct settings *first_settings, *settings; /* the former hold `namespace` */
    struct task *task;
    struct cache *vpas;
    struct oom_watch *oom_watch;
    struct rival_watch *rivals;
    struct enroller *enroller;
    struct gauges *gauges;
    struct prometheus *prometheus; /* NULL if history is in checkpoints */
    struct history_store store;
    struct steady_clock clock;

    int64_t sampled_at, collected_at;
    struct error sampling_failure; /* stands until the metrics API is asked again */
    bool standing_by;
};

/* Our own status writes change no generation. */
static void on_vpa_change(void *context, const void *before, const void *after) {
    const struct vertical *vertical = context;
    const struct vpa *old = before, *vpa = after;
    if (!old || !vpa || vpa->meta.generation != old->meta.generation || !text_equal(vpa->strategy, old->strategy))
        task_wake(vertical->task);
}

static void on_pod_list(void *context, const void *before, const void *after) {
    const struct vertical *vertical = context;
    if (!before && !after) task_wake(vertical->task);
}

static void *start(const struct engine_env *env, const struct settings *settings, struct error *err) {
    struct prometheus *prometheus = NULL;
    if (text_equal(settings->storage, "prometheus")) {
        struct prometheus_options options = prometheus_options_of(settings);
        prometheus = prometheus_open(&options, env->kube, err);
        if (!prometheus) return NULL;
    }
    struct vertical *vertical = HEAP_NEW(struct vertical);
    *vertical = (struct vertical){.env = env,
                                  .namespace = env->namespace ? env->namespace : settings->vpa_namespace,
                                  .first_settings = settings_retain(settings),
                                  .settings = settings_retain(settings),
                                  .task = task_current(),
                                  .prometheus = prometheus,
                                  .collected_at = clock_now()};
    struct cache_source vpas = vpa_source(vertical->namespace);
    vertical->vpas = caches_acquire(env->caches, &vpas);
    vertical->rivals = rival_watch_open(env, RIVAL_RECOMMENDER);
    cache_subscribe(vertical->vpas, on_vpa_change, vertical);
    cache_subscribe(env->pods, on_pod_list, vertical);
    vertical->enroller = enroller_open(env, vertical->namespace);
    vertical->gauges = gauges_open();
    vertical->oom_watch = oom_watch_open(env, vertical->namespace);
    return vertical;
}

static struct vpa_pass begin_pass(struct vertical *vertical) {
    int64_t now = clock_now(), wall_time = clock_wall();
    steady_clock_advance(&vertical->clock, wall_time, now);
    return (struct vpa_pass){.env = vertical->env,
                             .settings = vertical->settings,
                             .now = now,
                             .wall_time = wall_time,
                             .clock = vertical->clock};
}

static void observe(struct vertical *vertical, struct vpa_pass *pass, bool is_regular) {
    double began = clock_seconds();
    vpa_pass_observe(pass, vertical->vpas, &vertical->store);
    began = engine_step_done(NAME, "load_vpas", began);
    feed_stored_history(pass, vertical->prometheus);
    began = engine_step_done(NAME, "load_history", began);

    struct error err = {0};
    if (feed_live_usage(pass, !is_regular, &err) || is_regular) vertical->sampling_failure = err;
    if (vertical->sampling_failure.kind) vpa_pass_fail(pass, &vertical->sampling_failure);
    oom_watch_feed(vertical->oom_watch, pass);
    VEC_EACH (served, &pass->served)
        if (served->stored->loaded || served->stored->started_blank)
            usage_add_reported_kills(&served->usage, pass->settings);
    if (!vertical->sampling_failure.kind) vpa_pass_tidy(pass);
    engine_step_done(NAME, "load_metrics", began);
}

#define RIVAL_ADVICE "stop it, or give this controller a recommender-name of its own"

/* Whoever may write a status can forge its field manager, so that evidence holds back one namespace alone. */
static void hold_back_contested(struct vpa_pass *pass) {
    struct map contested = {0};
    VEC_EACH (served, &pass->served) {
        const struct vpa *vpa = served->usage.vpa;
        if (!rival_wrote_lately(vpa->upstream_wrote, pass->wall_time)) continue;
        map_put(&contested, vpa->meta.namespace, served);
        struct error err;
        error_fill(
            &err, ERROR_CONFLICT,
            "the VPA recommender is active (it wrote a status in the last 3 minutes), that of VPA %s, so this engine writes nothing in that namespace; " RIVAL_ADVICE,
            vpa->meta.key);
        vpa_pass_fail(pass, &err);
    }
    VEC_EACH (served, &pass->served) served->stored->held_back = map_get(&contested, served->usage.namespace) != NULL;
    map_release(&contested);
}

static bool may_write(struct vertical *vertical, struct vpa_pass *pass) {
    hold_back_contested(pass);
    if (!pass->served.len) return true;
    struct rival rival;
    if (!rival_find(vertical->rivals, pass->settings, &pass->arena, &rival, &pass->failure)) return false;
    return !rival.program || error_set(&pass->failure, ERROR_CONFLICT,
                                       "%s is active (it holds the %s), so this engine writes nothing; " RIVAL_ADVICE,
                                       rival.program, rival.evidence);
}

static void act(struct vertical *vertical, struct vpa_pass *pass, bool settings_changed) {
    const struct settings *settings = pass->settings;
    bool once = vertical->env->once;
    double began = clock_seconds();
    statuses_write(pass, vertical->vpas, settings_changed);
    began = engine_step_done(NAME, "write_statuses", began);

    enroller_reconcile(vertical->enroller, pass, vertical->vpas);
    VEC_EACH (served, &pass->served)
        if (served->twin)
            events_post(pass->env->events, &kube_vpas, &served->usage.vpa->meta, EVENT_WARNING, "DuplicateTarget",
                        "VPA %s has the same target; delete one of the two", served->twin);
    bool collects = once || pass->now - vertical->collected_at >= settings->checkpoints_gc_interval;
    if (collects) {
        vertical->collected_at = pass->now;
        history_store_forget(&vertical->store, pass->now - settings->checkpoints_gc_interval);
    }
    if (vertical->prometheus) return;
    checkpoints_save(pass, &vertical->store, once, clock_now() + settings->checkpoints_timeout);
    began = engine_step_done(NAME, "write_checkpoints", began);
    if (!collects) return;
    checkpoints_collect(pass, &vertical->store, vertical->namespace);
    engine_step_done(NAME, "collect_checkpoints", began);
}

static bool caches_are_ready(struct vertical *vertical, struct error *err) {
    return cache_ready(vertical->vpas, err) ? cache_ready(vertical->env->pods, err) : vpa_explain_unlisted(err);
}

static bool run_pass(void *state, struct pass *schedule, struct error *err) {
    struct vertical *vertical = state;
    settings_release(vertical->settings);
    vertical->settings = settings_retain(schedule->settings);
    int64_t interval = schedule->settings->recommender_interval;
    schedule->not_before = clock_now() + SHORTEST_GAP;
    schedule->next = clock_now() + interval;
    if (!caches_are_ready(vertical, err)) {
        /* VPAs that went with their CRD may come back with it. */
        vertical->collected_at = clock_now();
        return false;
    }

    struct vpa_pass pass = begin_pass(vertical);
    bool is_regular = !vertical->sampled_at || pass.now >= vertical->sampled_at + interval;
    if (is_regular) vertical->sampled_at = pass.now;
    schedule->next = vertical->sampled_at + interval;
    observe(vertical, &pass, is_regular);
    vertical->standing_by = !may_write(vertical, &pass);
    statuses_publish(&pass, !vertical->standing_by);
    if (!vertical->standing_by) act(vertical, &pass, schedule->settings_changed);

    gauges_update(vertical->gauges, &pass, vertical->vpas);
    size_t count = pass.served.len;
    metric_set(&vpa_count, (double)count);
    snprintf(schedule->summary, sizeof schedule->summary, "%zu VPA%s, %zu pod%s", count, plural((int64_t)count),
             pass.pod_count, plural((int64_t)pass.pod_count));
    *err = pass.failure;
    vpa_pass_release(&pass);
    return err->kind == ERROR_NONE;
}

static void stop(void *state, enum engine_stop why) {
    struct vertical *vertical = state;
    if (why == ENGINE_DEPOSED || vertical->standing_by || vertical->prometheus || vertical->env->once) return;
    struct vpa_pass pass = begin_pass(vertical);
    checkpoints_save(&pass, &vertical->store, true, TIME_NEVER);
    vpa_pass_release(&pass);
}

static void finish(void *state) {
    struct vertical *vertical = state;
    oom_watch_close(vertical->oom_watch);
    cache_unsubscribe(vertical->env->pods, vertical);
    rival_watch_close(vertical->rivals);
    published_advice_withdraw();
    enroller_close(vertical->enroller);
    gauges_close(vertical->gauges);
    cache_unsubscribe(vertical->vpas, vertical);
    caches_release(vertical->env->caches, vertical->vpas);
    prometheus_close(vertical->prometheus);
    history_store_release(&vertical->store);
    settings_release(vertical->first_settings);
    settings_release(vertical->settings);
    free(vertical);
}

static const struct permission permissions[] = {
    {"autoscaling.k8s.io", "verticalpodautoscalers", "list,watch,create,patch,delete"},
    {"", "namespaces", "list,watch"},
    {"autoscaling.k8s.io", "verticalpodautoscalers/status", "patch"},
    {"autoscaling.k8s.io", "verticalpodautoscalercheckpoints", "list,create,patch,delete"},
    {"metrics.k8s.io", "pods", "list"},
    {"", "events", "list,watch"},
    {"*", "*/scale", "get"},
    {0},
};

const struct engine vertical_engine = {
    .name = NAME,
    .start = start,
    .pass = run_pass,
    .stop = stop,
    .finish = finish,
    .permissions = permissions,
    .crds = vertical_crds,
    .crds_are_foreign = true,
};
