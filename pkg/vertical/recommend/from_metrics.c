/* Usage from the metrics API: one reading, or as many as come in a while. */
#include "base/clock.h"
#include "base/task.h"
#include "base/timestamp.h"
#include "vertical/recommend/cluster.h"
#include "vertical/recommend/readings.h"
#include "vertical/recommend/sources.h"

/* metrics-server has new figures every 15 s at best. A short watch still takes a few looks. */
#define LONGEST_PAUSE (15 * TIME_SECOND)
#define PROGRESS_TICK (TIME_SECOND / 4)
enum { FEWEST_LOOKS = 8 };

struct watched {
    struct studied_container *studied;
    struct readings readings;
};

struct watch {
    struct study *study;
    bool is_single; /* so nothing need be kept */
    struct arena arena;
    struct map by_container;
    struct buf key;
};

static void keep(struct watch *watch, struct studied_container *studied, const struct json *item,
                 struct usage_reading reading) {
    buf_truncate(&watch->key, 0);
    buf_printf(&watch->key, "%s/%s/%s", json_text(item, "metadata.namespace"), json_text(item, "metadata.name"),
               studied->name);
    struct watched *watched = map_find(&watch->by_container, buf_str(&watch->key));
    if (!watched) {
        watched = ARENA_NEW(&watch->arena, struct watched);
        watched->studied = studied;
        map_put(&watch->by_container, arena_str(&watch->arena, buf_str(&watch->key)), watched);
    }
    if (reading.time != watched->readings.last.time) readings_add(&watched->readings, reading);
}

static bool take_item(void *context, const struct json *item, UNUSED struct error *err) {
    struct watch *watch = context;
    bool exists;
    struct subject *subject = study_subject_of_pod(watch->study, json_text(item, "metadata.namespace"),
                                                   json_text(item, "metadata.name"), &exists);
    int64_t time = json_time(item, "timestamp");
    if (!subject || !time || (subject->source && subject->source != SOURCE_METRICS)) return true;
    JSON_EACH (container, json_get(item, "containers")) {
        struct studied_container *studied = subject_find(subject, json_text(container, "name"));
        const struct json *usage = json_get(container, "usage");
        struct usage_reading reading = {time, {json_amount(usage, RESOURCE_CPU), json_amount(usage, RESOURCE_MEMORY)}};
        if (!studied) continue;
        subject->source = SOURCE_METRICS;
        if (!watch->is_single) keep(watch, studied, item, reading);
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && watch->is_single; r++)
            study_take(watch->study, studied, r, &(struct history_sample){time, MIN(reading.amounts[r], AMOUNT_MAX)},
                       reading.amounts[r] != AMOUNT_UNSET, 0);
    }
    return true;
}

static bool look(struct watch *watch, struct error *err) {
    struct kube_query query = {&kube_pod_metrics, watch->study->namespace};
    if (kube_list(watch->study->kube, &query, take_item, watch, NULL, err)) return true;
    if (err->kind == ERROR_NOT_FOUND)
        error_fill(err, ERROR_NOT_FOUND,
                   "the cluster has no metrics API (metrics.k8s.io), which metrics-server provides");
    return false;
}

static void keep_looking(struct watch *watch, int64_t duration) {
    struct study *study = watch->study;
    int64_t start = clock_now(), pause = MIN(duration / FEWEST_LOOKS + 1, LONGEST_PAUSE), failures = 0;
    struct error err;
    for (int64_t due = 0; due < duration;) {
        due = MIN(MAX(due + pause, clock_now() - start), duration);
        for (int64_t elapsed; (elapsed = clock_now() - start) < due; task_sleep(MIN(due - elapsed, PROGRESS_TICK)))
            study->progress("Sampling usage", elapsed, duration);
        if (!look(watch, &err) && !failures++) study_warn(study, "a sample was missed: %s", err.message);
    }
}

bool study_read_metrics(struct study *study, int64_t duration, struct error *err) {
    struct watch watch = {study, .is_single = !duration};
    study->timeline_start = clock_wall();
    study->timeline_end = duration ? study->timeline_start + duration : 0;
    bool ok = look(&watch, err);
    if (ok) keep_looking(&watch, duration);
    MAP_EACH (entry, &watch.by_container) {
        struct watched *watched = entry->value;
        readings_hand_over(&watched->readings, study, watched->studied);
    }
    study->source_details[SOURCE_METRICS] =
        duration ? arena_printf(&study->arena, "the metrics API, watched for %s", duration_text(duration).text)
                 : "one reading of the metrics API";
    map_release(&watch.by_container);
    buf_release(&watch.key);
    arena_release(&watch.arena);
    return ok;
}
