#include "usage/metrics_api.h"

#include "objects/vpa.h"

struct listing {
    metrics_api_visitor *visit;
    void *context;
};

static bool visit_pod(void *context, const struct json *item, UNUSED struct error *err) {
    const struct listing *listing = context;
    int64_t time = json_time(item, "timestamp");
    if (time <= 0) return true;
    struct series named = {.namespace = json_text(item, "metadata.namespace"), .pod = json_text(item, "metadata.name")};
    JSON_EACH (container, json_get(item, "containers")) {
        struct sample samples[RESOURCE_COUNT];
        struct series series[RESOURCE_COUNT];
        named.container = json_text(container, "name");
        RESOURCE_EACH (r) {
            samples[r] = (struct sample){time, MIN(json_amount(json_get(container, "usage"), r), AMOUNT_MAX)};
            series[r] = named;
            series[r].kind = (enum series_kind)r;
            series[r].samples = &samples[r];
            series[r].count = samples[r].amount != AMOUNT_UNSET;
        }
        listing->visit(listing->context, series);
    }
    return true;
}

bool metrics_api_visit(struct kube *kube, const char *namespace, metrics_api_visitor *visit, void *context,
                       struct error *err) {
    struct kube_query query = {.resource = &kube_pod_metrics, .namespace = namespace};
    if (kube_list(kube, &query, visit_pod, &(struct listing){.visit = visit, .context = context}, NULL, err))
        return true;
    if (err->kind == ERROR_NOT_FOUND)
        error_fill(err, ERROR_NOT_FOUND, "the cluster has no metrics API (metrics.k8s.io); install metrics-server");
    return false;
}
