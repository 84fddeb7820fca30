/* What a review puts into a policy's status. */
#include "horizontal/review.h"
#include "json/writer.h"

static struct condition describe_running(const struct review *review, const struct policy *policy,
                                         struct arena *arena) {
    if (!review->target)
        return (struct condition){POLICY_RUNNING, CONDITION_UNKNOWN, "TargetUnknown", limit_meaning(LIMIT_NO_TARGET)};
    const struct readiness *pods = &review->readiness;
    struct running running = running_condition(review->hpa_action, pods);
    return (struct condition){POLICY_RUNNING, running.status, running.reason,
                              arena_printf(arena, "%s %s has %ld of %ld pod%s ready", review->target->resource->kind,
                                           policy->target.name, pods->ready, pods->replicas, plural(pods->replicas))};
}

struct status_draft review_describe(const struct review *review, const struct policy *policy, struct arena *arena,
                                    int64_t now) {
    static const char *const doings[] = {[MODE_FIXED] = "replicas are held at a fixed count",
                                         [MODE_RESOURCES] = "the policy's HPA sets the replicas",
                                         [MODE_LOAD] = "replicas follow the load"};
    struct status_draft draft = {.stored = &policy->status, .arena = arena, .now = now};
    draft.status = (struct policy_status){.observed_generation = policy->meta.generation,
                                          .mode = policy_mode_name(policy_mode(policy)),
                                          .replicas = review->target ? review->readiness.replicas : REPLICAS_UNKNOWN,
                                          .ready = review->target ? review->readiness.ready : REPLICAS_UNKNOWN,
                                          .desired = review->in_force && review->mode == MODE_FIXED ? review->rules.min
                                                                                                    : REPLICAS_UNKNOWN,
                                          .changes = policy->status.changes,
                                          .restores = policy_restores(policy)};
    const struct problem *problem = &review->problem;
    draft_condition(&draft, problem->reason
                                ? (struct condition){POLICY_READY, CONDITION_FALSE, problem->reason, problem->message}
                                : (struct condition){POLICY_READY, CONDITION_TRUE, "InForce", doings[review->mode]});
    draft_condition(&draft, describe_running(review, policy, arena));
    return draft;
}

const struct json *policy_write_status(struct kube *kube, struct arena *arena, const struct record *policy,
                                       const char *status, struct error *err) {
    struct buf patch = {0};
    json_write(&patch,
               "[{'op':'test','path':'/metadata/uid','value':%s},{'op':'add','path':'/status','value':", policy->uid);
    json_write_raw(&patch, status);
    json_write(&patch, "}]");
    return kube_patch(kube, arena, kube_path(arena, &kube_scale_policies, policy->namespace, policy->name, "status"),
                      KUBE_JSON_PATCH, arena_take(arena, &patch), err);
}
