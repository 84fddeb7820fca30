/* `scale --off`: deleting a policy with its HPA, and leaving the workload awake. */
#include "cli/scale/session.h"
#include "wake/wake_up.h"

static bool delete_object(struct scale_session *session, const struct kube_resource *resource,
                          const struct record *meta, struct error *err) {
    const char *path = kube_path(&session->call->arena, resource, meta->namespace, meta->name, NULL);
    if (session->call->dry_run != DRY_RUN_CLIENT && !kube_delete(session->kube, path, meta->uid, err)) return false;
    scale_report(session, resource, meta->name, "deleted");
    return true;
}

static bool let_go(struct scale_session *session, const struct scale_target *target, struct error *err) {
    const struct wake_up request = {.namespace = target->namespace,
                                    .target = wake_up_target(target->resource, target->name),
                                    .why = WAKE_UP_STRANDED,
                                    .retries = true};
    if (session->call->dry_run == DRY_RUN_NONE && !wake_up(session->kube, &request, err)) return false;
    scale_withdraw_routes(session, target, NULL, true);
    return true;
}

/* The policy may have gone while no controller ran. Only a slice shows that the workload was not stopped on purpose. */
static bool rescue(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (scale_has_route(session, target)) {
        if (!let_go(session, target, err)) return false;
        scale_report(session, target->resource, target->name, "released: its policy was deleted already");
        return true;
    }
    if (scale_lacks_policy(session, target, err)) return true;
    struct scale scale;
    struct error ignored;
    if (!scale_read(session->kube, &session->call->arena, target, &scale, &ignored) || scale.replicas > 0) return false;
    return error_hint(err, "to bring it up from zero, run: %s --wake", scale_advice(session, target));
}

bool scale_remove_policy(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!scale_list_policies(session, target, err)) return false;
    const struct scale_policy *policy = scale_find_policy(session, target);
    if (!policy) return rescue(session, target, err);
    bool ok = delete_object(session, &kube_scale_policies, &policy->meta, err);
    const struct hpa *hpa = cache_get(session->reconciler.hpas, target->namespace, policy->meta.name);
    if (ok && hpa && hpa_is_owned_by(hpa, policy)) ok = delete_object(session, &kube_hpas, &hpa->meta, err);
    ok = ok && let_go(session, target, err);
    record_release(hpa);
    record_release(policy);
    return ok;
}
