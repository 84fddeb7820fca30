/* Markers: "resources:  # kubectl-autoscale: NAMESPACE/KIND/NAME/CONTAINER". */
#pragma once
#include "vertical/manifests/manifests.h"

#define MARKER_WORD "kubectl-autoscale:"

/* Adds the workloads that the markers of a parsed file name. Call it when all other workloads are in. */
void markers_read(struct manifests *manifests, struct manifest_file *file);
/* The object that a workload's markers describe, laid over the one in the cluster if `live` is not NULL. */
const struct json *markers_object(struct arena *arena, const struct manifest_workload *workload,
                                  const struct json *live);
