/* `scale` with policy flags, --adopt, --pause or --resume: composing, checking and storing a ScalePolicy. */
#include "base/log.h"
#include "cli/scale/edit.h"
#include "wake/waker.h"
#include "json/merge.h"
#include "json/writer.h"

static bool take_over_hpa(struct policy_edit *edit, struct error *err) {
    const struct hpa *hpa = scale_find_hpa(edit->session, edit->target, edit->before);
    bool ours = hpa && edit->before && hpa_is_owned_by(hpa, edit->before);
    if (!hpa)
        error_fill(err, ERROR_NOT_FOUND, "there is no HPA to adopt; leave out --adopt");
    else if (!ours && *hpa->meta.owner.uid)
        error_fill(err, ERROR_CONFLICT, "HPA %s belongs to %s %s, which would take it back; remove that first",
                   hpa->meta.name, hpa->meta.owner.kind, hpa->meta.owner.name);
    else if (!ours)
        edit->adopted_hpa =
            kube_get(edit->session->kube, &edit->arena, policy_edit_path(edit, &kube_hpas, hpa->meta.name), err);
    record_release(hpa);
    if (!edit->adopted_hpa) return ours;
    if (edit->before) return true;

    struct buf fields = {0};
    json_write(&fields, "{");
    bool ok = hpa_write_as_policy(&fields, edit->adopted_hpa, err);
    json_write(&fields, "}");
    if (ok) edit->spec = json_merge(&edit->arena, edit->spec, fields.ptr);
    buf_release(&fields);
    edit->name = json_text(edit->adopted_hpa, "metadata.name");
    return ok;
}

static bool name_is_taken(struct policy_edit *edit) {
    const struct reviewer *reviewer = &edit->session->reviewer;
    const struct policy *policy = cache_get(reviewer->policies, edit->target->namespace, edit->name);
    const struct hpa *hpa = edit->adopted_hpa ? NULL : cache_get(reviewer->hpas, edit->target->namespace, edit->name);
    bool taken = policy || hpa;
    record_release(policy);
    record_release(hpa);
    return taken;
}

static bool compose(struct policy_edit *edit, struct error *err) {
    const struct scale_target *target = edit->target;
    if (edit->before) {
        edit->name = edit->before->meta.name;
        edit->stored =
            kube_get(edit->session->kube, &edit->arena, policy_edit_path(edit, &kube_scale_policies, edit->name), err);
        if (!edit->stored) return false;
        edit->spec = json_get(edit->stored, "spec");
    } else {
        edit->name = target->name;
        edit->spec = json_merge(&edit->arena, NULL,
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
    if (edit->session->options->behavior) edit->spec = json_merge(&edit->arena, edit->spec, "{\"behavior\":null}");
    edit->spec = json_merge(&edit->arena, edit->spec, edit->session->spec_patch);
    return true;
}

static const char *manifest(struct policy_edit *edit) {
    return json_format(&edit->arena, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'namespace':%s},'spec':%p}",
                       kube_scale_policies.api_version, kube_scale_policies.kind, edit->name, edit->target->namespace,
                       (const void *)edit->spec);
}

static void set_after(struct policy_edit *edit, const struct json *object) {
    const struct cache_source source = policy_source(NULL);
    record_release(edit->after);
    edit->after = record_make(&source, object);
}

/* Refuses a policy that could not work, before anything is written. */
static bool check(struct policy_edit *edit, struct error *err) {
    struct review_request request = policy_edit_request(edit);
    struct review review;
    request.look_only = true;
    review_run(&edit->session->reviewer, &request, &review);
    const char *reason = review.problem.reason, *service = edit->session->options->wake_service;
    bool ok =
        !reason || text_equal(reason, "Paused") ||
        error_set(err, text_equal(reason, "InvalidSpec") ? ERROR_USAGE : ERROR_FAILED, "%s", review.problem.message);
    if (ok && review.target && !text_empty(service))
        ok = wake_service_check(edit->session->kube, service, review.target, err);
    if (ok && review.doubts_port)
        log_warning("the pod template has no port named %s; unless a webhook adds it, give --scrape its number",
                    edit->after->scrape.port);
    review_release(&review);
    return ok;
}

static bool store(struct policy_edit *edit, struct error *err) {
    const char *path = arena_printf(&edit->arena, "%s?fieldValidation=Strict",
                                    policy_edit_path(edit, &kube_scale_policies, edit->before ? edit->name : NULL));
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

static void report(struct policy_edit *edit, bool changed) {
    enum output_format output = edit->session->call->output;
    if (output_is_document(output)) {
        if (output == OUTPUT_YAML && edit->session->printed++) output_printf("---\n");
        output_document(output, str_of(manifest(edit)));
        return;
    }
    const char *verb = !edit->before ? "created" : changed ? "configured" : "unchanged";
    scale_report(edit->session, &kube_scale_policies, edit->name,
                 arena_printf(&edit->arena, "%s: %s%s", verb, policy_text(&edit->arena, edit->after),
                              edit->after->paused ? ", paused" : ""));
}

/* Under any other kind of policy, --min 0 --max 0 stops the workload. */
static void warn_of_lost_maximum(const struct policy_edit *edit) {
    if (!edit->before || edit->before->max <= 0 || edit->after->max > 0 || policy_mode(edit->after) != MODE_LOAD)
        return;
    const char *command = scale_advice(edit->session, edit->target);
    log_warning("for a load policy --max 0 means no limit, so the maximum of %ld is gone; to stop the workload "
                "instead, run: %s --max %ld && %s",
                edit->before->max, command, edit->before->max, scale_advice_to_stop(edit->session, edit->target));
}

static void warn_of_default_prometheus(const struct policy_edit *edit) {
    const struct scale_session *session = edit->session;
    if (session->options->query && horizontal_is_running(session->controller) &&
        session->settings->sources[SETTING_ID_prometheus_address] == FROM_DEFAULT)
        log_warning("the controller has no --prometheus-address, so the query goes to %s; if Prometheus is elsewhere, "
                    "give that flag to install or run",
                    session->settings->prometheus_address);
}

static bool carry_out(struct policy_edit *edit, struct error *err) {
    const struct scale_options *options = edit->session->options;
    enum dry_run dry_run = edit->session->call->dry_run;
    if (!edit->before && (options->pause || options->resume))
        return scale_lacks_policy(edit->session, edit->target, err);
    /* The controller's settings decide what a policy may do, and what its defaults are. */
    if (!scale_read_controller(edit->session, err) || !compose(edit, err)) return false;
    const char *identity = json_format(
        &edit->arena, "{'metadata':{'uid':%s,'creationTimestamp':%s}}", json_text(edit->stored, "metadata.uid"),
        text_or(json_text(edit->stored, "metadata.creationTimestamp"), "9999-01-01T00:00:00Z"));
    set_after(edit, json_merge(&edit->arena, json_merge(&edit->arena, NULL, manifest(edit)), identity));
    if (!options->pause && !options->resume && !check(edit, err)) return false;

    bool changed = !edit->before || !json_equal(edit->spec, json_get(edit->stored, "spec"));
    if (!changed) set_after(edit, edit->stored);
    if (changed && dry_run != DRY_RUN_CLIENT && !store(edit, err)) return false;
    report(edit, changed);
    warn_of_lost_maximum(edit);
    warn_of_default_prometheus(edit);
    return dry_run != DRY_RUN_NONE || policy_edit_reconcile(edit, err);
}

bool scale_write_policy(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!scale_list_policies(session, target, err)) return false;
    struct policy_edit edit = {.session = session, .target = target, .before = scale_find_policy(session, target)};
    bool ok = carry_out(&edit, err);
    record_release(edit.before);
    record_release(edit.after);
    arena_release(&edit.arena);
    return ok;
}
