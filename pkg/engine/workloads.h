/* Finds workloads for all engines, from any thread. */
#pragma once
#include "kube/cache.h"
#include "objects/workload.h"

struct workloads;
enum workloads_mode {
    WORKLOADS_GET,   /* a request for each: for a command that needs a few */
    WORKLOADS_LIST,  /* one list of each built-in kind, on first use */
    WORKLOADS_WATCH, /* a cache of each kind, started on first use */
};
struct workloads *workloads_open(struct kube *kube, const char *namespace, enum workloads_mode mode);
void workloads_close(struct workloads *workloads);

/* A record to give back with record_release. A custom kind costs two requests after each change, or each time where we
 * may not watch it. Returns NULL with ERROR_NOT_FOUND if the object or its kind does not exist, with
 * ERROR_INVALID if the kind has no /scale, and with other kinds when the answer is unknown. */
const struct workload *workloads_find(struct workloads *workloads, const char *namespace,
                                      const struct target_ref *target, struct error *err);
/* Fails with ERROR_INVALID, naming the owner, if the workload is controlled by a built-in or scalable kind. */
bool workloads_check_topmost(struct workloads *workloads, const struct workload *workload, struct error *err);

struct owner_lookup {
    const struct workload *workload; /* to release; NULL if it is gone, not seen yet or hidden */
    bool is_hidden;                  /* we cannot read its kind */
};
/* The object that an owner reference names, of any kind; an empty uid matches any. It costs no request for /scale, so a
 * custom kind has only `meta`, `resource` and `template_from`. */
struct owner_lookup workloads_find_owner(struct workloads *workloads, const char *namespace, const struct owner *owner);

/* The cache of a built-in kind, which holds struct workload. It omits the templates of the ReplicaSets and Jobs that
 * another workload controls, and the empty ReplicaSets that rollouts leave. */
struct cache *workloads_cache(struct workloads *workloads, const struct kube_resource *resource);
/* From now on, each DaemonSet's `detail` is what this makes of the whole object. */
void workloads_detail_daemon_sets(struct workloads *workloads, pod_detail_decoder *decode);

/* Whether subscribers hear of the target's changes. If not, it has to be polled. */
bool workloads_is_watched(struct workloads *workloads, const struct target_ref *target);
/* As for a cache, over every kind that is or comes to be watched. Of a custom kind, the records that are announced hold
 * only `meta` and `resource`. */
void workloads_subscribe(struct workloads *workloads, cache_listener *listener, void *context);
void workloads_unsubscribe(struct workloads *workloads, const void *context);
