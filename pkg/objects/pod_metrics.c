#include "objects/pod_metrics.h"

#include "base/timestamp.h"
#include "json/json.h"

struct pod_metrics pod_metrics_decode(const struct json *item) {
    int64_t end = json_time(item, "timestamp"), window = 0;
    duration_parse(str_of(json_text(item, "window")), &window);
    return (struct pod_metrics){.namespace = json_text(item, "metadata.namespace"),
                                .pod = json_text(item, "metadata.name"),
                                .start = end - window,
                                .end = end,
                                .containers = json_get(item, "containers")};
}

struct container_metrics container_metrics_decode(const struct json *entry) {
    struct container_metrics container = {.name = json_text(entry, "name")};
    RESOURCE_EACH (r) container.usage[r] = json_amount(json_get(entry, "usage"), r);
    return container;
}

bool pod_metrics_explain_unlisted(struct error *err) {
    if (err->kind == ERROR_NOT_FOUND)
        error_fill(err, ERROR_NOT_FOUND, "the cluster has no metrics API (metrics.k8s.io); install metrics-server");
    return false;
}
