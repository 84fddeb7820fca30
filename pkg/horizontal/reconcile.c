#include "horizontal/reconcile.h"

#include "base/clock.h"
#include "horizontal/reconcile_steps.h"
#include "kube/discovery.h"
#include "settings/freeze.h"
#include "wake/wake_up.h"

/* kubectl's command line takes "deployment" and "deploy" too, but a reference does not. */
static void explain_miswritten_kind(struct kube *kube, const struct target_ref *target, struct error *err) {
    struct error ignored;
    if (workload_builtin(target->api_version, target->kind) ||
        kube_find_kind(kube, target->api_version, target->kind, &ignored) || ignored.kind != ERROR_NOT_FOUND)
        return;
    const struct kube_api *api = kube_find_type(kube, target->kind, &ignored);
    if (api)
        error_fill(err, ERROR_NOT_FOUND,
                   "the target's kind is not known as written; make the policy again with kind: %s and apiVersion: %s",
                   api->resource.kind, api->resource.api_version);
}

static bool find_target(const struct reconciler *reconciler, const struct scale_policy *policy,
                        struct reconcile_result *result, struct error *err) {
    const struct workload *target = workloads_find(reconciler->workloads, policy->meta.namespace, &policy->target, err);
    if (target && target->replicas < 0) {
        error_fill(err, ERROR_INVALID, "a %s has no /scale subresource, so its replicas cannot be set",
                   target->resource->kind);
        record_release(target);
        target = NULL;
    }
    if (!target) {
        if (err->kind != ERROR_NOT_FOUND && err->kind != ERROR_INVALID) return false;
        if (err->kind == ERROR_NOT_FOUND) explain_miswritten_kind(reconciler->kube, &policy->target, err);
        reconcile_refuse(result, err->kind == ERROR_NOT_FOUND ? "TargetNotFound" : "TargetNotScalable", err->message);
        return true;
    }
    result->target = target;
    result->counts = (struct replica_counts){.replicas = target->replicas,
                                             .ready = target->ready_replicas,
                                             .stalled = target->progressing == CONDITION_FALSE};
    return true;
}

static bool check_owner(const struct reconciler *reconciler, struct reconcile_result *result, struct error *err) {
    const struct owner *owner = &result->target->meta.owner;
    if (str_is(kube_group(owner->api_version), "serving.knative.dev"))
        error_fill(err, ERROR_INVALID, "Knative scales it, for its %s %s", owner->kind, owner->name);
    else if (workloads_check_topmost(reconciler->workloads, result->target, err))
        return true;
    if (err->kind != ERROR_INVALID) return false;
    reconcile_refuse(result, limit_name(LIMIT_CONTROLLED), err->message);
    return true;
}

static bool is_senior(const struct scale_policy *a, const struct scale_policy *b) {
    return a->meta.created != b->meta.created ? a->meta.created < b->meta.created
                                              : strcmp(a->meta.name, b->meta.name) < 0;
}

static void check_rival_policies(const struct reconciler *reconciler, const struct scale_policy *policy,
                                 struct reconcile_result *result) {
    struct snapshot policies = cache_snapshot(reconciler->policies, policy->meta.namespace);
    SNAPSHOT_EACH (struct scale_policy, other, &policies) {
        if (other->meta.deleted || !policy_targets(other, &policy->target) ||
            text_equal(other->meta.name, policy->meta.name) || !is_senior(other, policy))
            continue;
        struct error conflict;
        error_fill(&conflict, ERROR_CONFLICT, "the older ScalePolicy %s has the same target; delete one of the two",
                   other->meta.name);
        reconcile_refuse(result, "PolicyConflict", conflict.message);
    }
    snapshot_release(&policies);
}

/* Reading a custom kind may be forbidden. Any other failure is reported, since it could hide that the write was ours.
 */
static bool name_manager(const struct reconciler *reconciler, struct arena *arena, struct reconcile_result *result,
                         struct error *err) {
    const struct workload *target = result->target;
    const char *path = kube_path(arena, target->resource, target->meta.namespace, target->meta.name, NULL);
    const struct json *object = kube_get(reconciler->kube, arena, path, err);
    result->changed_by = short_printf("%s", scale_manager(object));
    result->changed_through_scale = scale_was_written(object);
    return object || err->kind == ERROR_FORBIDDEN;
}

/* The cache may be behind our own write, so only the server can say that somebody else changed the count. */
static bool confirm_replicas(const struct reconciler *reconciler, const struct reconcile_request *request,
                             struct reconcile_result *result, struct error *err) {
    int64_t expected = request->expected;
    if (!request->names_manager && (expected == REPLICAS_UNKNOWN || expected == result->counts.replicas)) return true;
    struct arena arena = {0};
    struct scale_target target = scale_target_of(result->target);
    struct scale scale;
    bool ok = scale_read(reconciler->kube, &arena, &target, &scale, err);
    if (ok) result->counts.replicas = scale.replicas;
    if (ok && scale.replicas != expected) ok = name_manager(reconciler, &arena, result, err);
    arena_release(&arena);
    return ok;
}

/* Nothing else would wake a target that a load policy has let go of, and an HPA ignores one at zero. Under bounds that
 * change with the time, an HPA's target is woken with no record of its sleep, which a crash may have lost. */
static bool wake_if_stranded(const struct reconciler *reconciler, const struct reconcile_request *request,
                             struct reconcile_result *result, struct error *err) {
    bool may_sleep = request->asleep || (result->in_force && result->bounds_until != TIME_NEVER);
    bool let_go = may_sleep && !(result->in_force && result->mode != POLICY_MODE_RESOURCES);
    if (request->purpose == RECONCILE_TO_LOOK || result->counts.replicas > 0 ||
        !(let_go || (result->hpa_action == HPA_CREATE && !result->rules.sleeps)))
        return true;
    const struct wake_up waking = {.namespace = result->target->meta.namespace,
                                   .target = wake_up_target(result->target->resource, result->target->meta.name),
                                   .replicas = result->in_force ? MAX(result->rules.min, 1) : 1};
    enum wake_up_result woken = wake_up(reconciler->kube, &waking, err);
    result->raised = woken == WAKE_UP_DONE;
    if (!result->raised) return woken != WAKE_UP_FAILED;
    result->counts.replicas = waking.replicas;
    events_post(reconciler->events, &kube_scale_policies, &request->policy->meta, EVENT_NORMAL, "Scaled",
                "scaled %s %s from 0 to %ld: " WAKE_UP_STRANDED, waking.target.kind, waking.target.name,
                waking.replicas);
    return true;
}

static bool enforce_bounds(const struct reconciler *reconciler, const struct reconcile_request *request,
                           struct reconcile_result *result, struct error *err) {
    if (request->purpose != RECONCILE_FOR_COMMAND || !result->in_force || result->mode == POLICY_MODE_RESOURCES)
        return true;
    const struct scale_target target = scale_target_of(result->target);
    int64_t from = result->counts.replicas;
    int64_t to = result->mode == POLICY_MODE_FIXED ? result->rules.min : rules_clamp(&result->rules, from);
    if (to == from || (to < from && result->frozen)) return true;
    /* A conflict means that the controller was quicker. */
    if (!scale_write(reconciler->kube, &target, &(struct scale_change){.from = from, .to = to}, err))
        return err->kind == ERROR_CONFLICT;
    events_post(reconciler->events, &kube_scale_policies, &request->policy->meta, EVENT_NORMAL, "Scaled",
                "scaled %s %s from %ld to %ld", target.resource->kind, target.name, from, to);
    result->counts.replicas = to;
    return true;
}

void reconcile_policy(const struct reconciler *reconciler, const struct reconcile_request *request,
                      struct reconcile_result *result) {
    const struct scale_policy *policy = request->policy;
    struct error err = {0};
    *result = (struct reconcile_result){.mode = policy_mode(policy),
                                        .bounds_until = TIME_NEVER,
                                        .in_force = true,
                                        .frozen = freeze_until(request->settings, clock_wall()) != 0};
    if (!policy_resolve(policy, request->settings, &result->rules, &err))
        reconcile_refuse(result, err.kind == ERROR_FORBIDDEN ? "NamespaceNotTrusted" : "InvalidSpec", err.message);
    if (policy->paused) reconcile_refuse(result, "Paused", "the policy is paused, and leaves the replicas as they are");
    check_rival_policies(reconciler, policy, result);

    bool ok = find_target(reconciler, policy, result, &err);
    if (ok && result->target)
        ok = confirm_replicas(reconciler, request, result, &err) && check_owner(reconciler, result, &err);
    if (ok && result->in_force) reconcile_bounds(request, result);
    ok = ok && reconcile_hpas(reconciler, request, result, &err);
    if (ok && result->target)
        ok = reconcile_pods(reconciler, request, result, &err) && wake_if_stranded(reconciler, request, result, &err) &&
             enforce_bounds(reconciler, request, result, &err);
    if (ok) return;
    result->incomplete = true;
    result->in_force = false;
    policy_problem_set(&result->problem, "RequestFailed", err.message);
}
