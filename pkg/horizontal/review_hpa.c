/* The part of a review that looks at HPAs, and carries out hpa_plan. */
#include "base/program.h"
#include "horizontal/review.h"

enum { MAX_ATTEMPTS = 5 };

struct hpa_view {
    const struct reviewer *reviewer;
    const struct policy *policy;
    struct arena arena;
    struct snapshot hpas;
    const struct hpa *named, *foreign;
    const char *spec;
};

static struct hpa_facts gather(struct hpa_view *view, const struct review_request *request,
                               const struct review *review) {
    const struct policy *policy = view->policy;
    struct hpa_facts facts = {.wanted = review->in_force && review->mode == MODE_RESOURCES};
    if (facts.wanted) view->spec = hpa_wanted_spec(&view->arena, policy, &review->rules, review->target->resource);
    SNAPSHOT_EACH (struct hpa, hpa, &view->hpas) {
        bool has_name = text_equal(hpa->meta.name, policy->meta.name);
        if (hpa_is_owned_by(hpa, policy) || text_equal(hpa->meta.name, request->adopted)) {
            facts.ours++;
            if (has_name) view->named = hpa;
        } else if (policy_targets(policy, &hpa->target) || (facts.wanted && has_name && !view->foreign)) {
            view->foreign = hpa;
        }
    }
    facts.named_ours = view->named != NULL;
    facts.named_drifts = facts.wanted && view->named && hpa_drifts(view->named, view->spec);
    facts.foreign = view->foreign != NULL;
    return facts;
}

static void post(const struct hpa_view *view, const char *reason, const char *verb, const char *name) {
    events_post(view->reviewer->events, &kube_scale_policies, &view->policy->meta, EVENT_NORMAL, reason, "%s HPA %s",
                verb, name);
}

static const char *path_of(struct hpa_view *view, const char *name) {
    return kube_path(&view->arena, &kube_hpas, view->policy->meta.namespace, name, NULL);
}

static bool write_hpa(struct hpa_view *view, enum hpa_action *action, struct error *err) {
    struct kube *kube = view->reviewer->kube;
    const char *name = view->policy->meta.name, *version = view->named ? view->named->meta.version : NULL;
    const char *body = hpa_body(&view->arena, view->policy, view->spec, version);
    const struct json *reply = version
                                   ? kube_patch(kube, &view->arena, path_of(view, name), KUBE_MERGE_PATCH, body, err)
                                   : kube_create(kube, &view->arena, path_of(view, NULL), body, err);
    if (!reply) return error_wrap(err, "%s HPA %s", version ? "update" : "create", name);
    /* An update changes nothing if the server drops a field that it has switched off. */
    if (version && text_equal(json_text(reply, "metadata.resourceVersion"), version)) {
        *action = HPA_KEEP;
        return true;
    }
    post(view, running_condition(*action, &(struct readiness){0}).reason, version ? "updated" : "created", name);
    return true;
}

static bool delete_hpas(struct hpa_view *view, const struct hpa *spared, struct error *err) {
    SNAPSHOT_EACH (struct hpa, hpa, &view->hpas) {
        if (hpa == spared || hpa->meta.deleted || !hpa_is_owned_by(hpa, view->policy)) continue;
        if (!kube_delete(view->reviewer->kube, path_of(view, hpa->meta.name), hpa->meta.uid, err))
            return error_wrap(err, "delete HPA %s", hpa->meta.name);
        post(view, "HorizontalPodAutoscalerDeleted", "deleted", hpa->meta.name);
    }
    return true;
}

static bool act(struct hpa_view *view, enum hpa_action *action, struct error *err) {
    if (*action == HPA_CREATE || *action == HPA_UPDATE) return write_hpa(view, action, err);
    if (*action == HPA_DELETE_ALL) return delete_hpas(view, NULL, err);
    return *action != HPA_DELETE_STRAYS || delete_hpas(view, view->named, err);
}

static void report_conflict(struct hpa_view *view, struct review *review) {
    const struct hpa *hpa = view->foreign;
    const struct target_ref *target = &view->policy->target;
    const char *message;
    if (!policy_targets(view->policy, &hpa->target))
        message =
            arena_printf(&view->arena, "the policy's HPA needs the name %s, which an HPA for %s %s has; rename one",
                         hpa->meta.name, hpa->target.kind, hpa->target.name);
    else if (text_equal(hpa->meta.owner.kind, kube_scale_policies.kind) &&
             text_equal(hpa->meta.owner.name, view->policy->meta.name))
        message = arena_printf(
            &view->arena,
            "HPA %s belongs to an earlier ScalePolicy of this name; wait for Kubernetes to remove it, or delete it",
            hpa->meta.name);
    else if (*hpa->meta.owner.uid)
        message =
            arena_printf(&view->arena, "HPA %s, which belongs to %s %s, scales the same target; remove that first",
                         hpa->meta.name, hpa->meta.owner.kind, hpa->meta.owner.name);
    else
        message = arena_printf(
            &view->arena,
            "HPA %s scales the same target; delete it, or take it over with: %s scale %s/%s -n %s --adopt",
            hpa->meta.name, program_name(), review->target->resource->plural, target->name, hpa->meta.namespace);
    problem_set(&review->problem, "HorizontalPodAutoscalerConflict", message);
    review->in_force = false;
}

static bool review_once(const struct reviewer *reviewer, const struct review_request *request, struct review *review,
                        struct error *err) {
    struct hpa_view view = {.reviewer = reviewer,
                            .policy = request->policy,
                            .hpas = cache_snapshot(reviewer->hpas, request->policy->meta.namespace)};
    struct hpa_facts facts = gather(&view, request, review);
    review->hpa_action = hpa_plan(&facts);
    if (facts.foreign && review->in_force) report_conflict(&view, review);
    review->hpa_spared = request->spares_hpa && facts.ours && review->in_force && review->mode == MODE_LOAD;
    if (review->hpa_spared) review->hpa_action = HPA_KEEP;
    bool ok = request->look_only || act(&view, &review->hpa_action, err);
    snapshot_release(&view.hpas);
    arena_release(&view.arena);
    return ok;
}

static bool read_afresh(const struct reviewer *reviewer, const struct record *policy, struct error *err) {
    struct arena arena = {0};
    const struct json *hpa =
        kube_get(reviewer->kube, &arena, kube_path(&arena, &kube_hpas, policy->namespace, policy->name, NULL), err);
    if (hpa) cache_note_write(reviewer->hpas, hpa);
    arena_release(&arena);
    return hpa != NULL;
}

bool review_hpas(const struct reviewer *reviewer, const struct review_request *request, struct review *review,
                 struct error *err) {
    if (!cache_ready(reviewer->hpas, err)) return false;
    /* A write most often loses its race to the HPA's own status, which brings no further review. */
    for (int attempt = 1; !review_once(reviewer, request, review, err); attempt++) {
        bool lost_race = err->kind == ERROR_CONFLICT || err->kind == ERROR_EXISTS;
        if (!lost_race || attempt == MAX_ATTEMPTS || !read_afresh(reviewer, &request->policy->meta, err)) return false;
    }
    return true;
}
