#include "vertical/recommender/verdict.h"

static const double notable_bound_move = 0.05;

static const struct container_policy *policy_if_sized(const struct vpa *vpa,
                                                      const struct container_history *container) {
    const struct container_policy *policy = container_policy_for(&vpa->policies, container->name);
    return container->present && !policy->off ? policy : NULL;
}

static recommendations recommend_containers(struct arena *arena, const struct vpa_facts *facts,
                                            const struct settings *settings) {
    const struct container_history *first = facts->history->containers;
    struct estimate_rules estimate_rules = {0};
    for (const struct container_history *container = first; container; container = container->next)
        estimate_rules.floor_shares += policy_if_sized(facts->vpa, container) && !container->is_sidecar;

    recommendations list = {0};
    for (const struct container_history *container = first; container; container = container->next) {
        estimate_rules.policy = policy_if_sized(facts->vpa, container);
        if (!estimate_rules.policy || !aggregate_has_samples(&container->aggregate)) continue;
        estimate_rules.whole_cores =
            settings->integer_cpu && list_contains(facts->vpa->whole_core_containers, container->name);
        struct recommendation *recommendation = VEC_PUSH(arena, &list);
        *recommendation = recommendation_estimate(&container->aggregate, &estimate_rules, settings);
        recommendation->container = container->name;
    }
    return list;
}

static conditions decide_conditions(struct arena *arena, const struct vpa_facts *facts, bool provided, int64_t now) {
    static const char ours[] = "ConfigDeprecated,ConfigUnsupported,NoPodsMatched,RecommendationProvided";
    static const struct condition no_pods = {"NoPodsMatched", CONDITION_TRUE, "NoPodsMatched",
                                             "No pods match this VPA object"};
    const conditions *before = &facts->vpa->status.conditions;
    conditions list = {0};
    VEC_EACH (condition, before)
        if (!list_contains(ours, condition->type)) conditions_set(arena, &list, *condition, before, now);
    if (facts->unsupported)
        conditions_set(arena, &list, (struct condition){"ConfigUnsupported", CONDITION_TRUE, "", facts->unsupported},
                       before, now);
    if (!facts->has_pods) conditions_set(arena, &list, no_pods, before, now);

    struct condition outcome = provided || facts->has_pods ? (struct condition){0} : no_pods;
    outcome.type = "RecommendationProvided";
    outcome.status = provided ? CONDITION_TRUE : CONDITION_FALSE;
    conditions_set(arena, &list, outcome, before, now);
    return list;
}

struct vpa_status vpa_status_decide(struct arena *arena, const struct vpa_facts *facts, const struct settings *settings,
                                    int64_t wall_time) {
    recommendations containers = recommend_containers(arena, facts, settings);
    return (struct vpa_status){.containers = containers,
                               .conditions = decide_conditions(arena, facts, containers.len > 0, wall_time),
                               .observed_generation = facts->vpa->meta.generation};
}

static enum status_change compare_amounts(enum estimate estimate, int64_t stored, int64_t wanted) {
    if (stored == wanted) return STATUS_SAME;
    bool is_bound = estimate == ESTIMATE_LOWER_BOUND || estimate == ESTIMATE_UPPER_BOUND;
    bool slight = (double)llabs(wanted - stored) < notable_bound_move * (double)stored;
    return is_bound && slight ? STATUS_DRIFTED : STATUS_CHANGED;
}

enum status_change vpa_status_compare(const struct vpa_status *stored, const struct vpa_status *wanted) {
    if (stored->observed_generation != wanted->observed_generation ||
        stored->containers.len != wanted->containers.len || !conditions_equal(&stored->conditions, &wanted->conditions))
        return STATUS_CHANGED;
    enum status_change worst = STATUS_SAME;
    VEC_EACH (after, &wanted->containers) {
        const struct recommendation *before = recommendations_find(&stored->containers, after->container);
        if (!before) return STATUS_CHANGED;
        for (enum estimate e = 0; e < ESTIMATE_COUNT; e++)
            RESOURCE_EACH (r) {
                enum status_change change = compare_amounts(e, before->amounts[e][r], after->amounts[e][r]);
                worst = MAX(worst, change);
            }
    }
    return worst;
}
