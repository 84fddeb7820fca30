#include "vertical/recommender/rival.h"

#include "kube/lease.h"

/* It rewrites most statuses every minute. */
#define QUIET_PERIOD (3 * MINUTE)
#define RIVAL_LEASE_NAMESPACE "kube-system"
#define RIVAL_LEASE_NAME "vpa-recommender-lease"

static bool holds_its_lease(struct survey *survey) {
    if (!text_equal(survey->settings->recommender_name, "default")) return false;
    struct arena *arena = &survey->arena;
    struct error unreadable;
    const struct json *object =
        kube_get(survey->env->kube, arena,
                 kube_path(arena, &kube_leases, RIVAL_LEASE_NAMESPACE, RIVAL_LEASE_NAME, NULL), &unreadable);
    struct lease lease = {0};
    lease_decode(arena, object, &lease, NULL);
    return lease_looks_held(&lease, survey->wall_time) && !text_equal(lease.holder, survey->env->identity);
}

bool rival_is_active(struct survey *survey, struct error *err) {
    bool wrote_lately = false;
    VEC_EACH (subject, &survey->subjects)
        wrote_lately |= llabs(survey->wall_time - subject->vpa->upstream_wrote) < QUIET_PERIOD;
    if (!wrote_lately && !(survey->subjects.len && holds_its_lease(survey))) return false;
    error_fill(
        err, ERROR_CONFLICT,
        "the VPA recommender is active (it %s), so this engine writes nothing; stop it, or give this controller a "
        "recommender-name of its own",
        wrote_lately ? "wrote a status in the last 3 minutes"
                     : "holds the Lease " RIVAL_LEASE_NAMESPACE "/" RIVAL_LEASE_NAME);
    return true;
}
