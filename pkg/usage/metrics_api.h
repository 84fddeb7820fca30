/* Present usage, from the metrics API (metrics.k8s.io). */
#pragma once
#include "kube/client.h"
#include "model/sizing/series.h"

/* Receives one container's reading: a series for each resource, with one sample, or none if that is missing. They are
 * valid during the call only. */
typedef void metrics_api_visitor(void *context, const struct series series[RESOURCE_COUNT]);
/* Reads one namespace, or all for NULL. A cluster without that API gives ERROR_NOT_FOUND. */
bool metrics_api_visit(struct kube *kube, const char *namespace, metrics_api_visitor *visit, void *context,
                       struct error *err);
