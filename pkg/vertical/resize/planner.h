/* Gathers the facts for each pod under an in-place VPA, and has it decided. The engine and `status` both use it. */
#pragma once
#include "engine/constraint_reader.h"
#include "engine/owners.h"
#include "model/sizing/in_place.h"

/* A pod that the API server would not resize. It is left out of the budget, so that it holds up no other. */
struct resize_backoff {
    int64_t until;
    struct error cause;
    char uid[];
};

/* What lasts between passes. Set the first group, and the rest to zero. */
struct resize_planner {
    struct kube *kube;
    struct caches *caches;
    struct cache *pods; /* with resize details */
    struct workloads *workloads;
    const char *namespace;

    struct cache *vpas, *checkpoints;
    struct constraint_reader reader;
    struct map backoffs; /* by uid; the engine keeps it */
};
void resize_planner_open(struct resize_planner *planner);
void resize_planner_close(struct resize_planner *planner);

struct resize_pod_plan {
    const struct pod *pod;
    struct size_goal *goals;
    struct resize_urgency urgency;
    struct resize_decision decision;
};

struct resize_plan {
    const struct vpa *vpa;
    VEC(struct resize_pod_plan) pods; /* the most urgent first */
    text_list advice;
};

/* The cluster as one pass sees it. Set the first group, and the rest to zero. */
struct resize_snapshot {
    struct resize_planner *planner;
    const struct settings *settings;
    int64_t now;

    struct arena arena;
    struct snapshot vpas, pods, checkpoints;
    struct owners *owners;    /* NULL if no VPA resizes in place */
    struct map claimed;       /* pods, so that two VPAs never take turns with one */
    struct map memory_in_use; /* by "namespace/pod/container"; "namespace" itself marks those that were listed */
};
bool resize_snapshot_take(struct resize_snapshot *snapshot, struct error *err);
void resize_snapshot_release(struct resize_snapshot *snapshot);
/* False if the VPA is not ours to serve, or has no target or recommendation yet. The plan lives in `arena`. */
bool resize_plan_vpa(struct resize_snapshot *snapshot, const struct vpa *vpa, struct arena *arena,
                     struct resize_plan *plan);
