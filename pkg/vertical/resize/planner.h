/* Has each pod of a VPA decided, in order of need and within the budget. The engine and `status` both use it. */
#pragma once
#include "model/sizing/in_place.h"
#include "vertical/resize/snapshot.h"

/* A pod that the API server would not resize. It is left out of the budget, so that it holds up no other. */
struct resize_backoff {
    int64_t until;
    struct error cause;
    char uid[];
};

struct resize_pod_plan {
    const struct pod *pod;
    struct size_goal *goals;
    struct resize_urgency urgency;
    struct resize_decision decision;
};

struct resize_plan {
    const struct vpa *vpa;
    const struct vpa *acting; /* The older VPA that acts on the same target instead, or NULL. */
    struct resize_workload workload;
    VEC(struct resize_pod_plan) pods; /* the most urgent first */
    text_list held;                   /* what is left alone for a scaler's sake, and why */
};

typedef void resize_plan_visitor(void *context, const struct resize_plan *plan, struct arena *arena);
/* Visits the plan of each in-place VPA that has a usable target, and then of each VPA that is Off and has pods to
 * return. The plan and the arena last for that visit. */
void resize_plan_all(struct resize_snapshot *snapshot, resize_plan_visitor *visit, void *context);
