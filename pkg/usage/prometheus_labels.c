/* The labels that pods had, from the query in metric-for-pod-labels. */
#include "base/map.h"
#include "prometheus/retry.h"
#include "settings/label_matchers.h"
#include "usage/prometheus_history.h"
#include "usage/prometheus_queries.h"
#include "json/writer.h"

struct labelled_pod {
    const char *namespace, *name, *labels; /* as JSON text, which is smaller than its tree */
    int64_t last_seen;
};

struct label_reading {
    const struct history_reader *reader;
    struct arena arena;
    struct map pods;
};

static bool is_wanted(const struct history_reader *reader, const char *namespace) {
    VEC_EACH (wanted, &reader->namespaces)
        if (text_equal(*wanted, namespace)) return true;
    return false;
}

/* Adds prometheus-selector's matchers to a bare metric or selector. Anything more is the user's own to narrow. */
static const char *narrowed(struct arena *arena, const struct settings *settings) {
    struct str text = str_trim(str_of(settings->pod_labels_query)), metric, own;
    label_matchers matchers = {0};
    struct error ignored;
    str_cut(text, '{', &metric, &own);
    if (!label_matchers_parse(arena, settings->prometheus_selector, &matchers, &ignored) || !matchers.len ||
        !str_consists_of(metric, LETTERS DIGITS "_:"))
        return settings->pod_labels_query;
    struct buf added = {0};
    VEC_EACH (each, &matchers) history_add_matcher(&added, each->label, each->relation, each->value);
    return arena_printf(arena, "%.*s{%s,%.*s%s", STR_ARG(metric), arena_take(arena, &added) + 1, STR_ARG(own),
                        own.len ? "" : "}");
}

static bool take_labels(void *context, const struct prometheus_series *series, UNUSED struct error *err) {
    struct label_reading *reading = context;
    const struct history_reader *reader = reading->reader;
    const char *namespace = json_text(series->labels, reader->settings->pod_namespace_label);
    const char *name = json_text(series->labels, reader->settings->pod_name_label);
    if (!series->count || !*name || !is_wanted(reader, namespace)) return true;
    const char *key = arena_printf(&reading->arena, "%s/%s", namespace, name);
    struct labelled_pod *pod = map_get(&reading->pods, key);
    if (!pod) {
        pod = ARENA_NEW(&reading->arena, struct labelled_pod);
        *pod = (struct labelled_pod){arena_text(&reading->arena, namespace), arena_text(&reading->arena, name)};
        map_put(&reading->pods, key, pod);
    }
    int64_t seen = series->points[series->count - 1].time;
    if (pod->labels && seen <= pod->last_seen) return true;
    struct buf labels = {0};
    json_write(&labels, "{");
    JSON_EACH (label, series->labels) {
        struct str bare = str_of(label->key);
        if (str_strip_prefix(&bare, reader->settings->pod_label_prefix))
            json_write(&labels, "%s:%s", bare.ptr, label->text);
    }
    json_write(&labels, "}");
    pod->labels = arena_take(&reading->arena, &labels);
    pod->last_seen = seen;
    return true;
}

bool history_read_pod_labels(struct prometheus *prometheus, const struct history_reader *reader,
                             history_label_visitor *visit, struct error *err) {
    struct label_reading reading = {.reader = reader};
    struct prometheus_query query = {.text = narrowed(&reading.arena, reader->settings),
                                     .end = reader->now,
                                     .visit = take_labels,
                                     .context = &reading};
    /* With no range, only pods that exist now would be found. One point an hour is enough to tell the newest. */
    struct str text = str_trim(str_of(query.text));
    if (!str_strip_suffix(&text, "]") && (str_strip_suffix(&text, "}") || promql_is_metric_name(query.text))) {
        query.text = arena_printf(&reading.arena, "last_over_time(%s[1h])", query.text);
        query.step = MAX(TIME_HOUR, history_step(reader->settings));
        query.start =
            reader->now - MIN(reader->settings->history_length, reader->now - TIME_SECOND) / query.step * query.step;
    }
    bool ok = prometheus_retry(prometheus, prometheus_query, &query, &(struct prometheus_retries){0}, err) ||
              error_wrap(err, "metric-for-pod-labels");
    struct arena scratch = {0};
    MAP_EACH (entry, &reading.pods) {
        const struct labelled_pod *pod = entry->value;
        if (ok) visit(reader->context, pod->namespace, pod->name, json_parse(&scratch, str_of(pod->labels), err));
        arena_reset(&scratch);
    }
    arena_release(&scratch);
    map_release(&reading.pods);
    arena_release(&reading.arena);
    return ok;
}
