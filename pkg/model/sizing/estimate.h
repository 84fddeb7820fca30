/* From a container's history to its recommendation. Pure. */
#pragma once
#include "model/sizing/aggregate.h"

/* One entry of a VPA's resourcePolicy.containerPolicies. */
struct container_policy {
    const char *container; /* or "*" */
    bool off;
    bool requests_only;                /* controlledValues; it concerns only those who apply a recommendation */
    bool uncontrolled[RESOURCE_COUNT]; /* left out of controlledResources */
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
/* The settings' rules, with the policy's own where the feature gate PerVPAConfig is on. */
struct memory_rules memory_rules_for(const struct settings *settings, const struct container_policy *policy);

enum estimate { ESTIMATE_LOWER_BOUND, ESTIMATE_TARGET, ESTIMATE_UNCAPPED_TARGET, ESTIMATE_UPPER_BOUND, ESTIMATE_COUNT };
/* "lowerBound"... */
const char *estimate_name(enum estimate estimate);

enum target_limit { LIMITED_BY_NOTHING, LIMITED_BY_FLOOR, LIMITED_BY_MIN_ALLOWED, LIMITED_BY_MAX_ALLOWED };

struct recommendation {
    const char *container;
    int64_t amounts[ESTIMATE_COUNT][RESOURCE_COUNT]; /* AMOUNT_UNSET for a resource that is not controlled */
    enum target_limit limited_by[RESOURCE_COUNT];    /* what last moved the target away from usage */
    bool memory_is_decimal[ESTIMATE_COUNT];          /* a capped value keeps its cap's spelling */
};
/* The quantity as the VPA recommender writes it. */
struct short_text recommendation_text(const struct recommendation *recommendation, enum estimate estimate,
                                      enum resource resource);

struct estimate_rules {
    const struct container_policy *policy;
    size_t floor_shares; /* the pod's containers that share its minimum: not those that are off, nor native sidecars */
    bool whole_cores;
};

/* The aggregate should have samples. The caller names the container. */
struct recommendation recommendation_estimate(const struct aggregate *aggregate,
                                              const struct estimate_rules *estimate_rules,
                                              const struct settings *settings);
/* The second half of that, for amounts found some other way: floor, rounding and caps. It reads the target and both
 * bounds, and sets everything but the name. */
void recommendation_constrain(struct recommendation *recommendation, const struct estimate_rules *estimate_rules,
                              const struct settings *settings);
