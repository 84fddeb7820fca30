#include "vertical/resize/review.h"

#define FRESH_ENOUGH (5 * TIME_MINUTE)
/* Usage moves between the reading and the resize. */
enum { HEADROOM_PERCENT = 110 };

struct history_extent {
    struct record meta;
    int64_t first, last, samples;
};

static bool decode_extent(UNUSED struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct history_extent *extent = record;
    extent->first = json_time(object, "status.firstSampleStart");
    extent->last = json_time(object, "status.lastSampleStart");
    extent->samples = json_int(object, "status.totalSamplesCount", 0);
    return true;
}

static bool decode_in_place_vpa(struct arena *arena, const struct json *object, void *record, void *context) {
    return mode_is_in_place(json_text(object, "spec.updatePolicy.updateMode")) &&
           vpa_decode(arena, object, record, context);
}

void reviewer_open(struct resize_reviewer *reviewer) {
    struct cache_source vpas = {{&kube_vpas, reviewer->namespace}, sizeof(struct vpa), decode_in_place_vpa};
    reviewer->vpas = cache_open(reviewer->kube, &vpas, reviewer->watch);
}

/* Nothing else is read until some VPA asks for resizing. */
static void open_the_rest(struct resize_reviewer *reviewer) {
    struct cache_source checkpoints = {
        {&kube_checkpoints, reviewer->namespace}, sizeof(struct history_extent), decode_extent};
    reviewer->checkpoints = cache_open(reviewer->kube, &checkpoints, reviewer->watch);
    for (enum guard_kind kind = 0; kind < GUARD_COUNT; kind++)
        guards_open(&reviewer->guards, kind, reviewer->kube, reviewer->namespace, reviewer->watch);
}

void reviewer_close(struct resize_reviewer *reviewer) {
    guards_close(&reviewer->guards);
    cache_close(reviewer->checkpoints);
    cache_close(reviewer->vpas);
}

bool review_begin(struct resize_review *review, struct error *err) {
    struct resize_reviewer *reviewer = review->reviewer;
    if (!cache_ready(reviewer->vpas, err)) return false;
    review->vpas = cache_snapshot(reviewer->vpas, NULL);
    if (!review->vpas.len) return true;
    if (!reviewer->checkpoints) open_the_rest(reviewer);
    if (!cache_ready(reviewer->pods, err) || !guards_refresh(&reviewer->guards, err)) return false;
    if (!cache_ready(reviewer->checkpoints, err) && err->kind != ERROR_NOT_FOUND) return false;
    review->checkpoints = cache_snapshot(reviewer->checkpoints, NULL);
    review->pods = cache_snapshot(reviewer->pods, NULL);
    review->index = label_index_build(&review->arena, &review->pods);
    return true;
}

void review_end(struct resize_review *review) {
    map_release(&review->claimed);
    map_release(&review->memory_in_use);
    snapshot_release(&review->vpas);
    snapshot_release(&review->pods);
    snapshot_release(&review->checkpoints);
    arena_release(&review->arena);
}

static bool take_usage(void *context, const struct json *item, UNUSED struct error *err) {
    struct resize_review *review = context;
    if (review->now - json_time(item, "timestamp") > FRESH_ENOUGH) return true;
    JSON_EACH (container, json_get(item, "containers")) {
        int64_t *bytes = ARENA_NEW(&review->arena, int64_t);
        *bytes = json_amount(json_get(container, "usage"), RESOURCE_MEMORY);
        const char *key = arena_printf(&review->arena, "%s/%s/%s", json_text(item, "metadata.namespace"),
                                       json_text(item, "metadata.name"), json_text(container, "name"));
        if (*bytes > 0) map_put(&review->memory_in_use, key, bytes);
    }
    return true;
}

/* A container whose use is unknown counts as using all that it has. */
static void add_memory_in_use(struct resize_review *review, struct arena *arena, struct pod_review *item) {
    const struct pod *pod = item->pod;
    struct error unknown;
    if (!map_put(&review->memory_in_use, pod->meta.namespace, review))
        kube_list(review->reviewer->kube, &(struct kube_query){&kube_pod_metrics, pod->meta.namespace}, take_usage,
                  review, NULL, &unknown);
    for (size_t i = 0; i < pod->containers.len; i++) {
        const int64_t *bytes =
            map_get(&review->memory_in_use, arena_printf(arena, "%s/%s", pod->meta.key, pod->containers.items[i].name));
        item->goals[i].memory_in_use = bytes ? fraction_up(*bytes, HEADROOM_PERCENT, 100) : SHAPE_MAX_AMOUNT;
    }
}

static bool is_thin(const struct resize_review *review, struct arena *arena, const struct vpa *vpa,
                    const struct recommendation *recommendation, const struct container *container) {
    const struct history_extent *extent = snapshot_find(&review->checkpoints, vpa->meta.namespace,
                                                        arena_printf(arena, "%s-%s", vpa->meta.name, container->name));
    int64_t enough = review->settings->min_history;
    if (extent) return history_is_thin(extent->last - extent->first, extent->samples, enough);
    return enough && bounds_suggest_thin(recommendation, container);
}

static void make_wishes(const struct resize_review *review, struct arena *arena, const struct vpa *vpa,
                        const oom_kills *kills, struct pod_review *item) {
    const struct containers *containers = &item->pod->containers;
    item->goals = ARENA_ARRAY(arena, struct size_goal, containers->len);
    for (size_t i = 0; i < containers->len; i++) {
        const struct container *container = &containers->items[i];
        const struct recommendation *recommendation = recommendations_find(&vpa->status.containers, container->name);
        if (!recommendation || container->role == CONTAINER_INIT) continue;
        item->goals[i] = size_goal_for(recommendation, container_policy_for(&vpa->policies, container->name));
        item->goals[i].thin = is_thin(review, arena, vpa, recommendation, container);
        item->goals[i].oom_level =
            oom_kills_worst(kills, container->name, review->now - review->settings->history_length).level;
    }
}

static int compare_urgency(const void *left, const void *right) {
    const struct pod_review *a = left, *b = right;
    if (a->urgency.grows != b->urgency.grows) return a->urgency.grows ? -1 : 1;
    if (a->urgency.distance != b->urgency.distance) return a->urgency.distance > b->urgency.distance ? -1 : 1;
    return strcmp(a->pod->meta.name, b->pod->meta.name);
}

static void rank_pods(struct resize_review *review, struct arena *arena, const struct workload *workload,
                      struct vpa_review *result) {
    const struct vpa *vpa = result->vpa;
    struct snapshot pods = label_index_select(&review->index, arena, vpa->meta.namespace, &workload->selector);
    oom_kills kills = {0};
    SNAPSHOT_EACH (struct pod, pod, &pods) {
        if (!resize_detail_of(pod)) continue;
        VEC_EACH (kill, &resize_detail_of(pod)->kills) *VEC_PUSH(arena, &kills) = *kill;
        if (!pod_finished(pod) && !pod->meta.deleted && !map_put(&review->claimed, pod->meta.key, review))
            VEC_PUSH(arena, &result->pods)->pod = pod;
    }
    VEC_EACH (item, &result->pods) {
        make_wishes(review, arena, vpa, &kills, item);
        result->advice =
            guards_hold_for_hpas(&review->reviewer->guards, workload, &item->pod->containers, item->goals, arena);
        item->urgency = resize_urgency(item->pod, item->goals, &vpa->status.containers, review->settings, review->now);
    }
    VEC_SORT(&result->pods, compare_urgency);
}

static void decide_pod(struct resize_review *review, struct arena *arena, struct resize_budget *budget,
                       struct pod_review *item) {
    const struct pod *pod = item->pod;
    const struct pod_extras *extras = &resize_detail_of(pod)->extras;
    struct guards *guards = &review->reviewer->guards;
    struct quota_claim claim = {pod->meta.namespace, extras, .pods = 1};
    quota_claim_hold(&claim, &pod->containers);
    struct sizes ceiling = guards_quota_ceiling(guards, &claim);
    struct sizing_facts facts = {
        .goals = item->goals, .extras = *extras, .quota = &ceiling, .threshold = review->settings->min_change};
    guards_ranges(guards, pod->meta.namespace, &facts);
    guards_own_node(guards, pod->node, &facts);
    item->verdict = resize_decide(arena, pod, item->urgency, facts, review->now);
    if (item->verdict.lowers_memory_limit) {
        add_memory_in_use(review, arena, item);
        item->verdict = resize_decide(arena, pod, item->urgency, facts, review->now);
    }
    const struct resize_refusal *refusal = map_get(&review->reviewer->refusals, pod->meta.uid);
    if (refusal && item->verdict.outcome == OUTCOME_RESIZE)
        item->verdict = (struct resize_verdict){OUTCOME_BLOCKED, refusal->cause.message};
    budget_spend(arena, budget, pod, &item->verdict, review->settings, review->now);
    if (item->verdict.outcome == OUTCOME_RESIZE) guards_promise(guards, &claim, &item->verdict.sized.containers);
}

/* Each owner has a budget of its own. During a rollout there are two, and neither has all the workload's replicas. */
static void decide_pods(struct resize_review *review, struct arena *arena, const struct workload *workload,
                        struct vpa_review *result) {
    struct map budgets = {0};
    VEC_EACH (item, &result->pods) {
        struct resize_budget *budget = map_get(&budgets, item->pod->meta.owner.uid);
        if (!budget) map_put(&budgets, item->pod->meta.owner.uid, budget = ARENA_NEW(arena, struct resize_budget));
        budget_count(budget, item->pod, review->now);
    }
    VEC_EACH (item, &result->pods) {
        struct resize_budget *budget = map_get(&budgets, item->pod->meta.owner.uid);
        budget->replicas = budgets.len == 1 ? MAX(workload->replicas, 0) : 0;
        budget->least_live =
            result->vpa->min_replicas ? result->vpa->min_replicas : review->settings->resize_min_replicas;
        decide_pod(review, arena, budget, item);
    }
    map_release(&budgets);
}

bool review_vpa(struct resize_review *review, const struct vpa *vpa, struct arena *arena, struct vpa_review *result) {
    *result = (struct vpa_review){vpa};
    if (*vpa->flaw || !vpa->status.containers.len || !vpa_namespace_in_scope(vpa->meta.namespace, review->settings))
        return false;
    struct workloads *workloads = review->reviewer->workloads;
    struct error unusable;
    const struct workload *workload = workloads_find(workloads, vpa->meta.namespace, &vpa->target, &unusable);
    bool is_usable = workload && workloads_check_topmost(workloads, workload, &unusable);
    if (is_usable) {
        rank_pods(review, arena, workload, result);
        decide_pods(review, arena, workload, result);
    }
    record_release(workload);
    return is_usable;
}
