/* Keeping a policy's status true, with few writes. */
#include "base/clock.h"
#include "base/log.h"
#include "horizontal/tracker.h"

/* Figures that merely move are written this often at most, and less often when there are many policies. */
#define FIGURES_INTERVAL (10 * TIME_SECOND)
enum { FIGURE_WRITES_A_SECOND = 20 };

struct status_job {
    struct job job;
    struct tracker *tracker;
    const struct reviewer *reviewer;
    const struct policy *policy;
    struct buf status;
};

static const struct condition activities[] = {
    [ACTIVITY_ACTIVATING] = {POLICY_ACTIVE, CONDITION_UNKNOWN, "Queued", "too few pods are ready"},
    [ACTIVITY_ACTIVE] = {POLICY_ACTIVE, CONDITION_TRUE, "Serving", "pods are ready for traffic"},
    [ACTIVITY_IDLE] = {POLICY_ACTIVE, CONDITION_FALSE, "NoTraffic", "the target is not receiving traffic"},
    [ACTIVITY_TIMED_OUT] = {POLICY_ACTIVE, CONDITION_FALSE, "TimedOut", "no pod became ready within progress-deadline"},
};

static struct condition describe_source(const struct load_state *load) {
    if (load->failure.reason)
        return (struct condition){POLICY_LOAD_KNOWN, CONDITION_FALSE, load->failure.reason, load->failure.message};
    if (!load->read_at)
        return (struct condition){POLICY_LOAD_KNOWN, CONDITION_UNKNOWN, "FirstReading",
                                  "the first reading is not in yet"};
    return (struct condition){POLICY_LOAD_KNOWN, CONDITION_TRUE, "Read", "the last reading was good"};
}

static struct condition describe_route(const struct wake_state *wake) {
    if (*wake->problem) return (struct condition){POLICY_WAKEABLE, CONDITION_FALSE, "NoWakeRoute", wake->problem};
    if (wake->published)
        return (struct condition){POLICY_WAKEABLE, CONDITION_TRUE, "RoutePublished",
                                  "the Service leads to the controller"};
    return (struct condition){POLICY_WAKEABLE, CONDITION_TRUE, "OutOfPath", "the Service leads to its pods alone"};
}

static void describe_waking(const struct wake_state *wake, struct status_draft *draft) {
    struct policy_status *status = &draft->status;
    const char *state = status->replicas == 0 ? "Sleeping" : status->ready == 0 ? "Waking" : "Awake";
    status->wake = (struct wake_status){state, wake->held, wake->relayed, wake->refused, wake->last_cold_start};
    draft_condition(draft, describe_route(wake));
}

static void describe_load(const struct tracker *tracker, struct status_draft *draft, int64_t now) {
    const struct load_state *load = tracker->load;
    const struct decision *decision = &load->decision;
    int64_t decided = draft->now - (now - load->decided_at);
    draft->status.desired = decision->replicas;
    draft->status.decision =
        (struct decision_status){.time = decided,
                                 .load_time = load->read_at,
                                 .load = load->governor.collector.reading,
                                 .stable = decision->answer.stable,
                                 .panic = decision->answer.panic,
                                 .goal = rules_goal(&load->governor.rules),
                                 .panicking = decision->answer.panicking,
                                 .limit = decision->limit,
                                 .zero_time = decision->zero_in < 0 ? 0 : decided + decision->zero_in};
    draft_condition(draft, activities[decision->activity]);
    draft_condition(draft, describe_source(load));
    if (tracker->engine->waker && load->governor.rules.needs_route) describe_waking(&load->wake, draft);
}

static void describe_obstacles(const struct tracker *tracker, struct status_draft *draft, int64_t now) {
    const struct problem *problem = tracker->problem.reason ? &tracker->problem : &tracker->write_failure;
    if (problem->reason) {
        draft_condition(draft, (struct condition){POLICY_READY, CONDITION_FALSE, problem->reason, problem->message});
    } else if (scaling_is_contested(tracker, now)) {
        bool hidden =
            tracker->review.readiness.replicas == 0 && text_equal(tracker->guard.manager.text, SCALE_UNNAMED_MANAGER);
        const char *message =
            arena_printf(draft->arena,
                         "%s keeps resetting the replicas, which were restored %d times in ten minutes and now stay as "
                         "it sets them; make it leave spec.replicas alone%s",
                         tracker->guard.manager.text, SCALE_MAX_RESTORES,
                         hidden ? " (it sets zero through /scale, as `kubectl scale --replicas 0` does, for which only "
                                  "the audit log records a name)"
                                : "");
        draft_condition(draft, (struct condition){POLICY_READY, CONDITION_FALSE, "ReplicasConflict", message});
    }
}

static struct policy_status describe(const struct tracker *tracker, struct arena *arena, int64_t now) {
    struct status_draft draft = review_describe(&tracker->review, tracker->policy, arena, clock_wall());
    draft.status.changes = tracker->changes;
    draft.status.restores = tracker->restores;
    if (tracker->load) describe_load(tracker, &draft, now);
    /* The mark of a sleeping target stays until a review has dealt with it. */
    if (!tracker->reviewed && policy_status_is_asleep(draft.stored))
        draft_condition(&draft, conditions_get(&draft.stored->conditions, POLICY_ACTIVE));
    describe_obstacles(tracker, &draft, now);
    return draft.status;
}

static void warn_once(struct tracker *tracker, struct condition ready) {
    bool wrong = ready.status == CONDITION_FALSE && !tracker->policy->paused;
    uint64_t complaint = wrong ? str_hash(str_of(ready.reason)) : 0;
    if (wrong && complaint != tracker->ready_complaint)
        events_post(tracker->engine->env->events, &kube_scale_policies, &tracker->policy->meta, EVENT_WARNING,
                    ready.reason, "%s", ready.message);
    tracker->ready_complaint = complaint;
}

static bool run_report(struct job *base, struct error *err) {
    struct status_job *job = (struct status_job *)base;
    struct arena arena = {0};
    const struct json *reply =
        policy_write_status(job->reviewer->kube, &arena, &job->policy->meta, job->status.ptr, err);
    if (reply) cache_note_write(job->reviewer->policies, reply);
    arena_release(&arena);
    return reply || err->kind == ERROR_NOT_FOUND;
}

static void finish_report(struct job *base) {
    struct status_job *job = (struct status_job *)base;
    struct tracker *tracker = job->tracker;
    const struct record *meta = &job->policy->meta;
    tracker->reporting = false;
    tracker->status_written = clock_now();
    if (base->ok) tracker->status_complaint = 0;
    if (!base->ok && !tracker->removed)
        log_once(&tracker->status_complaint, "write the status of ScalePolicy %s: %s", meta->key, base->err.message);

    const struct policy *stored = cache_get(job->reviewer->policies, meta->namespace, meta->name);
    bool took_hold =
        stored && text_equal(stored->meta.uid, meta->uid) && !text_equal(stored->meta.version, meta->version);
    if (took_hold && !tracker->removed) tracker_update(tracker, stored);
    if (!base->ok || !took_hold) tracker->status_at = tracker->status_written + RETRY_DELAY;
    record_release(stored);
    record_release(job->policy);
    buf_release(&job->status);
    tracker_advance(tracker);
}

static void start_report(struct tracker *tracker, const struct policy_status *status) {
    struct status_job *job = HEAP_NEW(struct status_job);
    *job = (struct status_job){
        {run_report, finish_report}, tracker, &tracker->engine->reviewer, record_retain(tracker->policy)};
    policy_status_encode(status, &job->status);
    tracker->reporting = true;
    lanes_submit(tracker->engine->lanes, LANE_STATUS, &job->job);
}

/* Whether the tracker has a settled view of the policy's present spec. */
static bool has_news(const struct tracker *tracker) {
    if (tracker->reporting || tracker->scaling) return false;
    if (tracker->problem.reason) return true;
    if (!tracker_is_current(tracker)) return false;
    const struct load_state *load = tracker->load;
    return !load || (load->decided_at && !(load->tick_due && !load->read_at && !load->failure.reason));
}

void status_advance(struct tracker *tracker, int64_t now) {
    struct horizontal *engine = tracker->engine;
    if (!has_news(tracker)) return;
    arena_reset(&engine->scratch);
    struct policy_status status = describe(tracker, &engine->scratch, now);
    warn_once(tracker, conditions_get(&status.conditions, POLICY_READY));
    enum status_change difference = policy_status_compare(&status, &tracker->policy->status);
    if (difference == STATUS_SAME || engine->env->dry_run != DRY_RUN_NONE) return;

    int64_t not_before = tracker->status_at;
    if (difference == STATUS_DRIFTED && tracker->status_written) {
        int64_t interval = MAX(FIGURES_INTERVAL, (int64_t)engine->trackers.len * TIME_SECOND / FIGURE_WRITES_A_SECOND);
        not_before = MAX(not_before, tracker->status_written + interval);
    }
    if (now < not_before)
        tracker_schedule(tracker, not_before);
    else
        start_report(tracker, &status);
}
