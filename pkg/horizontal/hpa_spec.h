/* The HorizontalPodAutoscaler that a policy asks for. */
#pragma once
#include "base/error.h"
#include "horizontal/spec.h"
#include "objects/hpa.h"

static inline bool hpa_is_owned_by(const struct hpa *hpa, const struct scale_policy *policy) {
    return !text_empty(policy->meta.uid) && text_equal(hpa->meta.owner.uid, policy->meta.uid);
}

/* Where the HPA departs from its policy for a time. */
struct hpa_overrides {
    bool frozen;
    int64_t replicas;               /* the present count, which a frozen HPA's maximum must not cut */
    int64_t pinned[RESOURCE_COUNT]; /* the average value that stands for a percentage, or 0 */
};

/* Both give JSON with the server's defaults and one spelling, so that equal specs are equal text. */
const char *hpa_present_spec(struct arena *arena, const struct hpa *hpa);
const char *hpa_wanted_spec(struct arena *arena, const struct scale_policy *policy, const struct load_rules *rules,
                            const struct kube_resource *target, const struct hpa_overrides *overrides);
bool hpa_drifts(struct arena *arena, const struct hpa *hpa, const struct scale_policy *policy, const char *wanted_spec,
                const struct hpa_overrides *overrides);
/* The whole object; or, with the version of an existing one, a merge patch that keeps other people's labels. */
const char *hpa_body(struct arena *arena, const struct scale_policy *policy, const char *spec,
                     const struct hpa_overrides *overrides, const char *version);
/* The merge patch that ends a freeze and restores the policy's own bounds, and changes nothing else. */
const char *hpa_thaw_patch(struct arena *arena, const struct scale_policy *policy);
/* Appends the reference by which a policy owns its HPA. */
void hpa_write_owner(struct buf *out, const struct record *policy);

/* Appends, as members of a policy's spec, the bounds, goals and behavior of an existing HPA. Fails with ERROR_INVALID
 * if it scales on something that a policy cannot express. */
bool hpa_write_as_policy(struct buf *out, const struct hpa *hpa, struct error *err);
