#include "usage/prometheus.h"

#include "base/timestamp.h"
#include "usage/pod_names.h"
#include "usage/prometheus_discovery.h"
#include "usage/prometheus_history.h"

#define PROBE_TIMEOUT (5 * TIME_SECOND)
enum { MAX_SERVICES_TRIED = 4 };

struct backfill {
    struct usage_query *query;
    struct arena arena;
    struct workload_history *staged; /* One for each workload, until all has been read. */
    struct map claims;               /* By the pod's key. */
    struct pod_names names;          /* Leads to the claims of a pod that is gone. */
    struct buf key;
};

static const char *pod_key(struct backfill *backfill, const char *namespace, const char *pod) {
    buf_truncate(&backfill->key, 0);
    buf_printf(&backfill->key, "%s/%s", namespace, pod);
    return buf_text(&backfill->key);
}

static void index_names(struct backfill *backfill) {
    const workload_usage_list *workloads = &backfill->query->workloads;
    struct map by_target = {0};
    for (size_t i = 0; i < workloads->len; i++) {
        const struct workload_usage *usage = workloads->items[i];
        const char *key = arena_printf(&backfill->arena, "%s/%s/%s", usage->namespace, usage->kind, usage->name);
        usage_claim(&backfill->arena, &by_target, key, i);
    }
    MAP_EACH (entry, &by_target) {
        const struct workload_usage *usage = workloads->items[((struct usage_claim *)entry->value)->index];
        pod_names_add(&backfill->names, usage->namespace, usage->kind, usage->name, entry->value);
    }
    map_release(&by_target);
}

/* A pod that exists belongs to its owner. One that is gone belongs to the workload that would have named it so. */
static const struct usage_claim *claims_on(struct backfill *backfill, const char *namespace, const char *pod) {
    const struct usage_claim *claims = map_get(&backfill->claims, pod_key(backfill, namespace, pod));
    if (claims || snapshot_find(&backfill->query->pods, namespace, pod)) return claims;
    return pod_names_find(&backfill->names, namespace, pod);
}

/* Labels are weaker evidence than a name, since selectors may overlap. So they count only for a pod that no name
 * claims, and only if one workload selects it. */
static void claim_by_labels(void *context, const char *namespace, const char *pod, const struct json *label_map) {
    struct backfill *backfill = context;
    const workload_usage_list *workloads = &backfill->query->workloads;
    if (claims_on(backfill, namespace, pod) || snapshot_find(&backfill->query->pods, namespace, pod)) return;
    struct arena scratch = {0};
    struct labels labels = labels_decode(&scratch, label_map);
    size_t matches = 0, index = 0;
    for (size_t i = 0; i < workloads->len; i++) {
        const struct workload_usage *usage = workloads->items[i];
        if (!text_equal(usage->namespace, namespace) || !usage->workload ||
            !selector_matches(&usage->workload->selector, &labels))
            continue;
        matches++;
        index = i;
    }
    const char *key = pod_key(backfill, namespace, pod);
    if (matches == 1) usage_claim(&backfill->arena, &backfill->claims, arena_text(&backfill->arena, key), index);
    arena_release(&scratch);
}

static bool wants_pod(void *context, const char *namespace, const char *pod) {
    return claims_on(context, namespace, pod) != NULL;
}

static void take_series(void *context, const struct series *series) {
    struct backfill *backfill = context;
    const struct usage_query *query = backfill->query;
    for (const struct usage_claim *claim = claims_on(backfill, series->namespace, series->pod); claim;
         claim = claim->next)
        usage_take(query, query->workloads.items[claim->index], &backfill->staged[claim->index], series);
}

static void show_progress(void *context, size_t done, size_t total) {
    usage_progress(((struct backfill *)context)->query, "Reading history", (int64_t)done, (int64_t)total);
}

static bool explain_emptiness(const struct history_reader *reader, const char *address, struct error *err) {
    const struct settings *settings = reader->settings;
    return error_set(err, ERROR_FAILED,
                     "Prometheus at %s has no %s with the labels %s and %s%s%s in the last %s; check that it scrapes "
                     "cAdvisor, and --container-name-label and its kin",
                     address, settings->history_memory_metric, settings->container_pod_label,
                     settings->container_name_label, reader->namespace ? " for namespace " : "",
                     text_or(reader->namespace, ""), age_text(settings->history_length).text);
}

/* It fails with *is_empty set if the server has no containers' usage. */
static bool read_staged(struct backfill *backfill, struct prometheus *prometheus, bool *is_empty, struct error *err) {
    struct usage_query *query = backfill->query;
    struct history_reader reader = {.settings = query->settings,
                                    .namespace = usage_namespace(query),
                                    .now = query->now / TIME_SECOND * TIME_SECOND,
                                    .context = backfill,
                                    .wants = wants_pod,
                                    .take = take_series,
                                    .progress = show_progress};
    if (*query->settings->pod_labels_query && !history_read_pod_labels(prometheus, &reader, claim_by_labels, err))
        usage_warn(query, "past pods are told by their names alone: %s", err->message);
    if (!history_read(prometheus, &reader, err)) return false;
    const char *address = prometheus_address(prometheus);
    if (reader.partial)
        return error_set(err, ERROR_UNAVAILABLE, "Prometheus at %s could reach only part of its data; try again",
                         address);
    *is_empty = !reader.known_pods;
    return !*is_empty || explain_emptiness(&reader, address, err);
}

static bool read_from(struct usage_query *query, struct prometheus *prometheus, bool *is_empty, struct error *err) {
    struct backfill backfill = {.query = query};
    backfill.staged = ARENA_ARRAY(&backfill.arena, struct workload_history, query->workloads.len);
    backfill.claims = usage_claim_pods(query, &backfill.arena);
    index_names(&backfill);
    query->origin = arena_printf(query->arena, "Prometheus at %s", prometheus_address(prometheus));
    bool ok = read_staged(&backfill, prometheus, is_empty, err);
    for (size_t i = 0; i < query->workloads.len; i++) {
        if (!ok) history_release(&backfill.staged[i]);
        history_absorb(query->workloads.items[i]->history, &backfill.staged[i], query->settings);
        if (ok) usage_note_source(query, query->workloads.items[i]);
    }
    map_release(&backfill.claims);
    pod_names_release(&backfill.names);
    buf_release(&backfill.key);
    arena_release(&backfill.arena);
    return ok;
}

static bool try_address(struct usage_query *query, const char *address, struct error *err) {
    struct prometheus_options options = prometheus_options_of(query->settings);
    options.address = address;
    struct prometheus *prometheus = prometheus_open(&options, query->kube, err);
    struct prometheus_value answer;
    bool is_empty, ok = prometheus && prometheus_query_value(prometheus, "vector(1)", PROBE_TIMEOUT, &answer, err) &&
                        read_from(query, prometheus, &is_empty, err);
    prometheus_close(prometheus);
    return ok;
}

static bool read_discovered(struct usage_query *query, struct error *err) {
    text_list addresses = {0};
    if (!prometheus_discover(query->kube, query->arena, &addresses, err)) return false;
    struct error later;
    for (size_t i = 0; i < MIN(addresses.len, (size_t)MAX_SERVICES_TRIED); i++)
        if (try_address(query, addresses.items[i], i ? &later : err)) return true;
    err->kind = ERROR_FAILED;
    return false;
}

bool prometheus_read_usage(struct usage_query *query, struct error *err) {
    query->timeline_start = query->now - query->settings->history_length;
    query->timeline_end = query->now;
    if (!query->prometheus) return read_discovered(query, err);
    bool is_empty = false, ok = read_from(query, query->prometheus, &is_empty, err);
    if (is_empty) usage_warn(query, "%s", err->message);
    return ok || is_empty;
}
