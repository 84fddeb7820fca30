/* The step of reconciling that finds the bounds of the moment. */
#include "base/clock.h"
#include "horizontal/reconcile_steps.h"

void reconcile_bounds(const struct reconcile_request *request, struct reconcile_result *result) {
    struct timetable timetable;
    struct error unread;
    bool is_whole = policy_timetable(request->policy, request->settings, &timetable, &unread);
    int64_t now = clock_wall(), replicas = result->counts.replicas;
    struct bounds bounds = timetable_bounds(&timetable, now);
    result->bounds_until = timetable_next_edge(&timetable, now);
    /* Sleep would stop the growth that a freeze allows, and that a schedule which cannot be read may call for. With no
     * controller, it would never end. The same goes for a window that gives a fixed policy a count of zero. */
    if (bounds.max == 0 && replicas > 0 && (result->frozen || !is_whole || request->unattended)) {
        timetable.len = 0;
        timetable.override.until = 0;
        bounds = timetable_bounds(&timetable, now);
    }
    if (!is_whole) {
        error_suffix(&unread, "nothing shrinks meanwhile");
        policy_problem_set(&result->problem, "InvalidSpec", unread.message);
        bounds.min = MAX(bounds.min, replicas);
        if (bounds.max != BOUND_UNSET) bounds.max = MAX(bounds.max, replicas);
    }
    /* A fixed count of zero is sleep too, where a connection can end it. */
    bounds.sleeps |= bounds.max == 0 && result->rules.needs_route;
    bounds_apply(bounds, &result->rules);
    if (bounds.sleeps) result->mode = result->rules.needs_route ? POLICY_MODE_LOAD : POLICY_MODE_FIXED;
}
