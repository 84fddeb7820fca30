/* The part of reconciling that finds where our HPA must depart from its policy: in a freeze, and beside resizing. */
#include "horizontal/reconcile_steps.h"
#include "model/sizing/in_place.h"
#include "objects/vpa.h"

static bool vpa_controls(const struct vpa *vpa, const struct workload *target, enum resource resource) {
    VEC_EACH (container, &target->containers) {
        const struct container_policy *policy = container_policy_for(&vpa->policies, container->name);
        if (container->role != CONTAINER_INIT && !policy->off && !policy->uncontrolled[resource]) return true;
    }
    return false;
}

/* VPAs that cannot be read count as none. That is safe, since a threshold stays pinned while pods are resized. */
static bool is_sized_in_place(const struct reconciler *reconciler, const struct reconcile_request *request,
                              const struct workload *target, enum resource resource) {
    const char *namespace = target->meta.namespace;
    if (!list_contains(request->settings->engines, "resize") || !vpa_namespace_in_scope(namespace, request->settings))
        return false;
    const struct cache_source source = vpa_source(namespace);
    struct cache *cache = request->vpas ? request->vpas : cache_list(reconciler->kube, &source);
    struct snapshot vpas =
        cache_ready(cache, &(struct error){0}) ? cache_snapshot(cache, namespace) : (struct snapshot){0};
    bool sized = false;
    SNAPSHOT_EACH (struct vpa, vpa, &vpas)
        sized |= mode_is_in_place(vpa->update_mode) && policy_targets(request->policy, &vpa->target) &&
                 vpa_controls(vpa, target, resource);
    snapshot_release(&vpas);
    if (!request->vpas) cache_close(cache);
    return sized;
}

static enum threshold_form form_in(const struct hpa *hpa, enum resource resource) {
    if (!hpa) return THRESHOLD_ABSENT;
    if (hpa->pinned_percent[resource]) return THRESHOLD_PINNED;
    VEC_EACH (metric, &hpa->metrics)
        if (metric->resource == resource && metric->percent) return THRESHOLD_PERCENT;
    return THRESHOLD_ABSENT;
}

bool reconcile_overrides(const struct reconciler *reconciler, const struct reconcile_request *request,
                         struct reconcile_result *result, const struct hpa *hpa, struct hpa_overrides *overrides,
                         struct error *err) {
    /* Only the engine freezes and thaws: a command may not know of a freeze, and is not there when it ends. */
    *overrides =
        (struct hpa_overrides){.frozen = request->purpose == RECONCILE_FOR_ENGINE ? result->frozen : hpa && hpa->frozen,
                               .replicas = result->counts.replicas};
    RESOURCE_EACH (r) {
        struct threshold_facts facts = {.percent = policy_resource_goal(request->policy, r).percent,
                                        .present = form_in(hpa, r)};
        if (!facts.percent) continue;
        facts.sized_in_place = is_sized_in_place(reconciler, request, result->target, r);
        if (!facts.sized_in_place && facts.present != THRESHOLD_PINNED) continue;
        if (!reconcile_read_pod_sizes(reconciler, result, r, &facts, err)) return false;
        overrides->pinned[r] = threshold_pinned_amount(&facts);
    }
    return true;
}
