/* Fills a report with the cluster's workloads, and with their pods, VPAs and HPAs. */
#pragma once
#include "kube/discovery.h"
#include "vertical/report/report.h"

#define REPORT_DEFAULT_TYPES "deployments,statefulsets,daemonsets,cronjobs,jobs"

/* Starts reading every pod of a namespace (NULL for all), so that they arrive while the workloads are listed. Without
 * this call, they are read once the workloads are in. */
void report_start_reading(struct report *report, const char *namespace);
/* Unless it was `named`, a workload is passed over if it is part of another, as a CronJob's Job is. */
bool report_add_object(struct report *report, const struct kube_api *api, const struct json *object, bool named,
                       struct error *err);
/* Adds the objects of scalable custom kinds that have a pod template, as far as we may list them. Call it before adding
 * the built-in kinds, so that those which they own are passed over. */
void report_add_custom_kinds(struct report *report, const char *namespace, const char *selector);
/* Call it when all the workloads are in. */
bool report_read_pods_and_vpas(struct report *report, struct error *err);
