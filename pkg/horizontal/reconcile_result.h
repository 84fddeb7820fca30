/* What reconciling a policy starts from, and what it finds. */
#pragma once
#include "engine/events.h"
#include "engine/workloads.h"
#include "horizontal/hpa_spec.h"
#include "horizontal/sources/sources.h"
#include "kube/scale.h"
#include "model/replicas/hpa_plan.h"

struct reconciler {
    struct kube *kube;
    struct workloads *workloads;
    struct cache *policies, *hpas;
    struct cache *pods;    /* or NULL, to list the few that are needed */
    struct events *events; /* not needed for RECONCILE_TO_LOOK */
};

enum reconcile_purpose {
    RECONCILE_FOR_ENGINE,
    /* No controller may follow, so the count is brought within bounds now, and a load policy keeps its HPA. */
    RECONCILE_FOR_COMMAND,
    RECONCILE_TO_LOOK, /* writes nothing */
};

struct reconcile_request {
    const struct scale_policy *policy;
    const struct settings *settings;
    enum reconcile_purpose purpose;
    int64_t expected;          /* the count that we last wrote or saw, or REPLICAS_UNKNOWN */
    bool names_manager;        /* fill changed_by whatever the count is */
    bool asleep;               /* we may have put the target to sleep */
    bool unattended;           /* no controller runs, so none would end a sleep */
    struct cache *vpas;        /* or NULL, to list them if they are needed */
    const struct hpa *adopted; /* one that the policy takes over, or NULL */
};

/* Why a policy does not work. None while the reason is NULL. */
struct policy_problem {
    const char *reason;
    char *message; /* on the heap */
};
void policy_problem_set(struct policy_problem *problem, const char *reason, const char *message);
void policy_problem_clear(struct policy_problem *problem);

struct reconcile_result {
    enum policy_mode mode;   /* in a sleep: load if a connection can end that, and else fixed */
    struct load_rules rules; /* with the bounds of the moment */
    int64_t bounds_until;    /* the Unix time at which those may change, or TIME_NEVER */
    bool in_force;           /* the policy may set replicas, or own an HPA */
    bool frozen;
    bool incomplete; /* a request failed, so it should be repeated */
    struct policy_problem problem;
    enum hpa_action hpa_action;
    bool hpa_spared;

    const struct workload *target; /* NULL if it was not found */
    struct replica_counts counts;
    struct short_text changed_by; /* the manager behind a count other than the expected one */
    bool changed_through_scale;   /* that manager wrote to /scale, as an HPA does */
    bool counts_pods;             /* the result depends on the target's pods */
    struct snapshot pods;         /* those that may carry load, for a policy that reads it from them */
    const char *doubted_port;     /* one to scrape that the template lacks, with no pod to tell by; or NULL */
    bool raised;                  /* it brought the target up from zero */
};

void reconcile_result_release(struct reconcile_result *result);
/* Takes the policy out of force. The first cause is the one reported. */
void reconcile_refuse(struct reconcile_result *result, const char *reason, const char *message);

/* Whether the count is zero for a time, whatever the load is. */
static inline bool reconcile_holds_asleep(const struct reconcile_result *result) {
    return result->in_force && result->mode == POLICY_MODE_FIXED && result->rules.min == 0 &&
           result->bounds_until != TIME_NEVER;
}

static inline struct scale_target scale_target_of(const struct workload *workload) {
    return (struct scale_target){
        .resource = workload->resource, .namespace = workload->meta.namespace, .name = workload->meta.name};
}
