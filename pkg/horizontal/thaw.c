#include "horizontal/thaw.h"

#include "horizontal/hpa_spec.h"
#include "kube/cache.h"

static bool departs(const struct hpa *hpa, const struct scale_policy *policy) {
    return hpa->frozen || (policy_is_timed(policy) && policy_mode(policy) == POLICY_MODE_RESOURCES &&
                           (hpa->min != MAX(policy->min, 1) || hpa->max != policy->max));
}

bool thaw_hpas(struct kube *kube, const char *namespace, const struct snapshot *policies, struct error *err) {
    if (!policies->len) return true;
    const struct cache_source source = hpa_source(namespace);
    struct cache *cache = cache_list(kube, &source);
    bool ok = cache_ready(cache, err);
    struct snapshot hpas = cache_snapshot(cache, NULL);
    struct arena arena = {0};
    SNAPSHOT_EACH (struct scale_policy, policy, policies) {
        const struct hpa *hpa = snapshot_find(&hpas, policy->meta.namespace, policy->meta.name);
        if (!hpa || !hpa_is_owned_by(hpa, policy) || !departs(hpa, policy)) continue;
        const char *path = kube_path(&arena, &kube_hpas, hpa->meta.namespace, hpa->meta.name, NULL);
        if (!kube_patch(kube, &arena, path, KUBE_MERGE_PATCH, hpa_thaw_patch(&arena, policy), err))
            ok = error_wrap(err, "thaw HPA %s", hpa->meta.key);
    }
    arena_release(&arena);
    snapshot_release(&hpas);
    cache_close(cache);
    return ok;
}
