#include "model/sizing/in_place.h"

#include <math.h>

#include "base/timestamp.h"

/* After these times the VPA updater gives up and evicts. We report instead. */
#define DEFERRED_PATIENCE (5 * TIME_MINUTE)
#define PROGRESS_PATIENCE TIME_HOUR

struct resize_urgency resize_urgency(const struct pod *pod, const struct size_goal *goals,
                                     const recommendations *recommended, const struct settings *settings, int64_t now) {
    struct resize_urgency urgency = {0};
    double requests[RESOURCE_COUNT] = {0}, targets[RESOURCE_COUNT] = {0};
    bool is_outside = false, died_young = false;
    for (size_t i = 0; i < pod->containers.len; i++) {
        const struct container *container = &pod->containers.items[i];
        const struct recommendation *range = recommendations_find(recommended, container->name);
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && range; r++) {
            int64_t request = container->requests[r], upper = range->amounts[ESTIMATE_UPPER_BOUND][r];
            if (!goals[i].target[r] || goals[i].held_by_hpa[r]) continue;
            requests[r] += (double)MAX(request, 0);
            targets[r] += (double)goals[i].target[r];
            urgency.grows |= goals[i].target[r] > request;
            is_outside |=
                request < MAX(range->amounts[ESTIMATE_LOWER_BOUND][r], 0) || (upper != AMOUNT_UNSET && request > upper);
            died_young |=
                container->oom_killed && container->run_ended - container->run_started < settings->resize_quick_oom;
        }
    }
    RESOURCE_EACH (r) urgency.distance += fabs(requests[r] - targets[r]) / fmax(requests[r], 1);
    if (died_young)
        urgency.reason = urgency.distance > 0 ? "it was OOM-killed soon after starting" : NULL;
    else if (is_outside)
        urgency.reason = "a request is outside the recommended range";
    else if (pod->started && now - pod->started >= settings->resize_lifetime &&
             urgency.distance >= settings->resize_threshold)
        urgency.reason = "it has long been away from its target";
    return urgency;
}

static struct resize_decision no_resize(enum resize_outcome outcome, const char *reason) {
    return (struct resize_decision){.outcome = outcome, .reason = reason};
}

static struct resize_decision await_earlier_resize(struct arena *arena, const struct resize_detail *detail,
                                                   int64_t now) {
    int64_t waited = detail->since ? now - detail->since : 0;
    const char *said = *detail->message ? arena_printf(arena, " (%s)", detail->message) : "";
    if (detail->state == RESIZE_INFEASIBLE)
        return no_resize(OUTCOME_BLOCKED,
                         arena_printf(arena,
                                      "its resize is Infeasible%s; a smaller recommendation will be tried, or "
                                      "apply this one to the template so that the pod moves",
                                      said));
    if (detail->state == RESIZE_FAILING)
        return no_resize(OUTCOME_BLOCKED, arena_printf(arena, "its resize is failing%s", said));
    bool is_deferred = detail->state == RESIZE_DEFERRED;
    const char *state = is_deferred ? "Deferred" : "in progress";
    if (waited < (is_deferred ? DEFERRED_PATIENCE : PROGRESS_PATIENCE))
        return no_resize(OUTCOME_WAIT, arena_printf(arena, "its resize is %s%s", state, said));
    return no_resize(OUTCOME_BLOCKED,
                     arena_printf(arena,
                                  "its resize has been %s for %s%s; make room on its node, or apply the "
                                  "recommendation to the template",
                                  state, age_text(waited).text, said));
}

static struct containers in_force(struct arena *arena, const struct pod *pod) {
    struct containers containers = pod_resources_copy(arena, &pod->containers);
    for (size_t i = 0; i < containers.len; i++) {
        const struct sizes *sizes = &resize_detail_of(pod)->containers[i].in_force;
        memcpy(containers.items[i].requests, sizes->requests, sizeof sizes->requests);
        memcpy(containers.items[i].limits, sizes->limits, sizeof sizes->limits);
    }
    return containers;
}

/* A resize that the node has turned down is worth asking for again only if some part of it falls. */
static bool asks_for_less(const struct pod *pod, const struct sized *sized, double threshold) {
    for (size_t i = 0; i < pod->containers.len; i++) {
        RESOURCE_EACH (r) {
            int64_t asked = pod->containers.items[i].requests[r], fall = asked - sized->containers.items[i].requests[r];
            if (fall > 0 && (double)fall >= threshold * (double)asked) return true;
        }
    }
    return false;
}

static bool passes_with_time(enum bound bound) {
    return bound == BOUND_THIN || bound == BOUND_IN_USE || bound == BOUND_OOM || bound == BOUND_PEAK ||
           bound == BOUND_THROTTLED || bound == BOUND_HEAP || bound == BOUND_LEAK;
}

/* Describes each value that changes or is held back. Returns the outcome for a pod in which nothing changes. */
static enum resize_outcome describe(const struct containers *before, const struct sized *sized, struct buf *out) {
    enum resize_outcome outcome = OUTCOME_FITS;
    for (size_t i = 0; i < before->len; i++) {
        RESOURCE_EACH (r) {
            int64_t from = before->items[i].requests[r], to = sized->containers.items[i].requests[r];
            enum bound bound = sized->bounds[i][r];
            bool is_held = bound && bound != BOUND_THRESHOLD && bound != BOUND_HPA;
            if (from == to && !is_held) continue;
            buf_separate(out, ", ");
            buf_printf(out, "%s %s %s %s", before->items[i].name, resource_name(r), from == to ? "stays at" : "from",
                       from == AMOUNT_UNSET ? "none" : amount_text(r, from).text);
            if (from != to) buf_printf(out, " to %s", amount_text(r, to).text);
            if (!is_held) continue;
            buf_printf(out, " (%s)", bound_phrase(bound));
            outcome = MAX(outcome, passes_with_time(bound) ? OUTCOME_WAIT : OUTCOME_BLOCKED);
        }
    }
    return outcome;
}

static void note_side_effects(const struct pod *pod, struct resize_decision *decision) {
    for (size_t i = 0; i < pod->containers.len; i++) {
        const struct container_detail *now = &resize_detail_of(pod)->containers[i];
        struct sizes after = sizes_of(&decision->sized.containers.items[i]);
        decision->lowers_memory_limit |= after.limits[RESOURCE_MEMORY] < now->in_force.limits[RESOURCE_MEMORY];
        RESOURCE_EACH (r) decision->restarts |= now->restarts_for[r] && sizes_differ(&now->in_force, &after, r);
    }
}

struct resize_decision resize_decide(struct arena *arena, const struct pod *pod, struct resize_urgency urgency,
                                     struct sizing_facts facts, int64_t now) {
    const struct resize_detail *detail = resize_detail_of(pod);
    bool was_turned_down = detail->state == RESIZE_DEFERRED || detail->state == RESIZE_INFEASIBLE;
    if (detail->state != RESIZE_SETTLED && !was_turned_down) return await_earlier_resize(arena, detail, now);
    if (!urgency.reason && !was_turned_down) return no_resize(OUTCOME_FITS, NULL);
    if (pod->phase != POD_RUNNING) return no_resize(OUTCOME_WAIT, "it is not running yet");
    if (detail->unsupported) return no_resize(OUTCOME_BLOCKED, detail->unsupported);
    facts.containers = in_force(arena, pod);
    if (pod_resources_qos(&facts.containers) == QOS_BEST_EFFORT && !facts.extras.pod_level[RESOURCE_CPU] &&
        !facts.extras.pod_level[RESOURCE_MEMORY])
        return no_resize(OUTCOME_BLOCKED, "it is BestEffort, and the pod must keep its QoS class; give its template "
                                          "requests once, with `recommend --apply`, and the new pods can be resized");
    facts.keep_qos = true;
    struct resize_decision decision = {.outcome = OUTCOME_RESIZE, .sized = sizing_decide(arena, &facts)};
    if (was_turned_down && !asks_for_less(pod, &decision.sized, facts.threshold))
        return await_earlier_resize(arena, detail, now);
    struct buf reason = {0};
    enum resize_outcome unchanged = describe(&pod->containers, &decision.sized, &reason);
    if (!decision.sized.changed && !was_turned_down)
        return no_resize(unchanged, unchanged ? arena_take(arena, &reason) : NULL);
    buf_printf(&reason, ", since %s", was_turned_down ? "its node turned down more" : urgency.reason);
    decision.reason = arena_take(arena, &reason);
    note_side_effects(pod, &decision);
    return decision;
}

/* A pod whose resize was turned down runs on as it was, so it does not hold up the others for long. */
static bool is_being_resized(const struct pod *pod, int64_t now) {
    const struct resize_detail *detail = resize_detail_of(pod);
    if (detail->state == RESIZE_DEFERRED) return now - detail->since < DEFERRED_PATIENCE;
    return detail->state == RESIZE_IN_PROGRESS || detail->state == RESIZE_FAILING;
}

void resize_budget_count(struct resize_budget *budget, const struct pod *pod, int64_t now) {
    bool is_resizing = is_being_resized(pod, now);
    budget->live++;
    budget->resizing += is_resizing;
    budget->running += !is_resizing && pod->phase == POD_RUNNING;
    budget->ready += !is_resizing && pod->ready;
}

void resize_budget_spend(struct arena *arena, struct resize_budget *budget, const struct pod *pod,
                         struct resize_decision *decision, const struct settings *settings, int64_t now) {
    if (decision->outcome != OUTCOME_RESIZE || is_being_resized(pod, now)) return;
    if (settings->resize_skips_budget && !decision->restarts) return;
    int64_t replicas = budget->replicas ? budget->replicas : budget->live;
    int64_t allowed = MAX((int64_t)((double)replicas * settings->resize_tolerance), 1);
    /* A restart takes a pod out of service, so enough must stay ready. Restarting an unready pod costs nothing. */
    bool enough_remain =
        decision->restarts ? !pod->ready || budget->ready > replicas - allowed : budget->running > replicas - allowed;
    if (budget->live < budget->min_live) {
        *decision = no_resize(
            replicas < budget->min_live ? OUTCOME_BLOCKED : OUTCOME_WAIT,
            arena_printf(arena, "a resize needs %ld live pods; set minReplicas: 1 in the VPA's updatePolicy%s",
                         budget->min_live, decision->restarts ? "" : ", or in-place-skip-disruption-budget=true"));
    } else if (budget->resizing >= allowed || !enough_remain) {
        *decision = no_resize(
            OUTCOME_WAIT, arena_printf(arena, "at most %ld of %ld pods may be disrupted at once", allowed, replicas));
    } else {
        budget->resizing++;
        budget->running--;
        budget->ready -= pod->ready;
    }
}

/* The upper bound is its estimate times 1 + 1/days: over 25 times in the first hour, and about twice after a day. */
static const double within_an_hour = 25, within_a_day = 2.5;

bool bounds_suggest_thin(const struct recommendation *recommendation, const struct container *container) {
    bool is_thin = false;
    RESOURCE_EACH (r) {
        int64_t target = recommendation->amounts[ESTIMATE_TARGET][r],
                upper = recommendation->amounts[ESTIMATE_UPPER_BOUND][r];
        if (target <= 0 || container->requests[r] <= target) continue;
        double width = (double)upper / (double)target;
        is_thin |= width > within_an_hour || (width > within_a_day && container->requests[r] <= upper);
    }
    return is_thin;
}
