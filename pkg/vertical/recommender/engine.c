#include "vertical/recommender/engine.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/embed.h"
#include "base/metrics.h"
#include "base/task.h"
#include "vertical/recommender/backfill.h"
#include "vertical/recommender/checkpoints.h"
#include "vertical/recommender/oom.h"
#include "vertical/recommender/rival.h"
#include "vertical/recommender/sampling.h"
#include "vertical/recommender/statuses.h"

#define NAME "vertical"
/* However many VPAs are applied at once, they cause no more than a pass in this time. */
#define SHORTEST_GAP TIME_SECOND

EMBED(vertical_crds, "pkg/vertical/recommender/crds.json");

static const struct metric vpa_count = {"vpas", "VPAs that the vertical engine serves.", METRIC_GAUGE};

struct vertical {
    const struct engine_env *env;
    const char *namespace;
    const struct settings *first_settings, *settings; /* the former hold `namespace` */
    struct task *task;
    struct cache *vpas;
    struct oom_watch *oom_watch;
    struct prometheus *prometheus; /* NULL if history is in checkpoints */
    struct ledger ledger;
    struct timeline timeline;

    int64_t sampled_at, collected_at;
    struct error sampling_failure; /* stands until the metrics API is asked again */
    bool standing_by;
};

/* Our own status writes change no generation. */
static void on_vpa_change(void *context, const void *before, const void *after) {
    const struct vertical *vertical = context;
    const struct vpa *old = before, *vpa = after;
    if (!old || (vpa && vpa->meta.generation != old->meta.generation)) task_wake(vertical->task);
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
    struct cache_source vpas = {{&kube_vpas, vertical->namespace}, sizeof(struct vpa), vpa_decode};
    vertical->vpas = cache_open(env->kube, &vpas, !env->once);
    cache_subscribe(vertical->vpas, on_vpa_change, vertical);
    cache_subscribe(env->pods, on_pod_list, vertical);
    vertical->oom_watch = oom_watch_open(env, vertical->namespace);
    return vertical;
}

static struct survey begin_survey(struct vertical *vertical) {
    int64_t now = clock_now(), wall_time = clock_wall();
    timeline_advance(&vertical->timeline, wall_time, now);
    return (struct survey){.env = vertical->env,
                           .settings = vertical->settings,
                           .now = now,
                           .wall_time = wall_time,
                           .timeline = vertical->timeline};
}

static void observe(struct vertical *vertical, struct survey *survey, bool is_regular) {
    double began = clock_seconds();
    survey_take(survey, vertical->vpas, &vertical->ledger);
    began = engine_step_done(NAME, "load_vpas", began);
    if (vertical->prometheus)
        backfill_load(survey, vertical->prometheus);
    else
        checkpoints_load(survey);
    began = engine_step_done(NAME, "load_history", began);

    struct error err = {0};
    if (sample_usage(survey, !is_regular, &err) || is_regular) vertical->sampling_failure = err;
    if (vertical->sampling_failure.kind) survey_note_failure(survey, &vertical->sampling_failure);
    oom_watch_feed(vertical->oom_watch, survey);
    if (!vertical->sampling_failure.kind) survey_tidy(survey);
    engine_step_done(NAME, "load_metrics", began);
}

static void act(struct vertical *vertical, struct survey *survey, bool settings_changed) {
    const struct settings *settings = survey->settings;
    bool once = vertical->env->once;
    double began = clock_seconds();
    statuses_write(survey, vertical->vpas, settings_changed);
    began = engine_step_done(NAME, "write_statuses", began);

    bool collects = once || survey->now - vertical->collected_at >= settings->checkpoints_gc_interval;
    if (collects) {
        vertical->collected_at = survey->now;
        ledger_forget(&vertical->ledger, survey->now - settings->checkpoints_gc_interval);
    }
    if (vertical->prometheus) return;
    checkpoints_save(survey, &vertical->ledger, once, clock_now() + settings->checkpoints_timeout);
    began = engine_step_done(NAME, "write_checkpoints", began);
    if (!collects) return;
    checkpoints_collect(survey, &vertical->ledger, vertical->namespace);
    engine_step_done(NAME, "collect_checkpoints", began);
}

static bool caches_are_ready(struct vertical *vertical, struct error *err) {
    return cache_ready(vertical->vpas, err) ? cache_ready(vertical->env->pods, err) : vpa_explain_unlisted(err);
}

static bool run_pass(void *state, struct pass *pass, struct error *err) {
    struct vertical *vertical = state;
    settings_release(vertical->settings);
    vertical->settings = settings_retain(pass->settings);
    int64_t interval = pass->settings->recommender_interval;
    pass->not_before = clock_now() + SHORTEST_GAP;
    pass->next = clock_now() + interval;
    if (!caches_are_ready(vertical, err)) {
        /* VPAs that went with their CRD may come back with it. */
        vertical->collected_at = clock_now();
        return false;
    }

    struct survey survey = begin_survey(vertical);
    bool is_regular = !vertical->sampled_at || survey.now >= vertical->sampled_at + interval;
    if (is_regular) vertical->sampled_at = survey.now;
    pass->next = vertical->sampled_at + interval;
    observe(vertical, &survey, is_regular);
    vertical->standing_by = rival_is_active(&survey, &survey.failure);
    if (!vertical->standing_by) act(vertical, &survey, pass->settings_changed);

    size_t count = survey.served.len;
    metric_set(&vpa_count, (double)count);
    snprintf(pass->summary, sizeof pass->summary, "%zu VPA%s, %zu pod%s", count, plural((int64_t)count),
             survey.pod_count, plural((int64_t)survey.pod_count));
    *err = survey.failure;
    survey_release(&survey);
    return err->kind == ERROR_NONE;
}

static void stop(void *state, enum engine_stop why) {
    struct vertical *vertical = state;
    if (why == ENGINE_DEPOSED || vertical->standing_by || vertical->prometheus || vertical->env->once) return;
    struct survey survey = begin_survey(vertical);
    checkpoints_save(&survey, &vertical->ledger, true, TIME_NEVER);
    survey_release(&survey);
}

static void finish(void *state) {
    struct vertical *vertical = state;
    oom_watch_close(vertical->oom_watch);
    cache_unsubscribe(vertical->env->pods, vertical);
    cache_close(vertical->vpas);
    prometheus_close(vertical->prometheus);
    ledger_release(&vertical->ledger);
    settings_release(vertical->first_settings);
    settings_release(vertical->settings);
    free(vertical);
}

static const struct permission permissions[] = {
    {"autoscaling.k8s.io", "verticalpodautoscalers", "list,watch"},
    {"autoscaling.k8s.io", "verticalpodautoscalers/status", "patch"},
    {"autoscaling.k8s.io", "verticalpodautoscalercheckpoints", "list,create,patch,delete"},
    {"metrics.k8s.io", "pods", "list"},
    {"", "events", "list,watch"},
    {"*", "*/scale", "get"},
    {"coordination.k8s.io", "leases", "get", "vpa-recommender-lease"},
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
