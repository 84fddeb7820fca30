#include "vertical/resize/planner.h"

#include "model/sizing/history.h"
#include "model/sizing/quota_room.h"
#include "objects/checkpoint.h"
#include "usage/metrics_api.h"

#define FRESH_ENOUGH (5 * TIME_MINUTE)
/* Usage moves between the reading and the resize. */
enum { HEADROOM_PERCENT = 110 };

void resize_planner_open(struct resize_planner *planner) {
    struct cache_source vpas = vpa_source(planner->namespace);
    planner->vpas = caches_acquire(planner->caches, &vpas);
    planner->reader = (struct constraint_reader){
        .caches = planner->caches, .workloads = planner->workloads, .namespace = planner->namespace};
}

/* Nothing else is read until some VPA asks for resizing. */
static void open_the_rest(struct resize_planner *planner) {
    struct cache_source checkpoints = checkpoint_source(planner->namespace);
    planner->checkpoints = caches_acquire(planner->caches, &checkpoints);
    for (enum constraint_kind kind = 0; kind < CONSTRAINT_COUNT; kind++)
        constraint_reader_start(&planner->reader, kind);
}

void resize_planner_close(struct resize_planner *planner) {
    constraint_reader_close(&planner->reader);
    caches_release(planner->caches, planner->checkpoints);
    caches_release(planner->caches, planner->vpas);
}

bool resize_snapshot_take(struct resize_snapshot *snapshot, struct error *err) {
    struct resize_planner *planner = snapshot->planner;
    if (!cache_ready(planner->vpas, err)) return false;
    snapshot->vpas = cache_snapshot(planner->vpas, NULL);
    bool any_in_place = false;
    SNAPSHOT_EACH (struct vpa, vpa, &snapshot->vpas) any_in_place |= mode_is_in_place(vpa->update_mode);
    if (!any_in_place) return true;
    if (!planner->checkpoints) open_the_rest(planner);
    if (!cache_ready(planner->pods, err) || !constraint_reader_refresh(&planner->reader, err)) return false;
    if (!cache_ready(planner->checkpoints, err) && err->kind != ERROR_NOT_FOUND) return false;
    snapshot->checkpoints = cache_snapshot(planner->checkpoints, NULL);
    snapshot->pods = cache_snapshot(planner->pods, NULL);
    snapshot->owners = owners_open(planner->workloads, &snapshot->pods);
    return true;
}

void resize_snapshot_release(struct resize_snapshot *snapshot) {
    owners_close(snapshot->owners);
    map_release(&snapshot->claimed);
    map_release(&snapshot->memory_in_use);
    snapshot_release(&snapshot->vpas);
    snapshot_release(&snapshot->pods);
    snapshot_release(&snapshot->checkpoints);
    arena_release(&snapshot->arena);
}

static void take_usage(void *context, const struct series series[RESOURCE_COUNT]) {
    struct resize_snapshot *snapshot = context;
    const struct series *memory = &series[RESOURCE_MEMORY];
    if (!memory->count || memory->samples->amount <= 0 || snapshot->now - memory->samples->time > FRESH_ENOUGH) return;
    int64_t *bytes = ARENA_NEW(&snapshot->arena, int64_t);
    *bytes = memory->samples->amount;
    map_put(&snapshot->memory_in_use,
            arena_printf(&snapshot->arena, "%s/%s/%s", memory->namespace, memory->pod, memory->container), bytes);
}

/* A container whose use is unknown counts as using all that it has. */
static void add_memory_in_use(struct resize_snapshot *snapshot, struct arena *arena, struct resize_pod_plan *item) {
    const struct pod *pod = item->pod;
    struct error unknown;
    if (!map_put(&snapshot->memory_in_use, pod->meta.namespace, snapshot))
        metrics_api_visit(snapshot->planner->kube, pod->meta.namespace, take_usage, snapshot, &unknown);
    for (size_t i = 0; i < pod->containers.len; i++) {
        const int64_t *bytes = map_get(&snapshot->memory_in_use,
                                       arena_printf(arena, "%s/%s", pod->meta.key, pod->containers.items[i].name));
        item->goals[i].memory_in_use = bytes ? fraction_up(*bytes, HEADROOM_PERCENT, 100) : POD_RESOURCES_MAX;
    }
}

static bool is_thin(const struct resize_snapshot *snapshot, const struct vpa *vpa,
                    const struct recommendation *recommendation, const struct container *container) {
    const struct checkpoint *extent = checkpoint_find(&snapshot->checkpoints, vpa, container->name);
    int64_t enough = snapshot->settings->min_history;
    if (extent)
        return extent_is_thin(
            &(struct usage_extent){.first = extent->first, .last = extent->last, .samples = extent->samples}, enough);
    return enough && bounds_suggest_thin(recommendation, container);
}

static void set_goals(const struct resize_snapshot *snapshot, struct arena *arena, const struct vpa *vpa,
                      const oom_kills *kills, struct resize_pod_plan *item) {
    const struct containers *containers = &item->pod->containers;
    item->goals = ARENA_ARRAY(arena, struct size_goal, containers->len);
    for (size_t i = 0; i < containers->len; i++) {
        const struct container *container = &containers->items[i];
        const struct recommendation *recommendation = recommendations_find(&vpa->status.containers, container->name);
        if (!recommendation || container->role == CONTAINER_INIT) continue;
        struct oom_kill worst =
            oom_kills_worst(kills, container->name, snapshot->now - snapshot->settings->history_length);
        item->goals[i] = constraints_goal(recommendation, container_policy_for(&vpa->policies, container->name),
                                          worst.level, snapshot->settings);
        item->goals[i].thin = is_thin(snapshot, vpa, recommendation, container);
    }
}

static int compare_urgency(const void *left, const void *right) {
    const struct resize_pod_plan *a = left, *b = right;
    if (a->urgency.grows != b->urgency.grows) return a->urgency.grows ? -1 : 1;
    if (a->urgency.distance != b->urgency.distance) return a->urgency.distance > b->urgency.distance ? -1 : 1;
    return strcmp(a->pod->meta.name, b->pod->meta.name);
}

static void rank_pods(struct resize_snapshot *snapshot, struct arena *arena, const struct workload *workload,
                      struct resize_plan *plan) {
    const struct vpa *vpa = plan->vpa;
    struct snapshot pods = owners_pods(snapshot->owners, workload);
    hpa_list hpas = constraint_reader_hpas(&snapshot->planner->reader, workload, arena);
    oom_kills kills = {0};
    oom_kills_append(arena, &kills, workload->kills);
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        if (!resize_detail_of(pod)) continue;
        oom_kills_append(arena, &kills, pod->kills);
        if (!pod_finished(pod) && !pod->meta.deleted && !map_put(&snapshot->claimed, pod->meta.key, snapshot))
            VEC_PUSH(arena, &plan->pods)->pod = pod;
    }
    VEC_EACH (item, &plan->pods) {
        set_goals(snapshot, arena, vpa, &kills, item);
        plan->advice = constraints_hold_for_hpas(&hpas, &item->pod->containers, item->goals, arena);
        item->urgency =
            resize_urgency(item->pod, item->goals, &vpa->status.containers, snapshot->settings, snapshot->now);
    }
    VEC_SORT(&plan->pods, compare_urgency);
}

static void decide_pod(struct resize_snapshot *snapshot, struct arena *arena, struct resize_budget *budget,
                       struct resize_pod_plan *item) {
    const struct pod *pod = item->pod;
    const struct pod_extras *extras = &resize_detail_of(pod)->extras;
    struct constraints *constraints = &snapshot->planner->reader.constraints;
    struct quota_claim claim = {.namespace = pod->meta.namespace, .extras = extras, .pods = 1};
    quota_claim_hold(&claim, &pod->containers);
    struct sizes ceiling = quota_room_ceiling(constraints, &claim);
    struct sizing_facts facts = {
        .goals = item->goals, .extras = *extras, .quota = &ceiling, .threshold = snapshot->settings->min_change};
    constraints_limit_ranges(constraints, pod->meta.namespace, &facts);
    constraints_own_node(constraints, pod->node, &facts, arena);
    item->decision = resize_decide(arena, pod, item->urgency, facts, snapshot->now);
    if (item->decision.lowers_memory_limit) {
        add_memory_in_use(snapshot, arena, item);
        item->decision = resize_decide(arena, pod, item->urgency, facts, snapshot->now);
    }
    const struct resize_backoff *backoff = map_get(&snapshot->planner->backoffs, pod->meta.uid);
    if (backoff && item->decision.outcome == OUTCOME_RESIZE)
        item->decision = (struct resize_decision){.outcome = OUTCOME_BLOCKED, .reason = backoff->cause.message};
    resize_budget_spend(arena, budget, pod, &item->decision, snapshot->settings, snapshot->now);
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
        resize_budget_count(budget, item->pod, snapshot->now);
    }
    VEC_EACH (item, &plan->pods) {
        struct resize_budget *budget = map_get(&budgets, item->pod->meta.owner.uid);
        budget->replicas = budgets.len == 1 ? MAX(workload->replicas, 0) : 0;
        budget->min_live = plan->vpa->min_replicas ? plan->vpa->min_replicas : snapshot->settings->resize_min_replicas;
        decide_pod(snapshot, arena, budget, item);
    }
    map_release(&budgets);
}

bool resize_plan_vpa(struct resize_snapshot *snapshot, const struct vpa *vpa, struct arena *arena,
                     struct resize_plan *plan) {
    *plan = (struct resize_plan){.vpa = vpa};
    if (!mode_is_in_place(vpa->update_mode) || *vpa->problem || !vpa->status.containers.len ||
        !vpa_namespace_in_scope(vpa->meta.namespace, snapshot->settings))
        return false;
    struct workloads *workloads = snapshot->planner->workloads;
    struct error unusable;
    const struct workload *workload = workloads_find(workloads, vpa->meta.namespace, &vpa->target, &unusable);
    bool is_usable = workload && workloads_check_topmost(workloads, workload, &unusable);
    if (is_usable) {
        rank_pods(snapshot, arena, workload, plan);
        decide_pods(snapshot, arena, workload, plan);
    }
    record_release(workload);
    return is_usable;
}
