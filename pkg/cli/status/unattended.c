#include "cli/status/unattended.h"

#include "base/clock.h"
#include "base/program.h"
#include "cli/targets.h"
#include "horizontal/status.h"
#include "kube/scale_guard.h"
#include "wake/slice.h"

static void open_inspector(struct inspector *inspector, const struct status_report *report) {
    const struct cache_source policies = scale_policy_source(report->namespace), hpas = hpa_source(report->namespace),
                              slices = slice_source(report->namespace);
    inspector->reconciler =
        (struct reconciler){.kube = report->kube,
                            .workloads = workloads_open(report->kube, report->namespace,
                                                        report->target_kind ? WORKLOADS_GET : WORKLOADS_LIST),
                            .policies = cache_list(report->kube, &policies),
                            .hpas = cache_list(report->kube, &hpas)};
    inspector->slices = cache_list(report->kube, &slices);
}

void inspector_close(struct inspector *inspector) {
    workloads_close(inspector->reconciler.workloads);
    cache_close(inspector->reconciler.policies);
    cache_close(inspector->reconciler.hpas);
    cache_close(inspector->slices);
}

/* The Service that one of our slices for the target leads to the absent controller, or NULL. */
static const char *misled_service(const struct inspector *inspector, const struct scale_policy *policy,
                                  struct arena *arena) {
    const char *service = NULL;
    struct snapshot slices = cache_snapshot(inspector->slices, policy->meta.namespace);
    SNAPSHOT_EACH (struct slice, slice, &slices)
        if (policy_targets(policy, &slice->target)) service = arena_text(arena, slice->service);
    snapshot_release(&slices);
    return service;
}

static const char *consequence(const struct inspector *inspector, const struct scale_policy *policy,
                               const struct reconcile_result *result, struct arena *arena) {
    const char *command =
        arena_printf(arena, "%s scale %s -n %s", program_name(),
                     target_short_name(arena, policy->target.kind, policy->target.name), policy->meta.namespace);
    const char *misled = misled_service(inspector, policy, arena);
    int64_t replicas = result->target ? result->counts.replicas : REPLICAS_UNKNOWN;
    if (misled && replicas > 0)
        return arena_printf(arena,
                            "the share of connections that Service %s still sends to it fails; "
                            "end that with: %s --wake",
                            misled, command);
    if (policy->paused || !(result->in_force || result->incomplete)) return NULL;
    if (result->mode == POLICY_MODE_LOAD && replicas == 0 && *policy->wake_service)
        return arena_printf(arena,
                            "nothing wakes it, and Service %s refuses connections; "
                            "bring it up with: %s --wake",
                            policy->wake_service, command);
    if ((result->mode == POLICY_MODE_LOAD || result->bounds_until != TIME_NEVER) && replicas == 0)
        return arena_printf(arena, "nothing wakes it; bring it up with: %s --wake", command);
    if (result->mode == POLICY_MODE_LOAD) return "nothing follows the load";
    if (result->incomplete) return NULL;
    if (result->bounds_until != TIME_NEVER) return "its bounds do not change with the time";
    if (result->mode == POLICY_MODE_FIXED && replicas != result->rules.min)
        return arena_printf(arena, "the count that %s set stays; restore it with: %s --resume",
                            text_or(result->changed_by.text, SCALE_UNNAMED_MANAGER), command);
    if (result->hpa_action == HPA_KEEP) return NULL;
    return arena_printf(arena, "its HPA is not as the policy asks; mend that with: %s --resume", command);
}

/* It still explains the count, unless that or the spec has changed since. */
static void keep_last_decision(struct status_draft *draft) {
    static const char *const types[] = {POLICY_ACTIVE, POLICY_LOAD_KNOWN};
    const struct policy_status *stored = draft->stored;
    if (stored->observed_generation != draft->status.observed_generation || stored->replicas != draft->status.replicas)
        return;
    draft->status.decision = stored->decision;
    draft->status.desired = stored->desired;
    for (size_t i = 0; i < COUNT(types); i++) {
        struct condition condition = conditions_get(&stored->conditions, types[i]);
        if (condition.status != CONDITION_ABSENT) status_draft_condition(draft, condition);
    }
}

const char *inspector_refresh(struct inspector *inspector, const struct status_report *report,
                              struct scale_policy *policy) {
    struct arena *arena = report->arena;
    if (!inspector->slices) open_inspector(inspector, report);
    struct reconcile_result result;
    reconcile_policy(&inspector->reconciler,
                     &(struct reconcile_request){
                         .policy = policy,
                         .settings = report->settings,
                         .expected = policy_mode(policy) == POLICY_MODE_FIXED ? policy->max : REPLICAS_UNKNOWN,
                         .purpose = RECONCILE_TO_LOOK},
                     &result);
    const char *problem = consequence(inspector, policy, &result, arena);
    if (problem)
        problem = arena_printf(arena, "%s, so %s",
                               controller_state_engine(report->controller, "horizontal")
                                   ? "the controller is read-only"
                                   : "no controller is running the horizontal engine",
                               problem);
    /* The message is copied to outlive the result. A request of ours that failed is not shown as the policy's problem.
     */
    struct reconcile_result described = result;
    described.problem =
        result.incomplete || !result.problem.reason
            ? (struct policy_problem){0}
            : (struct policy_problem){result.problem.reason, (char *)arena_text(arena, result.problem.message)};
    described.hpa_action = HPA_KEEP;
    struct status_draft draft = status_draft_start(&described, policy, arena, clock_wall());
    keep_last_decision(&draft);
    policy->status = draft.status;
    reconcile_result_release(&result);
    return problem;
}
