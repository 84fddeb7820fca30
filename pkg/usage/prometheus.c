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
    bool *is_lost;                   /* For each workload, whether some of its history could not be read. */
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

static bool wants_busy_cpu(void *context, const char *namespace, const char *pod) {
    struct backfill *backfill = context;
    const struct usage_query *query = backfill->query;
    for (const struct usage_claim *claim = claims_on(backfill, namespace, pod); claim; claim = claim->next) {
        const struct vpa *vpa = query->workloads.items[claim->index]->vpa;
        if (strategy_for(vpa, query->settings) == strategy_named("peak")) return true;
    }
    return false;
}

static void lose_pod(void *context, const char *namespace, const char *pod) {
    struct backfill *backfill = context;
    const workload_usage_list *workloads = &backfill->query->workloads;
    if (pod) {
        for (const struct usage_claim *claim = claims_on(backfill, namespace, pod); claim; claim = claim->next)
            backfill->is_lost[claim->index] = true;
        return;
    }
    for (size_t i = 0; i < workloads->len; i++)
        backfill->is_lost[i] |= text_equal(workloads->items[i]->namespace, namespace);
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

static bool explain_emptiness(const struct usage_query *query, const char *address, struct error *err) {
    const struct settings *settings = query->settings;
    const char *namespace = usage_namespace(query), *selector = settings->prometheus_selector;
    return error_set(
        err, ERROR_FAILED,
        "Prometheus at %s has no %s with the labels %s and %s%s%s%s%s in the last %s; check that it scrapes "
        "cAdvisor there, and name other labels with settings such as --container-name-label",
        address, settings->history_memory_metric, settings->container_pod_label, settings->container_name_label,
        namespace ? " for namespace " : "", text_or(namespace, ""), *selector ? " where " : "", selector,
        age_text(settings->history_length).text);
}

static text_list namespaces_of(struct backfill *backfill) {
    text_list namespaces = {0};
    struct map seen = {0};
    VEC_EACH (usage, &backfill->query->workloads)
        if (!map_put(&seen, (*usage)->namespace, *usage))
            *VEC_PUSH(&backfill->arena, &namespaces) = (*usage)->namespace;
    map_release(&seen);
    return namespaces;
}

static void keep_staged(struct backfill *backfill, size_t index) {
    struct workload_usage *usage = backfill->query->workloads.items[index];
    /* A pod's status would tell of the same kills again, but beside the present limit. */
    HISTORY_EACH (staged, &backfill->staged[index]) {
        struct container_history *container =
            history_container(usage->history, staged->name, backfill->query->settings);
        container->kills_counted_until = MAX(container->kills_counted_until, history_last_kill(staged));
        /* A sample of CPU takes two scrapes. */
        staged->is_glimpsed = !staged->extents[RESOURCE_CPU].samples;
    }
    history_absorb(usage->history, &backfill->staged[index], backfill->query->settings);
    usage_note_source(backfill->query, usage);
}

struct read_outcome {
    bool *is_lost; /* For each workload. */
    size_t lost;   /* If there are any, the error says why. */
    bool is_empty; /* The server has no containers' usage, which the error says too. */
};

static struct read_outcome read_from(struct usage_query *query, struct prometheus *prometheus, bool isolates_namespaces,
                                     struct error *err) {
    struct backfill backfill = {.query = query, .is_lost = ARENA_ARRAY(query->arena, bool, query->workloads.len)};
    backfill.staged = ARENA_ARRAY(&backfill.arena, struct workload_history, query->workloads.len);
    backfill.claims = usage_claim_pods(query, &backfill.arena);
    index_names(&backfill);
    query->timeline_start = query->now - query->settings->history_length;
    query->timeline_end = query->now;
    struct history_reader reader = {.settings = query->settings,
                                    .namespaces = namespaces_of(&backfill),
                                    .now = query->now / TIME_SECOND * TIME_SECOND,
                                    .live_pods = &query->pods,
                                    .isolates_namespaces = isolates_namespaces,
                                    .context = &backfill,
                                    .wants = wants_pod,
                                    .wants_busy_cpu = wants_busy_cpu,
                                    .take = take_series,
                                    .lose = lose_pod,
                                    .progress = show_progress};
    if (*query->settings->pod_labels_query && !history_read_pod_labels(prometheus, &reader, claim_by_labels, err))
        usage_warn(query, "past pods are told by their names alone: %s", err->message);
    bool ok = history_read(prometheus, &reader, err);
    if (ok) *err = reader.failure;

    const char *address = prometheus_address(prometheus);
    query->origin = reader.cluster.len
                        ? arena_printf(query->arena, "Prometheus at %s, which holds other clusters too; this one is %s",
                                       address, reader.cluster.ptr + 1)
                        : arena_printf(query->arena, "Prometheus at %s", address);
    struct read_outcome outcome = {.is_lost = backfill.is_lost};
    for (size_t i = 0; i < query->workloads.len; i++) {
        backfill.is_lost[i] |= !ok;
        outcome.lost += backfill.is_lost[i];
        if (!backfill.is_lost[i]) keep_staged(&backfill, i);
        history_release(&backfill.staged[i]);
    }
    outcome.is_empty = !outcome.lost && !reader.has_containers;
    if (outcome.is_empty) explain_emptiness(query, address, err);
    buf_release(&reader.cluster);
    map_release(&backfill.claims);
    pod_names_release(&backfill.names);
    buf_release(&backfill.key);
    arena_release(&backfill.arena);
    return outcome;
}

/* Of a server that we found ourselves, a read that gave some workloads their history has succeeded, with a warning
 * about the rest. */
static bool accept_outcome(struct usage_query *query, struct read_outcome outcome, const struct error *err) {
    if (!outcome.lost) return true;
    bool has_any = false;
    VEC_EACH (usage, &query->workloads) has_any |= (*usage)->source == query->source;
    if (!has_any) return false;
    usage_warn(query, "the history of %zu workload%s could not be read: %s", outcome.lost,
               plural((int64_t)outcome.lost), err->message);
    return true;
}

static bool try_address(struct usage_query *query, const char *address, struct error *err) {
    struct prometheus_options options = prometheus_options_of(query->settings);
    options.address = address;
    struct prometheus *prometheus = prometheus_open(&options, query->kube, err);
    struct prometheus_value answer;
    bool ok = prometheus &&
              prometheus_query_value(
                  prometheus, (struct prometheus_query){.text = "vector(1)", .timeout = PROBE_TIMEOUT}, &answer, err);
    /* A server that is busy is a Prometheus all the same. */
    if (ok || (prometheus && err->kind == ERROR_BUSY)) {
        struct read_outcome outcome = read_from(query, prometheus, false, err);
        ok = !outcome.is_empty && accept_outcome(query, outcome, err);
    }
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
    if (!query->workloads.len) return true;
    if (!query->prometheus) return read_discovered(query, err);
    struct read_outcome outcome = read_from(query, query->prometheus, false, err);
    if (outcome.is_empty) usage_warn(query, "%s", err->message);
    /* Whoever names a server relies on it, so a poorer source must not quietly stand in for a part. */
    return !outcome.lost;
}

struct each_query {
    struct usage_query query; /* First, since a source is handed only this. */
    const bool *is_lost;
};

static bool read_each(struct usage_query *query, struct error *err) {
    struct read_outcome outcome = read_from(query, query->prometheus, true, err);
    if (outcome.is_empty) usage_warn(query, "%s", err->message);
    ((struct each_query *)query)->is_lost = outcome.is_lost;
    return !outcome.lost;
}

const bool *prometheus_read_each(struct usage_query *query, struct error *err) {
    static const struct usage_source source = {.name = "prometheus", .read = read_each};
    struct each_query each = {.query = *query};
    usage_read(&source, &each.query, err);
    *query = each.query;
    return each.is_lost;
}
