#include "usage/prometheus_discovery.h"

#include <stdlib.h>

enum { PROMETHEUS_PORT = 9090 };

struct service_candidate {
    const char *address;
    size_t rank; /* lower is likelier to have the longest history */
};

struct service_search {
    struct arena *arena;
    VEC(struct service_candidate) candidates;
};

static bool mentions_any(const char *text, const char *words) {
    for (struct str rest = str_of(words), word; str_next(&rest, ',', &word);)
        if (memmem(text, strlen(text), word.ptr, word.len)) return true;
    return false;
}

static const struct json *query_port(const struct json *ports) {
    JSON_EACH (port, ports)
        if (list_contains("web,http-web,http,http-metrics,http-metric", json_text(port, "name")) ||
            json_int(port, "port", 0) == PROMETHEUS_PORT)
            return port;
    return json_count(ports) == 1 ? json_first(ports) : NULL;
}

/* A release may be named after the operator or Grafana, as in prometheus-operator-kube-p-prometheus. Their own Services
 * end in the word. */
static bool is_companion(const char *name) {
    struct str stem = str_of(name);
    str_strip_suffix(&stem, "-metrics");
    return str_strip_suffix(&stem, "operator") || str_strip_suffix(&stem, "grafana");
}

static bool consider_service(void *context, const struct json *service, UNUSED struct error *err) {
    static const struct {
        const char *word, *path;
    } servers[] = {{"thanos-quer", ""},
                   {"mimir-query-frontend", "/prometheus"},
                   {"mimir-gateway", "/prometheus"},
                   {"mimir-nginx", "/prometheus"},
                   {"vmsingle", ""},
                   {"vmselect", "/select/0/prometheus"},
                   {"victoria-metrics-single", ""},
                   {"prometheus", ""}};
    struct service_search *search = context;
    const struct json *labels = json_at(service, "metadata.labels"), *port = query_port(json_at(service, "spec.ports"));
    const char *name = json_text(service, "metadata.name"), *namespace = json_text(service, "metadata.namespace");
    const char *app = text_or(json_text(json_get(labels, "app.kubernetes.io/name"), ""), json_text(labels, "app"));
    if (!port || is_companion(name) ||
        mentions_any(name, "alertmanager,exporter,pushgateway,adapter,kube-state,kubelet,"
                           "coredns,etcd,kube-proxy,scheduler,controller,agent,webhook,discovery"))
        return true;
    for (size_t i = 0; i < COUNT(servers); i++) {
        if (!strstr(name, servers[i].word) && !text_equal(app, servers[i].word)) continue;
        const char *address =
            arena_printf(search->arena, "%s/%s:%ld%s", namespace, name, json_int(port, "port", 0), servers[i].path);
        /* The proxy cannot always reach a headless Service. */
        bool is_headless = text_equal(json_text(service, "spec.clusterIP"), "None");
        *VEC_PUSH(search->arena, &search->candidates) =
            (struct service_candidate){address, i + is_headless * COUNT(servers)};
        break;
    }
    return true;
}

static int compare_candidates(const void *left, const void *right) {
    const struct service_candidate *a = left, *b = right;
    return a->rank != b->rank ? (a->rank < b->rank ? -1 : 1) : strcmp(a->address, b->address);
}

bool prometheus_discover(struct kube *kube, struct arena *arena, text_list *addresses, struct error *err) {
    struct service_search search = {.arena = arena};
    if (!kube_list(kube, &(struct kube_query){.resource = &kube_services}, consider_service, &search, NULL, err))
        return error_hint(err, "name a Prometheus with --prometheus");
    VEC_SORT(&search.candidates, compare_candidates);
    VEC_EACH (candidate, &search.candidates) *VEC_PUSH(arena, addresses) = candidate->address;
    return addresses->len ||
           error_set(err, ERROR_NOT_FOUND, "no Service looks like a Prometheus; name one with --prometheus");
}
