/* Former names, until their users have moved to engine/constraint_reader.h and model/sizing/quota_room.h. */
#pragma once
#include "engine/constraint_reader.h"
#include "model/sizing/estimate.h"
#include "model/sizing/quota_room.h"

enum guard_kind { GUARD_HPAS, GUARD_RANGES, GUARD_QUOTAS, GUARD_NODES, GUARD_COUNT };
#define guards_ranges(g, ...) constraints_limit_ranges(&(g)->reader.constraints, __VA_ARGS__)
#define guards_nodes(g, p, ...) constraints_nodes(&(g)->reader.constraints, p, (struct resource_list){0}, __VA_ARGS__)
#define guards_quota_ceiling(g, ...) quota_room_ceiling(&(g)->reader.constraints, __VA_ARGS__)
#define guards_promise(g, ...) quota_room_reserve(&(g)->reader.constraints, __VA_ARGS__)
#define guards_judge_rollouts(g, ...) quota_room_check_rollouts(&(g)->reader.constraints, __VA_ARGS__)
#define quota_claim_each(claim, containers) pod_resources_total(containers, (claim)->extras)
struct guards {
    struct constraint_reader reader;
    bool nodes_are_hidden;
};
static inline void guards_open(struct guards *g, enum guard_kind kind, struct kube *kube, const char *namespace,
                               UNUSED bool watch) {
    if (!g->reader.caches)
        g->reader = (struct constraint_reader){caches_open(kube, CACHES_LIST),
                                               workloads_open(kube, namespace, WORKLOADS_LIST), namespace};
    constraint_reader_start(&g->reader, (enum constraint_kind)kind);
}
static inline bool guards_refresh(struct guards *g, struct error *err) {
    bool ok = constraint_reader_refresh(&g->reader, err);
    g->nodes_are_hidden = g->reader.nodes_are_hidden;
    return ok;
}
static inline void guards_close(struct guards *g) {
    struct constraint_reader reader = g->reader;
    constraint_reader_close(&g->reader);
    caches_close(reader.caches);
    workloads_close(reader.workloads);
}
static inline text_list guards_hold_for_hpas(struct guards *g, const struct workload *workload,
                                             const struct containers *containers, struct size_goal *goals,
                                             struct arena *arena) {
    hpa_list hpas = constraint_reader_hpas(&g->reader, workload, arena);
    return constraints_hold_for_hpas(&hpas, containers, goals, arena);
}
#define size_goal_for(recommendation, policy)                                                                          \
    constraints_goal(recommendation, policy, studied->worst_kill.level, planning->study->settings)
