#include "horizontal/policy_state.h"

#include "base/clock.h"

_Static_assert((int)KEPT_RESTORES == (int)SCALE_MAX_RESTORES, "a status holds all that the guard counts");

void policy_state_mark_due(struct policy_state *state) {
    if (state->is_due) return;
    state->is_due = true;
    state->next_due = state->engine->due;
    state->engine->due = state;
}

static void inherit_restores(struct policy_state *state) {
    const struct restores stored = policy_restores(state->policy);
    int64_t now = clock_now(), wall_time = clock_wall();
    VEC_EACH (time, &stored) {
        int64_t age = MAX(wall_time - *time, 0);
        if (age >= SCALE_RESTORE_PERIOD) continue;
        restores_add(&state->restores, *time);
        scale_guard_add_restore(&state->guard, now - age);
    }
}

struct policy_state *policy_state_open(struct horizontal *engine, const struct scale_policy *policy) {
    struct policy_state *state = HEAP_NEW(struct policy_state);
    *state = (struct policy_state){.engine = engine,
                                   .key = heap_copy(policy->meta.key),
                                   .policy = record_retain(policy),
                                   .dirty = true,
                                   .reconcile_at = TIME_NEVER,
                                   .desired = REPLICAS_UNKNOWN,
                                   .dry_run_count = REPLICAS_UNKNOWN,
                                   .changes = policy->status.changes};
    inherit_restores(state);
    asleep_claim(&engine->asleep, policy);
    policy_state_mark_due(state);
    return state;
}

void policy_state_update(struct policy_state *state, const struct scale_policy *policy) {
    if (!policy_asks_the_same(policy, state->policy)) {
        state->dirty = true;
        state->guard = (struct scale_guard){0};
        state->restores = (struct restores){0};
    }
    const struct scale_policy *before = state->policy;
    state->policy = record_retain(policy);
    record_release(before);
    policy_state_mark_due(state);
}

void policy_state_invalidate(struct policy_state *state) {
    state->dirty = true;
    policy_state_mark_due(state);
}

void policy_state_schedule(const struct policy_state *state, int64_t at) {
    if (at != TIME_NEVER)
        state->engine->next_beat = MIN(state->engine->next_beat, (at + TIME_SECOND - 1) / TIME_SECOND * TIME_SECOND);
}

void policy_state_free(struct policy_state *state) {
    reconcile_result_release(&state->result);
    policy_problem_clear(&state->problem);
    policy_problem_clear(&state->write_failure);
    record_release(state->reconciled);
    record_release(state->policy);
    free(state->key);
    free(state);
}
