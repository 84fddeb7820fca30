#include "model/replicas/simulation.h"

#include <math.h>

#include "model/replicas/load_decision.h"

struct simulation_run {
    const struct simulation *simulation;
    struct load_rules rules; /* with the bounds of the moment */
    struct load_target target;
    int64_t bounds_until;
    const struct trace_row *next_row;
    struct simulated_second now;
    /* The ready pods are those that have been wanted all through the start-up time. Counts go in negated. */
    struct recent_max fewest;
    struct simulation_summary summary;
};

static int64_t first_second(const struct trace *trace) { return trace->items[0].time / TIME_SECOND; }

int64_t simulation_seconds(const struct trace *trace) {
    return trace->items[trace->len - 1].time / TIME_SECOND - first_second(trace) + 1;
}

/* Returns whether the rules may have changed. */
static bool follow_timetable(struct simulation_run *run, int64_t elapsed) {
    const struct simulation *simulation = run->simulation;
    if (!simulation->timetable) return false;
    int64_t now = (first_second(simulation->trace) + elapsed) * TIME_SECOND;
    if (now < run->bounds_until) return false;
    bounds_apply(timetable_bounds(simulation->timetable, now), &run->rules);
    run->bounds_until = timetable_next_edge(simulation->timetable, now);
    return true;
}

static int64_t within_bounds(const struct simulation_run *run, int64_t pods) {
    return run->rules.sleeps ? 0 : rules_clamp(&run->rules, pods);
}

/* The next row of this second, or NULL. */
static const struct trace_row *take_row(struct simulation_run *run, int64_t elapsed) {
    const struct trace *trace = run->simulation->trace;
    const struct trace_row *row = run->next_row;
    if (row == trace->items + trace->len || row->time / TIME_SECOND - first_second(trace) > elapsed) return NULL;
    if (!isnan(row->value)) run->now.load = row->value;
    run->next_row++;
    return row;
}

static void start_with(struct simulation_run *run, int64_t pods) {
    run->now.pods = run->now.ready = pods;
    recent_max_init(&run->fewest, run->simulation->startup_time / TIME_SECOND + 1);
    recent_max_add(&run->fewest, -1, -pods);
}

static void end_second(struct simulation_run *run, int64_t elapsed, int64_t pods_before) {
    const struct simulation *simulation = run->simulation;
    struct simulated_second *now = &run->now;
    struct simulation_summary *summary = &run->summary;
    now->second = elapsed + (simulation->trace->has_dates ? 0 : first_second(simulation->trace));
    now->ready = -recent_max_add(&run->fewest, elapsed, -now->pods);
    summary->pod_seconds += now->pods;
    summary->short_seconds += now->load > (double)now->ready * simulation->rules.target;
    summary->zero_seconds += now->pods == 0;
    summary->panic_seconds += now->answer.panicking;
    summary->changes += now->pods != pods_before;
    summary->most_pods = MAX(summary->most_pods, now->pods);
    summary->most_load = fmax(summary->most_load, now->load);
    simulation->visit(simulation->context, now);
}

static void replay(struct simulation_run *run) {
    const struct load_rules *rules = &run->rules;
    const struct trace_row *first_count = run->next_row;
    while (first_count->ready < 0) first_count++;
    struct simulated_second *now = &run->now;
    int64_t recorded = first_count->ready;
    start_with(run, within_bounds(run, recorded));
    struct kpa kpa;
    kpa_init(&kpa, rules, 0, recorded);
    for (int64_t second = 0; second < run->summary.seconds; second++) {
        int64_t before = now->pods;
        if (follow_timetable(run, second)) now->pods = within_bounds(run, now->pods);
        for (const struct trace_row *row; (row = take_row(run, second));) {
            if (!isnan(row->value)) kpa_record(&kpa, second, row->value);
            if (row->ready >= 0) recorded = row->ready;
        }
        now->ticked = second % TICK_SECONDS == 0;
        if (now->ticked)
            now->answer = kpa_tick(
                &kpa, rules, &(struct kpa_facts){.second = second, .ready = recorded, .current = REPLICAS_UNKNOWN});
        if (now->ticked && now->answer.desired != REPLICAS_UNKNOWN)
            now->pods = now->answer.desired = within_bounds(run, now->answer.desired);
        run->summary.recorded_pod_seconds += recorded;
        run->summary.recorded_short_seconds += now->load > (double)recorded * rules->target;
        end_second(run, second, before);
    }
    kpa_release(&kpa);
}

static int64_t pods_at_start(const struct simulation_run *run) {
    const struct load_rules *rules = &run->rules;
    const struct trace_row *row = run->next_row;
    while (isnan(row->value)) row++;
    int64_t needed = (int64_t)fmin(ceil(row->value / rules_goal(rules)), (double)MAX_REPLICAS);
    return within_bounds(run, needed ? MAX(needed, rules->activation_scale) : 0);
}

/* As in the controller, sleep takes the pods at once, and the load's history begins anew after it. */
static void take_bounds(struct simulation_run *run, struct load_decision_state *state, int64_t second) {
    struct simulated_second *now = &run->now;
    if (run->rules.sleeps) now->pods = now->ready = 0;
    const struct load_observation seen = {.current = now->pods, .ready = now->ready};
    if (run->rules.sleeps == state->rules.sleeps) {
        load_decision_set_rules(state, &run->rules, &run->target, &seen, second * TIME_SECOND);
        return;
    }
    load_decision_release(state);
    load_decision_init(state, &run->rules, &run->target, 1, &seen, second * TIME_SECOND);
    if (!isnan(now->load)) load_track_accept(state->loads.items, now->load, READING_WHOLE, second * TIME_SECOND);
}

static void model(struct simulation_run *run) {
    struct simulated_second *now = &run->now;
    start_with(run, pods_at_start(run));
    struct load_decision_state state;
    load_decision_init(&state, &run->rules, &run->target, 1,
                       &(struct load_observation){.current = now->pods, .ready = now->ready}, 0);
    for (int64_t second = 0; second < run->summary.seconds; second++) {
        int64_t before = now->pods;
        if (follow_timetable(run, second)) take_bounds(run, &state, second);
        for (const struct trace_row *row; (row = take_row(run, second));)
            isnan(row->value) ? load_track_fail(state.loads.items)
                              : load_track_accept(state.loads.items, row->value, READING_WHOLE, second * TIME_SECOND);
        now->ticked = second % TICK_SECONDS == 0;
        if (now->ticked) {
            struct load_decision decision = load_decision_tick(
                &state, &(struct load_observation){.current = now->pods, .ready = now->ready}, second * TIME_SECOND);
            now->pods = decision.replicas;
            now->answer = decision.answer;
            if (decision.answer.desired != REPLICAS_UNKNOWN) now->answer.desired = decision.replicas;
        }
        end_second(run, second, before);
    }
    load_decision_release(&state);
}

struct simulation_summary simulation_run(const struct simulation *simulation) {
    struct simulation_run run = {.simulation = simulation,
                                 .rules = simulation->rules,
                                 .target = {.per_pod = simulation->rules.target},
                                 .next_row = simulation->trace->items,
                                 .now.load = NAN,
                                 .summary.seconds = simulation_seconds(simulation->trace)};
    follow_timetable(&run, 0);
    (simulation->trace->has_ready ? replay : model)(&run);
    recent_max_release(&run.fewest);
    return run.summary;
}
