/* Usage from a Prometheus that was given, or that one of the cluster's Services leads to. */
#include "base/timestamp.h"
#include "vertical/recommend/cluster.h"
#include "vertical/recommend/sources.h"

enum { MAX_TRIED = 4 };
#define PROBE_TIMEOUT (5 * SECOND)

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
    struct studied *studied = subject ? subject_find(subject, series->container) : NULL;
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
                                    study->now / SECOND * SECOND,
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

struct candidate {
    const char *address;
    size_t rank; /* lower is likelier to have the longest history */
};

struct search {
    struct arena *arena;
    VEC(struct candidate) candidates;
};

static bool mentions_any(const char *text, const char *words) {
    for (struct str rest = str_of(words), word; str_next(&rest, ',', &word);)
        if (memmem(text, strlen(text), word.ptr, word.len)) return true;
    return false;
}

static const struct json *query_port(const struct json *ports) {
    JSON_EACH (port, ports)
        if (list_contains("web,http-web,http", json_text(port, "name")) || json_int(port, "port", 0) == 9090)
            return port;
    return json_count(ports) == 1 ? json_first(ports) : NULL;
}

static bool consider_service(void *context, const struct json *service, UNUSED struct error *err) {
    static const struct {
        const char *word, *path;
    } servers[] = {{"thanos-quer", ""},
                   {"vmsingle", ""},
                   {"vmselect", "/select/0/prometheus"},
                   {"victoria-metrics-single", ""},
                   {"prometheus", ""}};
    struct search *search = context;
    const struct json *labels = json_at(service, "metadata.labels"), *port = query_port(json_at(service, "spec.ports"));
    const char *name = json_text(service, "metadata.name"), *namespace = json_text(service, "metadata.namespace");
    const char *app = text_or(json_text(json_get(labels, "app.kubernetes.io/name"), ""), json_text(labels, "app"));
    if (!port || mentions_any(name, "alertmanager,exporter,operator,pushgateway,adapter,grafana,kube-state,kubelet,"
                                    "coredns,etcd,kube-proxy,scheduler,controller,agent,webhook,discovery"))
        return true;
    for (size_t i = 0; i < COUNT(servers); i++) {
        if (!strstr(name, servers[i].word) && !text_equal(app, servers[i].word)) continue;
        const char *address =
            arena_printf(search->arena, "%s/%s:%ld%s", namespace, name, json_int(port, "port", 0), servers[i].path);
        /* The proxy cannot always reach a headless Service. */
        bool is_headless = text_equal(json_text(service, "spec.clusterIP"), "None");
        *VEC_PUSH(search->arena, &search->candidates) = (struct candidate){address, i + is_headless * COUNT(servers)};
        break;
    }
    return true;
}

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    return a->rank != b->rank ? (a->rank < b->rank ? -1 : 1) : strcmp(a->address, b->address);
}

static bool try_candidate(struct study *study, const char *address, struct error *err) {
    struct prometheus *prometheus = open_at(study, address, err);
    struct prometheus_value answer;
    bool is_empty, ok = prometheus && prometheus_query_value(prometheus, "vector(1)", PROBE_TIMEOUT, &answer, err) &&
                        read_history(study, prometheus, &is_empty, err);
    prometheus_close(prometheus);
    if (!ok) study_forget(study, SOURCE_PROMETHEUS);
    return ok;
}

bool study_find_prometheus(struct study *study, struct error *err) {
    struct search search = {&study->arena};
    if (!kube_list(study->kube, &(struct kube_query){&kube_services}, consider_service, &search, NULL, err))
        return error_hint(err, "name a Prometheus with --prometheus");
    VEC_SORT(&search.candidates, compare_candidates);
    if (!search.candidates.len)
        return error_set(err, ERROR_NOT_FOUND, "no Service looks like a Prometheus; name one with --prometheus");
    struct error later;
    for (size_t i = 0; i < MIN(search.candidates.len, (size_t)MAX_TRIED); i++)
        if (try_candidate(study, search.candidates.items[i].address, i ? &later : err)) return true;
    err->kind = ERROR_FAILED;
    return false;
}
