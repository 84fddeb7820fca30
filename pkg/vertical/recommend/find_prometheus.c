/* Looks among the cluster's Services for a Prometheus that has containers' usage. */
#include "vertical/recommend/sources.h"

#include "kube/client.h"

enum { MAX_TRIED = 4, PROMETHEUS_PORT = 9090 };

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
        if (list_contains("web,http-web,http", json_text(port, "name")) || json_int(port, "port", 0) == PROMETHEUS_PORT)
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

bool study_find_prometheus(struct study *study, struct error *err) {
    struct search search = {&study->arena};
    if (!kube_list(study->kube, &(struct kube_query){&kube_services}, consider_service, &search, NULL, err))
        return error_hint(err, "name a Prometheus with --prometheus");
    VEC_SORT(&search.candidates, compare_candidates);
    if (!search.candidates.len)
        return error_set(err, ERROR_NOT_FOUND, "no Service looks like a Prometheus; name one with --prometheus");
    struct error later;
    for (size_t i = 0; i < MIN(search.candidates.len, (size_t)MAX_TRIED); i++)
        if (study_try_prometheus(study, search.candidates.items[i].address, i ? &later : err)) return true;
    err->kind = ERROR_FAILED;
    return false;
}
