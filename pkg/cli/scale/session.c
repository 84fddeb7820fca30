/* What all forms of `scale` share: finding the workloads, their policies and their HPAs. */
#include "cli/scale/session.h"
#include "base/log.h"
#include "base/program.h"
#include "kube/namespace.h"

#define DEFAULT_TYPES "deployments,statefulsets"

typedef VEC(struct scale_target) scale_targets;

struct scale_gathering {
    struct invocation *call;
    scale_targets found;
};

static void note_failure(struct invocation *call, const struct error *err) {
    log_error("%s", err->message);
    call->status = err->kind == ERROR_USAGE && call->status != EXIT_FAILED ? EXIT_USAGE : EXIT_FAILED;
}

static bool add_target(struct scale_gathering *gathering, const struct kube_api *api, const char *namespace,
                       const char *name, struct error *err) {
    struct arena *arena = &gathering->call->arena;
    if (text_equal(api->resource.kind, kube_scale_policies.kind) || text_equal(api->resource.kind, kube_hpas.kind))
        return error_set(err, ERROR_USAGE,
                         "name the workload, as in deployment/%s, and not its %s; `%s status` shows each one's target",
                         name, api->resource.kind, program_name());
    if (!api->has_scale)
        return error_set(err, ERROR_INVALID,
                         "a %s has no /scale subresource, so its replicas cannot be set; name a Deployment, a "
                         "StatefulSet or another kind that has one",
                         api->resource.kind);
    *VEC_PUSH(arena, &gathering->found) = (struct scale_target){
        &api->resource, api->namespaced ? arena_text(arena, namespace) : "", arena_text(arena, name)};
    return true;
}

static bool add_listed(void *context, const struct kube_api *api, const struct json *object, struct error *err) {
    return add_target(context, api, json_text(object, "metadata.namespace"), json_text(object, "metadata.name"), err);
}

/* A named workload costs no request here. */
static bool gather(struct scale_session *session, const struct targets *targets, struct target *target,
                   struct scale_gathering *gathering, struct error *err) {
    if (target && *target->name) {
        const struct kube_api *api = kube_find_type(session->kube, target->type, err);
        return api && add_target(gathering, api, target_namespace(session->kube, targets, target), target->name, err);
    }
    struct targets one = *targets;
    one.list.items = target;
    one.list.len = one.list.cap = target ? 1 : 0;
    return targets_visit(session->kube, &one, DEFAULT_TYPES, add_listed, gathering, err);
}

static bool parse_targets(struct scale_session *session, struct targets *targets, struct error *err) {
    struct invocation *call = session->call;
    *targets = (struct targets){.selector = call->shared.selector, .all_namespaces = call->shared.all_namespaces};
    if (!targets_parse(&call->arena, &call->arguments, targets, err)) return false;
    bool unnamed = !targets->given;
    VEC_EACH (target, &targets->list) unnamed = unnamed || !*target->name;
    if (unnamed && text_empty(targets->selector) && !session->options->all)
        return error_set(err, ERROR_USAGE, "name a workload, as in deployment/web, or choose several with -l or --all");
    return true;
}

bool scale_each(struct scale_session *session, scale_action *action, struct error *err) {
    struct invocation *call = session->call;
    struct targets targets;
    if (!parse_targets(session, &targets, err) || !(session->kube = invocation_kube(call, err))) return false;
    struct scale_gathering gathering = {.call = call};
    if (!targets.given && !gather(session, &targets, NULL, &gathering, err)) return false;
    VEC_EACH (target, &targets.list)
        if (!gather(session, &targets, target, &gathering, err)) note_failure(call, err);
    if (gathering.found.len == 0 && call->status == EXIT_DONE) {
        if (!kube_check_namespace(session->kube, call->shared.kube.namespace, err)) return false;
        log_warning("no workload was found, so nothing changed");
    }
    VEC_EACH (target, &gathering.found) {
        if (action(session, target, err)) continue;
        error_prefix(err, "%s", target_short_name(&call->arena, target->resource->kind, target->name));
        note_failure(call, err);
    }
    return true;
}

static void leave_namespace(struct scale_session *session) {
    cache_close(session->reconciler.policies);
    cache_close(session->reconciler.hpas);
    cache_close(session->slices);
    session->slices = NULL;
}

void scale_enter_namespace(struct scale_session *session, const char *namespace) {
    struct reconciler *reconciler = &session->reconciler;
    if (reconciler->policies && text_equal(session->namespace, namespace)) return;
    leave_namespace(session);
    const struct cache_source policies = scale_policy_source(namespace), hpas = hpa_source(namespace);
    session->namespace = namespace;
    reconciler->kube = session->kube;
    if (!reconciler->workloads) reconciler->workloads = workloads_open(session->kube, NULL, WORKLOADS_GET);
    /* One after the other, so that both use the connection that is open. */
    reconciler->policies = cache_list(session->kube, &policies);
    reconciler->hpas = cache_list(session->kube, &hpas);
}

void scale_session_close(struct scale_session *session) {
    leave_namespace(session);
    workloads_close(session->reconciler.workloads);
    events_close(session->reconciler.events);
    settings_release(session->settings);
}

struct scale_policy scale_stand_in(const struct scale_target *target) {
    return (struct scale_policy){.target = {target->resource->api_version, target->resource->kind, target->name}};
}

const struct scale_policy *scale_find_policy(struct scale_session *session, const struct scale_target *target) {
    const struct scale_policy wanted = scale_stand_in(target), *found = NULL;
    struct snapshot policies = cache_snapshot(session->reconciler.policies, target->namespace);
    SNAPSHOT_EACH (struct scale_policy, policy, &policies)
        if (!policy->meta.deleted && policy_targets(policy, &wanted.target) &&
            (!found || policy->meta.created < found->meta.created))
            found = policy;
    if (found) record_retain(found);
    snapshot_release(&policies);
    return found;
}

const struct hpa *scale_find_hpa(struct scale_session *session, const struct scale_target *target,
                                 const struct scale_policy *policy) {
    const struct scale_policy wanted = scale_stand_in(target);
    const struct hpa *found = NULL;
    struct snapshot hpas = cache_snapshot(session->reconciler.hpas, target->namespace);
    SNAPSHOT_EACH (struct hpa, hpa, &hpas)
        if (policy_targets(&wanted, &hpa->target) && (!found || (policy && hpa_is_owned_by(found, policy))))
            found = hpa;
    if (found) record_retain(found);
    snapshot_release(&hpas);
    return found;
}

void scale_report(const struct scale_session *session, const struct kube_resource *resource, const char *name,
                  const char *outcome) {
    struct invocation *call = session->call;
    struct buf line = {0};
    buf_add_printable(&line, str_of(target_full_name(&call->arena, resource->api_version, resource->kind, name)));
    if (call->output != OUTPUT_NAME) {
        buf_add_char(&line, ' ');
        buf_add_printable(&line, str_of(outcome));
        buf_add_text(&line, invocation_dry_run_note(call));
    }
    buf_add_char(&line, '\n');
    output_finish(&line);
}

bool scale_list_policies(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!*target->namespace)
        return error_set(err, ERROR_INVALID,
                         "a policy's target must be in a namespace, and a %s is not; use --replicas",
                         target->resource->kind);
    scale_enter_namespace(session, target->namespace);
    if (cache_ready(session->reconciler.policies, err)) return true;
    if (err->kind != ERROR_NOT_FOUND) return false;
    return session->call->dry_run == DRY_RUN_CLIENT ||
           error_set(err, ERROR_NOT_FOUND,
                     "this cluster has no ScalePolicy resource yet; add it with: %s install --crds-only",
                     program_name());
}

bool scale_lacks_policy(const struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (scale_chooses_many(session)) return true;
    return error_set(err, ERROR_NOT_FOUND, "it has no ScalePolicy in namespace %s", target->namespace);
}

bool scale_read_controller(struct scale_session *session, struct error *err) {
    struct invocation *call = session->call;
    if (session->settings) return true;
    session->controller = ARENA_NEW(&call->arena, struct controller_state);
    return controller_state_read(session->kube, &call->arena, call->shared.configmap, session->controller, err) &&
           (session->settings = controller_settings_resolve(session->controller, NULL, NULL, err));
}

const char *scale_advice(const struct scale_session *session, const struct scale_target *target) {
    struct invocation *call = session->call;
    bool elsewhere = *target->namespace && (!text_empty(call->shared.kube.namespace) ||
                                            !text_equal(target->namespace, kube_namespace(session->kube)));
    return arena_printf(&call->arena, "%s scale %s%s%s", program_name(),
                        target_short_name(&call->arena, target->resource->kind, target->name), elsewhere ? " -n " : "",
                        elsewhere ? target->namespace : "");
}

/* In this order, since pausing brings a workload at zero up. */
const char *scale_advice_to_stop(const struct scale_session *session, const struct scale_target *target) {
    const char *command = scale_advice(session, target);
    return arena_printf(&session->call->arena, "%s --pause && %s --replicas 0", command, command);
}
