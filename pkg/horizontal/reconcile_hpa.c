/* The step of reconciling that carries out hpa_plan. */
#include "base/log.h"
#include "base/program.h"
#include "horizontal/reconcile_steps.h"
#include "kube/update.h"
#include "json/writer.h"

struct hpa_view {
    const struct reconciler *reconciler;
    const struct reconcile_request *request;
    struct reconcile_result *result;
    const struct scale_policy *policy;
    struct arena arena;
    struct snapshot hpas;
    const struct hpa *named, *foreign;
    const char *spec;
    struct hpa_overrides overrides;
};

static struct hpa_facts gather(struct hpa_view *view) {
    const struct reconcile_result *result = view->result;
    const struct hpa *adopted = view->request->adopted;
    view->named = view->foreign = NULL;
    const struct scale_policy *policy = view->policy;
    /* The HPA stays through a sleep, in which it does nothing, so that it scales whoever wakes the target. */
    struct hpa_facts facts = {.wanted = result->in_force && policy_mode(policy) == POLICY_MODE_RESOURCES};
    SNAPSHOT_EACH (struct hpa, hpa, &view->hpas) {
        bool has_name = text_equal(hpa->meta.name, policy->meta.name);
        if (*policy->adopted_uid && text_equal(hpa->meta.owner.uid, policy->adopted_uid)) continue;
        if (hpa_is_owned_by(hpa, policy) || (adopted && text_equal(hpa->meta.name, adopted->meta.name))) {
            facts.ours++;
            if (has_name) view->named = hpa;
        } else if (policy_targets(policy, &hpa->target) || (facts.wanted && has_name && !view->foreign)) {
            view->foreign = hpa;
        }
    }
    facts.named_ours = view->named != NULL;
    facts.foreign = view->foreign != NULL;
    return facts;
}

static bool compose_spec(struct hpa_view *view, struct hpa_facts *facts, struct error *err) {
    struct reconcile_result *result = view->result;
    if (!reconcile_overrides(view->reconciler, view->request, result, view->named, &view->overrides, err)) return false;
    view->spec =
        hpa_wanted_spec(&view->arena, view->policy, &result->rules, result->target->resource, &view->overrides);
    facts->named_drifts =
        view->named && hpa_drifts(&view->arena, view->named, view->policy, view->spec, &view->overrides);
    return true;
}

static void post(const struct hpa_view *view, const char *reason, const char *verb, const char *name) {
    events_post(view->reconciler->events, &kube_scale_policies, &view->policy->meta, EVENT_NORMAL, reason, "%s HPA %s",
                verb, name);
}

static const char *path_of(struct hpa_view *view, const char *name) {
    return kube_path(&view->arena, &kube_hpas, view->policy->meta.namespace, name, NULL);
}

static bool write_hpa(struct hpa_view *view, enum hpa_action *action, struct error *err) {
    struct kube *kube = view->reconciler->kube;
    const char *name = view->policy->meta.name, *version = view->named ? view->named->meta.version : NULL;
    const char *body = hpa_body(&view->arena, view->policy, view->spec, &view->overrides, version);
    const struct json *reply = version
                                   ? kube_patch(kube, &view->arena, path_of(view, name), KUBE_MERGE_PATCH, body, err)
                                   : kube_create(kube, &view->arena, path_of(view, NULL), body, err);
    if (!reply) return error_wrap(err, "%s HPA %s", version ? "update" : "create", name);
    /* An update changes nothing if the server drops a field that it has switched off. */
    if (version && text_equal(json_text(reply, "metadata.resourceVersion"), version)) {
        *action = HPA_KEEP;
        return true;
    }
    post(view, running_condition(*action, &(struct replica_counts){0}).reason, version ? "updated" : "created", name);
    return true;
}

static bool delete_hpas(struct hpa_view *view, const struct hpa *spared, struct error *err) {
    SNAPSHOT_EACH (struct hpa, hpa, &view->hpas) {
        if (hpa == spared || hpa->meta.deleted || !hpa_is_owned_by(hpa, view->policy)) continue;
        if (!kube_delete(view->reconciler->kube, path_of(view, hpa->meta.name), hpa->meta.uid, err))
            return error_wrap(err, "delete HPA %s", hpa->meta.name);
        post(view, "HorizontalPodAutoscalerDeleted", "deleted", hpa->meta.name);
    }
    return true;
}

static bool act(struct hpa_view *view, struct hpa_facts facts, enum hpa_action *action, struct error *err) {
    if (*action == HPA_DELETE_STRAYS) {
        if (!delete_hpas(view, view->named, err)) return false;
        facts.ours = facts.named_ours;
        *action = hpa_plan(&facts);
    }
    if (*action == HPA_CREATE || *action == HPA_UPDATE) return write_hpa(view, action, err);
    return *action != HPA_DELETE_ALL || delete_hpas(view, NULL, err);
}

static void report_conflict(struct hpa_view *view, struct reconcile_result *result) {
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
    else if (text_equal(hpa->meta.owner.kind, "ScaledObject"))
        message = arena_printf(&view->arena,
                               "HPA %s, which belongs to ScaledObject %s, scales the same target; take over from KEDA "
                               "with: %s scale %s/%s -n %s --adopt",
                               hpa->meta.name, hpa->meta.owner.name, program_name(), result->target->resource->plural,
                               target->name, hpa->meta.namespace);
    else if (*hpa->meta.owner.uid)
        message =
            arena_printf(&view->arena, "HPA %s, which belongs to %s %s, scales the same target; remove that first",
                         hpa->meta.name, hpa->meta.owner.kind, hpa->meta.owner.name);
    else
        message = arena_printf(
            &view->arena,
            "HPA %s scales the same target; delete it, or take it over with: %s scale %s/%s -n %s --adopt",
            hpa->meta.name, program_name(), result->target->resource->plural, target->name, hpa->meta.namespace);
    policy_problem_set(&result->problem, "HorizontalPodAutoscalerConflict", message);
    result->in_force = false;
}

static bool plan_and_act(void *context, struct error *err) {
    struct hpa_view *view = context;
    struct reconcile_result *result = view->result;
    enum reconcile_purpose purpose = view->request->purpose;
    view->hpas = cache_snapshot(view->reconciler->hpas, view->policy->meta.namespace);
    struct hpa_facts facts = gather(view);
    bool ok = !facts.wanted || compose_spec(view, &facts, err);
    result->hpa_action = hpa_plan(&facts);
    if (facts.foreign && result->in_force) report_conflict(view, result);
    result->hpa_spared = purpose == RECONCILE_FOR_COMMAND && facts.ours && !facts.wanted && result->in_force &&
                         result->mode == POLICY_MODE_LOAD;
    if (result->hpa_spared) result->hpa_action = HPA_KEEP;
    ok = ok && (purpose == RECONCILE_TO_LOOK || act(view, facts, &result->hpa_action, err));
    snapshot_release(&view->hpas);
    return ok;
}

static bool read_afresh(void *context, struct error *err) {
    struct hpa_view *view = context;
    const struct json *hpa =
        kube_get(view->reconciler->kube, &view->arena, path_of(view, view->policy->meta.name), err);
    if (hpa) cache_note_write(view->reconciler->hpas, hpa);
    return hpa != NULL;
}

static bool adopt(struct hpa_view *view, struct error *err) {
    const struct hpa *hpa = view->request->adopted;
    if (!hpa || view->request->purpose == RECONCILE_TO_LOOK) return true;
    struct buf patch = {0};
    json_write(&patch, "{'metadata':{'uid':%s,'ownerReferences':[", hpa->meta.uid);
    hpa_write_owner(&patch, &view->policy->meta);
    json_write(&patch, "]}}");
    const struct json *reply = kube_patch(view->reconciler->kube, &view->arena, path_of(view, hpa->meta.name),
                                          KUBE_STRATEGIC_PATCH, arena_take(&view->arena, &patch), err);
    if (!reply) return error_wrap(err, "adopt HPA %s", hpa->meta.name);
    cache_note_write(view->reconciler->hpas, reply);
    log_info("HPA %s belongs to the policy now; take it out of any manifest or chart that made it", hpa->meta.name);
    return true;
}

bool reconcile_hpas(const struct reconciler *reconciler, const struct reconcile_request *request,
                    struct reconcile_result *result, struct error *err) {
    struct hpa_view view = {.reconciler = reconciler, .request = request, .result = result, .policy = request->policy};
    /* A write most often loses its race to the HPA's own status, and such a change reconciles nothing again. */
    const struct kube_update update = {.read = read_afresh, .write = plan_and_act, .context = &view};
    bool ok = cache_ready(reconciler->hpas, err) && adopt(&view, err) && kube_update(&update, err);
    arena_release(&view.arena);
    return ok;
}
