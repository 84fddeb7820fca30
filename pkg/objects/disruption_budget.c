#include "objects/disruption_budget.h"

#include "kube/cache.h"

static const struct kube_resource budgets = {
    .api_version = "policy/v1", .plural = "poddisruptionbudgets", .kind = "PodDisruptionBudget"};

static bool decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct disruption_budget *budget = record;
    budget->pods = selector_decode(arena, json_at(object, "spec.selector"));
    /* The API server refuses evictions while the status is behind the spec. */
    if (json_int(object, "status.observedGeneration", 0) >= budget->meta.generation)
        budget->allowed = json_int(object, "status.disruptionsAllowed", 0);
    budget->desired_healthy = json_int(object, "status.desiredHealthy", 0);
    budget->expected = json_int(object, "status.expectedPods", 0);
    bool is_met =
        budget->desired_healthy > 0 && json_int(object, "status.currentHealthy", 0) >= budget->desired_healthy;
    budget->lets_unready_go = is_met || text_equal(json_text(object, "spec.unhealthyPodEvictionPolicy"), "AlwaysAllow");
    return true;
}

const struct cache_source disruption_budget_source = {
    .query.resource = &budgets, .record_size = sizeof(struct disruption_budget), .decode = decode};
