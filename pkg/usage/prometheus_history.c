#include "usage/prometheus_history.h"

#include "usage/prometheus_batch.h"
#include "usage/prometheus_pods.h"
#include "usage/prometheus_queries.h"

/* A batch is sized to keep a reply near 20 MB, far below the limit on the samples that one query may load, and its pod
 * names short enough for a GET. */
enum { BATCH_POINTS = 800000, BATCH_NAME_BYTES = 6000 };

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

static struct pod_batch next_batch(const struct history_scan *scan) {
    const struct history_reader *reader = scan->reader;
    struct pod_batch batch = {.pods = scan->pods.items + scan->pods_done};
    size_t points = 0, name_bytes = 0;
    size_t steps = (size_t)(reader->settings->history_length / history_step(reader->settings));
    for (; scan->pods_done + batch.len < scan->pods.len; batch.len++) {
        const struct past_pod *pod = batch.pods[batch.len];
        bool is_new_namespace = !batch.len || !text_equal(pod->namespace, batch.pods[batch.len - 1]->namespace);
        points += pod->series * steps;
        name_bytes += strlen(pod->name) + strlen("%7C") + (is_new_namespace ? strlen(pod->namespace) : 0);
        bool is_full = points > BATCH_POINTS || name_bytes > BATCH_NAME_BYTES;
        if (batch.len && (is_full || (is_new_namespace && reader->isolates_namespaces))) break;
    }
    return batch;
}

static void read_pods(struct history_scan *scan) {
    const struct history_reader *reader = scan->reader;
    VEC_EACH (namespace, &reader->namespaces)
        if (scan_has_given_up(scan, *namespace)) reader->lose(reader->context, *namespace, NULL);
    VEC_SORT(&scan->pods, past_pod_compare);
    while (scan->pods_done < scan->pods.len) {
        struct pod_batch batch = next_batch(scan);
        scan_read_batch(scan, batch);
        scan->pods_done += batch.len;
    }
    VEC_EACH (pod, &scan->pods)
        if ((*pod)->is_lost) reader->lose(reader->context, (*pod)->namespace, (*pod)->name);
}

bool history_read(struct prometheus *prometheus, struct history_reader *reader, struct error *err) {
    struct history_scan scan = {.prometheus = prometheus, .reader = reader};
    bool ok = check_names(reader->settings, err) && scan_list_pods(&scan, err);
    if (ok) read_pods(&scan);
    map_release(&scan.by_name);
    map_release(&scan.lost_namespaces);
    buf_release(&scan.matchers);
    buf_release(&scan.key);
    arena_release(&scan.arena);
    return ok;
}
