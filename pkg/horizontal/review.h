/* Reconciles one policy with the cluster, as far as load does not matter: it finds the target, its rivals and its pods,
 * and keeps the HPA right. The engine and `scale` both run it. It blocks, and is safe from any thread. */
#pragma once
#include "engine/events.h"
#include "horizontal/hpa.h"
#include "horizontal/scraper.h"
#include "kube/scale.h"

struct reviewer {
    struct kube *kube;
    struct workloads *workloads;
    struct cache *policies, *hpas;
    struct cache *pods;    /* or NULL, to list the few that are needed */
    struct events *events; /* not needed for a look only */
};

struct review_request {
    const struct policy *policy;
    const struct settings *settings;
    int64_t expected;    /* the count that we last wrote or saw, or REPLICAS_UNKNOWN */
    bool names_manager;  /* fill changed_by whatever the count is */
    bool asleep;         /* we may have put the target to sleep */
    bool look_only;      /* write nothing */
    bool spares_hpa;     /* a load policy keeps its HPA, since no controller may be there to take over */
    const char *adopted; /* the name of an HPA that is about to become the policy's, or NULL */
};

/* Why a policy does not work. None while the reason is NULL. */
struct problem {
    const char *reason;
    char *message; /* on the heap */
};
void problem_set(struct problem *problem, const char *reason, const char *message);
void problem_clear(struct problem *problem);

struct review {
    enum policy_mode mode;
    struct load_rules rules;
    bool in_force;   /* the policy may set replicas, or own an HPA */
    bool incomplete; /* a request failed, so the review should be repeated */
    struct problem problem;
    enum hpa_action hpa_action;
    bool hpa_spared;

    const struct workload *target; /* NULL if it was not found */
    struct readiness readiness;
    struct short_text changed_by; /* the manager behind a count other than the expected one */
    bool counts_pods;             /* the review depends on the target's pods */
    struct endpoints endpoints;   /* of the ready pods, for a policy that scrapes */
    bool doubts_port;             /* the template lacks the port to scrape, and there is no pod to tell by */
    bool raised;                  /* it brought the target up from zero */
};

void review_run(const struct reviewer *reviewer, const struct review_request *request, struct review *review);
void review_release(struct review *review);

/* Starts a status with the counts and the conditions Ready and Running. It borrows from the review. */
struct status_draft review_describe(const struct review *review, const struct policy *policy, struct arena *arena,
                                    int64_t now);
/* Replaces the whole status. Returns the policy as it is afterwards, or NULL. */
const struct json *policy_write_status(struct kube *kube, struct arena *arena, const struct record *policy,
                                       const char *status, struct error *err);

static inline struct scale_target scale_target_of(const struct workload *workload) {
    return (struct scale_target){workload->resource, workload->meta.namespace, workload->meta.name};
}

/* For review_run: it sets hpa_action, and takes the policy out of force if somebody else's HPA is in the way. */
bool review_hpas(const struct reviewer *reviewer, const struct review_request *request, struct review *review,
                 struct error *err);
/* For review_run, once it has the target: the ready pods, and then whether pods have what the policy measures. */
bool review_count_pods(const struct reviewer *reviewer, const struct policy *policy, struct review *review,
                       struct error *err);
bool review_check_pods(const struct reviewer *reviewer, const struct policy *policy, struct review *review,
                       struct error *err);
/* Takes the policy out of force. The first cause is the one reported. */
void review_refuse(struct review *review, const char *reason, const char *message);
