/* An item of the metrics API (metrics.k8s.io). Such items are never cached, so this borrows from the JSON. */
#pragma once
#include "base/error.h"
#include "base/quantity.h"

struct json;

struct pod_metrics {
    const char *namespace, *pod;
    int64_t start, end; /* Of the time over which CPU was measured. `end` is 0 if it is not stated. */
    const struct json *containers;
};
struct pod_metrics pod_metrics_decode(const struct json *item);

struct container_metrics {
    const char *name;
    int64_t usage[RESOURCE_COUNT]; /* AMOUNT_UNSET where it is missing. */
};
/* From an entry of `containers`, which may be NULL. */
struct container_metrics container_metrics_decode(const struct json *entry);

/* Rewords the failure of a list, if it shows that the cluster lacks the API. Returns false. */
bool pod_metrics_explain_unlisted(struct error *err);
