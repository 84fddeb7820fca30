/* The lifecycle of a policy's HorizontalPodAutoscaler and its Running condition, after Kyma's function controller. */
#pragma once
#include "kube/condition.h"

struct hpa_facts {
    bool wanted;       /* the policy scales on resources, and is in force */
    size_t ours;       /* HPAs that the policy owns, the one under its own name included */
    bool named_ours;   /* one of them has the policy's name */
    bool named_drifts; /* and it differs from what the policy asks for */
    bool foreign;      /* somebody else's HPA has the same target, or the name that ours needs */
};

/* One action for each pass. */
enum hpa_action {
    HPA_KEEP,
    HPA_CREATE,
    HPA_UPDATE,
    HPA_DELETE_STRAYS, /* ours under another name */
    HPA_DELETE_ALL,
    HPA_CONFLICT
};
enum hpa_action hpa_plan(const struct hpa_facts *facts);

struct replica_counts {
    int64_t replicas, ready;
    bool stalled; /* the target reports that it makes no progress */
};

struct running_condition {
    enum condition_status status;
    const char *reason;
};
/* `action` is the last thing that the pass did to the HPA. */
struct running_condition running_condition(enum hpa_action action, const struct replica_counts *target);
