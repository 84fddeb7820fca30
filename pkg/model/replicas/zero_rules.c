#include "model/replicas/zero_rules.h"

static struct zero_rules_outcome outcome_of(int64_t replicas, enum activity activity, enum replica_limit limit) {
    return (struct zero_rules_outcome){.replicas = replicas, .activity = activity, .limit = limit, .zero_in = -1};
}

static struct zero_rules_outcome keep(const struct zero_rules_facts *facts, enum replica_limit limit) {
    return outcome_of(facts->current, facts->activity, limit);
}

static struct zero_rules_outcome run(const struct zero_rules_facts *facts, const struct load_rules *rules,
                                     int64_t replicas, enum replica_limit limit) {
    bool enough_ready = facts->ready >= MAX(rules->min, 1);
    return outcome_of(replicas, enough_ready ? ACTIVITY_ACTIVE : ACTIVITY_ACTIVATING, limit);
}

/* With no answer the present count holds, within bounds. It is never cut to the minimum. */
static struct zero_rules_outcome hold(const struct zero_rules_facts *facts, const struct load_rules *rules) {
    int64_t replicas = rules_clamp(rules, facts->current);
    if (replicas > facts->current) return run(facts, rules, replicas, LIMIT_MIN);
    if (replicas < facts->current) return run(facts, rules, replicas, LIMIT_MAX);
    if (replicas > 0) return run(facts, rules, replicas, LIMIT_NO_DATA);
    enum activity activity = activity_is_asleep(facts->activity) ? facts->activity : ACTIVITY_IDLE;
    return outcome_of(0, activity, LIMIT_NO_DATA);
}

static bool route_is_missing(const struct zero_rules_facts *facts, const struct load_rules *rules) {
    return rules->needs_route && facts->route_age < 0;
}

static struct zero_rules_outcome while_activating(const struct zero_rules_facts *facts,
                                                  const struct load_rules *rules) {
    bool timed_out = facts->ready == 0 && facts->activity_age > rules->progress_deadline + ACTIVATION_SLACK;
    if (!timed_out) return run(facts, rules, rules_clamp(rules, MAX(facts->current, 1)), LIMIT_ACTIVATING);
    if (route_is_missing(facts, rules)) return keep(facts, LIMIT_NO_ROUTE);
    return outcome_of(0, ACTIVITY_TIMED_OUT, LIMIT_ACTIVATION_TIMEOUT);
}

/* The last pod goes when the workload has been idle for the grace and retention periods, and its route has had a grace
 * period to reach every node. */
static struct zero_rules_outcome while_idle(const struct zero_rules_facts *facts, const struct load_rules *rules,
                                            enum activity activity, int64_t idle_for) {
    if (facts->current == 0) return outcome_of(0, activity, LIMIT_NONE);
    int64_t last_pods = rules_clamp(rules, facts->current);
    if (route_is_missing(facts, rules)) return outcome_of(last_pods, activity, LIMIT_NO_ROUTE);
    int64_t grace_left = rules->grace_period - (rules->needs_route ? MIN(idle_for, facts->route_age) : idle_for);
    int64_t retention_left = rules->retention - idle_for;
    if (grace_left <= 0 && retention_left <= 0) return outcome_of(0, activity, LIMIT_NONE);
    if (retention_left > grace_left)
        return (struct zero_rules_outcome){
            .replicas = last_pods, .activity = activity, .limit = LIMIT_RETENTION, .zero_in = retention_left};
    return (struct zero_rules_outcome){
        .replicas = last_pods, .activity = activity, .limit = LIMIT_GRACE, .zero_in = grace_left};
}

static struct zero_rules_outcome toward_zero(const struct zero_rules_facts *facts, const struct load_rules *rules) {
    if (facts->activity == ACTIVITY_ACTIVATING) return while_activating(facts, rules);
    if (activity_is_asleep(facts->activity)) return while_idle(facts, rules, facts->activity, facts->activity_age);
    if (facts->activity == ACTIVITY_ACTIVE && facts->activity_age < rules->stable_window) {
        struct zero_rules_outcome outcome = run(facts, rules, 1, LIMIT_RECENTLY_ACTIVE);
        outcome.zero_in = rules->stable_window - facts->activity_age + MAX(rules->grace_period, rules->retention);
        return outcome;
    }
    return while_idle(facts, rules, ACTIVITY_IDLE, 0);
}

struct zero_rules_outcome zero_rules_decide(const struct zero_rules_facts *facts, const struct load_rules *rules) {
    if (facts->controlled) return keep(facts, LIMIT_CONTROLLED);
    if (facts->current == REPLICAS_UNKNOWN) return keep(facts, LIMIT_NO_TARGET);
    if (facts->want == REPLICAS_UNKNOWN) return hold(facts, rules);
    int64_t bounded = rules_clamp(rules, facts->want);
    if (bounded == 0) return toward_zero(facts, rules);
    return run(facts, rules, bounded,
               bounded > facts->want   ? LIMIT_MIN
               : bounded < facts->want ? LIMIT_MAX
                                       : LIMIT_NONE);
}
