#include "vertical/recommender/rival.h"

#include "objects/lease.h"

/* It rewrites most statuses every minute. */
#define QUIET_PERIOD (3 * TIME_MINUTE)
#define RIVAL_LEASE_NAMESPACE "kube-system"
#define RIVAL_LEASE_NAME "vpa-recommender-lease"

static bool holds_its_lease(struct survey *survey) {
    if (!text_equal(survey->settings->recommender_name, "default")) return false;
    const char *holder =
        lease_holder(survey->env->kube, &survey->arena, RIVAL_LEASE_NAMESPACE, RIVAL_LEASE_NAME, survey->wall_time);
    return *holder && !text_equal(holder, survey->env->identity);
}

bool rival_is_active(struct survey *survey, struct error *err) {
    bool wrote_lately = false;
    VEC_EACH (served, &survey->served)
        wrote_lately |= llabs(survey->wall_time - served->vpa->upstream_wrote) < QUIET_PERIOD;
    if (!wrote_lately && !(survey->served.len && holds_its_lease(survey))) return false;
    error_fill(
        err, ERROR_CONFLICT,
        "the VPA recommender is active (it %s), so this engine writes nothing; stop it, or give this controller a "
        "recommender-name of its own",
        wrote_lately ? "wrote a status in the last 3 minutes"
                     : "holds the Lease " RIVAL_LEASE_NAMESPACE "/" RIVAL_LEASE_NAME);
    return true;
}
