/* A policy in a few words, for people. */
#include "horizontal/policy.h"

static void add_bounds(struct buf *out, const struct policy *policy) {
    int64_t min = policy->min >= 0 ? policy->min : policy->has_load ? 0 : 1;
    if (policy_mode(policy) == MODE_FIXED)
        buf_printf(out, "fixed at %ld replica%s", min, plural(min));
    else if (policy->max > 0)
        buf_printf(out, "%ld to %ld replicas", min, policy->max);
    else
        buf_printf(out, "%ld or more replicas", min);
}

const char *policy_text(struct arena *arena, const struct policy *policy) {
    struct buf text = {0};
    add_bounds(&text, policy);
    if (policy_mode(policy) == MODE_LOAD) buf_printf(&text, " on load (target %g)", policy->load_target);
    const char *joint = "on";
    for (enum resource r = RESOURCE_CPU; r < RESOURCE_COUNT && policy_mode(policy) == MODE_RESOURCES; r++) {
        struct resource_goal goal = policy_resource_goal(policy, r);
        if (!goal.percent && !goal.amount) continue;
        buf_printf(&text, " %s %s %s", joint, resource_name(r), resource_goal_text(r, &goal).text);
        joint = "and";
    }
    return arena_take(arena, &text);
}
