/* Finds workloads for all engines, from any thread. */
#pragma once
#include "kube/cache.h"
#include "objects/workload.h"

struct workloads;
enum workloads_mode {
    WORKLOADS_GET,   /* a request for each: for a command that needs a few */
    WORKLOADS_LIST,  /* one list of each built-in kind, on first use */
    WORKLOADS_WATCH, /* a cache of each built-in kind, started on first use */
};
struct workloads *workloads_open(struct kube *kube, const char *namespace, enum workloads_mode mode);
void workloads_close(struct workloads *workloads);

/* A record to give back with record_release. A custom kind costs requests each time: its /scale and, where we may read
 * it, the object for its owner. Returns NULL with ERROR_NOT_FOUND if the object or its kind does not exist, with
 * ERROR_INVALID if the kind has no /scale, and with other kinds when the answer is unknown. */
const struct workload *workloads_find(struct workloads *workloads, const char *namespace,
                                      const struct target_ref *target, struct error *err);
/* Fails with ERROR_INVALID, naming the owner, if the workload is controlled by a built-in or scalable kind. */
bool workloads_check_topmost(struct workloads *workloads, const struct workload *workload, struct error *err);
/* As for a cache, over every kind that is or comes to be watched. */
void workloads_subscribe(struct workloads *workloads, cache_listener *listener, void *context);
void workloads_unsubscribe(struct workloads *workloads, const void *context);
