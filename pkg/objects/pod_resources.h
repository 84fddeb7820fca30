/* A pod's requests and limits, and what Kubernetes derives from them. */
#pragma once
#include "objects/pod.h"
#include "objects/resource_list.h"

/* AMOUNT_UNSET where there is none. */
struct sizes {
    int64_t requests[RESOURCE_COUNT], limits[RESOURCE_COUNT];
};
struct sizes sizes_of(const struct container *container);
static inline bool sizes_differ(const struct sizes *a, const struct sizes *b, enum resource r) {
    return a->requests[r] != b->requests[r] || a->limits[r] != b->limits[r];
}

/* What a pod's spec says beside its containers. */
struct pod_extras {
    int64_t overhead[RESOURCE_COUNT];
    bool pod_level[RESOURCE_COUNT]; /* whether spec.resources names the resource */
    bool has_deadline;
    const struct sizes *pod_sizes; /* spec.resources, or NULL */
    const char *priority_class;
};
struct pod_extras pod_resources_extras(struct arena *arena, const struct json *pod_spec);

/* What the scheduler and quotas count for a pod: the most that its containers need together, at start or after, unless
 * the pod states its own size; then its overhead. With NULL for `extras` it is the sum of the containers alone. */
struct sizes pod_resources_total(const struct containers *containers, const struct pod_extras *extras);
/* The same requests for every resource, from a pod or a pod template. During a resize in place, the larger of the old
 * and the new size counts. */
struct resource_list pod_resources_requests(struct arena *arena, const struct json *pod);

enum qos_class { QOS_BEST_EFFORT, QOS_BURSTABLE, QOS_GUARANTEED };
enum qos_class pod_resources_qos(const struct containers *containers);

enum { RATIO_ONE = 1000 };

/* One type of entry in a namespace's LimitRanges, all combined. Zero is no constraint. */
struct size_range {
    int64_t min, max;
    int64_t ratio; /* the most that a limit may be of its request, in thousandths */
    int64_t default_request, default_limit;
};

/* A copy with the values that a pod made from this template gets: a limit stands in for a missing request, and then
 * the LimitRange's defaults fill what is left. */
struct containers pod_resources_admitted(struct arena *arena, const struct containers *template,
                                         const struct size_range ranges[RESOURCE_COUNT]);
struct containers pod_resources_copy(struct arena *arena, const struct containers *containers);

/* amount * numerator / denominator, with no overflow on the way. Results stop at POD_RESOURCES_MAX, so sums are safe.
 */
#define POD_RESOURCES_MAX (INT64_C(1) << 52)
int64_t fraction_down(int64_t amount, int64_t numerator, int64_t denominator);
int64_t fraction_up(int64_t amount, int64_t numerator, int64_t denominator);
/* To whole millicores or MiB. */
static inline int64_t whole_unit(enum resource r) { return r == RESOURCE_CPU ? 1 : MIB; }
int64_t whole_down(enum resource r, int64_t amount);
int64_t whole_up(enum resource r, int64_t amount);
