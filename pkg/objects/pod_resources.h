/* A pod's requests and limits, and what Kubernetes derives from them. Pure. */
#pragma once
#include "objects/pod.h"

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
    bool pod_level[RESOURCE_COUNT]; /* it has spec.resources for that */
    bool has_deadline;
    const char *priority_class;
};

/* What the scheduler reserves for these containers, before overhead: the most that run together, at start or after. */
struct sizes shape_totals(const struct containers *containers);

enum qos_class { QOS_BEST_EFFORT, QOS_BURSTABLE, QOS_GUARANTEED };
enum qos_class shape_qos(const struct containers *containers);

enum { RATIO_ONE = 1000 };

/* One type of entry in a namespace's LimitRanges, all combined. Zero is no constraint. */
struct size_range {
    int64_t min, max;
    int64_t ratio; /* the most that a limit may be of its request, in thousandths */
    int64_t default_request, default_limit;
};

/* A copy with the values that a pod made from this template gets: a limit stands in for a missing request, and then
 * the LimitRange's defaults fill what is left. */
struct containers shape_admitted(struct arena *arena, const struct containers *template,
                                 const struct size_range ranges[RESOURCE_COUNT]);
struct containers shape_copy(struct arena *arena, const struct containers *containers);

/* amount * numerator / denominator, with no overflow on the way. Results stop at SHAPE_MAX_AMOUNT, so sums are safe. */
#define SHAPE_MAX_AMOUNT (INT64_C(1) << 52)
int64_t fraction_down(int64_t amount, int64_t numerator, int64_t denominator);
int64_t fraction_up(int64_t amount, int64_t numerator, int64_t denominator);
/* To whole millicores or MiB. */
static inline int64_t whole_unit(enum resource r) { return r == RESOURCE_CPU ? 1 : MIB; }
int64_t whole_down(enum resource r, int64_t amount);
int64_t whole_up(enum resource r, int64_t amount);
