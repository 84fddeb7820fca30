/* The compact record of a HorizontalPodAutoscaler. Absent text is "". */
#pragma once
#include "objects/workload.h"

struct cache_source;

/* Our own HPAs carry these while they depart from their policy. The second is followed by a resource's name. */
#define HPA_FROZEN_ANNOTATION "kubectl-autoscale.dev/frozen"
#define HPA_PINNED_ANNOTATION "kubectl-autoscale.dev/pinned-percent-"

struct hpa_metric {
    const char *type, *name;
    const char *container;  /* "" unless the type is ContainerResource */
    enum resource resource; /* RESOURCE_COUNT unless it measures CPU or memory */
    int64_t percent;        /* the target's averageUtilization, or 0 */
    const char *quantity;   /* otherwise its averageValue or value, as written */
    const char *current;    /* the last reading, of the same sort as the target */
};

struct hpa {
    struct record meta;
    struct target_ref target;
    int64_t min, max;
    VEC(struct hpa_metric) metrics;
    const char *behavior; /* JSON */
    bool frozen;          /* a freeze has disabled its scaling down */
    bool is_policy;       /* see policy_thresholds.h */
    /* Above 0 where an average value stands for this percentage of the template's request. Pods may then be resized,
     * but a change to the template still moves the threshold. */
    int64_t pinned_percent[RESOURCE_COUNT];
    struct hpa_status {
        int64_t replicas, desired, last_scaled;
        conditions conditions;
    } status;
};

/* A record_decoder, which needs no context. */
bool hpa_decode(struct arena *arena, const struct json *object, void *record, void *context);
/* NULL is every namespace. */
struct cache_source hpa_source(const char *namespace);
