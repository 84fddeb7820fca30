#include "model/sizing/resize_due.h"

#include <math.h>

#include "model/sizing/request_range.h"

/* After a shrink has been undone, the workload gets no other for this long. */
#define REST_AFTER_RESTORE TIME_DAY
/* Kills within a twentieth of each other are at one size. */
enum { SAME_SIZE_PARTS = 20 };
/* A start-up that keeps the CPU above its target is waited for up to this many times startup-time. */
enum { LONGEST_STARTUP = 6 };
/* A history whose highest CPU use is within this much of the target shows no burst at start-up. */
enum { NO_BURST_PERCENT = 125 };

static int64_t history_start(const struct resize_workload *workload) {
    return workload->now - workload->settings->history_length;
}

bool resize_raising_is_futile(const struct resize_workload *workload, const char *container) {
    int64_t below = INT64_MAX;
    for (int sizes = 0; sizes <= RESIZE_MAX_RAISES; sizes++) {
        int64_t highest = 0;
        VEC_EACH (kill, &workload->kills)
            if (kill->level < below && kill->time >= history_start(workload) && text_equal(kill->container, container))
                highest = MAX(highest, kill->level);
        if (!highest) return false;
        below = highest - highest / SAME_SIZE_PARTS;
    }
    return true;
}

/* Pods with less may still come up to the size that was reached. */
static void stop_raising(const struct container *container, struct size_goal *goal) {
    int64_t reached = goal->oom_level, *target = &goal->target[RESOURCE_MEMORY];
    *target = resize_memory_level(container) < reached ? MIN(*target, reached) : 0;
    goal->oom_bump = reached;
    goal->oom_level = MAX(reached - MIB, 0);
}

/* The kill that followed our own shrink says nothing new of the other pods, so their memory waits for a sign of theirs.
 */
static void rest_after_restore(const struct resize_facts *facts, const struct container *container,
                               struct size_goal *goal) {
    RESOURCE_EACH (r) goal->no_fall[r] = BOUND_UNDONE;
    bool is_short = resize_is_starved(facts->pod, container, history_start(facts->workload)) ||
                    goal->evidence.peak[RESOURCE_MEMORY] > container->requests[RESOURCE_MEMORY];
    bool would_grow = goal->target[RESOURCE_MEMORY] > container->requests[RESOURCE_MEMORY] ||
                      resize_memory_level(container) <= goal->oom_level;
    if (goal->oom_level && !is_short && would_grow) goal->target[RESOURCE_MEMORY] = 0;
}

void resize_restrain(const struct resize_facts *facts) {
    const struct resize_workload *workload = facts->workload;
    bool rests = workload->restored_at && workload->now - workload->restored_at < REST_AFTER_RESTORE;
    for (size_t i = 0; i < facts->pod->containers.len; i++) {
        const struct container *container = &facts->pod->containers.items[i];
        struct size_goal *goal = &facts->goals[i];
        if (rests && !workload->returns) rest_after_restore(facts, container, goal);
        if (workload->is_frozen)
            RESOURCE_EACH (r) goal->no_fall[r] = BOUND_FROZEN;
        if (workload->returns) continue;
        if (goal->oom_level && resize_raising_is_futile(workload, container->name)) stop_raising(container, goal);
        goal->follows_cpu = workload->follows;
        if (workload->follows && resize_detail_of(facts->pod)->containers[i].restarts_for[RESOURCE_CPU])
            goal->target[RESOURCE_CPU] = 0;
    }
}

static int64_t age_of(const struct resize_facts *facts, size_t index) {
    int64_t since = facts->pod->running_since[index];
    return MAX(facts->workload->now - (since ? since : facts->pod->started), 0);
}

bool resize_is_young(const struct resize_facts *facts, size_t index) {
    return age_of(facts, index) < LONGEST_STARTUP * facts->workload->settings->resize_startup;
}

bool resize_is_starting(const struct resize_facts *facts, size_t index) {
    if (!facts->pod->ready) return true;
    if (!resize_is_young(facts, index)) return false;
    const struct size_goal *goal = &facts->goals[index];
    int64_t target = goal->target[RESOURCE_CPU], burst = goal->evidence.burst[RESOURCE_CPU];
    int64_t use = facts->use ? facts->use[index].amounts[RESOURCE_CPU] : 0;
    if (target && use > target && facts->pod->containers.items[index].requests[RESOURCE_CPU] > target) return true;
    if (age_of(facts, index) >= facts->workload->settings->resize_startup) return false;
    return burst ? burst > fraction_up(target, NO_BURST_PERCENT, PERCENT) : use == AMOUNT_UNSET;
}

static bool is_outside(const struct recommendation *range, enum resource r, int64_t request) {
    int64_t upper = range->amounts[ESTIMATE_UPPER_BOUND][r];
    return request < MAX(range->amounts[ESTIMATE_LOWER_BOUND][r], 0) || (upper != AMOUNT_UNSET && request > upper);
}

/* A kill is noted when it is first acted on, so it makes the pod due only once. */
static bool died_young(const struct resize_facts *facts, const struct container *container) {
    return container->oom_killed && oom_kills_any_unnoted(facts->pod->kills) &&
           container->run_ended - container->run_started < facts->workload->settings->resize_quick_oom;
}

struct resize_urgency resize_urgency(const struct resize_facts *facts) {
    const struct pod *pod = facts->pod;
    const struct resize_workload *workload = facts->workload;
    struct resize_urgency urgency = {0};
    double requests[RESOURCE_COUNT] = {0}, targets[RESOURCE_COUNT] = {0};
    bool outside[RESOURCE_COUNT] = {0}, is_cramped = false, was_killed = false;
    for (size_t i = 0; i < pod->containers.len; i++) {
        const struct container *container = &pod->containers.items[i];
        const struct size_goal *goal = &facts->goals[i];
        const struct recommendation *range = recommendations_find(&workload->recommended, container->name);
        urgency.is_starved |=
            goal->target[RESOURCE_MEMORY] && resize_is_starved(pod, container, history_start(workload));
        is_cramped |=
            request_range_lifted_limit(container, goal, &(struct size_range){0}) != container->limits[RESOURCE_MEMORY];
        for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && range; r++) {
            if (!goal->target[r] || goal->held_by_hpa[r]) continue;
            requests[r] += (double)MAX(container->requests[r], 0);
            targets[r] += (double)goal->target[r];
            urgency.grows |= goal->target[r] > container->requests[r];
            outside[r] |= is_outside(range, r, container->requests[r]);
            was_killed |= died_young(facts, container);
        }
    }
    RESOURCE_EACH (r) urgency.distance += fabs(requests[r] - targets[r]) / fmax(requests[r], 1);
    urgency.grows |= urgency.is_starved || is_cramped;
    if (urgency.is_starved) {
        urgency.reason = "it was OOM-killed at this size";
    } else if (is_cramped) {
        urgency.reason = "its memory limit is under a kill or a peak of this workload";
    } else if (was_killed && urgency.distance > 0) {
        urgency.reason = "it was OOM-killed soon after starting";
    } else if (outside[RESOURCE_CPU] && !outside[RESOURCE_MEMORY] && workload->follows) {
        urgency.reason = "its CPU follows the day";
        urgency.is_cpu_only = true;
    } else if (outside[RESOURCE_CPU] || outside[RESOURCE_MEMORY]) {
        urgency.reason = "a request is outside the recommended range";
    } else if (pod->started && workload->now - pod->started >= workload->settings->resize_lifetime &&
               urgency.distance >= workload->settings->resize_threshold) {
        urgency.reason = "it has long been away from its target";
    }
    return urgency;
}

/* The upper bound is its estimate times 1 + 1/days: over 25 times in the first hour, and about twice after a day. */
static const double within_an_hour = 25, within_a_day = 2.5;

bool upper_bound_is_vague(const struct recommendation *recommendation, enum resource r) {
    return (double)recommendation->amounts[ESTIMATE_UPPER_BOUND][r] >
           within_an_hour * (double)MAX(recommendation->amounts[ESTIMATE_TARGET][r], 1);
}

bool bounds_suggest_thin(const struct recommendation *recommendation, const struct container *container) {
    bool is_thin = false;
    RESOURCE_EACH (r) {
        int64_t target = recommendation->amounts[ESTIMATE_TARGET][r],
                upper = recommendation->amounts[ESTIMATE_UPPER_BOUND][r];
        if (target <= 0 || container->requests[r] <= target) continue;
        double width = (double)upper / (double)target;
        is_thin |= upper_bound_is_vague(recommendation, r) || (width > within_a_day && container->requests[r] <= upper);
    }
    return is_thin;
}
