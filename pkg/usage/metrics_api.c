#include "usage/metrics_api.h"

#include "objects/pod_metrics.h"
#include "objects/vpa.h"

struct listing {
    metrics_api_visitor *visit;
    void *context;
};

static bool visit_pod(void *context, const struct json *item, UNUSED struct error *err) {
    const struct listing *listing = context;
    struct pod_metrics metrics = pod_metrics_decode(item);
    if (metrics.end <= 0) return true;
    JSON_EACH (entry, metrics.containers) {
        struct container_metrics container = container_metrics_decode(entry);
        struct sample samples[RESOURCE_COUNT];
        struct series series[RESOURCE_COUNT];
        RESOURCE_EACH (r) {
            samples[r] = (struct sample){.time = metrics.end, .amount = MIN(container.usage[r], AMOUNT_MAX)};
            series[r] = (struct series){.namespace = metrics.namespace,
                                        .pod = metrics.pod,
                                        .container = container.name,
                                        .kind = (enum series_kind)r,
                                        .samples = &samples[r],
                                        .count = samples[r].amount != AMOUNT_UNSET};
        }
        listing->visit(listing->context, series);
    }
    return true;
}

bool metrics_api_visit(struct kube *kube, const char *namespace, metrics_api_visitor *visit, void *context,
                       struct error *err) {
    struct kube_query query = {.resource = &kube_pod_metrics, .namespace = namespace};
    return kube_list(kube, &query, visit_pod, &(struct listing){.visit = visit, .context = context}, NULL, err) ||
           pod_metrics_explain_unlisted(err);
}
