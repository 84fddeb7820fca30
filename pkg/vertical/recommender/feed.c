#include "vertical/recommender/feed.h"

#include "base/heartbeat.h"
#include "base/log.h"
#include "usage/prometheus.h"
#include "usage/sources.h"
#include "vertical/recommender/checkpoints.h"

static struct usage_query query_of(struct vpa_pass *pass) {
    return (struct usage_query){.kube = pass->env->kube,
                                .settings = pass->settings,
                                .arena = &pass->arena,
                                .now = pass->wall_time,
                                .clock = &pass->clock,
                                .pods = pass->pods};
}

typedef VEC(struct vpa_history *) vpa_history_list;

static void read_checkpoints(struct vpa_pass *pass, struct usage_query *query, const vpa_history_list *waiting) {
    struct error err = {0};
    bool ok = usage_read(&usage_sources[USAGE_CHECKPOINTS], query, &err);
    VEC_EACH (each, &query->unreadable) log_warning("ignoring the checkpoint %s: %s", each->key, each->cause);
    VEC_EACH (history, waiting) (*history)->loaded = ok;
    if (ok) return;
    /* Without the CRD there is no history to wait for. After a passing failure there may be, even for a VPA that has no
     * status: it may have been restored from a backup. */
    VEC_EACH (served, &pass->served)
        if (err.kind != ERROR_FORBIDDEN) served->stored->started_blank = err.kind == ERROR_NOT_FOUND;
    checkpoints_fail(pass, &err, "stored history cannot be read");
}

static void note_progress(UNUSED const char *activity, UNUSED int64_t done, UNUSED int64_t total) { heartbeat(); }

static void read_prometheus(struct vpa_pass *pass, struct usage_query *query, const vpa_history_list *waiting) {
    struct error err = {0};
    query->progress = note_progress;
    const bool *is_lost = prometheus_read_each(query, &err);
    size_t loaded = 0;
    for (size_t i = 0; i < waiting->len; i++) {
        waiting->items[i]->loaded = !is_lost[i];
        loaded += !is_lost[i];
    }
    if (loaded) log_info("read the history of %zu VPA%s from %s", loaded, plural((int64_t)loaded), query->origin);
    if (loaded == waiting->len) return;
    size_t first = 0;
    while (!is_lost[first]) first++;
    err.kind = ERROR_FAILED;
    error_prefix(&err, "history cannot be read, so existing recommendations stand for %s%s", waiting->items[first]->key,
                 waiting->len - loaded > 1 ? " and others" : "");
    vpa_pass_fail(pass, &err);
}

void feed_stored_history(struct vpa_pass *pass, struct prometheus *prometheus) {
    struct usage_query query = query_of(pass);
    query.prometheus = prometheus;
    vpa_history_list waiting = {0};
    VEC_EACH (served, &pass->served) {
        /* Prometheus knows pods, which only the target can claim. */
        if (served->stored->loaded || (prometheus && !served->usage.workload)) continue;
        *VEC_PUSH(&pass->arena, &query.workloads) = &served->usage;
        *VEC_PUSH(&pass->arena, &waiting) = served->stored;
    }
    if (waiting.len) (prometheus ? read_prometheus : read_checkpoints)(pass, &query, &waiting);
    VEC_EACH (warning, &query.warnings) log_warning("%s", *warning);
}

bool feed_live_usage(struct vpa_pass *pass, bool only_new, struct error *err) {
    struct usage_query query = query_of(pass);
    VEC_EACH (served, &pass->served) {
        if (!served->usage.pods.len || (only_new && served->stored->sampled)) continue;
        served->stored->sampled = true;
        *VEC_PUSH(&pass->arena, &query.workloads) = &served->usage;
    }
    if (!query.workloads.len) return false;
    if (usage_read(&usage_sources[USAGE_METRICS_API], &query, err))
        *err = (struct error){0};
    else if (err->kind != ERROR_FAILED)
        error_prefix(err, "no usage is being sampled");
    return true;
}
