/* When a running pod is resized, and to what. Pure. The rules for being due, and the budget, are the VPA updater's. */
#pragma once
#include "model/sizing/resources.h"
#include "objects/pod_resize.h"
#include "objects/vpa.h"

static inline bool mode_is_in_place(const char *update_mode) {
    return list_contains("InPlace,InPlaceOrRecreate", update_mode);
}

struct resize_urgency {
    const char *reason; /* NULL if the pod is not due */
    bool grows;
    double distance; /* from its targets, summed over both resources */
};
/* Resources without a target in their goal, or held by an HPA, play no part. */
struct resize_urgency resize_urgency(const struct pod *pod, const struct size_goal *goals,
                                     const recommendations *recommended, const struct settings *settings, int64_t now);

enum resize_outcome {
    OUTCOME_FITS,
    OUTCOME_RESIZE,
    OUTCOME_WAIT,    /* for something that time will bring */
    OUTCOME_BLOCKED, /* by something that needs a person */
};

struct resize_decision {
    enum resize_outcome outcome;
    const char *reason; /* NULL for a pod that fits */
    struct sized sized; /* for a resize */
    bool restarts, lowers_memory_limit;
};
/* The facts' containers are ignored: sizing starts from what the pod has in force. */
struct resize_decision resize_decide(struct arena *arena, const struct pod *pod, struct resize_urgency urgency,
                                     struct sizing_facts facts, int64_t now);

/* For the pods of one controller. */
struct resize_budget {
    int64_t replicas; /* that it should have; 0 to go by those that live */
    int64_t min_live;
    int64_t live, running, ready; /* the last two without those being resized */
    int64_t resizing;
};
void resize_budget_count(struct resize_budget *budget, const struct pod *pod, int64_t now);
/* Lets a resize go ahead and counts it, or changes the decision to waiting or blocked. */
void resize_budget_spend(struct arena *arena, struct resize_budget *budget, const struct pod *pod,
                         struct resize_decision *decision, const struct settings *settings, int64_t now);

/* For history of unknown length: what the width of the recommendation's bounds says of it. */
bool bounds_suggest_thin(const struct recommendation *recommendation, const struct container *container);
