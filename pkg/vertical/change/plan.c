#include "vertical/change/plan.h"

#include "base/timestamp.h"
#include "kube/client.h"
#include "vertical/change/rollouts.h"

/* A limit that grows this many times over is worth a warning. */
enum { STEEP_GROWTH = 3 };

static const struct kube_resource runtime_classes = {"node.k8s.io/v1", "runtimeclasses", "RuntimeClass"};

struct planning {
    struct study *study;
    const struct plan_options *options;
    struct subject *subject;
    struct arena scratch;
    const struct json *object, *pod_spec;
    struct sizing_facts facts;
    rollout_list rollouts;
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

static struct size_goal *make_wishes(struct planning *planning) {
    const struct containers *containers = &planning->facts.containers;
    struct size_goal *goals = ARENA_ARRAY(&planning->scratch, struct size_goal, containers->len);
    for (size_t i = 0; i < containers->len; i++) {
        const struct studied_container *studied = subject_find(planning->subject, containers->items[i].name);
        if (!studied || !studied->in_template) continue;
        goals[i] = size_goal_for(&studied->result, studied->policy);
        goals[i].requests_only |= planning->options->requests_only;
        goals[i].thin = studied->thin && !planning->options->force;
        goals[i].oom_level = studied->worst_kill.level;
    }
    planning->subject->advice = guards_hold_for_hpas(&planning->study->guards, planning->subject->workload, containers,
                                                     goals, &planning->study->arena);
    return goals;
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

/* Growth that the usage does not account for. */
static void explain_surprises(struct study *study, struct subject *subject, const struct container *before,
                              const struct container *after) {
    struct arena *arena = &study->arena;
    const struct studied_container *studied = subject_find(subject, after->name);
    if (studied && studied->raised_by_oom && after->requests[RESOURCE_MEMORY] > before->requests[RESOURCE_MEMORY])
        *VEC_PUSH(arena, &subject->advice) = arena_printf(
            arena, "container %s gets %s of memory, more than its usage shows, since it was OOM-killed with %s %s ago",
            after->name, amount_text(RESOURCE_MEMORY, after->requests[RESOURCE_MEMORY]).text,
            amount_text(RESOURCE_MEMORY, studied->worst_kill.level).text,
            age_text(study->now - studied->worst_kill.time).text);
    RESOURCE_EACH (r) {
        int64_t from = before->limits[r], to = after->limits[r];
        if (from <= 0 || to / from < STEEP_GROWTH || to == after->requests[r]) continue;
        *VEC_PUSH(arena, &subject->advice) = arena_printf(
            arena,
            "the %s limit of container %s grows from %s to %s, to keep its ratio to the request; if that is too "
            "much, set the limit yourself and add --requests-only",
            resource_name(r), after->name, amount_text(r, from).text, amount_text(r, to).text);
    }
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
    facts->goals = make_wishes(planning);
    struct quota_claim claim = subject_claim(subject, planning->object, &facts->extras);
    struct sizes ceiling = guards_quota_ceiling(guards, &claim);
    facts->quota = &ceiling;
    struct sized sized = sizing_decide(&planning->scratch, facts);
    facts->quota = NULL;
    if (sized.changed) rollouts_add(planning->study, &planning->rollouts, subject, &claim, &sized.containers);
    /* A workload that is not running and does not change lays no claim to room. */
    if (sized.changed || subject_replicas(subject)) guards_promise(guards, &claim, &sized.containers);
    subject->plan = keep_plan(planning, &sized);
    const struct resource_change *change = &subject->plan->change;
    for (size_t i = 0; i < change->after.len; i++)
        explain_surprises(planning->study, subject, &change->before.items[i], &change->after.items[i]);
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
    rollouts_warn(study, &planning.rollouts);
    return true;
}
