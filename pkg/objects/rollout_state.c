#include "objects/rollout_state.h"

#include "objects/workload.h"
#include "json/json.h"

static enum rollout_mode mode_of(const struct kube_resource *builtin, const struct json *spec, const char *type) {
    if (builtin == &kube_cron_jobs || builtin == &kube_jobs) return ROLLOUT_NEXT_RUN;
    if (builtin == &kube_replica_sets || builtin == &kube_replication_controllers || text_equal(type, "OnDelete"))
        return ROLLOUT_ON_DELETE;
    if (json_bool(spec, "paused")) return ROLLOUT_PAUSED;
    return text_equal(type, "Recreate") ? ROLLOUT_RECREATE : ROLLOUT_GRADUAL;
}

bool rollout_state_decode(UNUSED struct arena *arena, const struct json *object, void *record, void *context) {
    struct rollout_state *state = record;
    const struct kube_resource *resource = context, *builtin = workload_builtin(resource->api_version, resource->kind);
    const struct json *spec = json_get(object, "spec"), *status = json_get(object, "status");
    const struct json *strategy = json_get(spec, json_get(spec, "updateStrategy") ? "updateStrategy" : "strategy");
    bool is_daemon_set = builtin == &kube_daemon_sets, is_stateful_set = builtin == &kube_stateful_sets;
    *state = (struct rollout_state){
        .meta = state->meta,
        .mode = mode_of(builtin, spec, json_text(strategy, "type")),
        .is_daemon_set = is_daemon_set,
        .is_stateful_set = is_stateful_set,
        .is_custom = !builtin,
        .awaits_promotion = json_count(json_get(status, "pauseConditions")) > 0,
        .desired = is_daemon_set ? json_int(status, "desiredNumberScheduled", 0)
                                 : json_int(spec, "replicas", builtin ? 1 : -1),
        .present = json_int(status, is_daemon_set ? "currentNumberScheduled" : "replicas", 0),
        .updated = json_int(status, is_daemon_set ? "updatedNumberScheduled" : "updatedReplicas", 0),
        .available = json_int(status, is_daemon_set ? "numberAvailable" : "availableReplicas", 0),
    };
    /* Argo Rollouts writes it as a string. */
    str_to_int(str_of(json_text(status, "observedGeneration")), &state->observed);
    state->due = MAX(state->desired - json_int(strategy, "rollingUpdate.partition", 0), 0);
    const char *down = text_or(json_text(strategy, "rollingUpdate.maxUnavailable"), is_stateful_set ? "1" : "0");
    state->max_down = workload_share_of_pods(down, state->due, is_daemon_set || is_stateful_set);
    /* With no surge either, the controller takes one pod away all the same. */
    if (builtin && !state->max_down && !workload_surge(resource->kind, object, state->desired))
        state->max_down = MIN(state->due, 1);
    return true;
}
