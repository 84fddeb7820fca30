/* The parts of `scale`. */
#pragma once
#include "cli/command.h"
#include "cli/targets.h"
#include "horizontal/presence.h"
#include "horizontal/reconcile.h"

/* invocation_has tells a zero from a flag that was left out. */
struct scale_options {
    int64_t replicas, current_replicas, timeout;
    bool wait, all;
    int64_t min, max, fallback;
    text_list schedules;
    int64_t lasts; /* --for */
    const char *cpu, *memory, *behavior;
    double target; /* Of flags that are repeated, these hold the last. */
    const char *query, *scrape, *metric, *wake_service;
    bool rate, adopt;
    bool wake, pause, resume, off;
    bool wake_bypasses_network_policy;
    bool simulate;
    const char *file;
    int64_t startup_time;
};

/* One run of the command over its workloads. */
struct scale_session {
    struct invocation *call;
    const struct scale_options *options;
    struct kube *kube;

    const char *namespace; /* of the reconciler's caches */
    struct reconciler reconciler;
    struct cache *slices;                /* ours in that namespace, listed on first use */
    struct controller_state *controller; /* read on first use */
    const struct settings *settings;     /* the controller's */
    size_t printed;                      /* YAML documents */
    VEC(struct scale_target) scaled;     /* to wait for */
};

/* Whether --all or a selector chooses the workloads, which are then not named one by one. */
static inline bool scale_chooses_many(const struct scale_session *session) {
    return session->options->all || !text_empty(session->call->shared.selector);
}

typedef bool scale_action(struct scale_session *session, const struct scale_target *target, struct error *err);

/* session.c */
/* Runs the action for each workload. Failures are printed, set the exit status, and do not stop the rest. */
bool scale_each(struct scale_session *session, scale_action *action, struct error *err);
void scale_session_close(struct scale_session *session);
/* Lists the policies and HPAs of the namespace, unless they are at hand. */
void scale_enter_namespace(struct scale_session *session, const char *namespace);
/* The same for a command that changes policies, which fails if they cannot be had. */
bool scale_list_policies(struct scale_session *session, const struct scale_target *target, struct error *err);
/* Fails for a workload that was named. Among those chosen by a selector or --all, it is passed over. */
bool scale_lacks_policy(const struct scale_session *session, const struct scale_target *target, struct error *err);
/* Fills in `controller` and `settings`, unless they are at hand. */
bool scale_read_controller(struct scale_session *session, struct error *err);
/* A policy with nothing but this target, for policy_targets. */
struct scale_policy scale_stand_in(const struct scale_target *target);
/* "kubectl autoscale scale deployment/web", with -n if that is needed: the start of a command to advise. */
const char *scale_advice(const struct scale_session *session, const struct scale_target *target);
/* The commands that keep a workload with a policy at zero. */
const char *scale_advice_to_stop(const struct scale_session *session, const struct scale_target *target);
/* The oldest policy for the target, to be released; or NULL. */
const struct scale_policy *scale_find_policy(struct scale_session *session, const struct scale_target *target);
/* An HPA for the target, to be released; or NULL. One that `policy` (which may be NULL) does not own comes first. */
const struct hpa *scale_find_hpa(struct scale_session *session, const struct scale_target *target,
                                 const struct scale_policy *policy);
/* Prints "NAME outcome", or the name alone under -o name. */
void scale_report(const struct scale_session *session, const struct kube_resource *resource, const char *name,
                  const char *outcome);

/* routes.c, once the target's namespace has been entered */
/* Whether a slice of ours stands in for the target's pods. */
bool scale_has_route(struct scale_session *session, const struct scale_target *target);
/* Deletes the target's slices that its policy (NULL if it has none) does not ask for, and all of them if it is awake
 * and no controller runs. A failure is a warning. */
void scale_withdraw_routes(struct scale_session *session, const struct scale_target *target,
                           const struct scale_policy *policy, bool awake);

/* replicas.c */
scale_action scale_set_replicas, scale_wake;
/* Waits until each workload that was scaled has its pods ready. */
void scale_wait(struct scale_session *session);

/* spec.c */
/* The merge patch that the flags stand for, on a spec that may be NULL. Returns NULL with ERROR_USAGE. */
const char *scale_spec_patch(struct invocation *call, const struct json *spec, struct error *err);
/* Those of --schedule that are not empty. */
text_list scale_schedules(struct invocation *call);

/* loads.c */
/* Appends, as members of a merge patch for spec.load, the sources and targets on the line. */
bool scale_write_loads(struct buf *out, struct invocation *call, const struct json *spec, struct error *err);

/* takeover.c, in the order of its steps */
/* Sets `found` to the ScaledObject for the target, or NULL. */
bool takeover_find(struct scale_session *session, const struct scale_target *target, const struct json **found,
                   struct error *err);
/* The fields of a spec that gives the same counts, as a JSON object; or NULL. */
const char *takeover_translate(struct scale_session *session, const struct json *scaled_object, struct error *err);
/* What would make the ScaledObject again. */
const char *takeover_manifest(struct arena *arena, const struct json *scaled_object);
/* Fails if nothing would carry the policy out. */
bool takeover_check(const struct scale_session *session, const struct scale_policy *policy, struct error *err);
/* Waits until the controller reads the stored policy's loads. */
bool takeover_try(struct scale_session *session, const struct json *scaled_object, const struct scale_policy *policy,
                  struct error *err);
/* Deletes the ScaledObject and its HPA. */
bool takeover_finish(struct scale_session *session, const struct json *scaled_object, struct error *err);

/* policy.c */
scale_action scale_write_policy;

/* off.c */
scale_action scale_remove_policy;

/* simulate.c */
bool scale_simulate(struct invocation *call, struct error *err);
