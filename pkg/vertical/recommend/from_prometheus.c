/* Usage from a Prometheus at a known address. */
#include "base/timestamp.h"
#include "usage/prometheus_history.h"
#include "vertical/recommend/cluster.h"
#include "vertical/recommend/sources.h"

#define PROBE_TIMEOUT (5 * TIME_SECOND)

struct gathering {
    struct study *study;
    struct pod_owners owners;
};

static struct subject *subject_of(const struct gathering *gathering, const char *namespace, const char *pod) {
    bool exists;
    struct subject *subject = study_subject_of_pod(gathering->study, namespace, pod, &exists);
    return exists ? subject : pod_owners_find(&gathering->owners, namespace, pod);
}

static bool wants(void *context, const char *namespace, const char *pod) {
    return subject_of(context, namespace, pod) != NULL;
}

static void take(void *context, const struct history_series *series) {
    struct study *study = ((struct gathering *)context)->study;
    struct subject *subject = subject_of(context, series->namespace, series->pod);
    struct studied_container *studied = subject ? subject_find(subject, series->container) : NULL;
    if (!studied) return;
    if (series->kind != HISTORY_OOM) {
        subject->source = SOURCE_PROMETHEUS;
        study_take(study, studied, (enum resource)series->kind, series->samples, series->count, series->step);
        return;
    }
    for (const struct history_sample *kill = series->samples; kill < series->samples + series->count; kill++) {
        bool is_known = false; /* from a live pod's status */
        VEC_EACH (known, &subject->kills)
            is_known |= known->level == kill->amount && llabs(known->time - kill->time) <= 2 * series->step &&
                        text_equal(known->container, studied->name);
        if (!is_known)
            *VEC_PUSH(&study->arena, &subject->kills) = (struct oom_kill){studied->name, kill->time, kill->amount};
    }
}

static void show_progress(void *context, size_t done, size_t total) {
    ((struct gathering *)context)->study->progress("Reading history", (int64_t)done, (int64_t)total);
}

/* It fails with *is_empty set if the server has no containers' usage. */
static bool read_history(struct study *study, struct prometheus *prometheus, bool *is_empty, struct error *err) {
    const struct settings *settings = study->settings;
    struct gathering gathering = {study};
    VEC_EACH (subject, &study->subjects)
        pod_owners_add(&gathering.owners, (*subject)->namespace, (*subject)->kind, (*subject)->name, *subject);
    struct history_reader reader = {history_options_of(settings),
                                    study->namespace,
                                    study->now / TIME_SECOND * TIME_SECOND,
                                    .with_oom_kills = true,
                                    .context = &gathering,
                                    .wants = wants,
                                    .take = take,
                                    .progress = show_progress};
    study->timeline_start = study->now - settings->history_length;
    study->timeline_end = study->now;
    bool ok = history_read(prometheus, &reader, err);
    pod_owners_release(&gathering.owners);
    const char *address = prometheus_address(prometheus);
    study->source_details[SOURCE_PROMETHEUS] = arena_printf(&study->arena, "Prometheus at %s", address);
    *is_empty = ok && !reader.known_pods;
    if (ok && reader.partial)
        return error_set(err, ERROR_UNAVAILABLE, "Prometheus at %s could reach only part of its data; try again",
                         address);
    if (*is_empty)
        return error_set(
            err, ERROR_FAILED,
            "Prometheus at %s has no %s with the labels %s and %s%s%s in the last %s; check that it scrapes "
            "cAdvisor, and --container-name-label and its kin",
            address, settings->history_memory_metric, settings->container_pod_label, settings->container_name_label,
            study->namespace ? " for namespace " : "", text_or(study->namespace, ""),
            age_text(settings->history_length).text);
    return ok;
}

static struct prometheus *open_at(const struct study *study, const char *address, struct error *err) {
    struct prometheus_options options = prometheus_options_of(study->settings);
    options.address = address;
    return prometheus_open(&options, study->kube, err);
}

bool study_read_prometheus(struct study *study, const char *address, struct error *err) {
    struct prometheus *prometheus = open_at(study, address, err);
    bool is_empty = false, ok = prometheus && read_history(study, prometheus, &is_empty, err);
    prometheus_close(prometheus);
    if (is_empty) study_warn(study, "%s", err->message);
    return ok || is_empty;
}

bool study_try_prometheus(struct study *study, const char *address, struct error *err) {
    struct prometheus *prometheus = open_at(study, address, err);
    struct prometheus_value answer;
    bool is_empty, ok = prometheus && prometheus_query_value(prometheus, "vector(1)", PROBE_TIMEOUT, &answer, err) &&
                        read_history(study, prometheus, &is_empty, err);
    prometheus_close(prometheus);
    if (!ok) study_forget(study, SOURCE_PROMETHEUS);
    return ok;
}
