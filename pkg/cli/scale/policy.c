/* `scale` with policy flags, --for, --adopt, --pause or --resume: composing, checking and storing a ScalePolicy. */
#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "base/timestamp.h"
#include "cli/scale/session.h"
#include "horizontal/status.h"
#include "wake/service.h"
#include "json/merge.h"
#include "json/writer.h"

/* Marks a policy that was paused by --all or a selector, which are then free to resume it. */
#define PAUSED_TOGETHER "kubectl-autoscale.dev/paused-together"

/* The change of one workload's policy, on its way from the flags to the cluster. */
struct policy_edit {
    struct scale_session *session;
    const struct scale_target *target;
    struct arena arena;
    const char *name;
    const struct scale_policy *before; /* NULL for a new policy */
    const struct json *stored;         /* the same, whole */
    const struct hpa *adopted_hpa;     /* or NULL */
    const struct json *scaled_object;  /* one that is taken over, or NULL */
    const struct json *spec;
    assignments annotations; /* those that change; a NULL value removes one */
    const struct scale_policy *after;
};

static const char *policy_edit_path(struct policy_edit *edit, const struct kube_resource *resource, const char *name) {
    return kube_path(&edit->arena, resource, edit->target->namespace, name, NULL);
}

static struct reconcile_request policy_edit_request(const struct policy_edit *edit, enum reconcile_purpose purpose) {
    return (struct reconcile_request){.policy = edit->after,
                                      .settings = edit->session->settings,
                                      .expected = REPLICAS_UNKNOWN,
                                      .purpose = purpose,
                                      .unattended = horizontal_is_absent(edit->session->controller),
                                      .adopted = edit->adopted_hpa};
}

static bool take_over_hpa(struct policy_edit *edit, struct error *err) {
    const struct hpa *hpa = scale_find_hpa(edit->session, edit->target, edit->before);
    bool ours = hpa && edit->before && hpa_is_owned_by(hpa, edit->before);
    if (!hpa)
        error_fill(err, ERROR_NOT_FOUND, "there is no HPA to adopt, and no ScaledObject; leave out --adopt");
    else if (!ours && *hpa->meta.owner.uid)
        error_fill(err, ERROR_CONFLICT, "HPA %s belongs to %s %s, which would take it back; remove that first",
                   hpa->meta.name, hpa->meta.owner.kind, hpa->meta.owner.name);
    else if (!ours)
        edit->adopted_hpa = record_retain(hpa);
    record_release(hpa);
    if (!edit->adopted_hpa) return ours;
    if (edit->before) return true;

    struct buf fields = {0};
    json_write(&fields, "{");
    bool ok = hpa_write_as_policy(&fields, edit->adopted_hpa, err);
    json_write(&fields, "}");
    if (ok) edit->spec = json_merge(&edit->arena, edit->spec, fields.ptr);
    buf_release(&fields);
    edit->name = edit->adopted_hpa->meta.name;
    return ok;
}

static void annotate(struct policy_edit *edit, const char *name, const char *value) {
    if (text_equal(annotation_of(edit->stored, name), value)) return;
    *VEC_PUSH(&edit->arena, &edit->annotations) = (struct assignment){.name = name, .value = value};
}

static bool take_over(struct policy_edit *edit, struct error *err) {
    if (!takeover_find(edit->session, edit->target, &edit->scaled_object, err)) return false;
    if (!edit->scaled_object) return take_over_hpa(edit, err);
    annotate(edit, POLICY_ADOPTED_UID_ANNOTATION, json_text(edit->scaled_object, "metadata.uid"));
    annotate(edit, POLICY_ADOPTED_FROM_ANNOTATION, takeover_manifest(&edit->arena, edit->scaled_object));
    if (edit->before) return true;
    const char *fields = takeover_translate(edit->session, edit->scaled_object, err);
    if (fields) edit->spec = json_merge(&edit->arena, edit->spec, fields);
    return fields != NULL;
}

static bool was_paused_together(const struct policy_edit *edit) {
    return *annotation_of(edit->stored, PAUSED_TOGETHER);
}

static void mark_pause(struct policy_edit *edit) {
    const struct scale_options *options = edit->session->options;
    bool together = scale_chooses_many(edit->session);
    if (options->resume || (options->pause && !together))
        annotate(edit, PAUSED_TOGETHER, NULL);
    else if (options->pause && !edit->before->paused)
        annotate(edit, PAUSED_TOGETHER, "true");
}

static void mark_override(struct policy_edit *edit) {
    const struct invocation *call = edit->session->call;
    const struct scale_options *options = call->options;
    if (!invocation_has(call, "for")) return;
    struct buf text = {0};
    override_write(&text,
                   &(struct override){.bounds = {.min = invocation_has(call, "min") ? options->min : BOUND_UNSET,
                                                 .max = invocation_has(call, "max") ? options->max : BOUND_UNSET},
                                      .until = clock_wall() + options->lasts + TIME_SECOND - 1});
    const char *override = arena_take(&edit->arena, &text);
    annotate(edit, POLICY_OVERRIDE_ANNOTATION, options->lasts ? override : NULL);
}

static bool name_is_taken(struct policy_edit *edit) {
    const struct reconciler *reconciler = &edit->session->reconciler;
    const struct scale_policy *policy = cache_get(reconciler->policies, edit->target->namespace, edit->name);
    const struct hpa *hpa = edit->adopted_hpa ? NULL : cache_get(reconciler->hpas, edit->target->namespace, edit->name);
    bool taken = policy || hpa;
    record_release(policy);
    record_release(hpa);
    return taken;
}

static bool gives_schedules_alone(struct invocation *call) {
    VEC_EACH (flag, &call->given)
        if (list_contains("min,max,cpu,memory,behavior,adopt,target,query,scrape", flag->name)) return false;
    return scale_schedules(call).len > 0;
}

/* Outside its windows, such a new policy leaves the workload as it is now. */
static bool hold_present_count(struct policy_edit *edit, struct error *err) {
    struct scale scale;
    if (!scale_read(edit->session->kube, &edit->arena, edit->target, &scale, err)) return false;
    const char *bounds =
        json_format(&edit->arena, "{'minReplicas':%ld,'maxReplicas':%ld}", scale.replicas, scale.replicas);
    edit->spec = json_merge(&edit->arena, edit->spec, bounds);
    return true;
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
    if (!edit->before && gives_schedules_alone(edit->session->call) && !hold_present_count(edit, err)) return false;
    if (edit->session->options->adopt && !take_over(edit, err)) return false;
    if (!edit->before && name_is_taken(edit)) {
        char *name = (char *)target_short_name(&edit->arena, target->resource->kind, target->name);
        name[strcspn(name, "/")] = '-';
        edit->name = name;
    }
    /* A behavior is replaced whole. */
    if (edit->session->options->behavior) edit->spec = json_merge(&edit->arena, edit->spec, "{\"behavior\":null}");
    const char *patch = scale_spec_patch(edit->session->call, edit->spec, err);
    if (patch) edit->spec = json_merge(&edit->arena, edit->spec, patch);
    mark_pause(edit);
    mark_override(edit);
    return patch != NULL;
}

static const char *manifest(struct policy_edit *edit) {
    return json_format(&edit->arena, "{'apiVersion':%s,'kind':%s,'metadata':{'name':%s,'namespace':%s},'spec':%p}",
                       kube_scale_policies.api_version, kube_scale_policies.kind, edit->name, edit->target->namespace,
                       (const void *)edit->spec);
}

/* The manifest with the annotations that the policy is to have. */
static const struct json *annotated_manifest(struct policy_edit *edit) {
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'annotations':{");
    VEC_EACH (annotation, &edit->annotations) json_write(&patch, "%s:%s", annotation->name, annotation->value);
    json_write(&patch, "}}}");
    const char *stored = json_format(&edit->arena, "{'metadata':{'annotations':%p}}",
                                     (const void *)json_at(edit->stored, "metadata.annotations"));
    const struct json *object = json_merge(&edit->arena, json_merge(&edit->arena, NULL, manifest(edit)), stored);
    return json_merge(&edit->arena, object, arena_take(&edit->arena, &patch));
}

static void set_after(struct policy_edit *edit, const struct json *object) {
    const struct cache_source source = scale_policy_source(NULL);
    record_release(edit->after);
    edit->after = record_make(&source, object);
}

/* Refuses a policy that could not work, before anything is written. */
static bool check(struct policy_edit *edit, struct error *err) {
    struct reconcile_request request = policy_edit_request(edit, RECONCILE_TO_LOOK);
    struct reconcile_result result;

    reconcile_policy(&edit->session->reconciler, &request, &result);
    const char *reason = result.problem.reason, *service = edit->session->options->wake_service;
    bool ok =
        !reason || text_equal(reason, "Paused") ||
        error_set(err, text_equal(reason, "InvalidSpec") ? ERROR_USAGE : ERROR_FAILED, "%s", result.problem.message);
    if (ok && result.target && !text_empty(service))
        ok = wake_service_check(edit->session->kube, service, result.target, err);
    struct error awake;
    if (ok && result.target && !text_empty(service) &&
        !wake_may_sleep(edit->session->kube, service, edit->after->wake_bypasses_network_policy, result.target, &awake))
        log_warning("%s", awake.message);
    if (ok && result.doubted_port)
        log_warning("the pod template has no port named %s; unless a webhook adds it, give --scrape its number",
                    result.doubted_port);
    reconcile_result_release(&result);
    return ok;
}

static void write_annotation_changes(const struct policy_edit *edit, struct buf *operations) {
    if (edit->annotations.len && !json_at(edit->stored, "metadata.annotations"))
        json_write(operations, "{'op':'add','path':'/metadata/annotations','value':{}}");
    VEC_EACH (annotation, &edit->annotations) {
        struct str prefix, name;
        str_cut(str_of(annotation->name), '/', &prefix, &name);
        struct buf path = {0};
        buf_printf(&path, "/metadata/annotations/%.*s~1%.*s", STR_ARG(prefix), STR_ARG(name));
        json_write(operations, "{'op':%s,'path':%s,'value':%s}", annotation->value ? "add" : "remove", path.ptr,
                   annotation->value);
        buf_release(&path);
    }
}

static bool store(struct policy_edit *edit, struct error *err) {
    const char *path = arena_printf(&edit->arena, "%s?fieldValidation=Strict",
                                    policy_edit_path(edit, &kube_scale_policies, edit->before ? edit->name : NULL));
    struct buf operations = {0};
    json_write(&operations,
               "[{'op':'test','path':'/metadata/generation','value':%ld},{'op':'add','path':'/spec','value':%p}",
               json_int(edit->stored, "metadata.generation", 0), (const void *)edit->spec);
    write_annotation_changes(edit, &operations);
    json_write(&operations, "]");
    const char *patch = arena_take(&edit->arena, &operations);
    struct kube *kube = edit->session->kube;
    const struct json *reply =
        edit->before ? kube_patch(kube, &edit->arena, path, KUBE_JSON_PATCH, patch, err)
                     : kube_create(kube, &edit->arena, path,
                                   json_format(&edit->arena, "%p", (const void *)annotated_manifest(edit)), err);
    if (!reply && strstr(err->message, "unknown field"))
        error_suffix(err, "the cluster's CRD may be older than this program; update it with: %s install --crds-only",
                     program_name());
    if (!reply) return error_wrap(err, "write ScalePolicy %s", edit->name);
    set_after(edit, reply);
    if (edit->session->call->dry_run == DRY_RUN_NONE) cache_note_write(edit->session->reconciler.policies, reply);
    return true;
}

static const char *override_note(struct policy_edit *edit) {
    struct timetable timetable;
    struct error ignored;
    policy_timetable(edit->after, edit->session->settings, &timetable, &ignored);
    int64_t now = clock_wall(), until = timetable.override.until;
    if (now >= until) return "";
    return arena_printf(&edit->arena, "; by override %s until %s", bounds_text(timetable_bounds(&timetable, now)).text,
                        timestamp_text(until).text);
}

static void report(struct policy_edit *edit, bool changed) {
    enum output_format output = edit->session->call->output;
    if (output_is_document(output)) {
        if (output == OUTPUT_YAML && edit->session->printed++) output_printf("---\n");
        bool overrides = invocation_has(edit->session->call, "for");
        output_document(output,
                        str_of(overrides ? json_format(&edit->arena, "%p", (const void *)annotated_manifest(edit))
                                         : manifest(edit)));
        return;
    }
    const char *verb = !edit->before ? "created" : changed ? "configured" : "unchanged";
    scale_report(edit->session, &kube_scale_policies, edit->name,
                 arena_printf(&edit->arena, "%s: %s%s%s", verb, policy_text(&edit->arena, edit->after),
                              edit->after->paused ? ", paused" : "", override_note(edit)));
}

/* Under any other kind of policy, --min 0 --max 0 stops the workload. */
static void warn_of_lost_maximum(const struct policy_edit *edit) {
    if (!edit->before || edit->before->max <= 0 || edit->after->max > 0 || policy_mode(edit->after) != POLICY_MODE_LOAD)
        return;
    const char *command = scale_advice(edit->session, edit->target);
    log_warning("for a load policy --max 0 means no limit, so the maximum of %ld is gone; to stop the workload "
                "instead, run: %s --max %ld && %s",
                edit->before->max, command, edit->before->max, scale_advice_to_stop(edit->session, edit->target));
}

static void warn_of_lost_load(const struct policy_edit *edit) {
    if (edit->before && edit->before->has_load && !edit->after->has_load && !edit->session->options->query)
        log_warning("the policy no longer follows its load; to have both, give the load's flags together with --cpu or "
                    "--memory");
}

static void warn_of_default_prometheus(const struct policy_edit *edit) {
    const struct scale_session *session = edit->session;
    if (session->options->query && horizontal_is_running(session->controller) &&
        !assignments_get(&session->controller->flags, "prometheus-address"))
        log_warning("the controller has no --prometheus-address, so the query goes to %s; if Prometheus is elsewhere, "
                    "give that flag to install or run",
                    session->settings->prometheus_address);
}

/* Users need not be allowed to write a status, so a failure here does not fail the command. */
static void stand_in_for_controller(struct policy_edit *edit, const struct reconcile_result *result) {
    const struct controller_state *controller = edit->session->controller;
    if (horizontal_is_running(controller)) return;
    if (result->bounds_until != TIME_NEVER && horizontal_is_absent(controller))
        log_warning("no controller is running the horizontal engine, so the bounds do not change with the time, and "
                    "nothing is put to sleep; start one with: %s install --image IMAGE",
                    program_name());
    if (result->in_force && result->mode == POLICY_MODE_LOAD && edit->after->has_load) {
        if (horizontal_is_absent(controller))
            log_warning("no controller is running the horizontal engine, so nothing follows the load yet%s; start one "
                        "with: %s install --image IMAGE, or here with: %s run",
                        result->hpa_spared ? ", and the HPA goes on scaling until then" : "", program_name(),
                        program_name());
        return;
    }
    struct status_draft draft = status_draft_start(result, edit->after, &edit->arena, clock_wall());
    if (policy_status_compare(&draft.status, draft.stored) == STATUS_SAME) return;
    struct buf status = {0};
    struct error ignored;
    policy_status_encode(&draft.status, &status);
    policy_status_write(&edit->session->reconciler, &edit->after->meta, arena_take(&edit->arena, &status), &ignored);
}

/* Most kinds of policy need no controller after this. One that seems to run may have been killed, so it is not relied
 * on. */
static bool put_in_force(struct policy_edit *edit, struct error *err) {
    struct reconciler *reconciler = &edit->session->reconciler;
    if (!reconciler->events) reconciler->events = events_open(edit->session->kube, KUBE_COMPONENT);
    struct reconcile_request request = policy_edit_request(edit, RECONCILE_FOR_COMMAND);
    const struct scale_policy *before = edit->before;
    request.asleep = before && !before->paused && (edit->after->paused || before->has_load || policy_is_timed(before));
    struct reconcile_result result;
    reconcile_policy(reconciler, &request, &result);
    bool ok = !result.incomplete ||
              error_set(err, ERROR_FAILED, "the policy is stored, but not yet in force: %s", result.problem.message);
    if (ok && result.problem.reason && !edit->after->paused) log_warning("%s", result.problem.message);
    if (ok) stand_in_for_controller(edit, &result);
    if (ok && result.target)
        scale_withdraw_routes(edit->session, edit->target, edit->after, result.counts.replicas > 0);
    reconcile_result_release(&result);
    return ok;
}

/* Deletes a policy that was made for the attempt, and makes one that was there before give way to KEDA again. */
static void give_back(struct policy_edit *edit) {
    struct kube *kube = edit->session->kube;
    const char *path = policy_edit_path(edit, &kube_scale_policies, edit->name);
    const char *patch = json_format(&edit->arena, "{'metadata':{'annotations':{%s:null,%s:null}}}",
                                    POLICY_ADOPTED_UID_ANNOTATION, POLICY_ADOPTED_FROM_ANNOTATION);
    struct error err;
    if (edit->before ? !kube_patch(kube, &edit->arena, path, KUBE_MERGE_PATCH, patch, &err)
                     : !kube_delete(kube, path, edit->after->meta.uid, &err))
        log_warning("ScalePolicy %s now scales beside KEDA; delete it: %s", edit->name, err.message);
}

static bool replace_keda(struct policy_edit *edit, struct error *err) {
    bool works = put_in_force(edit, err) && takeover_try(edit->session, edit->scaled_object, edit->after, err);
    if (works && takeover_finish(edit->session, edit->scaled_object, err)) return true;
    /* A deletion that got no answer may have happened, and then the policy is all that scales. */
    if (works && err->kind != ERROR_FORBIDDEN) return error_hint(err, "the policy is in force; run this again");
    give_back(edit);
    return error_hint(err, "KEDA goes on scaling");
}

static bool carry_out(struct policy_edit *edit, struct error *err) {
    const struct scale_options *options = edit->session->options;
    enum dry_run dry_run = edit->session->call->dry_run;
    if (!edit->before && (options->pause || options->resume))
        return scale_lacks_policy(edit->session, edit->target, err);
    if (!edit->before && invocation_has(edit->session->call, "for"))
        return scale_lacks_policy(edit->session, edit->target, err) ||
               error_hint(err, "--for needs one to return to; give --min and --max, or --adopt, first");
    /* The controller's settings decide what a policy may do, and what its defaults are. */
    if (!scale_read_controller(edit->session, err) || !compose(edit, err)) return false;
    if (options->resume && edit->before->paused && scale_chooses_many(edit->session) && !was_paused_together(edit)) {
        log_info("ScalePolicy %s was paused on its own, and stays so; to resume it, run: %s --resume", edit->name,
                 scale_advice(edit->session, edit->target));
        return true;
    }
    const char *identity = json_format(
        &edit->arena, "{'metadata':{'uid':%s,'creationTimestamp':%s}}", json_text(edit->stored, "metadata.uid"),
        text_or(json_text(edit->stored, "metadata.creationTimestamp"), "9999-01-01T00:00:00Z"));
    set_after(edit, json_merge(&edit->arena, annotated_manifest(edit), identity));
    if (!options->pause && !options->resume && !check(edit, err)) return false;
    bool replaces_keda = edit->scaled_object && dry_run == DRY_RUN_NONE;
    if (replaces_keda && !takeover_check(edit->session, edit->after, err)) return false;

    bool changed = !edit->before || !json_equal(edit->spec, json_get(edit->stored, "spec")) || edit->annotations.len;
    if (!changed) set_after(edit, edit->stored);
    if (changed && dry_run != DRY_RUN_CLIENT && !store(edit, err)) return false;
    if (replaces_keda && !replace_keda(edit, err)) return false;
    report(edit, changed);
    warn_of_lost_maximum(edit);
    warn_of_lost_load(edit);
    warn_of_default_prometheus(edit);
    return dry_run != DRY_RUN_NONE || replaces_keda || put_in_force(edit, err);
}

bool scale_write_policy(struct scale_session *session, const struct scale_target *target, struct error *err) {
    if (!scale_list_policies(session, target, err)) return false;
    struct policy_edit edit = {.session = session, .target = target, .before = scale_find_policy(session, target)};
    bool ok = carry_out(&edit, err);
    record_release(edit.before);
    record_release(edit.after);
    record_release(edit.adopted_hpa);
    arena_release(&edit.arena);
    return ok;
}
