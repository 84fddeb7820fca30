/* Gathers the facts for each pod under an in-place VPA, and has it decided. The engine and `status` both use it. */
#pragma once
#include "engine/workloads.h"
#include "kube/label_index.h"
#include "model/sizing/in_place.h"
#include "vertical/change/guards.h"

/* A pod that the API server would not resize. It is left out of the budget, so that it holds up no other. */
struct resize_refusal {
    char *uid;
    int64_t until;
    struct error cause;
};

/* What lasts between passes. Set the first group, and the rest to zero. */
struct resize_reviewer {
    struct kube *kube;
    const char *namespace;
    bool watch;
    struct cache *pods; /* with resize details */
    struct workloads *workloads;

    struct cache *vpas, *checkpoints;
    struct guards guards;
    struct map refusals; /* by uid; the engine keeps it */
};
void reviewer_open(struct resize_reviewer *reviewer);
void reviewer_close(struct resize_reviewer *reviewer);

struct pod_review {
    const struct pod *pod;
    struct size_goal *goals;
    struct urgency urgency;
    struct resize_verdict verdict;
};

struct vpa_review {
    const struct vpa *vpa;
    VEC(struct pod_review) pods; /* the most urgent first */
    text_list advice;
};

/* One pass. Set the first group, and the rest to zero. */
struct resize_review {
    struct resize_reviewer *reviewer;
    const struct settings *settings;
    int64_t now;

    struct arena arena;
    struct snapshot vpas, pods, checkpoints;
    struct label_index index;
    struct map claimed;       /* pods, so that two VPAs never take turns with one */
    struct map memory_in_use; /* by "namespace/pod/container"; "namespace" itself marks those that were listed */
};
bool review_begin(struct resize_review *review, struct error *err);
/* False if the VPA is not ours to serve, or has no target or recommendation yet. The result lives in `arena`. */
bool review_vpa(struct resize_review *review, const struct vpa *vpa, struct arena *arena, struct vpa_review *result);
void review_end(struct resize_review *review);
