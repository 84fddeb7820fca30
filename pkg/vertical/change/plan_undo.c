/* Plans that restore what the last --apply replaced. */
#include "vertical/change/plan.h"
#include "vertical/change/rollouts.h"

/* NULL if there is nothing to undo. */
static struct template_plan *plan_undo(struct arena *arena, const char *kind, const struct json *object, bool force) {
    struct undo undo;
    struct error err;
    bool is_read = undo_read(arena, kind, object, &undo, &err);
    if (!is_read && err.kind == ERROR_NOT_FOUND) return NULL;
    struct template_plan *plan = ARENA_NEW(arena, struct template_plan);
    if (!is_read)
        plan->refusal = arena_text(arena, err.message);
    else if (undo.is_overtaken && !force)
        plan->refusal = "its resources have been changed since they were applied; add --force to restore the earlier "
                        "ones all the same";
    else
        *plan = (struct template_plan){undo.change, arena_alloc(arena, undo.change.after.len * sizeof *plan->bounds),
                                       true, undo.pod_spec_members, .manager = template_manager(arena, kind, object)};
    return plan;
}

/* No pods are read for an undoing, so they are taken to match the template. */
static void add_rollout(struct study *study, rollout_list *rollouts, const struct subject *subject,
                        const struct json *object) {
    struct arena *arena = &study->arena;
    struct sizing_facts facts = {.extras = pod_extras_decode(arena, template_spec(subject->kind, object))};
    guards_ranges(&study->guards, subject->namespace, &facts);
    struct containers before = shape_admitted(arena, &subject->plan->change.before, facts.container_range);
    struct containers after = shape_admitted(arena, &subject->plan->change.after, facts.container_range);
    struct quota_claim claim = subject_claim(subject, object, &facts.extras);
    struct sizes each = quota_claim_each(&claim, &before);
    RESOURCE_EACH (r) {
        claim.held.requests[r] = fraction_down(each.requests[r], claim.pods, 1);
        claim.held.limits[r] = fraction_down(each.limits[r], claim.pods, 1);
    }
    rollouts_add(study, rollouts, subject, &claim, &after);
}

/* Nothing may stand in the way of going back, so a failure here is only a warning. */
static void read_quotas(struct study *study) {
    const char *namespace = study->subjects.items[0]->namespace;
    VEC_EACH (subject, &study->subjects)
        if (!text_equal((*subject)->namespace, namespace)) namespace = NULL;
    guards_open(&study->guards, GUARD_RANGES, study->kube, namespace, false);
    guards_open(&study->guards, GUARD_QUOTAS, study->kube, namespace, false);
    struct error err;
    if (!guards_refresh(&study->guards, &err)) study_warn(study, "no quota is checked: %s", err.message);
}

void study_plan_undo(struct study *study, bool force) {
    if (!study->subjects.len) return;
    read_quotas(study);
    rollout_list rollouts = {0};
    VEC_EACH (each, &study->subjects) {
        struct subject *subject = *each;
        if (!strstr(subject->manifest, UNDO_ANNOTATION)) continue;
        struct error written_by_us;
        const struct json *object = json_parse(&study->arena, str_of(subject->manifest), &written_by_us);
        subject->plan = plan_undo(&study->arena, subject->kind, object, force);
        if (subject_changes(subject)) add_rollout(study, &rollouts, subject, object);
    }
    rollouts_warn(study, &rollouts);
}
