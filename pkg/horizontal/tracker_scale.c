/* Writing a policy's count to its target. */
#include "base/clock.h"
#include "base/log.h"
#include "horizontal/sleepers.h"
#include "horizontal/tracker.h"

struct scale_job {
    struct job job;
    struct tracker *tracker;
    struct kube *kube;
    const struct workload *target;
    struct scale_change change;
    const char *reason;
};

void scaling_inherit_restores(struct tracker *tracker) {
    const struct restores stored = policy_restores(tracker->policy);
    int64_t now = clock_now(), wall_time = clock_wall();
    VEC_EACH (time, &stored) {
        int64_t age = MAX(wall_time - *time, 0);
        if (age >= SCALE_RESTORE_PERIOD) continue;
        restores_add(&tracker->restores, *time);
        scale_guard_add_restore(&tracker->guard, now - age);
    }
}

static bool wants_change(const struct tracker *tracker) {
    return tracker->review.in_force && tracker->desired != REPLICAS_UNKNOWN &&
           tracker->desired != tracker->review.readiness.replicas;
}

bool scaling_is_contested(const struct tracker *tracker, int64_t now) {
    return wants_change(tracker) && !scale_guard_allows(&tracker->guard, now);
}

static bool run_write(struct job *base, struct error *err) {
    struct scale_job *job = (struct scale_job *)base;
    struct scale_target target = scale_target_of(job->target);
    return scale_write(job->kube, &target, &job->change, err);
}

static void note_written(struct tracker *tracker, const struct scale_job *job) {
    const struct scale_change *change = &job->change;
    engine_count_decision(HORIZONTAL, change->to > change->from ? "scale_up" : "scale_down");
    events_post(tracker->engine->env->events, &kube_scale_policies, &tracker->policy->meta, EVENT_NORMAL, "Scaled",
                "scaled %s %s from %ld to %ld (%s)", job->target->resource->kind, job->target->meta.name, change->from,
                change->to, job->reason);
    if (tracker->engine->env->dry_run != DRY_RUN_NONE) {
        tracker->announced = change->to;
        return;
    }
    tracker->review.readiness.replicas = change->to;
    if (tracker->guard.reset_at) restores_add(&tracker->restores, clock_wall());
    scale_guard_note_write(&tracker->guard, clock_now());
    replica_changes_add(&tracker->changes, (struct replica_change){clock_wall(), change->from, change->to,
                                                                   short_printf("%s", job->reason)});
    /* A connection may have come while the last pod was being taken away. */
    if (change->to == 0 && !tracker->removed) load_react(tracker);
}

static void finish_write(struct job *base) {
    struct scale_job *job = (struct scale_job *)base;
    struct tracker *tracker = job->tracker;
    tracker->scaling = false;
    tracker->write_epoch++;
    problem_clear(&tracker->write_failure);
    if (base->ok) {
        note_written(tracker, job);
    } else if (base->err.kind == ERROR_CONFLICT) {
        tracker->desired = REPLICAS_UNKNOWN;
        tracker->dirty = true;
    } else {
        problem_set(&tracker->write_failure, "ScaleFailed", base->err.message);
        tracker->write_at = clock_now() + RETRY_DELAY / 2;
    }
    record_release(job->target);
    tracker_advance(tracker);
}

static void start_write(struct tracker *tracker) {
    const struct workload *target = tracker->review.target;
    int64_t from = tracker->review.readiness.replicas;
    struct scale_job *job = HEAP_NEW(struct scale_job);
    *job = (struct scale_job){
        .job = {run_write, finish_write},
        .tracker = tracker,
        .kube = tracker->engine->env->kube,
        .target = record_retain(target),
        .change = {from, tracker->desired, target->replicas == from ? target->meta.version : NULL, .urgent = from == 0},
        .reason = tracker->desired_for};
    tracker->scaling = true;
    tracker->write_epoch++;
    lanes_submit(tracker->engine->lanes, job->change.urgent ? LANE_WAKE : LANE_SCALE, &job->job);
}

void scaling_advance(struct tracker *tracker, int64_t now) {
    if (!wants_change(tracker)) {
        problem_clear(&tracker->write_failure);
        return;
    }
    if (tracker->scaling || tracker->desired == tracker->announced) return;
    /* Growing can go by what was last known. Shrinking waits for facts that are current. */
    bool facts_are_current = !tracker->problem.reason && !tracker->reviewing && !tracker->engine->list_failure.kind;
    if (!tracker_is_current(tracker) || (tracker->desired < tracker->review.readiness.replicas && !facts_are_current))
        return;
    int64_t not_before =
        scaling_is_contested(tracker, now) ? tracker->guard.restores[0] + SCALE_RESTORE_PERIOD : tracker->write_at;
    if (now < not_before)
        tracker_schedule(tracker, not_before);
    else
        start_write(tracker);
}

static bool run_release(struct job *base, struct error *err) {
    struct scale_job *job = (struct scale_job *)base;
    struct scale_target target = scale_target_of(job->target);
    return raise_sleeper(job->kube, &target, err);
}

static void finish_release(struct job *base) {
    struct scale_job *job = (struct scale_job *)base;
    if (!base->ok) log_warning("%s", base->err.message);
    record_release(job->target);
}

void scaling_release_target(const struct tracker *tracker) {
    if (!tracker->review.target) return;
    struct scale_job *job = HEAP_NEW(struct scale_job);
    *job = (struct scale_job){.job = {run_release, finish_release},
                              .kube = tracker->engine->env->kube,
                              .target = record_retain(tracker->review.target)};
    lanes_submit(tracker->engine->lanes, LANE_WAKE, &job->job);
}
