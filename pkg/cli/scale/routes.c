/* The EndpointSlices of a sleeping workload, when no controller may be there to withdraw them. */
#include "base/log.h"
#include "cli/scale/session.h"
#include "wake/slice.h"

/* Whoever may scale need not be allowed to list them, and then there seem to be none. */
static struct snapshot list_slices(struct scale_session *session, const struct scale_target *target) {
    const struct cache_source source = slice_source(target->namespace);
    if (!session->slices) session->slices = cache_list(session->kube, &source);
    return cache_snapshot(session->slices, target->namespace);
}

bool scale_has_route(struct scale_session *session, const struct scale_target *target) {
    const struct scale_policy wanted = scale_stand_in(target);
    struct snapshot slices = list_slices(session, target);
    bool found = false;
    SNAPSHOT_EACH (struct slice, slice, &slices) found = found || policy_targets(&wanted, &slice->target);
    snapshot_release(&slices);
    return found;
}

static bool is_wanted(const struct slice *slice, const struct scale_policy *policy) {
    return policy && !policy->paused && (policy_mode(policy) == POLICY_MODE_LOAD || policy->schedules.len) &&
           text_equal(slice->policy, policy->meta.name) && text_equal(slice->service, policy->wake_service);
}

static bool is_unattended(struct scale_session *session) {
    struct error ignored;
    return scale_read_controller(session, &ignored) && horizontal_is_absent(session->controller);
}

void scale_withdraw_routes(struct scale_session *session, const struct scale_target *target,
                           const struct scale_policy *policy, bool awake) {
    if (session->call->dry_run != DRY_RUN_NONE) return;
    const struct scale_policy wanted = scale_stand_in(target);
    struct snapshot slices = list_slices(session, target);
    SNAPSHOT_EACH (struct slice, slice, &slices) {
        struct error err;
        if (!policy_targets(&wanted, &slice->target)) continue;
        /* A controller holds connections there until a pod is ready. */
        if (is_wanted(slice, policy) && !(awake && is_unattended(session))) continue;
        if (slice_delete(session->kube, slice, &err))
            log_info("deleted EndpointSlice %s, which led Service %s to the controller", slice->meta.name,
                     slice->service);
        else if (err.kind != ERROR_FORBIDDEN || is_unattended(session))
            log_warning("a share of the connections to Service %s fails until a controller runs, or EndpointSlice %s "
                        "is deleted: %s",
                        slice->service, slice->meta.name, err.message);
    }
    snapshot_release(&slices);
}
