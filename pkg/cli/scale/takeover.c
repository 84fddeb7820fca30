/* Taking a workload over from KEDA. The policy first runs beside the ScaledObject, which goes only once that works. */
#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "cli/scale/keda.h"
#include "cli/scale/session.h"
#include "engine/wait.h"
#include "json/writer.h"

#define TRIAL_TIME (20 * TIME_SECOND)

static const struct kube_resource scaled_objects = {"keda.sh/v1alpha1", "scaledobjects", "ScaledObject"};

/* Without KEDA, or the permission to list its objects, there seems to be none. */
bool takeover_find(struct scale_session *session, const struct scale_target *target, const struct json **found,
                   struct error *err) {
    struct arena *arena = &session->call->arena;
    *found = NULL;
    const struct json *list =
        kube_get(session->kube, arena, kube_path(arena, &scaled_objects, target->namespace, NULL, NULL), err);
    if (!list)
        return err->kind == ERROR_NOT_FOUND || err->kind == ERROR_FORBIDDEN ||
               error_wrap(err, "look for a KEDA ScaledObject");
    const struct scale_policy wanted = scale_stand_in(target);
    JSON_EACH (object, json_get(list, "items")) {
        struct target_ref reference = target_ref_decode(arena, json_at(object, "spec.scaleTargetRef"));
        reference.kind = text_or(reference.kind, kube_deployments.kind);
        if (!*found && policy_targets(&wanted, &reference)) *found = object;
    }
    return true;
}

const char *takeover_translate(struct scale_session *session, const struct json *scaled_object, struct error *err) {
    struct invocation *call = session->call;
    const char *address = assignments_get(&session->controller->flags, "prometheus-address");
    if (!address && session->controller->presence != CONTROLLER_UNKNOWN)
        address = session->settings->prometheus_address;
    struct keda_translation translation = {.scaled_object = scaled_object,
                                           .prometheus_address = address,
                                           .has_own_loads =
                                               invocation_has(call, "query") || invocation_has(call, "scrape"),
                                           .arena = &call->arena};
    const char *spec = keda_translate(&translation, err), *name = json_text(scaled_object, "metadata.name");
    if (!spec) {
        error_prefix(err, "ScaledObject %s", name);
        return NULL;
    }
    VEC_EACH (warning, &translation.warnings) log_warning("ScaledObject %s: %s", name, *warning);
    return spec;
}

const char *takeover_manifest(struct arena *arena, const struct json *scaled_object) {
    return json_format(arena, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'namespace':%s},'spec':%p}",
                       scaled_objects.api_version, scaled_objects.kind, json_text(scaled_object, "metadata.name"),
                       json_text(scaled_object, "metadata.namespace"), (const void *)json_get(scaled_object, "spec"));
}

bool takeover_check(const struct scale_session *session, const struct scale_policy *policy, struct error *err) {
    if (policy->paused) return error_set(err, ERROR_INVALID, "a paused policy cannot take over; resume it first");
    bool needs_controller = policy_mode(policy) != POLICY_MODE_RESOURCES || policy->schedules.len;
    if (!needs_controller || !horizontal_is_absent(session->controller)) return true;
    return error_set(err, ERROR_FAILED,
                     "no controller is running the horizontal engine, so nothing would scale in KEDA's place; start "
                     "one with: %s install --image IMAGE",
                     program_name());
}

/* A window, and in some versions CPU or memory, make it active with no load. */
static bool keda_sees_load(const struct json *scaled_object) {
    JSON_EACH (trigger, json_at(scaled_object, "spec.triggers"))
        if (list_contains("cron,cpu,memory", json_text(trigger, "type"))) return false;
    JSON_EACH (condition, json_at(scaled_object, "status.conditions"))
        if (text_equal(json_text(condition, "type"), "Active"))
            return text_equal(json_text(condition, "status"), "True");
    return false;
}

/* Even idle pods use CPU and memory, so those tell nothing. */
static bool reads_some_load(const struct scale_policy *policy, const struct decision_status *decision) {
    for (size_t i = 0; i < MIN(policy->loads.len, decision->loads.len); i++)
        if (text_empty(policy->loads.items[i].goal) && decision->loads.items[i].load > 0) return true;
    return decision->loads.len == 0 && decision->load > 0;
}

static bool check_works(struct scale_session *session, bool expects_load, const struct scale_policy *policy,
                        struct error *err) {
    struct arena *arena = &session->call->arena;
    const struct json *object =
        kube_get(session->kube, arena,
                 kube_path(arena, &kube_scale_policies, policy->meta.namespace, policy->meta.name, NULL), err);
    if (!object) return false;
    struct policy_status status;
    policy_status_decode(arena, json_get(object, "status"), &status);
    struct condition ready = conditions_get(&status.conditions, POLICY_READY);
    struct condition known = conditions_get(&status.conditions, POLICY_LOAD_KNOWN);
    if (status.observed_generation != policy->meta.generation)
        return error_set(err, ERROR_TIMEOUT, "no controller has taken the policy up");
    if (ready.status != CONDITION_TRUE) return error_set(err, ERROR_FAILED, "%s", ready.message);
    if (known.status != CONDITION_TRUE)
        return error_set(err, ERROR_FAILED, "the controller cannot read the load: %s",
                         text_or(known.message, "no reading"));
    return !expects_load || reads_some_load(policy, &status.decision) ||
           error_set(
               err, ERROR_FAILED,
               "KEDA sees load, but the controller reads none; check that its prometheus-address has the same series");
}

static int64_t trial_time(const struct scale_session *session) {
    return invocation_has(session->call, "timeout") ? session->options->timeout : TRIAL_TIME;
}

bool takeover_try(struct scale_session *session, const struct json *scaled_object, const struct scale_policy *policy,
                  struct error *err) {
    if (policy_mode(policy) != POLICY_MODE_LOAD) return true;
    struct cache_wait wait = {
        .kube = session->kube,
        .query = {.resource = &kube_scale_policies,
                  .namespace = policy->meta.namespace,
                  .field_selector = arena_printf(&session->call->arena, "metadata.name=%s", policy->meta.name)},
        .deadline = clock_now() + trial_time(session)};
    bool works;
    do works = check_works(session, keda_sees_load(scaled_object), policy, err);
    while (!works && wait_for_change(&wait));
    wait_finish(&wait);
    return works;
}

bool takeover_finish(struct scale_session *session, const struct json *scaled_object, struct error *err) {
    struct arena *arena = &session->call->arena;
    const char *namespace = json_text(scaled_object, "metadata.namespace"),
               *name = json_text(scaled_object, "metadata.name"), *uid = json_text(scaled_object, "metadata.uid");
    const char *path = kube_path(arena, &scaled_objects, namespace, name, NULL);
    /* On deletion, KEDA would otherwise set the count that the workload had before it came. */
    const char *keep_count = "{\"spec\":{\"advanced\":{\"restoreToOriginalReplicaCount\":false}}}";
    if ((json_bool(scaled_object, "spec.advanced.restoreToOriginalReplicaCount") &&
         !kube_patch(session->kube, arena, path, KUBE_MERGE_PATCH, keep_count, err)) ||
        !kube_delete(session->kube, path, uid, err))
        return error_wrap(err, "delete ScaledObject %s", name);
    log_info("ScaledObject %s is deleted, and kept in the policy's annotation " POLICY_ADOPTED_FROM_ANNOTATION
             "; take it out of any manifest or chart that made it",
             name);
    /* The garbage collector would come to its HPA only after KEDA's finalizer. */
    struct snapshot hpas = cache_snapshot(session->reconciler.hpas, namespace);
    SNAPSHOT_EACH (struct hpa, hpa, &hpas) {
        const char *hpa_path = kube_path(arena, &kube_hpas, namespace, hpa->meta.name, NULL);
        if (text_equal(hpa->meta.owner.uid, uid) && !kube_delete(session->kube, hpa_path, hpa->meta.uid, err))
            log_warning("HPA %s goes on scaling until Kubernetes removes it: %s", hpa->meta.name, err->message);
    }
    snapshot_release(&hpas);
    return true;
}
