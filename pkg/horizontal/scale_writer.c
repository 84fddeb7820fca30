#include "horizontal/scale_writer.h"

#include "base/clock.h"
#include "horizontal/load_loop.h"

struct scale_job {
    struct job job;
    struct policy_state *state;
    struct kube *kube;
    const struct workload *target;
    struct scale_change change;
    const char *reason;
};

static bool wants_change(const struct policy_state *state) {
    return state->result.in_force && state->desired != REPLICAS_UNKNOWN &&
           state->desired != state->result.counts.replicas &&
           !(state->engine->frozen && state->desired < state->result.counts.replicas);
}

bool scale_writer_is_contested(const struct policy_state *state, int64_t now) {
    return wants_change(state) && !scale_guard_allows(&state->guard, now);
}

static bool run_write(struct job *base, struct error *err) {
    struct scale_job *job = (struct scale_job *)base;
    struct scale_target target = scale_target_of(job->target);
    return scale_write(job->kube, &target, &job->change, err);
}

static void note_written(struct policy_state *state, const struct scale_job *job) {
    const struct scale_change *change = &job->change;
    engine_count_decision(HORIZONTAL, change->to > change->from ? "scale_up" : "scale_down");
    events_post(state->engine->env->events, &kube_scale_policies, &state->policy->meta, EVENT_NORMAL, "Scaled",
                "scaled %s %s from %ld to %ld (%s)", job->target->resource->kind, job->target->meta.name, change->from,
                change->to, job->reason);
    if (state->engine->env->dry_run != DRY_RUN_NONE) {
        state->dry_run_count = change->to;
        return;
    }
    state->result.counts.replicas = change->to;
    if (state->guard.reset_at) restores_add(&state->restores, clock_wall());
    scale_guard_note_write(&state->guard, clock_now());
    replica_changes_add(&state->changes, (struct replica_change){.time = clock_wall(),
                                                                 .from = change->from,
                                                                 .to = change->to,
                                                                 .reason = short_printf("%s", job->reason)});
    /* A connection may have come while the last pod was being taken away. */
    if (change->to == 0 && !state->removed) load_loop_react(state);
}

static void finish_write(struct job *base) {
    struct scale_job *job = (struct scale_job *)base;
    struct policy_state *state = job->state;
    state->scaling = false;
    if (base->ok || base->err.kind == ERROR_CONFLICT) state->writing_zero = false;
    state->write_epoch++;
    policy_problem_clear(&state->write_failure);
    if (base->ok) {
        note_written(state, job);
    } else if (base->err.kind == ERROR_CONFLICT) {
        state->desired = REPLICAS_UNKNOWN;
        state->dirty = true;
    } else {
        policy_problem_set(&state->write_failure, "ScaleFailed", base->err.message);
        state->write_at = clock_now() + POLICY_RETRY_DELAY / 2;
    }
    record_release(job->target);
    policy_state_mark_due(state);
}

static void start_write(struct policy_state *state) {
    const struct workload *target = state->result.target;
    int64_t from = state->result.counts.replicas;
    struct scale_job *job = HEAP_NEW(struct scale_job);
    *job = (struct scale_job){.job = {.run = run_write, .finish = finish_write, .tenant = target->meta.namespace},
                              .state = state,
                              .kube = state->engine->env->kube,
                              .target = record_retain(target),
                              .change = {.from = from,
                                         .to = state->desired,
                                         .version = target->replicas == from ? target->meta.version : NULL,
                                         .urgent = from == 0},
                              .reason = state->desired_for};
    state->scaling = true;
    state->writing_zero = state->desired == 0;
    state->write_epoch++;
    workqueue_add(state->engine->workqueue, job->change.urgent ? QUEUE_WAKE : QUEUE_SCALE, &job->job);
}

void scale_writer_advance(struct policy_state *state, int64_t now) {
    if (!wants_change(state)) {
        policy_problem_clear(&state->write_failure);
        return;
    }
    if (state->scaling || state->desired == state->dry_run_count) return;
    /* Growing can go by what was last known. Shrinking waits for facts that are current. */
    bool facts_are_current = !state->problem.reason && !state->reconciling && !state->engine->list_failure.kind;
    if (!policy_state_is_current(state) || (state->desired < state->result.counts.replicas && !facts_are_current))
        return;
    int64_t not_before =
        scale_writer_is_contested(state, now) ? state->guard.restores[0] + SCALE_RESTORE_PERIOD : state->write_at;
    if (now < not_before)
        policy_state_schedule(state, not_before);
    else
        start_write(state);
}
