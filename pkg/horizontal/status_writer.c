#include "horizontal/status_writer.h"

#include "base/clock.h"
#include "horizontal/load_loop.h"
#include "horizontal/scale_writer.h"
#include "horizontal/status.h"

/* Figures that merely move are written this often at most, and less often when there are many policies. */
#define FIGURES_INTERVAL (10 * TIME_SECOND)
enum { FIGURE_WRITES_A_SECOND = 20 };

struct status_job {
    struct job job;
    struct policy_state *state;
    const struct reconciler *reconciler;
    const struct scale_policy *policy;
    struct buf status;
};

static const struct condition activities[] = {
    [ACTIVITY_ACTIVATING] = {.type = POLICY_ACTIVE,
                             .status = CONDITION_UNKNOWN,
                             .reason = "Queued",
                             .message = "too few pods are ready"},
    [ACTIVITY_ACTIVE] = {.type = POLICY_ACTIVE,
                         .status = CONDITION_TRUE,
                         .reason = "Serving",
                         .message = "pods are ready for traffic"},
    [ACTIVITY_IDLE] = {.type = POLICY_ACTIVE,
                       .status = CONDITION_FALSE,
                       .reason = "NoTraffic",
                       .message = "the target is not receiving traffic"},
    [ACTIVITY_TIMED_OUT] = {.type = POLICY_ACTIVE,
                            .status = CONDITION_FALSE,
                            .reason = "TimedOut",
                            .message = "no pod became ready within progress-deadline"},
};

static struct condition describe_sources(const struct load_state *load, struct arena *arena) {
    struct condition known = {
        .type = POLICY_LOAD_KNOWN, .status = CONDITION_TRUE, .reason = "Read", .message = "the last reading was good"};
    size_t count = load->history.loads.len;
    for (size_t i = 0; i < count; i++) {
        const struct policy_problem *failure = &load->readers[i].failure;
        if (failure->reason)
            return (struct condition){
                .type = POLICY_LOAD_KNOWN,
                .status = CONDITION_FALSE,
                .reason = failure->reason,
                .message = count > 1 ? arena_printf(arena, "load %zu: %s", i + 1, failure->message) : failure->message};
        if (!load->readers[i].read_at)
            known = (struct condition){.type = POLICY_LOAD_KNOWN,
                                       .status = CONDITION_UNKNOWN,
                                       .reason = "FirstReading",
                                       .message = "the first reading is not in yet"};
    }
    return known;
}

static void describe_each_load(const struct load_state *load, struct status_draft *draft) {
    struct decision_status *decision = &draft->status.decision;
    decision->deciding = load->decision.load;
    for (size_t i = 0; i < load->history.loads.len; i++) {
        const struct load_track *track = &load->history.loads.items[i];
        *VEC_PUSH(draft->arena, &decision->loads) = (struct load_status){.load_time = load->readers[i].read_at,
                                                                         .load = track->gap_filler.reading,
                                                                         .stable = track->answer.stable,
                                                                         .goal = rules_goal(&track->rules),
                                                                         .failure = load->readers[i].failure.reason};
    }
}

static struct condition describe_route(const struct wake_state *wake) {
    if (*wake->problem)
        return (struct condition){
            .type = POLICY_WAKEABLE, .status = CONDITION_FALSE, .reason = "NoWakeRoute", .message = wake->problem};
    if (wake->published)
        return (struct condition){.type = POLICY_WAKEABLE,
                                  .status = CONDITION_TRUE,
                                  .reason = "RoutePublished",
                                  .message = "the Service leads to the controller"};
    return (struct condition){.type = POLICY_WAKEABLE,
                              .status = CONDITION_TRUE,
                              .reason = "OutOfPath",
                              .message = "the Service leads to its pods alone"};
}

static void describe_waking(const struct wake_state *wake, struct status_draft *draft) {
    struct policy_status *status = &draft->status;
    const char *state = status->replicas == 0 ? "Sleeping" : status->ready == 0 ? "Waking" : "Awake";
    status->wake = (struct wake_status){.state = state,
                                        .held = wake->held,
                                        .relayed = wake->relayed,
                                        .refused = wake->refused,
                                        .last_cold_start = wake->last_cold_start};
    status_draft_condition(draft, describe_route(wake));
}

static void describe_decision(const struct policy_state *state, struct status_draft *draft, int64_t now) {
    const struct load_state *load = state->load;
    const struct load_decision *decision = &load->decision;
    const struct load_track *track = &load->history.loads.items[decision->load];
    int64_t decided = draft->now - (now - load->decided_at);
    draft->status.desired = decision->replicas;
    draft->status.decision =
        (struct decision_status){.time = decided,
                                 .load_time = load->readers[decision->load].read_at,
                                 .load = track->gap_filler.reading,
                                 .stable = decision->answer.stable,
                                 .panic = decision->answer.panic,
                                 .goal = rules_goal(&track->rules),
                                 .panicking = decision->answer.panicking,
                                 .limit = limit_name(decision->limit),
                                 .zero_time = decision->zero_in < 0 ? 0 : decided + decision->zero_in};
    if (load->history.loads.len > 1) describe_each_load(load, draft);
    status_draft_condition(draft, describe_sources(load, draft->arena));
}

static void describe_load(const struct policy_state *state, struct status_draft *draft, int64_t now) {
    const struct load_state *load = state->load;
    if (load->history.loads.len) describe_decision(state, draft, now);
    status_draft_condition(draft, activities[load->decision.activity]);
    if (state->engine->waker && load->history.rules.needs_route) describe_waking(&load->wake, draft);
}

static void describe_problems(const struct policy_state *state, struct status_draft *draft, int64_t now) {
    const struct policy_problem *problem = state->problem.reason ? &state->problem : &state->write_failure;
    if (problem->reason) {
        status_draft_condition(draft, (struct condition){.type = POLICY_READY,
                                                         .status = CONDITION_FALSE,
                                                         .reason = problem->reason,
                                                         .message = problem->message});
    } else if (scale_writer_is_contested(state, now)) {
        bool hidden =
            state->result.counts.replicas == 0 && text_equal(state->guard.manager.text, SCALE_UNNAMED_MANAGER);
        const char *message =
            arena_printf(draft->arena,
                         "%s keeps resetting the replicas, which were restored %d times in ten minutes and now stay as "
                         "it sets them; make it leave spec.replicas alone%s",
                         state->guard.manager.text, SCALE_MAX_RESTORES,
                         hidden ? " (it sets zero through /scale, as `kubectl scale --replicas 0` does, for which only "
                                  "the audit log records a name)"
                                : "");
        status_draft_condition(draft, (struct condition){.type = POLICY_READY,
                                                         .status = CONDITION_FALSE,
                                                         .reason = "ReplicasConflict",
                                                         .message = message});
    } else if (state->result.in_force && state->result.mode == POLICY_MODE_RESOURCES && *state->guard.manager.text &&
               scale_guard_is_spent(&state->guard, now)) {
        const char *message = arena_printf(draft->arena,
                                           "%s keeps resetting the replicas that the HPA sets, %d times or more in ten "
                                           "minutes; make it leave spec.replicas alone",
                                           state->guard.manager.text, SCALE_MAX_RESTORES);
        status_draft_condition(draft, (struct condition){.type = POLICY_READY,
                                                         .status = CONDITION_FALSE,
                                                         .reason = "ReplicasConflict",
                                                         .message = message});
        policy_state_schedule(state, state->guard.restores[0] + SCALE_RESTORE_PERIOD);
    }
}

static struct policy_status describe(const struct policy_state *state, struct arena *arena, int64_t now) {
    struct status_draft draft = status_draft_start(&state->result, state->policy, arena, clock_wall());
    draft.status.changes = state->changes;
    draft.status.restores = state->restores;
    if (state->load) describe_load(state, &draft, now);
    /* The mark of a sleeping target stays until a reconcile has dealt with it. */
    if (!state->reconciled && policy_status_is_asleep(draft.stored))
        status_draft_condition(&draft, conditions_get(&draft.stored->conditions, POLICY_ACTIVE));
    describe_problems(state, &draft, now);
    return draft.status;
}

static void warn_once(struct policy_state *state, struct condition ready) {
    bool wrong = ready.status == CONDITION_FALSE && !state->policy->paused;
    if (once_is_news(&state->ready_warning, wrong ? ready.reason : NULL))
        events_post(state->engine->env->events, &kube_scale_policies, &state->policy->meta, EVENT_WARNING, ready.reason,
                    "%s", ready.message);
}

static bool run_write(struct job *base, struct error *err) {
    struct status_job *job = (struct status_job *)base;
    return policy_status_write(job->reconciler, &job->policy->meta, job->status.ptr, err) ||
           err->kind == ERROR_NOT_FOUND;
}

static void finish_write(struct job *base) {
    struct status_job *job = (struct status_job *)base;
    struct policy_state *state = job->state;
    const struct record *meta = &job->policy->meta;
    state->writing_status = false;
    state->status_written = clock_now();
    if (base->ok) once_clear(&state->status_warning);
    if (!base->ok && !state->removed)
        once_warn(&state->status_warning, "write the status of ScalePolicy %s: %s", meta->key, base->err.message);

    const struct scale_policy *stored = cache_get(job->reconciler->policies, meta->namespace, meta->name);
    bool took_hold =
        stored && text_equal(stored->meta.uid, meta->uid) && !text_equal(stored->meta.version, meta->version);
    if (took_hold && !state->removed) policy_state_update(state, stored);
    if (!base->ok || !took_hold) state->status_at = state->status_written + POLICY_RETRY_DELAY;
    record_release(stored);
    record_release(job->policy);
    buf_release(&job->status);
    policy_state_mark_due(state);
}

static void start_write(struct policy_state *state, const struct policy_status *status) {
    struct status_job *job = HEAP_NEW(struct status_job);
    *job =
        (struct status_job){.job = {.run = run_write, .finish = finish_write, .tenant = state->policy->meta.namespace},
                            .state = state,
                            .reconciler = &state->engine->reconciler,
                            .policy = record_retain(state->policy)};
    policy_status_encode(status, &job->status);
    state->writing_status = true;
    workqueue_add(state->engine->workqueue, QUEUE_STATUS, &job->job);
}

/* Whether there is a settled view of the policy's present spec. */
static bool is_settled(const struct policy_state *state) {
    if (state->writing_status || state->scaling) return false;
    if (state->problem.reason) return true;
    return policy_state_is_current(state) && load_loop_is_settled(state);
}

void status_writer_advance(struct policy_state *state, int64_t now) {
    struct horizontal *engine = state->engine;
    if (!is_settled(state)) return;
    arena_reset(&engine->scratch);
    struct policy_status status = describe(state, &engine->scratch, now);
    warn_once(state, conditions_get(&status.conditions, POLICY_READY));
    enum status_change difference = policy_status_compare(&status, &state->policy->status);
    if (difference == STATUS_SAME || engine->env->dry_run != DRY_RUN_NONE) return;

    int64_t not_before = state->status_at;
    if (difference == STATUS_DRIFTED && state->status_written) {
        int64_t interval = MAX(FIGURES_INTERVAL, (int64_t)engine->states.len * TIME_SECOND / FIGURE_WRITES_A_SECOND);
        not_before = MAX(not_before, state->status_written + interval);
    }
    if (now < not_before)
        policy_state_schedule(state, not_before);
    else
        start_write(state, &status);
}
