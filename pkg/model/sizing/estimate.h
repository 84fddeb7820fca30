/* From a container's history to its recommendation. Pure. */
#pragma once
#include "model/sizing/aggregate.h"

/* The settings' rules, with the policy's own where the feature gate PerVPAConfig is on. */
struct memory_rules memory_rules_for(const struct settings *settings, const struct container_policy *policy);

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
