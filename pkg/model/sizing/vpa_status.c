#include "model/sizing/vpa_status.h"

static const double notable_bound_move = 0.05;

static recommendations recommend_containers(struct arena *arena, const struct advice_facts *facts) {
    recommendations list = {0};
    HISTORY_EACH (container, facts->history) {
        if (!container->present || !history_has_samples(container)) continue;
        struct advice advice = advice_for(facts, container);
        if (!advice.policy->off) *VEC_PUSH(arena, &list) = advice.recommendation;
    }
    return list;
}

static conditions decide_conditions(struct arena *arena, const struct vpa_facts *facts, bool provided, int64_t now) {
    static const char ours[] = "ConfigDeprecated,ConfigUnsupported,NoPodsMatched,RecommendationProvided";
    static const struct condition no_pods = {.type = "NoPodsMatched",
                                             .status = CONDITION_TRUE,
                                             .reason = "NoPodsMatched",
                                             .message = "No pods match this VPA object"};
    const conditions *before = &facts->usage.vpa->status.conditions;
    conditions list = {0};
    VEC_EACH (condition, before)
        if (!list_contains(ours, condition->type)) conditions_set(arena, &list, *condition, before, now);
    if (facts->unsupported)
        conditions_set(
            arena, &list,
            (struct condition){
                .type = "ConfigUnsupported", .status = CONDITION_TRUE, .reason = "", .message = facts->unsupported},
            before, now);
    if (!facts->has_pods) conditions_set(arena, &list, no_pods, before, now);

    struct condition outcome = provided || facts->has_pods ? (struct condition){0} : no_pods;
    outcome.type = "RecommendationProvided";
    outcome.status = provided ? CONDITION_TRUE : CONDITION_FALSE;
    conditions_set(arena, &list, outcome, before, now);
    return list;
}

struct vpa_status vpa_status_decide(struct arena *arena, const struct vpa_facts *facts, int64_t wall_time) {
    recommendations containers = recommend_containers(arena, &facts->usage);
    return (struct vpa_status){.containers = containers,
                               .conditions = decide_conditions(arena, facts, containers.len > 0, wall_time),
                               .observed_generation = facts->usage.vpa->meta.generation};
}

static enum status_change compare_amounts(enum estimate estimate, int64_t stored, int64_t wanted) {
    if (stored == wanted) return STATUS_SAME;
    bool is_bound = estimate == ESTIMATE_LOWER_BOUND || estimate == ESTIMATE_UPPER_BOUND;
    bool slight = (double)llabs(wanted - stored) < notable_bound_move * (double)stored;
    return is_bound && slight ? STATUS_DRIFTED : STATUS_CHANGED;
}

static bool narrows(enum estimate estimate, int64_t stored, int64_t wanted) {
    if (stored == AMOUNT_UNSET || wanted == AMOUNT_UNSET) return false;
    return estimate == ESTIMATE_LOWER_BOUND ? wanted > stored : estimate == ESTIMATE_UPPER_BOUND && wanted < stored;
}

static enum status_change compare(const struct vpa_status *stored, const struct vpa_status *wanted,
                                  bool counts_narrowing) {
    if (stored->observed_generation != wanted->observed_generation ||
        stored->containers.len != wanted->containers.len || !conditions_equal(&stored->conditions, &wanted->conditions))
        return STATUS_CHANGED;
    enum status_change worst = STATUS_SAME;
    VEC_EACH (after, &wanted->containers) {
        const struct recommendation *before = recommendations_find(&stored->containers, after->container);
        if (!before) return STATUS_CHANGED;
        for (enum estimate e = 0; e < ESTIMATE_COUNT; e++)
            RESOURCE_EACH (r) {
                if (!counts_narrowing && narrows(e, before->amounts[e][r], after->amounts[e][r])) continue;
                enum status_change change = compare_amounts(e, before->amounts[e][r], after->amounts[e][r]);
                worst = MAX(worst, change);
            }
    }
    return worst;
}

enum status_change vpa_status_compare(const struct vpa_status *stored, const struct vpa_status *wanted) {
    return compare(stored, wanted, true);
}

bool vpa_status_only_narrows(const struct vpa_status *stored, const struct vpa_status *wanted) {
    return compare(stored, wanted, false) != STATUS_CHANGED;
}
