/* The compact record of a VerticalPodAutoscaler, and its status as JSON. Absent text is "". */
#pragma once
#include "objects/workload.h"
#include "settings/settings.h"

/* The VPA recommender's largest amount, which stands for "no bound". */
#define AMOUNT_MAX INT64_C(100000000000000)

/* How memory peaks are gathered, and how much an OOM kill adds. */
struct memory_rules {
    int64_t interval, interval_count;
    double oom_bump_ratio, oom_min_bump;
};

/* One entry of a VPA's resourcePolicy.containerPolicies. */
struct container_policy {
    const char *container; /* or "*" */
    bool off;
    /* controlledValues, where it is spelt out. It concerns those who apply a recommendation. */
    bool requests_only, keeps_ratio;
    bool uncontrolled[RESOURCE_COUNT];                                /* left out of controlledResources */
    int64_t min_allowed[RESOURCE_COUNT], max_allowed[RESOURCE_COUNT]; /* no limit unless above 0 */
    bool min_is_decimal, max_is_decimal;                              /* memory was written like 1G, not 1Gi */
    struct memory_rules overrides;                                    /* members below 0 are not set */
};
struct container_policies {
    const struct container_policy *items;
    size_t len;
};
/* The first entry with this name, else the last "*", else one that limits nothing. `policies` may be NULL. */
const struct container_policy *container_policy_for(const struct container_policies *policies, const char *container);

enum estimate { ESTIMATE_LOWER_BOUND, ESTIMATE_TARGET, ESTIMATE_UNCAPPED_TARGET, ESTIMATE_UPPER_BOUND, ESTIMATE_COUNT };
/* "lowerBound"... */
const char *estimate_name(enum estimate estimate);

enum target_limit {
    LIMITED_BY_NOTHING,
    LIMITED_BY_FLOOR,
    LIMITED_BY_MIN_ALLOWED,
    LIMITED_BY_MAX_ALLOWED,
};

struct recommendation {
    const char *container;
    int64_t amounts[ESTIMATE_COUNT][RESOURCE_COUNT]; /* AMOUNT_UNSET for a resource that is not controlled */
    enum target_limit limited_by[RESOURCE_COUNT];    /* what last moved the target away from usage */
    bool memory_is_decimal[ESTIMATE_COUNT];          /* a capped value keeps its cap's spelling */
};
/* The quantity as the VPA recommender writes it. */
struct short_text recommendation_text(const struct recommendation *recommendation, enum estimate estimate,
                                      enum resource resource);

typedef VEC(struct recommendation) recommendations;

#define STRATEGY_ANNOTATION "kubectl-autoscale.dev/strategy"

struct vpa_status {
    recommendations containers; /* sorted by name */
    conditions conditions;
    int64_t observed_generation;
};

struct vpa {
    struct record meta;
    struct target_ref target;
    const char *update_mode;           /* Recreate if it is not given */
    int64_t min_replicas;              /* of the update policy; 0 if it is not given */
    const char *recommenders;          /* comma-separated */
    const char *whole_core_containers; /* likewise: those with the integerCPU annotation */
    const char *strategy;              /* from STRATEGY_ANNOTATION */
    struct container_policies policies;
    const char *problem; /* what in the spec cannot be read */
    struct vpa_status status;
    int64_t upstream_wrote; /* when the VPA recommender last wrote the status, or 0 */
};

struct cache_source vpa_source(const char *namespace);
/* A record_decoder, which needs no context. */
bool vpa_decode(struct arena *arena, const struct json *object, void *record, void *context);
/* For an engine whose cache of VPAs is not ready: says what to do if that is for want of the CRD. Returns false. */
bool vpa_explain_unlisted(struct error *err);
/* Whether its namespace is one that the settings let us act in. */
bool vpa_namespace_in_scope(const char *namespace, const struct settings *settings);
/* Whether, besides, it asks for our recommender. */
bool vpa_is_served(const struct vpa *vpa, const struct settings *settings);

/* The same text for all references to one workload of this namespace, whatever their version. */
const char *target_ref_key(struct arena *arena, const char *namespace, const struct target_ref *target);

/* NULL if there is none for that container. */
const struct recommendation *recommendations_find(const recommendations *list, const char *container);
/* Appends containerName and the four estimates to an open JSON object. */
void recommendation_write_members(struct buf *out, const struct recommendation *recommendation);
void vpa_status_write(struct buf *out, const struct vpa_status *status);
