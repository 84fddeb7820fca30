/* Puts a policy that has just been stored in force, so that most kinds need no controller. */
#include "base/clock.h"
#include "base/log.h"
#include "base/program.h"
#include "cli/scale/edit.h"
#include "json/writer.h"

static bool claim_hpa(struct policy_edit *edit, struct error *err) {
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'uid':%s,'ownerReferences':[", json_text(edit->adopted_hpa, "metadata.uid"));
    hpa_write_owner(&patch, &edit->after->meta);
    json_write(&patch, "]}}");
    const char *name = json_text(edit->adopted_hpa, "metadata.name");
    const struct json *reply = kube_patch(edit->session->kube, &edit->arena, policy_edit_path(edit, &kube_hpas, name),
                                          KUBE_STRATEGIC_PATCH, arena_take(&edit->arena, &patch), err);
    if (!reply) return error_wrap(err, "adopt HPA %s", name);
    cache_note_write(edit->session->reviewer.hpas, reply);
    log_info("HPA %s belongs to the policy now; take it out of any manifest or chart that made it", name);
    return true;
}

static bool enforce_bounds(struct policy_edit *edit, struct review *review, struct error *err) {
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
static void stand_in_for_controller(struct policy_edit *edit, const struct review *review) {
    const struct controller_state *controller = edit->session->controller;
    if (horizontal_is_running(controller)) return;
    if (review->in_force && review->mode == MODE_LOAD) {
        if (horizontal_is_absent(controller))
            log_warning("no controller is running the horizontal engine, so nothing follows the load yet%s; start one "
                        "with: %s install --image IMAGE, or here with: %s run",
                        review->hpa_spared ? ", and the HPA goes on scaling until then" : "", program_name(),
                        program_name());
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

bool policy_edit_reconcile(struct policy_edit *edit, struct error *err) {
    struct reviewer *reviewer = &edit->session->reviewer;
    if (!reviewer->events) reviewer->events = events_open(edit->session->kube, KUBE_FIELD_MANAGER);
    if (edit->adopted_hpa && !claim_hpa(edit, err)) return false;
    struct review_request request = policy_edit_request(edit);
    request.asleep = edit->before && !edit->before->paused && (edit->after->paused || edit->before->has_load);
    /* Even if a controller seems to run: one that was killed does so for a minute. */
    request.spares_hpa = true;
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
    if (ok && review.target)
        scale_withdraw_routes(edit->session, edit->target, edit->after, review.readiness.replicas > 0);
    review_release(&review);
    return ok || error_wrap(err, "the policy is stored, but not yet in force");
}
