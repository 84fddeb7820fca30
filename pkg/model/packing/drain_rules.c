#include "model/packing/drain_rules.h"

#include "base/timestamp.h"
#include "objects/workload.h"

struct budget_balance {
    const struct disruption_budget *budget;
    int64_t left;
};

/* A deletionTimestamp is the end of the grace period. As upstream does, we wait as long again. */
enum drain_role drain_role_of(struct known_pod pod, int64_t now) {
    if (pod.facts->mirror || pod.facts->stage == POD_STAGE_INERT) return DRAIN_IGNORE;
    if (pod.facts->daemon) return DRAIN_DAEMON;
    if (!pod.meta->deleted) return DRAIN_EVICT;
    return now > pod.meta->deleted + pod.facts->grace + TERMINATION_HEADROOM ? DRAIN_IGNORE : DRAIN_WAIT;
}

struct drain_rules drain_rules_make(struct arena *arena, const struct cluster_snapshot *snapshot,
                                    const struct settings *settings, int64_t now) {
    struct drain_rules rules = {.arena = arena, .snapshot = snapshot, .settings = settings, .now = now};
    VEC_EACH (budget, &snapshot->budgets) {
        struct budget_balance *balance = ARENA_NEW(arena, struct budget_balance);
        *balance = (struct budget_balance){.budget = *budget, .left = (*budget)->allowed};
        selector_index_add(arena, &rules.budgets, (*budget)->meta.namespace, &(*budget)->pods, balance);
    }
    return rules;
}

/* Leaves the allowances of the budgets that select the pod in rules->found, and returns how many there are. */
static size_t find_budgets(struct drain_rules *rules, const struct record *pod) {
    selector_index_find(rules->arena, &rules->budgets, pod->namespace, &pod->labels, &rules->found);
    size_t kept = 0;
    VEC_EACH (item, &rules->found)
        if (selector_matches(&((struct budget_balance *)*item)->budget->pods, &pod->labels))
            rules->found.items[kept++] = *item;
    return rules->found.len = kept;
}

static bool is_built_in(const struct owner *owner) {
    return list_contains("v1,apps/v1,batch/v1", owner->api_version) &&
           list_contains("ReplicaSet,ReplicationController,StatefulSet,Job", owner->kind);
}

static const char *owner_reason(struct drain_rules *rules, const struct owner *owner) {
    const struct workload *found = id_map_find(&rules->snapshot->workloads, "", owner->uid);
    if (!found) return arena_printf(rules->arena, "has lost its %s", owner->kind);
    if (found->replicas < rules->settings->min_replica_count &&
        list_contains("ReplicaSet,ReplicationController", owner->kind))
        return arena_printf(rules->arena, "is one of fewer than min-replica-count (%ld) replicas",
                            rules->settings->min_replica_count);
    return NULL;
}

const char *drain_blocking_reason(struct drain_rules *rules, struct known_pod pod) {
    const struct settings *settings = rules->settings;
    const struct owner *owner = &pod.meta->owner;
    bool built_in = is_built_in(owner);
    const char *reason = built_in ? owner_reason(rules, owner) : NULL;
    if (reason || pod.facts->safe_to_evict == ANNOTATED_TRUE) return reason;
    if (pod.facts->safe_to_evict == ANNOTATED_FALSE) return "is annotated safe-to-evict=false";
    if (!*owner->kind) return "has no controller to recreate it";
    if (!built_in && settings->skip_custom_controllers)
        return arena_printf(rules->arena, "belongs to a %s (skip-nodes-with-custom-controller-pods)", owner->kind);
    if (settings->skip_system_pods && text_equal(pod.meta->namespace, "kube-system") &&
        rules->now - pod.meta->created <= settings->system_pod_timeout && !find_budgets(rules, pod.meta))
        return arena_printf(rules->arena, "is a system pod under %s old with no disruption budget",
                            duration_text(settings->system_pod_timeout).text);
    if (settings->skip_local_storage && pod.facts->local_volume)
        return arena_printf(rules->arena, "keeps data in local volume %s", pod.facts->local_volume);
    /* The eviction would cut its shutdown short, which only someone who set the limit has agreed to. */
    if (!SETTING_GIVEN(settings, max_grace_seconds) && pod.facts->grace > settings->max_grace_seconds * TIME_SECOND)
        return arena_printf(rules->arena, "needs %s to shut down, which is more than max-graceful-termination-sec",
                            duration_text(pod.facts->grace).text);
    return NULL;
}

/* Whether the API server evicts the pod without drawing on the budget. */
static bool is_exempt(struct known_pod pod, const struct disruption_budget *budget) {
    return pod.facts->starting || (pod.facts->unready && budget->lets_unready_go);
}

const char *drain_budget_reason(struct drain_rules *rules, struct known_pod pod) {
    if (pod.facts->starting || !find_budgets(rules, pod.meta)) return NULL;
    const struct budget_balance *balance = rules->found.items[0];
    const char *name = balance->budget->meta.name;
    if (rules->found.len > 1)
        return arena_printf(rules->arena, "is under both budget %s and budget %s, so it cannot be evicted", name,
                            ((const struct budget_balance *)rules->found.items[1])->budget->meta.name);
    if (balance->left > 0 || is_exempt(pod, balance->budget)) return NULL;
    return arena_printf(rules->arena, "is under budget %s, which allows no %sdisruption", name,
                        balance->budget->allowed > 0 ? "further " : "");
}

const char *drain_budget_name(struct drain_rules *rules, struct known_pod pod) {
    return find_budgets(rules, pod.meta) ? ((const struct budget_balance *)rules->found.items[0])->budget->meta.name
                                         : NULL;
}

void drain_spend_budget(struct drain_rules *rules, struct known_pod pod) {
    find_budgets(rules, pod.meta);
    VEC_EACH (item, &rules->found) {
        struct budget_balance *balance = *item;
        balance->left -= !is_exempt(pod, balance->budget);
    }
}
