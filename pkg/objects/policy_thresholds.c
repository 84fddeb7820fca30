#include "objects/policy_thresholds.h"

#include "objects/hpa.h"
#include "objects/scale_policy.h"

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct hpa *hpa = record;
    struct arena scratch = {0};
    struct cache_source policies = scale_policy_source(NULL);
    const struct scale_policy *policy = record_decode_whole(&scratch, &policies, object);
    hpa->is_policy = true;
    hpa->behavior = "";
    hpa->target = target_ref_copy(arena, &policy->target);
    if (policy_mode(policy) != POLICY_MODE_FIXED)
        RESOURCE_EACH (r) hpa->pinned_percent[r] = policy_resource_goal(policy, r).percent;
    arena_release(&scratch);
    return hpa->pinned_percent[RESOURCE_CPU] > 0 || hpa->pinned_percent[RESOURCE_MEMORY] > 0;
}

struct cache_source policy_thresholds_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_scale_policies, .namespace = namespace},
                                 .record_size = sizeof(struct hpa),
                                 .decode = decode};
}
