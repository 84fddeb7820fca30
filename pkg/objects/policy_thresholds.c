#include "objects/policy_thresholds.h"

#include "objects/hpa.h"
#include "objects/scale_policy.h"

static int64_t percent_of(const struct scale_policy *policy, enum resource r) {
    enum { HPA_DEFAULT_CPU_PERCENT = 80 };
    enum policy_mode mode = policy_mode(policy);
    if (mode == POLICY_MODE_FIXED) return 0;
    if (mode == POLICY_MODE_RESOURCES && !policy_names_a_resource(policy))
        return r == RESOURCE_CPU ? HPA_DEFAULT_CPU_PERCENT : 0;
    struct str goal = str_of(policy->resources[r]);
    int64_t percent;
    return str_strip_suffix(&goal, "%") && str_to_int(goal, &percent) ? MIN(percent, INT32_MAX) : 0;
}

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct hpa *hpa = record;
    struct arena scratch = {0};
    struct cache_source policies = scale_policy_source(NULL);
    const struct scale_policy *policy = record_decode_whole(&scratch, &policies, object);
    hpa->is_policy = true;
    hpa->behavior = "";
    hpa->target = target_ref_copy(arena, &policy->target);
    RESOURCE_EACH (r) hpa->pinned_percent[r] = percent_of(policy, r);
    arena_release(&scratch);
    return hpa->pinned_percent[RESOURCE_CPU] > 0 || hpa->pinned_percent[RESOURCE_MEMORY] > 0;
}

struct cache_source policy_thresholds_source(const char *namespace) {
    return (struct cache_source){.query = {.resource = &kube_scale_policies, .namespace = namespace},
                                 .record_size = sizeof(struct hpa),
                                 .decode = decode};
}
