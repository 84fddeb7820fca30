#include "base/metrics.h"

#include <pthread.h>

#include "base/arena.h"
#include "base/map.h"

static const double bounds[] = {0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 300};

struct metric_series {
    const struct metric *metric;
    char *key; /* the name, a space, then the rendered labels */
    double value;
    uint64_t counts[COUNT(bounds) + 1];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map all_series;
static metrics_collector *collector;
static void *collector_context;

static void render_key(struct buf *key, const struct metric *metric, va_list values) {
    buf_add_text(key, metric->name);
    buf_add_char(key, ' ');
    for (size_t i = 0; i < METRIC_MAX_LABELS && metric->labels[i]; i++) {
        if (i) buf_add_char(key, ',');
        buf_add_text(key, metric->labels[i]);
        buf_add_text(key, "=\"");
        for (const char *c = va_arg(values, const char *); *c; c++) {
            if (*c == '"' || *c == '\\' || *c == '\n') buf_add_char(key, '\\');
            buf_add_char(key, (char)(*c == '\n' ? 'n' : *c));
        }
        buf_add_char(key, '"');
    }
}

static void record(const struct metric *metric, double value, bool replace, va_list labels) {
    struct buf key = BUF_ON_STACK;
    render_key(&key, metric, labels);
    pthread_mutex_lock(&lock);
    struct metric_series *series = map_get(&all_series, key.ptr);
    if (!series) {
        series = HEAP_NEW(struct metric_series);
        *series = (struct metric_series){.metric = metric, .key = heap_copy(key.ptr)};
        map_put(&all_series, series->key, series);
    }
    series->value = replace ? value : series->value + value;
    for (size_t i = 0; i < COUNT(series->counts); i++) series->counts[i] += i == COUNT(bounds) || value <= bounds[i];
    pthread_mutex_unlock(&lock);
    buf_release(&key);
}

void metric_add(const struct metric *metric, double amount, ...) {
    va_list labels;
    va_start(labels, amount);
    record(metric, amount, false, labels);
    va_end(labels);
}

void metric_set(const struct metric *metric, double value, ...) {
    va_list labels;
    va_start(labels, value);
    record(metric, value, true, labels);
    va_end(labels);
}

void metric_observe(const struct metric *metric, double seconds, ...) {
    va_list labels;
    va_start(labels, seconds);
    record(metric, seconds, false, labels);
    va_end(labels);
}

void metric_forget(const struct metric *metric, ...) {
    struct buf key = BUF_ON_STACK;
    va_list labels;
    va_start(labels, metric);
    render_key(&key, metric, labels);
    va_end(labels);
    pthread_mutex_lock(&lock);
    struct metric_series *series = map_remove(&all_series, key.ptr);
    pthread_mutex_unlock(&lock);
    if (series) free(series->key);
    free(series);
    buf_release(&key);
}

static void render_line(struct buf *out, const struct metric_series *series, const char *suffix, const char *bound,
                        double value) {
    const char *labels = series->key + strlen(series->metric->name) + 1;
    buf_printf(out, "kubectl_autoscale_%s%s", series->metric->name, suffix);
    if (bound)
        buf_printf(out, "{%s%sle=\"%s\"}", labels, *labels ? "," : "", bound);
    else if (*labels)
        buf_printf(out, "{%s}", labels);
    buf_printf(out, " %.15g\n", value);
}

static void render_series(struct buf *out, const struct metric_series *series) {
    if (series->metric->type != METRIC_HISTOGRAM) {
        render_line(out, series, "", NULL, series->value);
        return;
    }
    for (size_t i = 0; i < COUNT(bounds); i++)
        render_line(out, series, "_bucket", short_printf("%g", bounds[i]).text, (double)series->counts[i]);
    render_line(out, series, "_bucket", "+Inf", (double)series->counts[COUNT(bounds)]);
    render_line(out, series, "_sum", NULL, series->value);
    render_line(out, series, "_count", NULL, (double)series->counts[COUNT(bounds)]);
}

static int by_key(const void *a, const void *b) {
    return strcmp(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

void metrics_set_collector(metrics_collector *collect, void *context) {
    pthread_mutex_lock(&lock);
    collector = collect;
    collector_context = context;
    pthread_mutex_unlock(&lock);
}

bool metrics_collect(struct buf *out, struct buf *place) {
    pthread_mutex_lock(&lock);
    bool has_more = collector && collector(collector_context, out, place);
    pthread_mutex_unlock(&lock);
    return has_more;
}

void metric_render_header(struct buf *out, const struct metric *metric) {
    static const char *const types[] = {"counter", "gauge", "histogram"};
    buf_printf(out, "# HELP kubectl_autoscale_%s %s\n# TYPE kubectl_autoscale_%s %s\n", metric->name, metric->help,
               metric->name, types[metric->type]);
}

void metric_render(struct buf *out, const struct metric *metric, double value, ...) {
    struct buf key = BUF_ON_STACK;
    va_list labels;
    va_start(labels, value);
    render_key(&key, metric, labels);
    va_end(labels);
    render_line(out, &(struct metric_series){.metric = metric, .key = key.ptr}, "", NULL, value);
    buf_release(&key);
}

void metrics_render(struct buf *out) {
    struct arena arena = {0};
    VEC(struct map_entry) sorted = {0};
    pthread_mutex_lock(&lock);
    MAP_EACH (entry, &all_series) *VEC_PUSH(&arena, &sorted) = *entry;
    VEC_SORT(&sorted, by_key);
    const char *family = "";
    VEC_EACH (entry, &sorted) {
        const struct metric_series *series = entry->value;
        const struct metric *metric = series->metric;
        if (!text_equal(family, metric->name)) metric_render_header(out, metric);
        family = metric->name;
        render_series(out, series);
    }
    pthread_mutex_unlock(&lock);
    arena_release(&arena);
}
