#include "model/replicas/load_decision.h"

/* A rollout's surge pods are ready too. Counting them would raise the rate limits and the peak of a panic. */
static int64_t ready_pods(const struct load_observation *seen) { return MIN(seen->ready, seen->current); }

static void set_activity(struct load_decision_state *state, enum activity activity, int64_t now) {
    if (activity != state->activity) state->activity_since = now;
    state->activity = activity;
}

void load_decision_init(struct load_decision_state *state, const struct load_rules *rules,
                        const struct load_observation *seen, int64_t now) {
    *state = (struct load_decision_state){.rules = *rules, .last_current = seen->current};
    kpa_init(&state->kpa, rules, now / TIME_SECOND, ready_pods(seen));
}

void load_decision_release(struct load_decision_state *state) { kpa_release(&state->kpa); }

void load_decision_set_rules(struct load_decision_state *state, const struct load_rules *rules,
                             const struct load_observation *seen, int64_t now) {
    state->rules = *rules;
    if (kpa_fits(&state->kpa, rules)) return;
    kpa_release(&state->kpa);
    kpa_init(&state->kpa, rules, now / TIME_SECOND, ready_pods(seen));
    state->gap_filler = (struct gap_filler){0};
}

void load_decision_accept(struct load_decision_state *state, double load, int64_t now) {
    gap_filler_accept(&state->gap_filler, &state->kpa, now / TIME_SECOND, load);
}

static void follow_observation(struct load_decision_state *state, const struct load_observation *seen, bool panicking,
                               int64_t now) {
    /* Whoever brings a sleeping workload up has woken it, and whoever takes its last pod has put it to sleep. */
    if (state->last_current == 0 && seen->current > 0 && activity_is_asleep(state->activity))
        set_activity(state, ACTIVITY_ACTIVATING, now);
    if (state->last_current > 0 && seen->current == 0 && !activity_is_asleep(state->activity))
        set_activity(state, ACTIVITY_IDLE, now);
    state->last_current = seen->current;

    if (seen->connected) state->needed_until = now + state->rules.stable_window;
    if (seen->ready >= seen->current)
        state->starting_until = 0;
    else if (panicking)
        state->starting_until = now + state->rules.progress_deadline;
}

static struct limited_count without_data(const struct load_decision_state *state, int64_t current) {
    if (state->gap_filler.failures >= FALLBACK_FAILURES && state->rules.fallback > 0 &&
        state->rules.fallback >= current)
        return (struct limited_count){state->rules.fallback, LIMIT_FALLBACK};
    return (struct limited_count){REPLICAS_UNKNOWN, LIMIT_NO_DATA};
}

static struct limited_count guard_shrinking(const struct load_decision_state *state, struct kpa_answer answer,
                                            int64_t current, int64_t now) {
    if (state->rules.sleeps) return (struct limited_count){0, LIMIT_ASLEEP};
    if (!gap_filler_is_good(&state->gap_filler)) return without_data(state, current);
    if (answer.desired < current) {
        if (now / TIME_SECOND < gap_filler_trusted_at(&state->gap_filler, &state->kpa))
            return (struct limited_count){current, LIMIT_SHORT_HISTORY};
        if (now < state->starting_until) return (struct limited_count){current, LIMIT_PODS_STARTING};
    }
    return (struct limited_count){answer.desired, answer.limit};
}

static struct limited_count keep_reachable(const struct load_decision_state *state, struct limited_count goal,
                                           const struct load_observation *seen, int64_t now) {
    if ((goal.replicas == REPLICAS_UNKNOWN ? seen->current : goal.replicas) > 0) return goal;
    if (now < state->needed_until) return (struct limited_count){state->rules.activation_scale, LIMIT_CONNECTION};
    return seen->route_broken && seen->current == 0 ? (struct limited_count){1, LIMIT_NO_ROUTE} : goal;
}

struct load_decision load_decision_tick(struct load_decision_state *state, const struct load_observation *seen,
                                        int64_t now) {
    gap_filler_fill(&state->gap_filler, &state->kpa, now / TIME_SECOND);
    struct kpa_answer answer = kpa_tick(&state->kpa, &state->rules, now / TIME_SECOND, ready_pods(seen));
    follow_observation(state, seen, answer.panicking, now);
    struct limited_count goal = keep_reachable(state, guard_shrinking(state, answer, seen->current, now), seen, now);
    /* Raising the goal, and not only the outcome, keeps the workload from turning idle and being rerouted. */
    if (seen->frozen && goal.replicas != REPLICAS_UNKNOWN && goal.replicas < seen->current)
        goal = (struct limited_count){seen->current, LIMIT_FROZEN};

    const struct zero_rules_facts facts = {.want = goal.replicas,
                                           .current = seen->current,
                                           .ready = ready_pods(seen),
                                           .activity = state->activity,
                                           .activity_age = now - state->activity_since,
                                           .route_age = seen->route_age};
    struct zero_rules_outcome outcome = zero_rules_decide(&facts, &state->rules);
    if (seen->frozen && outcome.replicas < seen->current) {
        outcome.replicas = seen->current;
        outcome.limit = LIMIT_FROZEN;
    }
    set_activity(state, outcome.activity, now);
    return (struct load_decision){.replicas = outcome.replicas,
                                  .limit = outcome.limit != LIMIT_NONE ? outcome.limit : goal.limit,
                                  .answer = answer,
                                  .activity = outcome.activity,
                                  .zero_in = outcome.zero_in,
                                  .wants_route = state->rules.needs_route &&
                                                 (facts.ready == 0 || activity_is_asleep(outcome.activity))};
}
