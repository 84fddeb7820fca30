#include "vertical/recommend/plan.h"

static const struct kube_resource runtime_classes = {"node.k8s.io/v1", "runtimeclasses", "RuntimeClass"};

struct planning {
    struct study *study;
    const struct plan_options *options;
    struct subject *subject;
    struct arena scratch;
    const struct json *object, *pod_spec;
    struct sizing_facts facts;
};

/* Admission takes a pod's overhead from its RuntimeClass. */
static void add_overhead(struct planning *planning) {
    const char *name = json_text(planning->pod_spec, "runtimeClassName");
    if (!*name) return;
    struct error err;
    const char *path = kube_path(&planning->scratch, &runtime_classes, NULL, name, NULL);
    const struct json *class = kube_get(planning->study->kube, &planning->scratch, path, &err);
    if (!class)
        study_warn(planning->study, "the overhead of %s's pods is not counted: %s", planning->subject->name,
                   err.message);
    RESOURCE_EACH (r)
        planning->facts.extras.overhead[r] =
            MAX(MIN(json_amount(json_at(class, "overhead.podFixed"), r), SHAPE_MAX_AMOUNT), 0);
}

/* The template's containers as admitted, then those that a webhook adds to its pods. */
static struct containers whole_pod(struct planning *planning) {
    const struct containers *template = &planning->subject->workload->containers;
    struct containers admitted = shape_admitted(&planning->scratch, template, planning->facts.container_range);
    VEC(struct container) all = {admitted.items, admitted.len, admitted.len};
    VEC_EACH (studied, &planning->subject->containers)
        if (studied->is_injected) *VEC_PUSH(&planning->scratch, &all) = *studied->spec;
    return (struct containers){all.items, all.len};
}

static struct wish *make_wishes(struct planning *planning) {
    const struct containers *containers = &planning->facts.containers;
    struct wish *wishes = ARENA_ARRAY(&planning->scratch, struct wish, containers->len);
    for (size_t i = 0; i < containers->len; i++) {
        const struct studied_container *studied = subject_find(planning->subject, containers->items[i].name);
        if (!studied || !studied->in_template) continue;
        wishes[i] = wish_for(&studied->result, studied->policy);
        wishes[i].requests_only |= planning->options->requests_only;
        wishes[i].thin = studied->thin && !planning->options->force;
        wishes[i].oom_level = studied->worst_kill.level;
    }
    planning->subject->advice = guards_hold_for_hpas(&planning->study->guards, planning->subject->workload, containers,
                                                     wishes, &planning->study->arena);
    return wishes;
}

static int64_t surge_of(const struct json *object, int64_t pods) {
    const struct json *strategy = json_at(object, "spec.strategy");
    if (!strategy) strategy = json_at(object, "spec.updateStrategy");
    struct str text = str_of(json_text(strategy, "rollingUpdate.maxSurge"));
    bool is_percent = str_strip_suffix(&text, "%");
    int64_t surge = 0;
    str_to_int(text, &surge);
    return MAX(0, MIN(pods, is_percent ? fraction_up(pods, surge, 100) : surge));
}

static struct quota_claim make_claim(const struct planning *planning) {
    const struct subject *subject = planning->subject;
    struct quota_claim claim = {subject->namespace, &planning->facts.extras};
    int64_t parallelism = json_int(planning->object, "spec.jobTemplate.spec.parallelism",
                                   json_int(planning->object, "spec.parallelism", 1));
    claim.pods = MAX(MAX(subject_replicas(subject), parallelism), 1);
    claim.surge = surge_of(planning->object, claim.pods);
    VEC_EACH (pod, &subject->pods)
        if (!pod_finished(*pod)) quota_claim_hold(&claim, &(*pod)->containers);
    return claim;
}

/* A pod may shrink and still be more than the quota has room for. */
static void warn_of_full_quota(struct planning *planning, const struct sized *sized, const struct sizes *ceiling) {
    struct sizes totals = shape_totals(&sized->containers);
    bool is_over = false;
    RESOURCE_EACH (r)
        is_over |= (ceiling->requests[r] >= 0 && totals.requests[r] > ceiling->requests[r]) ||
                   (ceiling->limits[r] >= 0 && totals.limits[r] > ceiling->limits[r]);
    if (is_over && sized->changed)
        study_warn(planning->study,
                   "%s %s: the ResourceQuota may have no room for its rollout; raise the quota, or let "
                   "the rollout take a pod away first with maxUnavailable",
                   planning->subject->kind, planning->subject->name);
}

static struct template_plan *keep_plan(struct planning *planning, const struct sized *sized) {
    struct arena *arena = &planning->study->arena;
    size_t count = planning->subject->workload->containers.len;
    struct template_plan *plan = ARENA_NEW(arena, struct template_plan);
    plan->change.before = shape_copy(arena, &(struct containers){planning->facts.containers.items, count});
    plan->change.after = shape_copy(arena, &(struct containers){sized->containers.items, count});
    plan->bounds =
        memcpy(arena_alloc(arena, count * sizeof *plan->bounds), sized->bounds, count * sizeof *plan->bounds);
    plan->changed = sized->changed;
    struct buf members = {0};
    patch_write_containers(&members, &plan->change);
    plan->pod_spec_members = arena_take(arena, &members);
    plan->undo_note = undo_note(arena, planning->pod_spec, &plan->change);
    plan->manager = template_manager(arena, planning->subject->kind, planning->object);
    return plan;
}

static void plan_subject(struct planning *planning) {
    struct guards *guards = &planning->study->guards;
    struct sizing_facts *facts = &planning->facts;
    struct subject *subject = planning->subject;
    struct placement placement = placement_decode(&planning->scratch, planning->pod_spec);
    *facts = (struct sizing_facts){.threshold = planning->options->threshold};
    facts->extras = pod_extras_decode(&planning->scratch, planning->pod_spec);
    add_overhead(planning);
    guards_ranges(guards, subject->namespace, facts);
    guards_nodes(guards, &placement, text_equal(subject->kind, "DaemonSet"), facts, &planning->scratch);
    facts->containers = whole_pod(planning);
    facts->wishes = make_wishes(planning);
    struct quota_claim claim = make_claim(planning);
    struct sizes ceiling = guards_quota_ceiling(guards, &claim);
    facts->quota = &ceiling;
    struct sized sized = sizing_decide(&planning->scratch, facts);
    facts->quota = NULL;
    warn_of_full_quota(planning, &sized, &ceiling);
    /* A workload that is not running and does not change lays no claim to room. */
    if (sized.changed || subject_replicas(subject)) guards_promise(guards, &claim, &sized.containers);
    subject->plan = keep_plan(planning, &sized);
}

bool study_plan(struct study *study, const struct plan_options *options, struct error *err) {
    if (!study->subjects.len) return true;
    for (enum guard_kind kind = GUARD_RANGES; kind < GUARD_COUNT; kind++)
        guards_open(&study->guards, kind, study->kube, study->namespace, false);
    if (!guards_refresh(&study->guards, err)) return false;
    if (study->guards.nodes_are_hidden)
        study_warn(study, "you may not list nodes, so no pod is checked against their size");
    struct planning planning = {study, options};
    VEC_EACH (subject, &study->subjects) {
        planning.subject = *subject;
        planning.object = json_parse(&planning.scratch, str_of((*subject)->manifest), err);
        planning.pod_spec = template_spec((*subject)->kind, planning.object);
        if ((*subject)->workload->containers.len)
            plan_subject(&planning);
        else
            study_warn(study, "%s %s is left alone: only the built-in kinds' templates can be patched",
                       (*subject)->kind, (*subject)->name);
        arena_reset(&planning.scratch);
    }
    arena_release(&planning.scratch);
    return true;
}

bool study_plan_undo(struct study *study, bool force, struct error *err) {
    struct arena *arena = &study->arena;
    VEC_EACH (each, &study->subjects) {
        struct subject *subject = *each;
        if (!strstr(subject->manifest, UNDO_ANNOTATION)) continue;
        const struct json *object = json_parse(arena, str_of(subject->manifest), err);
        struct undo undo;
        if (!undo_read(arena, subject->kind, object, &undo, err)) {
            if (err->kind == ERROR_NOT_FOUND) continue;
            return error_wrap(err, "%s %s", subject->kind, subject->name);
        }
        if (undo.is_overtaken && !force)
            return error_set(err, ERROR_FAILED,
                             "%s %s: its resources have been changed since they were applied; add --force "
                             "to restore the earlier ones all the same",
                             subject->kind, subject->name);
        subject->plan = ARENA_NEW(arena, struct template_plan);
        *subject->plan = (struct template_plan){
            undo.change, arena_alloc(arena, undo.change.after.len * sizeof *subject->plan->bounds), true,
            undo.pod_spec_members, .manager = template_manager(arena, subject->kind, object)};
    }
    return true;
}
