/* `scale --off`: deleting a policy with its HPA, and leaving the workload awake. */
#include "cli/scale_command.h"
#include "horizontal/sleepers.h"

static bool delete_object(struct scale_session *session, const struct kube_resource *resource,
                          const struct record *meta, struct error *err) {
    const char *path = kube_path(&session->call->arena, resource, meta->namespace, meta->name, NULL);
    if (session->call->dry_run != DRY_RUN_CLIENT && !kube_delete(session->kube, path, meta->uid, err)) return false;
    scale_report(session, resource, meta->name, "deleted");
    return true;
}

bool scale_remove_policy(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!scale_list_policies(session, target, err)) return false;
    const struct policy *policy = scale_find_policy(session, target);
    if (!policy) return scale_lacks_policy(session, target, err);
    bool ok = delete_object(session, &kube_scale_policies, &policy->meta, err);
    const struct hpa *hpa = cache_get(session->reviewer.hpas, target->namespace, policy->meta.name);
    if (ok && hpa && hpa_is_owned_by(hpa, policy)) ok = delete_object(session, &kube_hpas, &hpa->meta, err);
    if (ok && session->call->dry_run == DRY_RUN_NONE) ok = raise_sleeper(session->kube, target, err);
    if (ok && session->call->dry_run == DRY_RUN_NONE) scale_withdraw_route(session, policy);
    record_release(hpa);
    record_release(policy);
    return ok;
}
