#include "model/sizing/resize_budget.h"

/* A pod whose resize was refused runs on as it was. Only a deferred restart, which may come at any moment, counts. */
static bool is_disrupted(const struct pod *pod, int64_t now) {
    const struct resize_detail *detail = resize_detail_of(pod);
    return resize_is_under_way(pod, now) ||
           (detail->state == RESIZE_DEFERRED && now - detail->since < RESIZE_PATIENCE &&
            resize_restarts(pod, &pod->containers));
}

void resize_budget_count(struct resize_budget *budget, const struct pod *pod, int64_t now) {
    bool is_resizing = !budget->is_preview && is_disrupted(pod, now);
    budget->live++;
    budget->resizing += is_resizing;
    budget->running += !is_resizing && pod->phase == POD_RUNNING;
    budget->ready += !is_resizing && pod->ready;
}

static bool is_free(const struct pod *pod, const struct resize_decision *decision, const struct settings *settings) {
    bool is_repair = decision->purpose != PURPOSE_FIT && decision->purpose != PURPOSE_RETURN &&
                     !(decision->purpose == PURPOSE_CURE && decision->shrinks);
    return decision->restarts ? is_repair && !pod->ready : is_repair || settings->resize_skips_budget;
}

void resize_budget_spend(struct arena *arena, struct resize_budget *budget, const struct pod *pod,
                         struct resize_decision *decision, const struct settings *settings, int64_t now) {
    if (decision->outcome != OUTCOME_RESIZE || is_disrupted(pod, now) || is_free(pod, decision, settings)) return;
    int64_t replicas = budget->replicas ? budget->replicas : budget->live;
    int64_t allowed = MAX((int64_t)((double)replicas * settings->resize_tolerance), 1);
    int64_t min_live = decision->purpose == PURPOSE_RETURN && !decision->restarts ? 1 : budget->min_live;
    /* A restart takes a pod out of service, so enough must stay ready. Restarting an unready pod costs nothing. */
    bool enough_remain =
        decision->restarts ? !pod->ready || budget->ready > replicas - allowed : budget->running > replicas - allowed;
    if (budget->live < min_live) {
        *decision = (struct resize_decision){
            .outcome = replicas < min_live ? OUTCOME_BLOCKED : OUTCOME_WAIT,
            .reason =
                arena_printf(arena, "a resize needs %ld live pods; set minReplicas: 1 in the VPA's updatePolicy%s",
                             min_live, decision->restarts ? "" : ", or in-place-skip-disruption-budget=true")};
    } else if (budget->resizing >= allowed || !enough_remain) {
        *decision = (struct resize_decision){
            .outcome = OUTCOME_WAIT,
            .reason = arena_printf(arena, "at most %ld of %ld pods may be disrupted at once", allowed, replicas)};
    } else if (!budget->is_preview) {
        budget->resizing++;
        budget->running--;
        budget->ready -= pod->ready;
    }
}
