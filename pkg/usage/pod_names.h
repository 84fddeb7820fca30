/* Finds the workload of a pod that no longer exists, from the way that each controller names its pods. */
#pragma once
#include "base/arena.h"
#include "base/map.h"

/* Whether a workload of this kind and name could have made the pod. A kind that is not built in may name its pods in
 * any of the built-in ways. */
bool pod_name_fits(const char *kind, const char *workload, const char *pod);

/* An index of workloads. Zero is empty. */
struct pod_names {
    struct arena arena;
    struct map by_name;
};

/* Copies the texts. `owner` is the caller's own record, and not NULL. */
void pod_names_add(struct pod_names *owners, const char *namespace, const char *kind, const char *name, void *owner);
/* The owner with the longest name that fits the pod, or NULL. It is NULL too if the pod's name was cut so short that
 * it fits two workloads. */
void *pod_names_find(const struct pod_names *owners, const char *namespace, const char *pod);
void pod_names_release(struct pod_names *owners);
