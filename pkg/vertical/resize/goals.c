#include "vertical/resize/goals.h"

#include "model/sizing/resize_due.h"
#include "objects/scale_policy.h"
#include "vertical/resize/stored_evidence.h"

recommendations goals_recommended(const struct resize_snapshot *snapshot, const struct vpa *vpa, struct arena *arena) {
    const struct container_advice *advice = published_advice_find(snapshot->advice, vpa);
    if (!advice || !(advice->is_in_force || snapshot->is_preview)) return vpa->status.containers;
    recommendations own = {0};
    for (; advice; advice = advice->next) *VEC_PUSH(arena, &own) = advice->recommendation;
    return own;
}

/* Advice that is still to come shrinks nothing. */
static struct container_advice advice_in_process(const struct resize_snapshot *snapshot, const struct vpa *vpa,
                                                 const struct container *container) {
    for (const struct container_advice *advice = published_advice_find(snapshot->advice, vpa); advice;
         advice = advice->next)
        if (text_equal(advice->recommendation.container, container->name)) return *advice;
    return (struct container_advice){.thin = true};
}

static struct container_advice advice_in_checkpoint(const struct resize_snapshot *snapshot, const struct vpa *vpa,
                                                    const struct container *container,
                                                    const struct recommendation *recommendation) {
    const struct stored_evidence *stored = stored_evidence_find(&snapshot->checkpoints, vpa, container->name);
    int64_t enough = snapshot->settings->min_history, since = snapshot->now - snapshot->settings->history_length;
    if (!stored)
        return (struct container_advice){.thin = enough && recommendation &&
                                                 bounds_suggest_thin(recommendation, container)};
    return (struct container_advice){.evidence = stored->evidence,
                                     .kill_level = oom_kills_worst(&stored->kills, container->name, since).level,
                                     .thin = extent_is_thin(&stored->extent, enough) ||
                                             (enough && stored->extent.last < since)};
}

struct size_goal *goals_for_pod(const struct resize_snapshot *snapshot, const struct vpa *vpa,
                                const struct resize_workload *workload, const struct pod *pod, struct arena *arena) {
    struct size_goal *goals = ARENA_ARRAY(arena, struct size_goal, pod->containers.len);
    for (size_t i = 0; i < pod->containers.len; i++) {
        const struct container *container = &pod->containers.items[i];
        if (container->role == CONTAINER_INIT) continue;
        const struct recommendation *recommendation = recommendations_find(&workload->recommended, container->name);
        struct container_advice advice = resize_snapshot_is_advised(snapshot, vpa)
                                             ? advice_in_process(snapshot, vpa, container)
                                             : advice_in_checkpoint(snapshot, vpa, container, recommendation);
        int64_t since = snapshot->now - snapshot->settings->history_length;
        goals[i].oom_level = MAX(advice.kill_level, oom_kills_worst(&workload->kills, container->name, since).level);
        if (recommendation)
            goals[i] = constraints_goal(recommendation, container_policy_for(&vpa->policies, container->name),
                                        goals[i].oom_level, snapshot->settings);
        goals[i].thin = advice.thin;
        goals[i].evidence = advice.evidence;
    }
    return goals;
}

struct replica_scalers goals_find_scalers(struct resize_snapshot *snapshot, const struct workload *workload,
                                          struct arena *arena) {
    struct replica_scalers scalers = {.hpas = constraint_reader_hpas(&snapshot->reader->constraints, workload, arena)};
    struct snapshot policies = snapshot_namespace(&snapshot->policies, workload->meta.namespace);
    struct target_ref target = target_ref_of(workload);
    SNAPSHOT_EACH (struct scale_policy, policy, &policies)
        if (policy_mode(policy) == POLICY_MODE_RESOURCES && policy_targets(policy, &target)) scalers.policy = policy;
    /* While a policy acts through its HPA, that says what is measured. */
    struct snapshot hpas = snapshot_namespace(&snapshot->reader->constraints.constraints.records[CONSTRAINT_HPAS],
                                              workload->meta.namespace);
    if (!scalers.policy || scalers.policy->paused) return scalers;
    const char *uid = scalers.policy->meta.uid;
    SNAPSHOT_EACH (struct hpa, hpa, &hpas)
        if (text_equal(hpa->meta.owner.uid, uid)) scalers.policy = NULL;
    return scalers;
}

/* A policy has no HPA while it is paused, or until its HPA has been made. */
text_list goals_hold_for_scalers(const struct replica_scalers *scalers, const struct pod *pod, struct size_goal *goals,
                                 struct arena *arena) {
    text_list advice = constraints_hold_for_hpas(&scalers->hpas, &pod->containers, goals, arena);
    RESOURCE_EACH (r) {
        if (!scalers->policy || !policy_resource_goal(scalers->policy, r).percent) continue;
        for (size_t i = 0; i < pod->containers.len; i++) goals[i].held_by_hpa[r] = true;
        if (scalers->hpas.len) continue;
        const char *line =
            arena_printf(arena, "%s is left alone: ScalePolicy %s scales on its utilisation%s", resource_name(r),
                         scalers->policy->meta.name, scalers->policy->paused ? ", once it is resumed" : "");
        *VEC_PUSH(arena, &advice) = line;
    }
    return advice;
}
