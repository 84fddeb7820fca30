/* Fills a study with the cluster's workloads, and with their pods, VPAs and HPAs. */
#pragma once
#include "kube/discovery.h"
#include "vertical/recommend/study.h"

#define STUDY_DEFAULT_TYPES "deployments,statefulsets,daemonsets,cronjobs,jobs"

/* Starts reading every pod of a namespace (NULL for all), so that they arrive while the workloads are listed. Without
 * this call, only as many as the subjects need are read. */
void study_expect_many(struct study *study, const char *namespace);
/* Unless it was `named`, a workload is passed over if it is part of another, as a CronJob's Job is. */
bool study_add_object(struct study *study, const struct kube_api *api, const struct json *object, bool named,
                      struct error *err);
/* Call it when all the workloads are in. */
bool study_read_surroundings(struct study *study, struct error *err);

/* The subject of a pod that exists, or NULL. *exists tells whether the study has seen the pod at all. */
struct subject *study_subject_of_pod(const struct study *study, const char *namespace, const char *pod, bool *exists);
