/* `scale` with policy flags, --adopt, --pause, --resume or --off: writing a ScalePolicy and reconciling it once. */
#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "cli/scale_command.h"
#include "horizontal/sleepers.h"
#include "horizontal/wake/waker.h"
#include "json/writer.h"

struct edit {
    struct scale_session *session;
    const struct scale_target *target;
    struct arena arena;
    const char *name;
    const struct policy *before;    /* NULL for a new policy */
    const struct json *stored;      /* the same, whole */
    const struct json *adopted_hpa; /* or NULL */
    const struct json *spec;
    const struct policy *after;
};

static bool list_policies(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!*target->namespace)
        return error_set(err, ERROR_INVALID,
                         "a policy's target must be in a namespace, and a %s is not; use --replicas",
                         target->resource->kind);
    scale_enter_namespace(session, target->namespace);
    if (cache_ready(session->reviewer.policies, err)) return true;
    if (err->kind != ERROR_NOT_FOUND) return false;
    return session->call->dry_run == DRY_RUN_CLIENT ||
           error_set(err, ERROR_NOT_FOUND,
                     "this cluster has no ScalePolicy resource yet; add it with: %s install --crds-only",
                     program_name());
}

/* Among workloads chosen by a selector or --all, those without a policy are passed over. */
static bool no_policy(const struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (session->options->all || !text_empty(session->call->shared.selector)) return true;
    return error_set(err, ERROR_NOT_FOUND, "it has no ScalePolicy in namespace %s", target->namespace);
}

/* The controller's settings decide what a policy may do, and what its defaults are. */
static bool read_controller(struct scale_session *session, struct error *err) {
    struct invocation *call = session->call;
    if (session->settings) return true;
    session->controller = ARENA_NEW(&call->arena, struct controller_state);
    return controller_state_read(session->kube, &call->arena, call->shared.configmap, session->controller, err) &&
           (session->settings = controller_state_settings(session->controller, err));
}

static const char *path_of(struct edit *edit, const struct kube_resource *resource, const char *name) {
    return kube_path(&edit->arena, resource, edit->target->namespace, name, NULL);
}

static bool take_over_hpa(struct edit *edit, struct error *err) {
    const struct hpa *hpa = scale_find_hpa(edit->session, edit->target, edit->before);
    bool ours = hpa && edit->before && hpa_is_owned_by(hpa, edit->before);
    if (!hpa)
        error_fill(err, ERROR_NOT_FOUND, "there is no HPA to adopt; leave out --adopt");
    else if (!ours && *hpa->meta.owner.uid)
        error_fill(err, ERROR_CONFLICT, "HPA %s belongs to %s %s, which would take it back; remove that first",
                   hpa->meta.name, hpa->meta.owner.kind, hpa->meta.owner.name);
    else if (!ours)
        edit->adopted_hpa = kube_get(edit->session->kube, &edit->arena, path_of(edit, &kube_hpas, hpa->meta.name), err);
    record_release(hpa);
    if (!edit->adopted_hpa) return ours;
    if (edit->before) return true;

    struct buf fields = {0};
    json_write(&fields, "{");
    bool ok = hpa_write_as_policy(&fields, edit->adopted_hpa, err);
    json_write(&fields, "}");
    if (ok) edit->spec = scale_merge(&edit->arena, edit->spec, fields.ptr);
    buf_release(&fields);
    edit->name = json_text(edit->adopted_hpa, "metadata.name");
    return ok;
}

static bool name_is_taken(struct edit *edit) {
    const struct reviewer *reviewer = &edit->session->reviewer;
    const struct policy *policy = cache_get(reviewer->policies, edit->target->namespace, edit->name);
    const struct hpa *hpa = edit->adopted_hpa ? NULL : cache_get(reviewer->hpas, edit->target->namespace, edit->name);
    bool taken = policy || hpa;
    record_release(policy);
    record_release(hpa);
    return taken;
}

static bool compose(struct edit *edit, struct error *err) {
    const struct scale_target *target = edit->target;
    if (edit->before) {
        edit->name = edit->before->meta.name;
        edit->stored =
            kube_get(edit->session->kube, &edit->arena, path_of(edit, &kube_scale_policies, edit->name), err);
        if (!edit->stored) return false;
        edit->spec = json_get(edit->stored, "spec");
    } else {
        edit->name = target->name;
        edit->spec = scale_merge(&edit->arena, NULL,
                                 json_format(&edit->arena, "{'targetRef':{'apiVersion':%s,'kind':%s,'name':%s}}",
                                             target->resource->api_version, target->resource->kind, target->name));
    }
    if (edit->session->options->adopt && !take_over_hpa(edit, err)) return false;
    if (!edit->before && name_is_taken(edit)) {
        char *name = (char *)target_short_name(&edit->arena, target->resource->kind, target->name);
        name[strcspn(name, "/")] = '-';
        edit->name = name;
    }
    /* A behavior is replaced whole. */
    if (edit->session->options->behavior) edit->spec = scale_merge(&edit->arena, edit->spec, "{\"behavior\":null}");
    edit->spec = scale_merge(&edit->arena, edit->spec, edit->session->spec_patch);
    return true;
}

static const char *manifest(struct edit *edit) {
    return json_format(&edit->arena, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'namespace':%s},'spec':%p}",
                       kube_scale_policies.api_version, kube_scale_policies.kind, edit->name, edit->target->namespace,
                       (const void *)edit->spec);
}

static void set_after(struct edit *edit, const struct json *object) {
    const struct cache_source source = policy_source(NULL);
    record_release(edit->after);
    edit->after = record_make(&source, object);
}

static struct review_request request_for(const struct edit *edit) {
    return (struct review_request){.policy = edit->after,
                                   .settings = edit->session->settings,
                                   .expected = REPLICAS_UNKNOWN,
                                   .adopted = json_text(edit->adopted_hpa, "metadata.name")};
}

/* Refuses a policy that could not work, before anything is written. */
static bool check(struct edit *edit, struct error *err) {
    struct review_request request = request_for(edit);
    struct review review;
    request.look_only = true;
    review_run(&edit->session->reviewer, &request, &review);
    const char *reason = review.problem.reason, *service = edit->session->options->wake_service;
    bool ok =
        !reason || text_equal(reason, "Paused") ||
        error_set(err, text_equal(reason, "InvalidSpec") ? ERROR_USAGE : ERROR_FAILED, "%s", review.problem.message);
    if (ok && review.target && !text_empty(service))
        ok = wake_service_check(edit->session->kube, service, review.target, err);
    review_release(&review);
    return ok;
}

static bool store(struct edit *edit, struct error *err) {
    const char *path = arena_printf(&edit->arena, "%s?fieldValidation=Strict",
                                    path_of(edit, &kube_scale_policies, edit->before ? edit->name : NULL));
    const char *patch =
        json_format(&edit->arena,
                    "[{'op':'test','path':'/metadata/generation','value':%ld},{'op':'add','path':'/spec','value':%p}]",
                    json_int(edit->stored, "metadata.generation", 0), (const void *)edit->spec);
    struct kube *kube = edit->session->kube;
    const struct json *reply = edit->before ? kube_patch(kube, &edit->arena, path, KUBE_JSON_PATCH, patch, err)
                                            : kube_create(kube, &edit->arena, path, manifest(edit), err);
    if (!reply) return error_wrap(err, "write ScalePolicy %s", edit->name);
    set_after(edit, reply);
    if (edit->session->call->dry_run == DRY_RUN_NONE) cache_note_write(edit->session->reviewer.policies, reply);
    return true;
}

static bool claim_hpa(struct edit *edit, struct error *err) {
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'uid':%s,'ownerReferences':[", json_text(edit->adopted_hpa, "metadata.uid"));
    hpa_write_owner(&patch, &edit->after->meta);
    json_write(&patch, "]}}");
    const char *name = json_text(edit->adopted_hpa, "metadata.name");
    const struct json *reply = kube_patch(edit->session->kube, &edit->arena, path_of(edit, &kube_hpas, name),
                                          KUBE_STRATEGIC_PATCH, arena_take(&edit->arena, &patch), err);
    if (reply) cache_note_write(edit->session->reviewer.hpas, reply);
    return reply || error_wrap(err, "adopt HPA %s", name);
}

static bool enforce_bounds(struct edit *edit, struct review *review, struct error *err) {
    int64_t *replicas = &review->readiness.replicas;
    const struct scale_change wanted = {*replicas, review->mode == MODE_FIXED ? review->rules.min
                                                                              : rules_clamp(&review->rules, *replicas)};
    if (!review->in_force || review->mode == MODE_RESOURCES || wanted.to == wanted.from) return true;
    /* A conflict means that the controller was quicker. */
    if (!scale_write(edit->session->kube, edit->target, &wanted, err)) return err->kind == ERROR_CONFLICT;
    events_post(edit->session->reviewer.events, &kube_scale_policies, &edit->after->meta, EVENT_NORMAL, "Scaled",
                "scaled %s %s from %ld to %ld", edit->target->resource->kind, edit->target->name, wanted.from,
                wanted.to);
    *replicas = wanted.to;
    return true;
}

/* Users need not be allowed to write a status, so a failure here is none of the command's. */
static void stand_in_for_controller(struct edit *edit, const struct review *review) {
    const struct controller_state *controller = edit->session->controller;
    if (controller_state_engine(controller, "horizontal")) return;
    if (review->in_force && review->mode == MODE_LOAD) {
        if (controller->presence != CONTROLLER_UNKNOWN)
            log_warning(
                "no controller is running the horizontal engine, so nothing follows the load yet; start one with: "
                "%s install --image IMAGE, or here with: %s run",
                program_name(), program_name());
        return;
    }
    struct status_draft draft = review_describe(review, edit->after, &edit->arena, clock_wall());
    if (policy_status_compare(&draft.status, draft.stored) == STATUS_SAME) return;
    struct buf status = {0};
    struct error ignored;
    policy_status_encode(&draft.status, &status);
    policy_write_status(edit->session->kube, &edit->arena, &edit->after->meta, arena_take(&edit->arena, &status),
                        &ignored);
}

/* In case no controller runs. Few people may delete EndpointSlices, and then it is left to the controller. */
static void withdraw_route(struct scale_session *session, const struct policy *policy) {
    struct error err;
    if (*policy->wake_service && !wake_remove_routes(session->kube, policy->meta.namespace, policy->meta.name, &err) &&
        err.kind != ERROR_FORBIDDEN)
        log_warning("%s", err.message);
}

static bool reconcile(struct edit *edit, struct error *err) {
    struct reviewer *reviewer = &edit->session->reviewer;
    if (!reviewer->events) reviewer->events = events_open(edit->session->kube, KUBE_FIELD_MANAGER);
    if (edit->adopted_hpa && !claim_hpa(edit, err)) return false;
    struct review_request request = request_for(edit);
    request.asleep = edit->before && !edit->before->paused && (edit->after->paused || edit->before->has_load);
    struct review review;
    review_run(reviewer, &request, &review);
    /* An adopted HPA under another name makes way for one under the policy's. */
    if (review.hpa_action == HPA_DELETE_STRAYS && !review.incomplete) {
        review_release(&review);
        cache_reload(reviewer->hpas, edit->target->namespace);
        review_run(reviewer, &request, &review);
    }
    bool ok = (!review.incomplete || error_set(err, ERROR_FAILED, "%s", review.problem.message)) &&
              enforce_bounds(edit, &review, err);
    if (ok && review.problem.reason && !edit->after->paused) log_warning("%s", review.problem.message);
    if (ok) stand_in_for_controller(edit, &review);
    if (ok && edit->after->paused && edit->before && !edit->before->paused) withdraw_route(edit->session, edit->before);
    review_release(&review);
    return ok || error_wrap(err, "the policy is stored, but not yet in force");
}

static void report(struct edit *edit, bool changed) {
    enum output_format output = edit->session->call->output;
    if (output_is_document(output)) {
        if (output == OUTPUT_YAML && edit->session->printed++) output_printf("---\n");
        output_document(output, str_of(manifest(edit)));
        return;
    }
    const char *verb = !edit->before ? "created" : changed ? "configured" : "unchanged";
    scale_report(edit->session, &kube_scale_policies, edit->name,
                 arena_printf(&edit->arena, "%s: %s%s", verb, scale_policy_text(&edit->arena, edit->after),
                              edit->after->paused ? ", paused" : ""));
}

static bool carry_out(struct edit *edit, struct error *err) {
    const struct scale_options *options = edit->session->options;
    enum dry_run dry_run = edit->session->call->dry_run;
    if (!edit->before && (options->pause || options->resume)) return no_policy(edit->session, edit->target, err);
    if (!read_controller(edit->session, err) || !compose(edit, err)) return false;
    const char *identity = json_format(
        &edit->arena, "{'metadata':{'uid':%s,'creationTimestamp':%s}}", json_text(edit->stored, "metadata.uid"),
        text_or(json_text(edit->stored, "metadata.creationTimestamp"), "9999-01-01T00:00:00Z"));
    set_after(edit, scale_merge(&edit->arena, scale_merge(&edit->arena, NULL, manifest(edit)), identity));
    if (!options->pause && !options->resume && !check(edit, err)) return false;

    bool changed = !edit->before || !json_equal(edit->spec, json_get(edit->stored, "spec"));
    if (!changed) set_after(edit, edit->stored);
    if (changed && dry_run != DRY_RUN_CLIENT && !store(edit, err)) return false;
    report(edit, changed);
    return dry_run != DRY_RUN_NONE || reconcile(edit, err);
}

bool scale_write_policy(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!list_policies(session, target, err)) return false;
    struct edit edit = {.session = session, .target = target, .before = scale_find_policy(session, target)};
    bool ok = carry_out(&edit, err);
    record_release(edit.before);
    record_release(edit.after);
    arena_release(&edit.arena);
    return ok;
}

static bool delete_object(struct scale_session *session, const struct kube_resource *resource,
                          const struct record *meta, struct error *err) {
    const char *path = kube_path(&session->call->arena, resource, meta->namespace, meta->name, NULL);
    if (session->call->dry_run != DRY_RUN_CLIENT && !kube_delete(session->kube, path, meta->uid, err)) return false;
    scale_report(session, resource, meta->name, "deleted");
    return true;
}

bool scale_remove_policy(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!list_policies(session, target, err)) return false;
    const struct policy *policy = scale_find_policy(session, target);
    if (!policy) return no_policy(session, target, err);
    bool ok = delete_object(session, &kube_scale_policies, &policy->meta, err);
    const struct hpa *hpa = cache_get(session->reviewer.hpas, target->namespace, policy->meta.name);
    if (ok && hpa && hpa_is_owned_by(hpa, policy)) ok = delete_object(session, &kube_hpas, &hpa->meta, err);
    if (ok && session->call->dry_run == DRY_RUN_NONE) ok = raise_sleeper(session->kube, target, err);
    if (ok && session->call->dry_run == DRY_RUN_NONE) withdraw_route(session, policy);
    record_release(hpa);
    record_release(policy);
    return ok;
}
