#include "horizontal/tracker.h"

#include "base/clock.h"

/* Only built-in kinds are watched. */
#define CUSTOM_KIND_INTERVAL (5 * TIME_SECOND)
#define CUSTOM_KIND_HPA_INTERVAL (30 * TIME_SECOND)

struct review_job {
    struct job job;
    struct tracker *tracker;
    const struct reviewer *reviewer;
    struct review_request request;
    uint64_t write_epoch;
    struct review review;
};

struct tracker *tracker_open(struct horizontal *engine, const struct policy *policy) {
    struct tracker *tracker = HEAP_NEW(struct tracker);
    *tracker = (struct tracker){.engine = engine,
                                .key = heap_copy(policy->meta.key),
                                .policy = record_retain(policy),
                                .dirty = true,
                                .review_at = TIME_NEVER,
                                .desired = REPLICAS_UNKNOWN,
                                .announced = REPLICAS_UNKNOWN,
                                .changes = policy->status.changes};
    scaling_inherit_restores(tracker);
    return tracker;
}

void tracker_update(struct tracker *tracker, const struct policy *policy) {
    if (policy->meta.generation != tracker->policy->meta.generation) {
        tracker->dirty = true;
        tracker->guard = (struct scale_guard){0};
        tracker->restores = (struct restores){0};
    }
    const struct policy *before = tracker->policy;
    tracker->policy = record_retain(policy);
    record_release(before);
}

void tracker_invalidate(struct tracker *tracker) {
    tracker->dirty = true;
    tracker_advance(tracker);
}

void tracker_schedule(const struct tracker *tracker, int64_t at) {
    if (at != TIME_NEVER)
        tracker->engine->next_beat =
            MIN(tracker->engine->next_beat, (at + TIME_SECOND - 1) / TIME_SECOND * TIME_SECOND);
}

bool tracker_may_be_asleep(const struct tracker *tracker) {
    return tracker->load || policy_status_is_asleep(&tracker->policy->status);
}

static int64_t next_review(const struct tracker *tracker, int64_t now) {
    const struct target_ref *target = &tracker->policy->target;
    if (tracker->problem.reason) return now + RETRY_DELAY;
    if (workload_builtin(target->api_version, target->kind)) return TIME_NEVER;
    return now + (tracker->review.mode == MODE_RESOURCES ? CUSTOM_KIND_HPA_INTERVAL : CUSTOM_KIND_INTERVAL);
}

/* A review that overlapped a write of ours cannot tell whose count it saw. */
static void reconcile_count(struct tracker *tracker, struct review_job *job) {
    int64_t *seen = &job->review.readiness.replicas, known = tracker->review.readiness.replicas;
    if (job->request.names_manager && job->review.target)
        scale_guard_note_reset(&tracker->guard, job->review.changed_by.text, clock_now());
    if (!job->review.target || !tracker->review.target || *seen == known) return;
    if (tracker->scaling || tracker->write_epoch != job->write_epoch) {
        *seen = known;
        tracker->dirty = true;
        return;
    }
    tracker->desired = REPLICAS_UNKNOWN;
    if (job->request.expected != REPLICAS_UNKNOWN && !job->review.raised)
        scale_guard_note_reset(&tracker->guard, job->review.changed_by.text, clock_now());
}

static void adopt_review(struct tracker *tracker, struct review_job *job) {
    reconcile_count(tracker, job);
    const struct policy *before = tracker->reviewed;
    tracker->reviewed = record_retain(job->request.policy);
    review_release(&tracker->review);
    tracker->review = job->review;
    job->review = (struct review){0};
    problem_clear(&tracker->problem);

    const struct review *review = &tracker->review;
    if (!review->in_force || !before || before->meta.generation != tracker->reviewed->meta.generation)
        tracker->desired = REPLICAS_UNKNOWN;
    if (review->in_force && review->mode == MODE_FIXED) {
        tracker->desired = review->rules.min;
        tracker->desired_for = policy_mode_name(MODE_FIXED);
    }
    roster_note_review(&tracker->engine->roster, tracker->reviewed, review);
    load_follow_review(tracker, before);
    record_release(before);
}

static bool run_review(struct job *base, UNUSED struct error *err) {
    struct review_job *job = (struct review_job *)base;
    review_run(job->reviewer, &job->request, &job->review);
    return true;
}

static void finish_review(struct job *base) {
    struct review_job *job = (struct review_job *)base;
    struct tracker *tracker = job->tracker;
    tracker->reviewing = false;
    if (!tracker->removed) {
        if (job->review.incomplete)
            problem_set(&tracker->problem, job->review.problem.reason, job->review.problem.message);
        else
            adopt_review(tracker, job);
        tracker->review_at = next_review(tracker, clock_now());
        tracker_schedule(tracker, tracker->review_at);
    }
    review_release(&job->review);
    record_release(job->request.policy);
    settings_release(job->request.settings);
    tracker_advance(tracker);
}

static void start_review(struct tracker *tracker) {
    struct horizontal *engine = tracker->engine;
    const struct review *last = &tracker->review;
    bool sets_replicas = last->in_force && last->mode != MODE_RESOURCES;
    struct review_job *job = HEAP_NEW(struct review_job);
    *job = (struct review_job){.job = {run_review, finish_review},
                               .tracker = tracker,
                               .reviewer = &engine->reviewer,
                               .request = {.policy = record_retain(tracker->policy),
                                           .settings = settings_retain(engine->settings),
                                           .expected = sets_replicas ? last->readiness.replicas : REPLICAS_UNKNOWN,
                                           .names_manager = !tracker->reviewed && tracker->restores.len,
                                           .asleep = tracker_may_be_asleep(tracker)},
                               .write_epoch = tracker->write_epoch};
    tracker->reviewing = true;
    tracker->dirty = false;
    tracker->review_at = TIME_NEVER;
    lanes_submit(engine->lanes, LANE_REVIEW, &job->job);
}

static void close_tracker(struct tracker *tracker) {
    if (!tracker->engine->stopping && tracker_may_be_asleep(tracker)) scaling_release_target(tracker);
    load_end(tracker);
    review_release(&tracker->review);
    problem_clear(&tracker->problem);
    problem_clear(&tracker->write_failure);
    record_release(tracker->reviewed);
    record_release(tracker->policy);
    free(tracker->key);
    free(tracker);
}

void tracker_advance(struct tracker *tracker) {
    if (tracker->removed) {
        if (!tracker->reviewing && !tracker->reading && !tracker->scaling && !tracker->reporting)
            close_tracker(tracker);
        return;
    }
    /* A review that ends the policy's rule must see our last write, or it could leave the target at zero. */
    if (tracker->dirty && !tracker->reviewing && !tracker->scaling) start_review(tracker);
    int64_t now = clock_now();
    scaling_advance(tracker, now);
    status_advance(tracker, now);
}

void tracker_beat(struct tracker *tracker, int64_t now) {
    if (now >= tracker->review_at)
        tracker->dirty = true;
    else
        tracker_schedule(tracker, tracker->review_at);
    if (tracker->load && !load_beat(tracker, now) && !tracker->dirty) return;
    tracker_advance(tracker);
}

void tracker_remove(struct tracker *tracker) {
    struct horizontal *engine = tracker->engine;
    if (engine->waker && !engine->stopping) waker_forget(engine->waker, tracker->policy->meta.key);
    tracker->removed = true;
    tracker_advance(tracker);
}
