#include "vertical/recommender/backfill.h"

#include "base/log.h"
#include "usage/pod_names.h"
#include "usage/prometheus_history.h"

/* One served VPA's past, until all of it has been read. */
struct staging {
    const struct served_vpa *served;
    struct vpa_history *history;
};

struct pod_claim {
    struct staging *staging;
    struct pod_claim *next;
};

struct backfill {
    struct survey *survey;
    VEC(struct staging) stagings;
    struct map claims; /* by "namespace/pod" */
    struct pod_owners owners;
    struct buf key;
    size_t series;
};

static bool needs_history(const struct served_vpa *served) { return served->workload && !served->history->loaded; }

static const char *key_of(struct backfill *backfill, const char *namespace, const char *pod) {
    buf_truncate(&backfill->key, 0);
    buf_printf(&backfill->key, "%s/%s", namespace, pod);
    return buf_text(&backfill->key);
}

static void add_claim(struct backfill *backfill, const char *key, struct staging *staging) {
    struct arena *arena = &backfill->survey->arena;
    struct pod_claim *claim = ARENA_NEW(arena, struct pod_claim);
    *claim = (struct pod_claim){staging, map_put(&backfill->claims, arena_text(arena, key), claim)};
}

static void claim_by_labels(void *context, const char *namespace, const char *pod, const struct json *label_map) {
    struct backfill *backfill = context;
    if (snapshot_find(&backfill->survey->pods, namespace, pod)) return;
    struct arena scratch = {0};
    struct labels labels = labels_decode(&scratch, label_map);
    VEC_EACH (staging, &backfill->stagings)
        if (text_equal(staging->served->vpa->meta.namespace, namespace) &&
            selector_matches(&staging->served->workload->selector, &labels))
            add_claim(backfill, key_of(backfill, namespace, pod), staging);
    arena_release(&scratch);
}

/* A pod that still exists belongs to whoever selects it; one that is gone, to the workload that its name fits. */
static bool wants_pod(void *context, const char *namespace, const char *pod) {
    struct backfill *backfill = context;
    const char *key = key_of(backfill, namespace, pod);
    if (map_get(&backfill->claims, key)) return true;
    if (snapshot_find(&backfill->survey->pods, namespace, pod)) return false;
    struct staging *staging = pod_owners_find(&backfill->owners, namespace, pod);
    if (staging) add_claim(backfill, key, staging);
    return staging != NULL;
}

static void feed_series(const struct survey *survey, struct staging *staging, const struct history_series *series) {
    struct container_history *container =
        vpa_history_container(staging->history, series->container, survey->settings, survey->now);
    struct memory_rules rules = served_memory_rules(survey, staging->served, series->container);
    struct usage_state passing = {0}, *state = &passing;
    if (snapshot_find(&survey->pods, series->namespace, series->pod))
        state = container_history_pod(container, series->pod);
    for (const struct history_sample *sample = series->samples; sample < series->samples + series->count; sample++)
        if (series->kind == HISTORY_CPU)
            usage_add_cpu(&container->aggregate, state, sample->time, sample->amount,
                          MAX(series->step / TIME_MINUTE, 1));
        else
            usage_add_memory(&container->aggregate, state, &rules, sample->time, sample->amount);
}

static void take_series(void *context, const struct history_series *series) {
    struct backfill *backfill = context;
    const struct pod_claim *claim = map_get(&backfill->claims, key_of(backfill, series->namespace, series->pod));
    for (; claim; claim = claim->next) feed_series(backfill->survey, claim->staging, series);
    backfill->series++;
}

static void stage_vpas(struct backfill *backfill) {
    struct survey *survey = backfill->survey;
    VEC_EACH (served, &survey->served)
        if (needs_history(served))
            *VEC_PUSH(&survey->arena, &backfill->stagings) = (struct staging){served, vpa_history_new("")};
    VEC_EACH (staging, &backfill->stagings) {
        const struct vpa *vpa = staging->served->vpa;
        pod_owners_add(&backfill->owners, vpa->meta.namespace, vpa->target.kind, vpa->target.name, staging);
        SNAPSHOT_EACH (struct pod, pod, &staging->served->pods) add_claim(backfill, pod->meta.key, staging);
    }
}

static bool read_history(struct backfill *backfill, struct prometheus *prometheus, const char *namespace,
                         struct error *err) {
    struct history_reader reader = {.options = history_options_of(backfill->survey->settings),
                                    .namespace = namespace,
                                    .now = backfill->survey->wall_time,
                                    .context = backfill,
                                    .wants = wants_pod,
                                    .take = take_series};
    struct error unlabelled = {0};
    if (*backfill->survey->settings->pod_labels_query &&
        !history_read_pod_labels(prometheus, &reader, claim_by_labels, &unlabelled))
        log_warning("past pods are told by their names alone: %s", unlabelled.message);
    if (!history_read(prometheus, &reader, err)) return false;
    if (!reader.known_pods)
        log_warning("%s has no series of %s; check that it scrapes cAdvisor, and the container-*-label settings",
                    prometheus_address(prometheus), reader.options.memory_metric);
    else
        log_info("read %zu series of history from %s", backfill->series, prometheus_address(prometheus));
    return true;
}

void backfill_load(struct survey *survey, struct prometheus *prometheus) {
    const char *namespace;
    if (!survey_scope(survey, needs_history, &namespace)) return;
    struct backfill backfill = {.survey = survey};
    struct error err = {0};
    stage_vpas(&backfill);
    bool complete = read_history(&backfill, prometheus, namespace, &err);
    VEC_EACH (staging, &backfill.stagings) {
        staging->served->history->loaded = complete;
        if (complete)
            vpa_history_absorb(staging->served->history, staging->history, survey->settings, survey->now);
        else
            vpa_history_free(staging->history);
    }
    if (!complete) {
        err.kind = ERROR_FAILED;
        error_prefix(&err, "history cannot be read, so existing recommendations stand");
        survey_note_failure(survey, &err);
    }
    map_release(&backfill.claims);
    pod_owners_release(&backfill.owners);
    buf_release(&backfill.key);
}
