#include "vertical/resize/planner.h"

#include "model/sizing/quota_room.h"
#include "model/sizing/resize_budget.h"
#include "model/sizing/strategy.h"
#include "settings/freeze.h"
#include "vertical/resize/goals.h"

static int compare_urgency(const void *left, const void *right) {
    const struct resize_pod_plan *a = left, *b = right;
    if (a->urgency.is_starved != b->urgency.is_starved) return a->urgency.is_starved ? -1 : 1;
    if (a->urgency.grows != b->urgency.grows) return a->urgency.grows ? -1 : 1;
    if (a->urgency.distance != b->urgency.distance) return a->urgency.distance > b->urgency.distance ? -1 : 1;
    return strcmp(a->pod->meta.name, b->pod->meta.name);
}

static void gather_pods(struct resize_snapshot *snapshot, struct arena *arena, const struct workload *workload,
                        struct resize_plan *plan) {
    struct resize_workload *common = &plan->workload;
    struct snapshot pods = owners_pods(snapshot->owners, workload);
    oom_kills_append(arena, &common->kills, workload->kills);
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        const struct resize_detail *detail = resize_detail_of(pod);
        if (!detail) continue;
        oom_kills_append(arena, &common->kills, pod->kills);
        if (detail->note) common->restored_at = MAX(common->restored_at, detail->note->restored_at);
        if (pod_finished(pod) || pod->meta.deleted || map_put(&snapshot->namespace.claimed, pod->meta.key, snapshot))
            continue;
        VEC_PUSH(arena, &plan->pods)->pod = pod;
        /* The others rest from the very pass that restores one. */
        if (resize_has_done_harm(arena, common, pod)) common->restored_at = common->now;
    }
}

static void rank_pods(struct resize_snapshot *snapshot, struct arena *arena, const struct workload *workload,
                      struct resize_plan *plan) {
    struct replica_scalers scalers =
        plan->workload.returns ? (struct replica_scalers){0} : goals_find_scalers(snapshot, workload, arena);
    /* Until our recommender's first pass, the status may be an old one that it is about to replace. */
    bool awaits_advice = !snapshot->advice && resize_snapshot_is_advised(snapshot, plan->vpa);
    VEC_EACH (item, &plan->pods) {
        item->goals = goals_for_pod(snapshot, plan->vpa, &plan->workload, item->pod, arena);
        plan->held = goals_hold_for_scalers(&scalers, item->pod, item->goals, arena);
        struct resize_facts facts = {.workload = &plan->workload, .pod = item->pod, .goals = item->goals};
        resize_restrain(&facts);
        if (!plan->workload.returns) item->urgency = resize_urgency(&facts);
        if (awaits_advice && !item->urgency.is_starved) item->urgency.reason = NULL;
    }
    VEC_SORT(&plan->pods, compare_urgency);
}

/* A rollout's extra pods have the template's size, and need room in the quotas beside all that runs. */
static void reserve_surges(struct resize_snapshot *snapshot, struct arena *arena, const struct pod *pod) {
    struct constraints *constraints = &snapshot->reader->constraints.constraints;
    const char *namespace = pod->meta.namespace;
    if (snapshot->namespace.has_reserved_surges) return;
    snapshot->namespace.has_reserved_surges = true;
    if (!snapshot_namespace(&constraints->records[CONSTRAINT_QUOTAS], namespace).len) return;
    struct sizing_facts ranges = {0};
    constraints_limit_ranges(constraints, namespace, &ranges);
    const struct kube_resource *const surging[] = {&kube_deployments, &kube_daemon_sets};
    for (size_t i = 0; i < COUNT(surging); i++) {
        struct cache *cache = workloads_cache(snapshot->reader->workloads, surging[i]);
        struct error stale;
        cache_ready(cache, &stale);
        struct snapshot workloads = cache_snapshot(cache, namespace);
        SNAPSHOT_EACH (struct workload, workload, &workloads) {
            struct containers admitted = pod_resources_admitted(arena, &workload->containers, ranges.container_range);
            struct quota_claim claim = {
                .namespace = namespace, .extras = &resize_detail_of(pod)->extras, .pods = 1, .surge = workload->surge};
            quota_claim_hold(&claim, &admitted);
            quota_room_reserve(constraints, &claim, &admitted);
        }
        snapshot_release(&workloads);
    }
}

static struct resize_decision decide_within(struct resize_snapshot *snapshot, struct arena *arena,
                                            struct resize_budget *budget, struct resize_facts *facts,
                                            struct resize_urgency urgency) {
    struct resize_decision decision = resize_decide(arena, facts, urgency);
    if (decision.needs_use) {
        facts->use = resize_snapshot_use(snapshot, facts->pod, arena);
        decision = resize_decide(arena, facts, urgency);
    }
    const struct resize_backoff *backoff =
        snapshot->backoffs ? map_get(snapshot->backoffs, facts->pod->meta.uid) : NULL;
    if (backoff && decision.outcome == OUTCOME_RESIZE)
        return (struct resize_decision){.outcome = OUTCOME_BLOCKED, .reason = backoff->cause.message};
    resize_budget_spend(arena, budget, facts->pod, &decision, snapshot->settings, snapshot->now);
    return decision;
}

static void decide_pod(struct resize_snapshot *snapshot, struct arena *arena, struct resize_budget *budget,
                       const struct resize_workload *workload, struct resize_pod_plan *item) {
    const struct pod *pod = item->pod;
    const struct resize_detail *detail = resize_detail_of(pod);
    struct constraints *constraints = &snapshot->reader->constraints.constraints;
    reserve_surges(snapshot, arena, pod);
    struct quota_claim claim = {.namespace = pod->meta.namespace, .extras = &detail->extras, .pods = 1};
    quota_claim_hold(&claim, &pod->containers);
    struct sizes ceiling = quota_room_ceiling(constraints, &claim);
    struct resize_facts facts = {
        .workload = workload,
        .pod = pod,
        .goals = item->goals,
        .sizing = {.extras = detail->extras, .quota = &ceiling, .threshold = snapshot->settings->min_change}};
    constraints_limit_ranges(constraints, pod->meta.namespace, &facts.sizing);
    constraints_own_node(constraints, pod->node, &facts.sizing, arena);
    item->decision = decide_within(snapshot, arena, budget, &facts, item->urgency);
    /* The budget may hold up the rest of a resize, but not the memory that ends a crash. */
    if (item->urgency.is_starved && item->decision.outcome != OUTCOME_RESIZE) {
        facts.grows_only = true;
        struct resize_decision cure = decide_within(snapshot, arena, budget, &facts, item->urgency);
        if (cure.outcome == OUTCOME_RESIZE) item->decision = cure;
    }
    if (item->decision.outcome == OUTCOME_RESIZE)
        quota_room_reserve(constraints, &claim, &item->decision.sized.containers);
}

/* Each owner has a budget of its own. During a rollout there are two, and neither has all the workload's replicas. */
static void decide_pods(struct resize_snapshot *snapshot, struct arena *arena, const struct workload *workload,
                        struct resize_plan *plan) {
    struct map budgets = {0};
    VEC_EACH (item, &plan->pods) {
        struct resize_budget *budget = map_get(&budgets, item->pod->meta.owner.uid);
        if (!budget) map_put(&budgets, item->pod->meta.owner.uid, budget = ARENA_NEW(arena, struct resize_budget));
        budget->is_preview = snapshot->is_preview;
        resize_budget_count(budget, item->pod, snapshot->now);
    }
    VEC_EACH (item, &plan->pods) {
        if (plan->workload.returns && !resize_detail_of(item->pod)->note) continue;
        struct resize_budget *budget = map_get(&budgets, item->pod->meta.owner.uid);
        budget->replicas = budgets.len == 1 ? MAX(workload->replicas, 0) : 0;
        budget->min_live = plan->vpa->min_replicas ? plan->vpa->min_replicas : snapshot->settings->resize_min_replicas;
        decide_pod(snapshot, arena, budget, &plan->workload, item);
    }
    map_release(&budgets);
}

static bool has_notes(const struct resize_plan *plan) {
    VEC_EACH (item, &plan->pods)
        if (resize_detail_of(item->pod)->note) return true;
    return false;
}

static bool plan_vpa(struct resize_snapshot *snapshot, const struct vpa *vpa, struct arena *arena,
                     struct resize_plan *plan) {
    const struct settings *settings = snapshot->settings;
    if (*vpa->problem || !vpa_namespace_in_scope(vpa->meta.namespace, settings)) return false;
    bool returns = !mode_is_in_place(vpa->update_mode);
    const struct vpa *acting = resize_snapshot_acting(snapshot, vpa, arena);
    *plan = (struct resize_plan){
        .vpa = vpa,
        .acting = acting == vpa ? NULL : acting,
        .workload = {.recommended = goals_recommended(snapshot, vpa, arena),
                     .returns = returns,
                     .follows = vpa_is_served(vpa, settings) &&
                                strategy_named(text_or(vpa->strategy, settings->strategy))->follows,
                     .is_frozen = freeze_until(settings, snapshot->now) != 0,
                     .settings = settings,
                     .now = snapshot->now}};
    if (plan->acting) return !returns;
    struct workloads *workloads = snapshot->reader->workloads;
    struct error unusable;
    const struct workload *workload = workloads_find(workloads, vpa->meta.namespace, &vpa->target, &unusable);
    bool is_usable = workload && workloads_check_topmost(workloads, workload, &unusable);
    if (is_usable) gather_pods(snapshot, arena, workload, plan);
    /* The evidence against a return has to be in before one is made. */
    if (returns) is_usable &= has_notes(plan) && (snapshot->advice || !resize_snapshot_is_advised(snapshot, vpa));
    if (is_usable) {
        rank_pods(snapshot, arena, workload, plan);
        decide_pods(snapshot, arena, workload, plan);
    }
    record_release(workload);
    return is_usable;
}

static void plan_namespace(struct resize_snapshot *snapshot, const struct snapshot *vpas, struct arena *arena,
                           resize_plan_visitor *visit, void *context) {
    for (int returning = 0; returning <= 1; returning++) {
        SNAPSHOT_EACH (struct vpa, vpa, vpas) {
            struct resize_plan plan;
            bool is_its_turn = returning ? text_equal(vpa->update_mode, "Off") : mode_is_in_place(vpa->update_mode);
            if (is_its_turn && plan_vpa(snapshot, vpa, arena, &plan)) visit(context, &plan, arena);
            arena_reset(arena);
        }
    }
    resize_snapshot_leave_namespace(snapshot);
}

void resize_plan_all(struct resize_snapshot *snapshot, resize_plan_visitor *visit, void *context) {
    struct arena arena = {0};
    for (size_t done = 0; snapshot->owners && done < snapshot->vpas.len;) {
        struct snapshot vpas = snapshot_namespace(&snapshot->vpas, snapshot->vpas.items[done]->namespace);
        plan_namespace(snapshot, &vpas, &arena, visit, context);
        done += vpas.len;
    }
    arena_release(&arena);
}
