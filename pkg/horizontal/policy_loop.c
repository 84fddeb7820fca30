#include "horizontal/policy_loop.h"

#include "base/clock.h"
#include "horizontal/load_loop.h"
#include "horizontal/reconcile.h"
#include "horizontal/scale_writer.h"
#include "horizontal/status_writer.h"

/* For a kind that we may not watch. */
#define POLL_INTERVAL (5 * TIME_SECOND)
#define POLL_HPA_INTERVAL (30 * TIME_SECOND)
/* Schedules go by the wall clock, which may be set while a timer runs. */
#define WALL_CLOCK_INTERVAL TIME_MINUTE
#define HPA_MANAGER "kube-controller-manager"

struct reconcile_job {
    struct job job;
    struct policy_state *state;
    const struct reconciler *reconciler;
    struct reconcile_request request;
    uint64_t write_epoch;
    struct reconcile_result result;
    bool watched; /* a change of the target will be announced */
};

static int64_t next_reconcile(const struct policy_state *state, bool watched, int64_t now) {
    if (state->problem.reason) return now + POLICY_RETRY_DELAY;
    if (watched) return TIME_NEVER;
    return now + (state->result.mode == POLICY_MODE_RESOURCES ? POLL_HPA_INTERVAL : POLL_INTERVAL);
}

static int64_t next_bounds(const struct policy_state *state, int64_t now) {
    int64_t until = state->result.bounds_until;
    if (!state->result.in_force || state->problem.reason || until == TIME_NEVER) return TIME_NEVER;
    return now + MIN(until - clock_wall(), WALL_CLOCK_INTERVAL);
}

/* Distributions run the HPA controller under names of their own, so it is also told by how it writes. */
static bool may_be_by_hpa(const struct reconcile_result *before, const struct reconcile_result *after) {
    const char *manager = after->changed_by.text;
    int64_t replicas = after->counts.replicas;
    bool in_bounds =
        rules_clamp(&before->rules, replicas) == replicas || rules_clamp(&after->rules, replicas) == replicas;
    return text_equal(manager, HPA_MANAGER) ||
           (after->changed_through_scale && in_bounds && !text_starts(manager, "kubectl"));
}

/* The HPA undoes these itself, however often, so they are only counted. It does nothing at zero. */
static void note_hpa_rival(struct policy_state *state, const struct reconcile_result *seen) {
    int64_t from = state->result.counts.replicas, to = seen->counts.replicas;
    if (!from || !to || seen->raised || text_equal(seen->changed_by.text, KUBE_FIELD_MANAGER) ||
        may_be_by_hpa(&state->result, seen))
        return;
    state->guard.manager = short_printf("%s", text_or(seen->changed_by.text, SCALE_UNNAMED_MANAGER));
    scale_guard_add_restore(&state->guard, clock_now());
    restores_add(&state->restores, clock_wall());
    events_post(state->engine->env->events, &kube_scale_policies, &state->policy->meta, EVENT_WARNING, "ReplicasReset",
                "%s set the replicas from %ld to %ld, over the policy's HPA", state->guard.manager.text, from, to);
}

/* A reconcile that overlapped a write of ours cannot tell whose count it saw. */
static void accept_count(struct policy_state *state, struct reconcile_job *job) {
    int64_t *seen = &job->result.counts.replicas, known = state->result.counts.replicas;
    if (job->request.names_manager && job->result.target && job->result.mode != POLICY_MODE_RESOURCES)
        scale_guard_note_reset(&state->guard, job->result.changed_by.text, clock_now());
    if (!job->result.target || !state->result.target || *seen == known) return;
    if (state->scaling || state->write_epoch != job->write_epoch) {
        *seen = known;
        state->dirty = true;
        return;
    }
    state->desired = REPLICAS_UNKNOWN;
    if (job->request.expected == REPLICAS_UNKNOWN) return;
    if (state->result.mode == POLICY_MODE_RESOURCES)
        note_hpa_rival(state, &job->result);
    else if (!job->result.raised)
        scale_guard_note_reset(&state->guard, job->result.changed_by.text, clock_now());
}

static void accept_result(struct policy_state *state, struct reconcile_job *job) {
    accept_count(state, job);
    const struct reconcile_result *last = &state->result, *next = &job->result;
    if (last->mode != next->mode || last->rules.min != next->rules.min || last->rules.max != next->rules.max)
        state->desired = REPLICAS_UNKNOWN;
    const struct scale_policy *before = state->reconciled;
    state->reconciled = record_retain(job->request.policy);
    reconcile_result_release(&state->result);
    state->result = job->result;
    job->result = (struct reconcile_result){0};
    policy_problem_clear(&state->problem);
    if (!state->scaling && state->write_epoch == job->write_epoch) state->writing_zero = false;

    const struct reconcile_result *result = &state->result;
    if (!result->in_force || !before || before->meta.generation != state->reconciled->meta.generation)
        state->desired = REPLICAS_UNKNOWN;
    if (result->in_force && result->mode == POLICY_MODE_FIXED) {
        state->desired = result->rules.min;
        state->desired_for = result->rules.sleeps ? limit_name(LIMIT_ASLEEP) : policy_mode_name(POLICY_MODE_FIXED);
    }

    load_loop_follow(state, before);
    record_release(before);
}

static bool run_reconcile(struct job *base, UNUSED struct error *err) {
    struct reconcile_job *job = (struct reconcile_job *)base;
    reconcile_policy(job->reconciler, &job->request, &job->result);
    job->watched = workloads_is_watched(job->reconciler->workloads, &job->request.policy->target);
    return true;
}

static void finish_reconcile(struct job *base) {
    struct reconcile_job *job = (struct reconcile_job *)base;
    struct policy_state *state = job->state;
    state->reconciling = false;
    if (!state->removed) {
        if (job->result.incomplete)
            policy_problem_set(&state->problem, job->result.problem.reason, job->result.problem.message);
        else
            accept_result(state, job);
        int64_t now = clock_now(), for_bounds = next_bounds(state, now);
        state->reconcile_at = MIN(next_reconcile(state, job->watched, now), for_bounds);
        policy_state_schedule(state, state->reconcile_at);
    }
    reconcile_result_release(&job->result);
    record_release(job->request.policy);
    settings_release(job->request.settings);
    policy_state_mark_due(state);
}

static void start_reconcile(struct policy_state *state) {
    struct horizontal *engine = state->engine;
    const struct reconcile_result *last = &state->result;
    struct reconcile_job *job = HEAP_NEW(struct reconcile_job);
    *job = (struct reconcile_job){
        .job = {.run = run_reconcile, .finish = finish_reconcile, .tenant = state->policy->meta.namespace},
        .state = state,
        .reconciler = &engine->reconciler,
        .request = {.policy = record_retain(state->policy),
                    .settings = settings_retain(engine->settings),
                    .expected = last->in_force ? last->counts.replicas : REPLICAS_UNKNOWN,
                    .names_manager = !state->reconciled && state->restores.len,
                    .vpas = engine->vpas,
                    .asleep = asleep_has(&engine->asleep, state->policy)},
        .write_epoch = state->write_epoch};
    state->reconciling = true;
    state->dirty = false;
    state->reconcile_at = TIME_NEVER;
    workqueue_add(engine->workqueue, QUEUE_RECONCILE, &job->job);
}

static void record_sleep(const struct policy_state *state) {
    if (!state->reconciled) return;
    bool may_sleep = state->load || reconcile_holds_asleep(&state->result);
    bool sleeps = may_sleep && (state->result.counts.replicas == 0 || state->desired == 0 || state->writing_zero);
    asleep_set(&state->engine->asleep, state->policy, sleeps ? state->result.target : NULL);
}

static void advance(struct policy_state *state) {
    struct horizontal *engine = state->engine;
    record_sleep(state);
    if (state->removed) {
        if (state->reconciling || state->readings || state->scaling || state->writing_status) return;
        if (!engine->stopping) asleep_abandon(&engine->asleep, state->policy);
        load_loop_end(state);
        policy_state_free(state);
        return;
    }
    /* A reconcile that ends the policy's rule must see our last write, or it could leave the target at zero. */
    if (state->dirty && !state->reconciling && !state->scaling) start_reconcile(state);
    int64_t now = clock_now();
    scale_writer_advance(state, now);
    status_writer_advance(state, now);
}

void policy_loop_advance(struct horizontal *engine) {
    for (struct policy_state *state; (state = engine->due);) {
        engine->due = state->next_due;
        state->is_due = false;
        advance(state);
    }
}

void policy_loop_beat(struct policy_state *state, int64_t now) {
    if (now >= state->reconcile_at)
        state->dirty = true;
    else
        policy_state_schedule(state, state->reconcile_at);
    if (state->load && !load_loop_beat(state, now) && !state->dirty) return;
    policy_state_mark_due(state);
}

void policy_loop_remove(struct policy_state *state) {
    struct horizontal *engine = state->engine;
    if (engine->waker && !engine->stopping) waker_forget(engine->waker, state->policy->meta.key);
    state->removed = true;
    policy_state_mark_due(state);
}
