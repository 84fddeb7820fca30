#include "vertical/change/rollouts.h"

struct quota_claim rollout_claim(const struct report *report, const struct workload_report *workload,
                                 const struct json *object, const struct sizing_facts *facts) {
    struct quota_claim claim = {.namespace = workload->usage.namespace, .extras = &facts->extras};
    int64_t parallelism =
        json_int(object, "spec.jobTemplate.spec.parallelism", json_int(object, "spec.parallelism", 1));
    claim.pods = MAX(MAX(report_replicas(workload), parallelism), 1);
    claim.surge = workload_surge(workload->usage.kind, object, claim.pods);
    SNAPSHOT_EACH (struct pod, pod, &workload->usage.pods)
        if (!pod_finished(pod)) quota_claim_hold(&claim, &pod->containers);
    if (report->owners || !workload->usage.workload->replicas) return claim;
    struct sizes each = pod_resources_total(&facts->containers, claim.extras);
    RESOURCE_EACH (r) {
        claim.held.requests[r] = fraction_down(each.requests[r], claim.pods, 1);
        claim.held.limits[r] = fraction_down(each.limits[r], claim.pods, 1);
    }
    return claim;
}

struct rollout_state rollout_state_of(const struct workload_report *workload, const struct json *object) {
    struct rollout_state state = {.meta = workload->usage.workload->meta};
    rollout_state_decode(NULL, object, &state, (void *)workload->usage.workload->resource);
    return state;
}

void rollout_foresee(struct report *report, struct workload_report *workload, const struct json *object,
                     const struct quota_claim *claim, const struct containers *containers) {
    struct proposal *proposal = workload->proposal;
    struct rollout_state state = rollout_state_of(workload, object);
    int64_t live = 0, ready = 0;
    SNAPSHOT_EACH (struct pod, pod, &workload->usage.pods) {
        live += !pod_finished(pod) && !pod->meta.deleted;
        ready += pod->ready;
    }
    proposal->deferral = staging_deferral(&state, MAX(live, state.present));
    if (proposal->deferral) return;
    proposal->outage = staging_outage(&state, MAX(ready, state.available));
    struct arena *arena = &report->arena;
    struct pod_extras *extras = ARENA_NEW(arena, struct pod_extras);
    *extras = (struct pod_extras){.has_deadline = claim->extras->has_deadline,
                                  .priority_class = arena_text(arena, claim->extras->priority_class)};
    struct rollout *rollout = ARENA_NEW(arena, struct rollout);
    *rollout = (struct rollout){
        .name = workload->usage.name, .claim = *claim, .each = pod_resources_total(containers, claim->extras)};
    rollout->claim.extras = extras;
    proposal->stage.rollout = rollout;
    proposal->stage.is_daemon_set = state.is_daemon_set;
}

static int compare_rollouts(const void *left, const void *right) {
    const struct rollout *a = left, *b = right;
    int order = strcmp(a->claim.namespace, b->claim.namespace);
    return order ? order : strcmp(a->name, b->name);
}

text_list rollouts_check_quotas(struct report *report, bool take_turns) {
    struct arena *arena = &report->arena;
    rollout_list all = {0};
    text_list warnings = {0};
    VEC_EACH (workload, &report->workloads)
        if (proposal_changes(*workload) && (*workload)->proposal->stage.rollout)
            *VEC_PUSH(arena, &all) = *(*workload)->proposal->stage.rollout;
    VEC_SORT(&all, compare_rollouts);
    for (size_t from = 0, to = 0; from < all.len; from = to) {
        const char *namespace = all.items[from].claim.namespace;
        while (to < all.len && text_equal(all.items[to].claim.namespace, namespace)) to++;
        struct constraints own = {.records[CONSTRAINT_QUOTAS] = snapshot_namespace(
                                      &report->cluster.constraints.records[CONSTRAINT_QUOTAS], namespace)};
        text_list found = quota_room_check_rollouts(&own, &(rollout_list){.items = all.items + from, .len = to - from},
                                                    take_turns, arena);
        VEC_EACH (warning, &found) *VEC_PUSH(arena, &warnings) = *warning;
    }
    return warnings;
}
