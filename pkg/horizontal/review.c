#include "horizontal/review.h"

#include "kube/discovery.h"

void problem_clear(struct problem *problem) {
    free(problem->message);
    *problem = (struct problem){0};
}

void problem_set(struct problem *problem, const char *reason, const char *message) {
    if (problem->reason == reason && text_equal(problem->message, message)) return;
    problem_clear(problem);
    *problem = (struct problem){reason, heap_copy(message)};
}

void review_release(struct review *review) {
    problem_clear(&review->problem);
    record_release(review->target);
    free(review->endpoints.items);
    *review = (struct review){0};
}

void review_refuse(struct review *review, const char *reason, const char *message) {
    if (review->in_force) problem_set(&review->problem, reason, message);
    review->in_force = false;
}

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

static bool find_target(const struct reviewer *reviewer, const struct policy *policy, struct review *review,
                        struct error *err) {
    const struct workload *target = workloads_find(reviewer->workloads, policy->meta.namespace, &policy->target, err);
    if (target && target->replicas < 0) {
        error_fill(err, ERROR_INVALID, "a %s has no /scale subresource, so its replicas cannot be set",
                   target->resource->kind);
        record_release(target);
        target = NULL;
    }
    if (!target) {
        if (err->kind != ERROR_NOT_FOUND && err->kind != ERROR_INVALID) return false;
        if (err->kind == ERROR_NOT_FOUND) explain_miswritten_kind(reviewer->kube, &policy->target, err);
        review_refuse(review, err->kind == ERROR_NOT_FOUND ? "TargetNotFound" : "TargetNotScalable", err->message);
        return true;
    }
    review->target = target;
    review->readiness =
        (struct readiness){target->replicas, target->ready_replicas, target->progressing == CONDITION_FALSE};
    return true;
}

static bool check_owner(const struct reviewer *reviewer, struct review *review, struct error *err) {
    const struct owner *owner = &review->target->meta.owner;
    if (str_is(kube_group(owner->api_version), "serving.knative.dev"))
        error_fill(err, ERROR_INVALID, "Knative scales it, for its %s %s", owner->kind, owner->name);
    else if (workloads_check_topmost(reviewer->workloads, review->target, err))
        return true;
    if (err->kind != ERROR_INVALID) return false;
    review_refuse(review, limit_name(LIMIT_CONTROLLED), err->message);
    return true;
}

static bool is_senior(const struct policy *a, const struct policy *b) {
    return a->meta.created != b->meta.created ? a->meta.created < b->meta.created
                                              : strcmp(a->meta.name, b->meta.name) < 0;
}

static void check_rival_policies(const struct reviewer *reviewer, const struct policy *policy, struct review *review) {
    struct snapshot policies = cache_snapshot(reviewer->policies, policy->meta.namespace);
    SNAPSHOT_EACH (struct policy, other, &policies) {
        if (other->meta.deleted || !policy_targets(other, &policy->target) ||
            text_equal(other->meta.name, policy->meta.name) || !is_senior(other, policy))
            continue;
        struct error conflict;
        error_fill(&conflict, ERROR_CONFLICT, "the older ScalePolicy %s has the same target; delete one of the two",
                   other->meta.name);
        review_refuse(review, "PolicyConflict", conflict.message);
    }
    snapshot_release(&policies);
}

/* We need not be allowed to read an object of a custom kind. Any other failure could hide that the write was ours. */
static bool name_manager(const struct reviewer *reviewer, struct arena *arena, struct review *review,
                         struct error *err) {
    const struct workload *target = review->target;
    const char *path = kube_path(arena, target->resource, target->meta.namespace, target->meta.name, NULL);
    const struct json *object = kube_get(reviewer->kube, arena, path, err);
    review->changed_by = short_printf("%s", scale_manager(object));
    return object || err->kind == ERROR_FORBIDDEN;
}

/* The cache may be behind our own write, so only the server can say that somebody else changed the count. */
static bool confirm_replicas(const struct reviewer *reviewer, const struct review_request *request,
                             struct review *review, struct error *err) {
    int64_t expected = request->expected;
    if (!request->names_manager && (expected == REPLICAS_UNKNOWN || expected == review->readiness.replicas))
        return true;
    struct arena arena = {0};
    struct scale_target target = scale_target_of(review->target);
    struct scale scale;
    bool ok = scale_read(reviewer->kube, &arena, &target, &scale, err);
    if (ok) review->readiness.replicas = scale.replicas;
    if (ok && scale.replicas != expected) ok = name_manager(reviewer, &arena, review, err);
    arena_release(&arena);
    return ok;
}

/* Nothing else would wake a target that a load policy has let go of, and an HPA ignores one at zero. */
static bool raise_if_stranded(const struct reviewer *reviewer, const struct review_request *request,
                              struct review *review, struct error *err) {
    bool let_go = request->asleep && !(review->in_force && review->mode != MODE_RESOURCES);
    if (request->look_only || review->readiness.replicas > 0 || !(let_go || review->hpa_action == HPA_CREATE))
        return true;
    struct scale_target target = scale_target_of(review->target);
    int64_t replicas = review->in_force ? MAX(review->rules.min, 1) : 1;
    if (!scale_up_from_zero(reviewer->kube, &target, replicas, &review->raised, err)) return false;
    if (!review->raised) return true;
    review->readiness.replicas = replicas;
    events_post(reviewer->events, &kube_scale_policies, &request->policy->meta, EVENT_NORMAL, "Scaled",
                "scaled %s %s from 0 to %ld: nothing else would wake it", target.resource->kind, target.name, replicas);
    return true;
}

void review_run(const struct reviewer *reviewer, const struct review_request *request, struct review *review) {
    const struct policy *policy = request->policy;
    struct error err = {0};
    *review = (struct review){.mode = policy_mode(policy), .in_force = true};
    if (!policy_resolve(policy, request->settings, &review->rules, &err))
        review_refuse(review, err.kind == ERROR_FORBIDDEN ? "NamespaceNotTrusted" : "InvalidSpec", err.message);
    if (policy->paused) review_refuse(review, "Paused", "the policy is paused, and leaves the replicas as they are");
    check_rival_policies(reviewer, policy, review);

    bool ok = find_target(reviewer, policy, review, &err);
    if (ok && review->target)
        ok = confirm_replicas(reviewer, request, review, &err) && check_owner(reviewer, review, &err) &&
             review_count_pods(reviewer, policy, review, &err);
    ok = ok && review_hpas(reviewer, request, review, &err);
    if (ok && review->target)
        ok = review_check_pods(reviewer, policy, review, &err) && raise_if_stranded(reviewer, request, review, &err);
    if (ok) return;
    review->incomplete = true;
    review->in_force = false;
    problem_set(&review->problem, "RequestFailed", err.message);
}
