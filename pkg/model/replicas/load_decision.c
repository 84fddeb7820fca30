#include "model/replicas/load_decision.h"

struct size_goal {
    int64_t replicas;
    enum limit limit;
};

/* A rollout's surge pods are ready too. Counting them would raise the rate limits and the peak of a panic. */
static int64_t ready_pods(const struct observation *seen) { return MIN(seen->ready, seen->current); }

static void set_activity(struct governor *governor, enum activity activity, int64_t now) {
    if (activity != governor->activity) governor->activity_since = now;
    governor->activity = activity;
}

void governor_init(struct governor *governor, const struct load_rules *rules, const struct observation *seen,
                   int64_t now) {
    *governor = (struct governor){.rules = *rules, .last_current = seen->current};
    decider_init(&governor->decider, rules, now / TIME_SECOND, ready_pods(seen));
}

void governor_release(struct governor *governor) { decider_release(&governor->decider); }

void governor_set_rules(struct governor *governor, const struct load_rules *rules, const struct observation *seen,
                        int64_t now) {
    governor->rules = *rules;
    if (decider_fits(&governor->decider, rules)) return;
    decider_release(&governor->decider);
    decider_init(&governor->decider, rules, now / TIME_SECOND, ready_pods(seen));
    governor->collector = (struct collector){0};
}

void governor_accept(struct governor *governor, double load, int64_t now) {
    collector_accept(&governor->collector, &governor->decider, now / TIME_SECOND, load);
}

static void take_note(struct governor *governor, const struct observation *seen, bool panicking, int64_t now) {
    /* Whoever brings a sleeping workload up has woken it, and whoever takes its last pod has put it to sleep. */
    if (governor->last_current == 0 && seen->current > 0 && activity_is_asleep(governor->activity))
        set_activity(governor, ACTIVITY_ACTIVATING, now);
    if (governor->last_current > 0 && seen->current == 0 && !activity_is_asleep(governor->activity))
        set_activity(governor, ACTIVITY_IDLE, now);
    governor->last_current = seen->current;

    if (seen->connected) governor->needed_until = now + governor->rules.stable_window;
    if (seen->ready >= seen->current)
        governor->starting_until = 0;
    else if (panicking)
        governor->starting_until = now + governor->rules.progress_deadline;
}

static struct size_goal without_data(const struct governor *governor, int64_t current) {
    if (governor->collector.failures >= FALLBACK_FAILURES && governor->rules.fallback > 0 &&
        governor->rules.fallback >= current)
        return (struct size_goal){governor->rules.fallback, LIMIT_FALLBACK};
    return (struct size_goal){REPLICAS_UNKNOWN, LIMIT_NO_DATA};
}

static struct size_goal guard_shrinking(const struct governor *governor, struct answer answer, int64_t current,
                                        int64_t now) {
    if (!collector_is_good(&governor->collector)) return without_data(governor, current);
    if (answer.desired < current) {
        if (now / TIME_SECOND < collector_trusted_at(&governor->collector, &governor->decider))
            return (struct size_goal){current, LIMIT_SHORT_HISTORY};
        if (now < governor->starting_until) return (struct size_goal){current, LIMIT_PODS_STARTING};
    }
    return (struct size_goal){answer.desired, answer.limit};
}

static struct size_goal keep_reachable(const struct governor *governor, struct size_goal size_goal,
                                       const struct observation *seen, int64_t now) {
    if ((size_goal.replicas == REPLICAS_UNKNOWN ? seen->current : size_goal.replicas) > 0) return size_goal;
    if (now < governor->needed_until) return (struct size_goal){governor->rules.activation_scale, LIMIT_CONNECTION};
    return seen->route_broken && seen->current == 0 ? (struct size_goal){1, LIMIT_NO_ROUTE} : size_goal;
}

struct decision governor_tick(struct governor *governor, const struct observation *seen, int64_t now) {
    collector_fill(&governor->collector, &governor->decider, now / TIME_SECOND);
    struct answer answer = decider_tick(&governor->decider, &governor->rules, now / TIME_SECOND, ready_pods(seen));
    take_note(governor, seen, answer.panicking, now);
    struct size_goal size_goal =
        keep_reachable(governor, guard_shrinking(governor, answer, seen->current, now), seen, now);

    const struct scaler_facts facts = {.want = size_goal.replicas,
                                       .current = seen->current,
                                       .ready = ready_pods(seen),
                                       .activity = governor->activity,
                                       .activity_age = now - governor->activity_since,
                                       .route_age = seen->route_age};
    struct scaler_outcome outcome = scaler_decide(&facts, &governor->rules);
    set_activity(governor, outcome.activity, now);
    return (struct decision){.replicas = outcome.replicas,
                             .limit = outcome.limit != LIMIT_NONE ? outcome.limit : size_goal.limit,
                             .answer = answer,
                             .activity = outcome.activity,
                             .zero_in = outcome.zero_in,
                             .wants_route = governor->rules.needs_route &&
                                            (facts.ready == 0 || activity_is_asleep(outcome.activity))};
}
