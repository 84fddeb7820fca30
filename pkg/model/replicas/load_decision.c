#include "model/replicas/load_decision.h"

#include <math.h>
#include <stdlib.h>

/* A rollout's surge pods are ready too. Counting them would raise the rate limits and the peak of a panic. */
static int64_t ready_pods(const struct load_observation *seen) { return MIN(seen->ready, seen->current); }

static void set_activity(struct load_decision_state *state, enum activity activity, int64_t now) {
    if (activity != state->activity) state->activity_since = now;
    state->activity = activity;
}

void load_decision_init(struct load_decision_state *state, const struct load_rules *rules,
                        const struct load_target *targets, size_t count, const struct load_observation *seen,
                        int64_t now) {
    *state = (struct load_decision_state){
        .loads = {.items = heap_alloc(sizeof(struct load_track) * count), .len = count}, .last_current = seen->current};
    load_decision_set_rules(state, rules, targets, seen, now);
}

void load_decision_release(struct load_decision_state *state) {
    for (size_t i = 0; i < state->loads.len; i++) kpa_release(&state->loads.items[i].kpa);
    free(state->loads.items);
}

void load_decision_set_rules(struct load_decision_state *state, const struct load_rules *rules,
                             const struct load_target *targets, const struct load_observation *seen, int64_t now) {
    state->rules = *rules;
    for (size_t i = 0; i < state->loads.len; i++) {
        struct load_track *track = &state->loads.items[i];
        track->rules = *rules;
        track->rules.target = targets[i].per_pod;
        track->is_resource = targets[i].is_resource;
        if (track->is_resource) {
            track->rules.utilization_percent = PERCENT;
            track->rules.activation_scale = 1;
        }
        if (kpa_fits(&track->kpa, rules)) continue;
        kpa_release(&track->kpa);
        kpa_init(&track->kpa, rules, now / TIME_SECOND, ready_pods(seen));
        track->gap_filler = (struct gap_filler){0};
    }
}

void load_track_accept(struct load_track *track, double load, enum reading_extent extent, int64_t now) {
    gap_filler_accept(&track->gap_filler, &track->kpa, now / TIME_SECOND, load, extent);
}

/* Returns whether any load is in panic. */
static bool tick_loads(struct load_decision_state *state, const struct load_observation *seen, int64_t now) {
    bool panicking = false;
    for (size_t i = 0; i < state->loads.len; i++) {
        struct load_track *track = &state->loads.items[i];
        const struct kpa_facts facts = {.second = now / TIME_SECOND,
                                        .ready = ready_pods(seen),
                                        .current = seen->current,
                                        .is_stale = track->gap_filler.is_stale};
        gap_filler_fill(&track->gap_filler, &track->kpa, facts.second);
        track->answer = kpa_tick(&track->kpa, &track->rules, &facts);
        if (track->is_resource && track->answer.desired == 1) track->answer.desired = 0;
        panicking = panicking || track->answer.panicking;
    }
    return panicking;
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

/* A part of the load that already calls for growth is enough to grow. */
static struct limited_count without_whole_data(const struct load_track *track, int64_t current) {
    const struct gap_filler *readings = &track->gap_filler;
    int64_t fallback = readings->failures >= FALLBACK_FAILURES ? track->rules.fallback : 0;
    if (!readings->is_stale && track->answer.desired > MAX(current, fallback))
        return (struct limited_count){track->answer.desired, track->answer.limit};
    if (fallback > 0 && fallback >= current) return (struct limited_count){fallback, LIMIT_FALLBACK};
    return (struct limited_count){REPLICAS_UNKNOWN, LIMIT_NO_DATA};
}

static struct limited_count guard_shrinking(const struct load_decision_state *state, const struct load_track *track,
                                            int64_t current, int64_t now) {
    if (!gap_filler_is_good(&track->gap_filler)) return without_whole_data(track, current);
    if (track->answer.desired < current) {
        if (now / TIME_SECOND < gap_filler_trusted_at(&track->gap_filler, &track->kpa))
            return (struct limited_count){current, LIMIT_SHORT_HISTORY};
        if (now < state->starting_until) return (struct limited_count){current, LIMIT_PODS_STARTING};
    }
    return (struct limited_count){track->answer.desired, track->answer.limit};
}

/* Only a load that asks for more than the present count outranks an unknown one. */
static double rank_of(struct limited_count count, int64_t current) {
    return count.replicas == REPLICAS_UNKNOWN ? (double)current + 0.5 : (double)count.replicas;
}

static double stable_need(const struct load_track *track) {
    return ceil(track->answer.stable / rules_goal(&track->rules));
}

/* Of loads with the same count, the one that needs the most pods decides, and else the one that decided before. */
static struct limited_count highest_count(struct load_decision_state *state, int64_t current, int64_t now) {
    if (state->rules.sleeps) return (struct limited_count){0, LIMIT_ASLEEP};
    if (!state->loads.len) return (struct limited_count){REPLICAS_UNKNOWN, LIMIT_NO_DATA};
    const struct load_track *tracks = state->loads.items;
    size_t before = state->deciding;
    struct limited_count highest = guard_shrinking(state, &tracks[before], current, now);
    for (size_t i = 0; i < state->loads.len; i++) {
        if (i == before) continue;
        struct limited_count count = guard_shrinking(state, &tracks[i], current, now);
        double lead = rank_of(count, current) - rank_of(highest, current);
        if (lead < 0 || (lead == 0 && stable_need(&tracks[i]) <= stable_need(&tracks[state->deciding]))) continue;
        highest = count;
        state->deciding = i;
    }
    return highest;
}

static struct limited_count keep_reachable(const struct load_decision_state *state, struct limited_count goal,
                                           const struct load_observation *seen, int64_t now) {
    if ((goal.replicas == REPLICAS_UNKNOWN ? seen->current : goal.replicas) > 0) return goal;
    if (now < state->needed_until) return (struct limited_count){state->rules.activation_scale, LIMIT_CONNECTION};
    return seen->route_broken && seen->current == 0 ? (struct limited_count){1, LIMIT_NO_ROUTE} : goal;
}

struct load_decision load_decision_tick(struct load_decision_state *state, const struct load_observation *seen,
                                        int64_t now) {
    bool panicking = tick_loads(state, seen, now);
    follow_observation(state, seen, panicking, now);
    struct limited_count goal = keep_reachable(state, highest_count(state, seen->current, now), seen, now);
    struct kpa_answer answer = state->loads.len ? state->loads.items[state->deciding].answer : (struct kpa_answer){0};
    answer.panicking = panicking;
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
                                  .load = state->deciding,
                                  .answer = answer,
                                  .activity = outcome.activity,
                                  .zero_in = outcome.zero_in,
                                  .wants_route = state->rules.needs_route &&
                                                 (facts.ready == 0 || activity_is_asleep(outcome.activity))};
}
