#include "usage/prometheus_history.h"

#include <math.h>

#include "base/map.h"
#include "model/sizing/aggregate.h"
#include "net/http_parser.h"

/* Prometheus refuses more than 11,000 steps. A batch is sized to keep its reply near 20 MB, far below the limit on the
 * samples that one query may load, and its pod names short enough for a GET. */
enum { MAX_STEPS = 10000, BATCH_POINTS = 800000, BATCH_NAME_BYTES = 5000 };
#define KILLS "kube_pod_container_status_last_terminated_reason"

struct past_pod {
    const char *namespace, *name;
    size_t series;
    bool was_killed;
};

struct history_scan {
    struct prometheus *prometheus;
    struct history_reader *reader;
    struct arena arena;
    struct map by_name; /* A pod that is not wanted maps to the scan itself. */
    VEC(struct past_pod *) pods;
    struct buf key;
    int64_t step;
    enum series_kind kind;
    struct sample *samples;
};

struct pod_batch {
    struct past_pod **pods;
    size_t len;
};

int64_t history_step(const struct settings *settings) {
    int64_t finest = (settings->history_length / MAX_STEPS / TIME_MINUTE + 1) * TIME_MINUTE;
    return settings->history_length / MAX_STEPS < settings->history_resolution ? settings->history_resolution : finest;
}

static bool check_names(const struct settings *settings, struct error *err) {
    const char *labels[] = {settings->container_namespace_label, settings->container_pod_label,
                            settings->container_name_label};
    const char *metrics[] = {settings->history_cpu_metric, settings->history_memory_metric};
    for (size_t i = 0; i < COUNT(labels); i++)
        if (!promql_is_label_name(labels[i]))
            return error_set(err, ERROR_USAGE, "\"%s\" is not a Prometheus label name", labels[i]);
    for (size_t i = 0; i < COUNT(metrics); i++)
        if (!promql_is_metric_name(metrics[i]))
            return error_set(err, ERROR_USAGE, "\"%s\" is not a Prometheus metric name", metrics[i]);
    return true;
}

static void add_matcher(struct buf *out, const char *label, const char *relation, const char *value) {
    if (text_empty(value)) return;
    buf_printf(out, ",%s%s", label, relation);
    promql_add_string(out, str_of(value));
}

/* cAdvisor also reports each pod as a whole, with no container name, and its pause container as POD. */
static const char *usage_selector(struct arena *arena, const struct settings *settings, const char *metric,
                                  const char *namespace, const char *pod_pattern) {
    struct buf out = {0};
    buf_printf(&out, "%s{%s!=\"\",%s!=\"POD\"", metric, settings->container_name_label, settings->container_name_label);
    add_matcher(&out, "job", "=", settings->cadvisor_job);
    add_matcher(&out, settings->container_namespace_label, "=", namespace);
    add_matcher(&out, settings->container_pod_label, "=~", text_or(pod_pattern, ".+"));
    buf_add_char(&out, '}');
    return arena_take(arena, &out);
}

/* The rest of a selector of kube-state-metrics, whose labels are fixed. */
static const char *state_matchers(struct arena *arena, const char *namespace, const char *pod_pattern) {
    struct buf out = {0};
    add_matcher(&out, "namespace", "=", namespace);
    add_matcher(&out, "pod", "=~", pod_pattern);
    return arena_take(arena, &out);
}

/* The largest of a container's series counts: a restart begins a new one, and two scrapers give two alike. */
static const char *usage_query(struct arena *arena, const struct history_scan *scan, const char *namespace,
                               const char *pod_pattern) {
    const struct settings *settings = scan->reader->settings;
    bool is_cpu = scan->kind == SERIES_CPU;
    return arena_printf(
        arena, "max by(%s,%s,%s)(%s(%s[%ldms]))", settings->container_namespace_label, settings->container_pod_label,
        settings->container_name_label, is_cpu ? "rate" : "max_over_time",
        usage_selector(arena, settings, is_cpu ? settings->history_cpu_metric : settings->history_memory_metric,
                       namespace, pod_pattern),
        scan->step);
}

/* A restart shows in two steps' worth of samples, wherever it falls between scrapes. */
static const char *kill_query(struct arena *arena, const struct history_scan *scan, const char *namespace,
                              const char *pod_pattern) {
    const char *rest = state_matchers(arena, namespace, pod_pattern);
    const char *kills = arena_printf(arena,
                                     "(max by(namespace,pod,container)(changes(kube_pod_container_status_restarts_total"
                                     "{container!=\"\"%s}[%ldms]))>0 and on(namespace,pod,container) " KILLS
                                     "{reason=\"OOMKilled\"%s}==1)",
                                     rest, 2 * scan->step, rest);
    return arena_printf(arena,
                        "(max by(namespace,pod,container)(kube_pod_container_resource_limits{resource=\"memory\"%s}) "
                        "and %s) or %s*0",
                        rest, kills, kills);
}

static struct series name_series(const struct history_scan *scan, const struct json *labels) {
    const struct settings *settings = scan->reader->settings;
    bool is_state = scan->kind == SERIES_OOM_KILLS;
    return (struct series){.namespace = json_text(labels, is_state ? "namespace" : settings->container_namespace_label),
                           .pod = json_text(labels, is_state ? "pod" : settings->container_pod_label),
                           .container = json_text(labels, is_state ? "container" : settings->container_name_label),
                           .kind = scan->kind,
                           .samples = scan->samples,
                           .step = scan->step};
}

static bool note_pod(void *context, const struct prometheus_series *found, UNUSED struct error *err) {
    struct history_scan *scan = context;
    struct history_reader *reader = scan->reader;
    struct series series = name_series(scan, found->labels);
    buf_truncate(&scan->key, 0);
    buf_printf(&scan->key, "%s/%s", series.namespace, series.pod);
    void *known = map_find(&scan->by_name, buf_str(&scan->key));
    if (!known && scan->kind != SERIES_OOM_KILLS) {
        known = scan;
        if (!reader->wants || reader->wants(reader->context, series.namespace, series.pod)) {
            struct past_pod *added = known = ARENA_NEW(&scan->arena, struct past_pod);
            added->namespace = arena_text(&scan->arena, series.namespace);
            added->name = arena_text(&scan->arena, series.pod);
            *VEC_PUSH(&scan->arena, &scan->pods) = added;
        }
        map_put(&scan->by_name, arena_str(&scan->arena, buf_str(&scan->key)), known);
    }
    if (!known || known == scan) return true;
    struct past_pod *pod = known;
    pod->series++;
    pod->was_killed |= scan->kind == SERIES_OOM_KILLS;
    return true;
}

static bool find_pods(struct history_scan *scan, enum series_kind kind, const char *selector, struct error *err) {
    struct history_reader *reader = scan->reader;
    struct prometheus_query query = {.text = selector,
                                     .start = MAX(reader->now - reader->settings->history_length, TIME_SECOND),
                                     .end = reader->now,
                                     .visit = note_pod,
                                     .context = scan};
    scan->kind = kind;
    bool ok = prometheus_find_series(scan->prometheus, &query, err);
    reader->partial |= query.partial;
    return ok;
}

static bool take_series(void *context, const struct prometheus_series *found, struct error *err) {
    struct history_scan *scan = context;
    if (found->count > MAX_STEPS + 1)
        return error_set(err, ERROR_INVALID, "Prometheus gave more points than were asked for");
    struct series series = name_series(scan, found->labels);
    for (size_t i = 0; i < found->count; i++) {
        struct prometheus_point point = found->points[i];
        bool repeats_kill = series.kind == SERIES_OOM_KILLS && series.count &&
                            point.time - series.samples[series.count - 1].time <= scan->step;
        if (!isfinite(point.value) || point.value < 0 || repeats_kill) continue;
        /* A rate of exactly 0.25 often comes back a hair under it. */
        double amount = series.kind == SERIES_CPU ? point.value * MILLICORES + 1e-6 : point.value;
        scan->samples[series.count++] = (struct sample){point.time, amount_clamp(amount)};
    }
    if (series.count) scan->reader->take(scan->reader->context, &series);
    return true;
}

static bool read_batch(struct history_scan *scan, struct pod_batch batch, enum series_kind kind, struct error *err) {
    struct buf pattern = {0};
    for (size_t i = 0; i < batch.len; i++) {
        if (kind == SERIES_OOM_KILLS && !batch.pods[i]->was_killed) continue;
        buf_separate(&pattern, "|");
        promql_add_literal_pattern(&pattern, str_of(batch.pods[i]->name));
    }
    if (!pattern.len) return true;
    struct arena arena = {0};
    struct history_reader *reader = scan->reader;
    int64_t steps = MAX(MIN(reader->settings->history_length, reader->now - TIME_SECOND) / scan->step, 1);
    scan->kind = kind;
    struct prometheus_query query = {.text = (kind == SERIES_OOM_KILLS ? kill_query : usage_query)(
                                         &arena, scan, batch.pods[0]->namespace, pattern.ptr),
                                     .start = reader->now - (steps - 1) * scan->step,
                                     .end = reader->now,
                                     .step = scan->step,
                                     .visit = take_series,
                                     .context = scan};
    bool ok = prometheus_query(scan->prometheus, &query, err);
    reader->partial |= query.partial;
    buf_release(&pattern);
    arena_release(&arena);
    return ok;
}

/* Halves a batch that the server finds too large. It says so before it sends any series. */
static bool read_within_limits(struct history_scan *scan, struct pod_batch batch, enum series_kind kind,
                               struct error *err) {
    if (read_batch(scan, batch, kind, err)) return true;
    if (batch.len == 1 || err->http_status != HTTP_UNPROCESSABLE) return false;
    size_t half = batch.len / 2;
    return read_within_limits(scan, (struct pod_batch){batch.pods, half}, kind, err) &&
           read_within_limits(scan, (struct pod_batch){batch.pods + half, batch.len - half}, kind, err);
}

static struct pod_batch next_batch(const struct history_scan *scan, size_t from) {
    struct pod_batch batch = {scan->pods.items + from, 0};
    size_t points = 0, name_bytes = 0, steps = (size_t)(scan->reader->settings->history_length / scan->step);
    for (; from + batch.len < scan->pods.len; batch.len++) {
        const struct past_pod *pod = batch.pods[batch.len];
        points += pod->series * steps;
        name_bytes += strlen(pod->name) + strlen("%7C");
        bool is_full = points > BATCH_POINTS || name_bytes > BATCH_NAME_BYTES;
        if (batch.len && (is_full || !text_equal(pod->namespace, batch.pods[0]->namespace))) break;
    }
    return batch;
}

static int compare_pods(const void *left, const void *right) {
    const struct past_pod *a = *(struct past_pod *const *)left, *b = *(struct past_pod *const *)right;
    int order = strcmp(a->namespace, b->namespace);
    return order ? order : strcmp(a->name, b->name);
}

static bool read_pods(struct history_scan *scan, struct error *err) {
    struct history_reader *reader = scan->reader;
    VEC_SORT(&scan->pods, compare_pods);
    for (size_t done = 0; done < scan->pods.len;) {
        if (reader->progress) reader->progress(reader->context, done, scan->pods.len);
        struct pod_batch batch = next_batch(scan, done);
        for (enum series_kind kind = SERIES_CPU; kind <= SERIES_OOM_KILLS; kind++)
            if (!read_within_limits(scan, batch, kind, err)) return false;
        done += batch.len;
    }
    return true;
}

bool history_read(struct prometheus *prometheus, struct history_reader *reader, struct error *err) {
    const struct settings *settings = reader->settings;
    if (!check_names(settings, err)) return false;
    struct history_scan scan = {.prometheus = prometheus, .reader = reader, .step = history_step(settings)};
    struct arena *arena = &scan.arena;
    scan.samples = ARENA_ARRAY(arena, struct sample, MAX_STEPS + 1);
    const char *usage = usage_selector(arena, settings, settings->history_memory_metric, reader->namespace, NULL);
    const char *kills =
        arena_printf(arena, KILLS "{reason=\"OOMKilled\"%s}", state_matchers(arena, reader->namespace, NULL));
    bool ok = find_pods(&scan, SERIES_MEMORY, usage, err) &&
              (!scan.pods.len || find_pods(&scan, SERIES_OOM_KILLS, kills, err));
    reader->known_pods = scan.by_name.len;
    map_release(&scan.by_name);
    ok = ok && read_pods(&scan, err);
    buf_release(&scan.key);
    arena_release(arena);
    return ok;
}
