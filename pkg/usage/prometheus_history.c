#include "usage/prometheus_history.h"

#include <math.h>

#include "base/map.h"
#include "model/sizing/aggregate.h"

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
    struct map by_name; /* an unwanted pod leads to the reading itself */
    VEC(struct past_pod *) pods;
    struct buf key;
    int64_t step;
    enum history_kind kind;
    struct history_sample *samples;
};

struct batch {
    struct past_pod **pods;
    size_t len;
};

struct history_options history_options_of(const struct settings *settings) {
    return (struct history_options){.cpu_metric = settings->history_cpu_metric,
                                    .memory_metric = settings->history_memory_metric,
                                    .job = settings->cadvisor_job,
                                    .namespace_label = settings->container_namespace_label,
                                    .pod_label = settings->container_pod_label,
                                    .container_label = settings->container_name_label,
                                    .metric_for_pod_labels = settings->pod_labels_query,
                                    .pod_label_prefix = settings->pod_label_prefix,
                                    .pod_namespace_label = settings->pod_namespace_label,
                                    .pod_name_label = settings->pod_name_label,
                                    .length = settings->history_length,
                                    .resolution = settings->history_resolution};
}

int64_t history_step(const struct history_options *options) {
    int64_t finest = (options->length / MAX_STEPS / TIME_MINUTE + 1) * TIME_MINUTE;
    return options->length / MAX_STEPS < options->resolution ? options->resolution : finest;
}

static bool check_names(const struct history_options *options, struct error *err) {
    const char *labels[] = {options->namespace_label, options->pod_label, options->container_label};
    const char *metrics[] = {options->cpu_metric, options->memory_metric};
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
static const char *usage_selector(struct arena *arena, const struct history_options *options, const char *metric,
                                  const char *namespace, const char *pod_pattern) {
    struct buf out = {0};
    buf_printf(&out, "%s{%s!=\"\",%s!=\"POD\"", metric, options->container_label, options->container_label);
    add_matcher(&out, "job", "=", options->job);
    add_matcher(&out, options->namespace_label, "=", namespace);
    add_matcher(&out, options->pod_label, "=~", text_or(pod_pattern, ".+"));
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
    const struct history_options *options = &scan->reader->options;
    bool is_cpu = scan->kind == HISTORY_CPU;
    return arena_printf(
        arena, "max by(%s,%s,%s)(%s(%s[%ldms]))", options->namespace_label, options->pod_label,
        options->container_label, is_cpu ? "rate" : "max_over_time",
        usage_selector(arena, options, is_cpu ? options->cpu_metric : options->memory_metric, namespace, pod_pattern),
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

static struct history_series name_series(const struct history_scan *scan, const struct json *labels) {
    const struct history_options *options = &scan->reader->options;
    bool is_state = scan->kind == HISTORY_OOM;
    return (struct history_series){.namespace = json_text(labels, is_state ? "namespace" : options->namespace_label),
                                   .pod = json_text(labels, is_state ? "pod" : options->pod_label),
                                   .container = json_text(labels, is_state ? "container" : options->container_label),
                                   .kind = scan->kind,
                                   .samples = scan->samples,
                                   .step = scan->step};
}

static bool note_pod(void *context, const struct prometheus_series *found, UNUSED struct error *err) {
    struct history_scan *scan = context;
    struct history_reader *reader = scan->reader;
    struct history_series series = name_series(scan, found->labels);
    buf_truncate(&scan->key, 0);
    buf_printf(&scan->key, "%s/%s", series.namespace, series.pod);
    void *known = map_find(&scan->by_name, buf_str(&scan->key));
    if (!known && scan->kind != HISTORY_OOM) {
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
    pod->was_killed |= scan->kind == HISTORY_OOM;
    return true;
}

static bool find_pods(struct history_scan *scan, enum history_kind kind, const char *selector, struct error *err) {
    struct history_reader *reader = scan->reader;
    struct prometheus_query query = {.text = selector,
                                     .start = MAX(reader->now - reader->options.length, TIME_SECOND),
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
    struct history_series series = name_series(scan, found->labels);
    for (size_t i = 0; i < found->count; i++) {
        struct prometheus_point point = found->points[i];
        bool repeats_kill = series.kind == HISTORY_OOM && series.count &&
                            point.time - series.samples[series.count - 1].time <= scan->step;
        if (!isfinite(point.value) || point.value < 0 || repeats_kill) continue;
        /* A rate of exactly 0.25 often comes back a hair under it. */
        double amount = series.kind == HISTORY_CPU ? point.value * MILLICORES + 1e-6 : point.value;
        scan->samples[series.count++] = (struct history_sample){point.time, amount_clamp(amount)};
    }
    if (series.count) scan->reader->take(scan->reader->context, &series);
    return true;
}

static bool read_batch(struct history_scan *scan, struct batch batch, enum history_kind kind, struct error *err) {
    struct buf pattern = {0};
    for (size_t i = 0; i < batch.len; i++) {
        if (kind == HISTORY_OOM && !batch.pods[i]->was_killed) continue;
        buf_separate(&pattern, "|");
        promql_add_literal_pattern(&pattern, str_of(batch.pods[i]->name));
    }
    if (!pattern.len) return true;
    struct arena arena = {0};
    struct history_reader *reader = scan->reader;
    int64_t steps = MAX(MIN(reader->options.length, reader->now - TIME_SECOND) / scan->step, 1);
    scan->kind = kind;
    struct prometheus_query query = {
        .text = (kind == HISTORY_OOM ? kill_query : usage_query)(&arena, scan, batch.pods[0]->namespace, pattern.ptr),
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
static bool read_within_limits(struct history_scan *scan, struct batch batch, enum history_kind kind,
                               struct error *err) {
    if (read_batch(scan, batch, kind, err)) return true;
    if (batch.len == 1 || !strstr(err->message, "too many samples")) return false;
    size_t half = batch.len / 2;
    return read_within_limits(scan, (struct batch){batch.pods, half}, kind, err) &&
           read_within_limits(scan, (struct batch){batch.pods + half, batch.len - half}, kind, err);
}

static struct batch next_batch(const struct history_scan *scan, size_t from) {
    struct batch batch = {scan->pods.items + from, 0};
    size_t points = 0, name_bytes = 0, steps = (size_t)(scan->reader->options.length / scan->step);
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
        struct batch batch = next_batch(scan, done);
        for (enum history_kind kind = HISTORY_CPU; kind <= HISTORY_OOM; kind++)
            if (!read_within_limits(scan, batch, kind, err)) return false;
        done += batch.len;
    }
    return true;
}

bool history_read(struct prometheus *prometheus, struct history_reader *reader, struct error *err) {
    const struct history_options *options = &reader->options;
    if (!check_names(options, err)) return false;
    struct history_scan scan = {prometheus, reader, .step = history_step(options)};
    struct arena *arena = &scan.arena;
    scan.samples = ARENA_ARRAY(arena, struct history_sample, MAX_STEPS + 1);
    const char *usage = usage_selector(arena, options, options->memory_metric, reader->namespace, NULL);
    const char *kills =
        arena_printf(arena, KILLS "{reason=\"OOMKilled\"%s}", state_matchers(arena, reader->namespace, NULL));
    bool ok = find_pods(&scan, HISTORY_MEMORY, usage, err) &&
              (!reader->with_oom_kills || !scan.pods.len || find_pods(&scan, HISTORY_OOM, kills, err));
    reader->known_pods = scan.by_name.len;
    map_release(&scan.by_name);
    ok = ok && read_pods(&scan, err);
    buf_release(&scan.key);
    arena_release(arena);
    return ok;
}
