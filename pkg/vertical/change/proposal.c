#include "vertical/change/proposal.h"

#include "base/timestamp.h"
#include "kube/client.h"
#include "vertical/change/rollouts.h"

/* A limit that grows this many times over is worth a warning. */
enum { STEEP_GROWTH = 3 };

static const struct kube_resource runtime_classes = {"node.k8s.io/v1", "runtimeclasses", "RuntimeClass"};

struct proposer {
    struct report *report;
    const struct proposal_options *options;
    struct workload_report *workload;
    struct arena scratch;
    const struct json *object, *pod_spec;
    struct sizing_facts facts;
    rollout_list rollouts;
};

/* Admission takes a pod's overhead from its RuntimeClass. */
static void add_overhead(struct proposer *proposer) {
    const char *name = json_text(proposer->pod_spec, "runtimeClassName");
    if (!*name || !proposer->report->query.kube) return;
    struct error err;
    const char *path = kube_path(&proposer->scratch, &runtime_classes, NULL, name, NULL);
    const struct json *class = kube_get(proposer->report->query.kube, &proposer->scratch, path, &err);
    if (!class)
        usage_warn(&proposer->report->query, "the overhead of %s's pods is not counted: %s",
                   proposer->workload->usage.name, err.message);
    RESOURCE_EACH (r)
        proposer->facts.extras.overhead[r] =
            MAX(MIN(json_amount(json_at(class, "overhead.podFixed"), r), POD_RESOURCES_MAX), 0);
}

/* The template's containers as admitted, then those that a webhook adds to its pods. */
static struct containers whole_pod(struct proposer *proposer) {
    const struct containers *template = &proposer->workload->usage.workload->containers;
    struct containers admitted = pod_resources_admitted(&proposer->scratch, template, proposer->facts.container_range);
    VEC(struct container) all = {admitted.items, admitted.len, admitted.len};
    VEC_EACH (container, &proposer->workload->containers)
        if (container->is_injected) *VEC_PUSH(&proposer->scratch, &all) = *container->spec;
    return (struct containers){all.items, all.len};
}

static struct size_goal *make_goals(struct proposer *proposer) {
    const struct containers *containers = &proposer->facts.containers;
    struct size_goal *goals = ARENA_ARRAY(&proposer->scratch, struct size_goal, containers->len);
    for (size_t i = 0; i < containers->len; i++) {
        const struct container_report *container = report_find_container(proposer->workload, containers->items[i].name);
        if (!container || !container->in_template) continue;
        goals[i] = advice_goal(&container->advice, proposer->report->query.settings);
        goals[i].requests_only |= proposer->options->requests_only;
        goals[i].thin &= !proposer->options->force;
    }
    struct report *report = proposer->report;
    hpa_list hpas = constraint_reader_hpas(&report->cluster, proposer->workload->usage.workload, &proposer->scratch);
    proposer->workload->remarks = constraints_hold_for_hpas(&hpas, containers, goals, &report->arena);
    return goals;
}

static struct proposal *keep_proposal(struct proposer *proposer, const struct sized *sized) {
    struct arena *arena = &proposer->report->arena;
    size_t count = proposer->workload->usage.workload->containers.len;
    struct proposal *proposal = ARENA_NEW(arena, struct proposal);
    proposal->change.before = pod_resources_copy(arena, &(struct containers){proposer->facts.containers.items, count});
    proposal->change.after = pod_resources_copy(arena, &(struct containers){sized->containers.items, count});
    proposal->bounds =
        memcpy(arena_alloc(arena, count * sizeof *proposal->bounds), sized->bounds, count * sizeof *proposal->bounds);
    proposal->changed = sized->changed;
    struct buf members = {0};
    patch_write_containers(&members, &proposal->change);
    proposal->pod_spec_members = arena_take(arena, &members);
    proposal->undo_note = undo_note(arena, proposer->pod_spec, &proposal->change);
    proposal->manager = template_manager(arena, proposer->workload->usage.kind, proposer->object);
    return proposal;
}

/* Growth that the usage does not account for. */
static void explain_surprises(struct report *report, struct workload_report *workload, const struct container *before,
                              const struct container *after) {
    struct arena *arena = &report->arena;
    const struct container_report *container = report_find_container(workload, after->name);
    if (container && container->advice.raised_by_oom &&
        after->requests[RESOURCE_MEMORY] > before->requests[RESOURCE_MEMORY])
        *VEC_PUSH(arena, &workload->remarks) = arena_printf(
            arena, "container %s gets %s of memory, more than its usage shows, since it was OOM-killed with %s %s ago",
            after->name, amount_text(RESOURCE_MEMORY, after->requests[RESOURCE_MEMORY]).text,
            amount_text(RESOURCE_MEMORY, container->advice.worst_kill.amount).text,
            age_text(report->query.now - container->advice.worst_kill.time).text);
    RESOURCE_EACH (r) {
        int64_t from = before->limits[r], to = after->limits[r];
        if (from <= 0 || to / from < STEEP_GROWTH || to < 2 * after->requests[r]) continue;
        *VEC_PUSH(arena, &workload->remarks) = arena_printf(
            arena,
            "the %s limit of container %s grows from %s to %s, to keep its ratio to the request; if that is too "
            "much, set the limit yourself and add --requests-only",
            resource_name(r), after->name, amount_text(r, from).text, amount_text(r, to).text);
    }
}

static void propose(struct proposer *proposer) {
    struct constraints *constraints = &proposer->report->cluster.constraints;
    struct sizing_facts *facts = &proposer->facts;
    struct workload_report *workload = proposer->workload;
    struct placement placement = placement_decode(&proposer->scratch, proposer->pod_spec);
    *facts = (struct sizing_facts){.threshold = proposer->options->threshold};
    facts->extras = pod_resources_extras(&proposer->scratch, proposer->pod_spec);
    add_overhead(proposer);
    constraints_limit_ranges(constraints, workload->usage.namespace, facts);
    const struct json *template =
        json_at(proposer->object, workload_kind_find("", workload->usage.kind)->template_path);
    constraints_nodes(constraints, &placement, pod_resources_requests(&proposer->scratch, template),
                      text_equal(workload->usage.kind, "DaemonSet"), facts, &proposer->scratch);
    facts->containers = whole_pod(proposer);
    facts->goals = make_goals(proposer);
    struct quota_claim claim = rollout_claim(workload, proposer->object, &facts->extras);
    struct sizes ceiling = quota_room_ceiling(constraints, &claim);
    facts->quota = &ceiling;
    struct sized sized = sizing_decide(&proposer->scratch, facts);
    facts->quota = NULL;
    if (sized.changed) rollouts_add(proposer->report, &proposer->rollouts, workload, &claim, &sized.containers);
    /* A workload that is not running and does not change lays no claim to room. */
    if (sized.changed || report_replicas(workload)) quota_room_reserve(constraints, &claim, &sized.containers);
    workload->proposal = keep_proposal(proposer, &sized);
    const struct resource_change *change = &workload->proposal->change;
    for (size_t i = 0; i < change->after.len; i++)
        explain_surprises(proposer->report, workload, &change->before.items[i], &change->after.items[i]);
}

static bool read_constraints(struct report *report, bool is_preview, struct error *err) {
    report->cluster.is_lenient = is_preview;
    for (enum constraint_kind kind = 0; kind < CONSTRAINT_COUNT; kind++)
        constraint_reader_start(&report->cluster, kind);
    if (!constraint_reader_refresh(&report->cluster, err)) return false;
    if (report->cluster.nodes_are_hidden && !is_preview)
        usage_warn(&report->query, "you may not list nodes, so no pod is checked against their size");
    return true;
}

bool proposals_make(struct report *report, const struct proposal_options *options, struct error *err) {
    if (!report->workloads.len) return true;
    if (report->query.kube && !read_constraints(report, options->is_preview, err)) return false;
    struct proposer proposer = {.report = report, .options = options};
    VEC_EACH (workload, &report->workloads) {
        proposer.workload = *workload;
        proposer.object = json_parse(&proposer.scratch, str_of((*workload)->manifest), err);
        proposer.pod_spec = template_spec((*workload)->usage.kind, proposer.object);
        if ((*workload)->usage.workload->containers.len)
            propose(&proposer);
        else if (!options->is_preview)
            usage_warn(&report->query, "%s %s is left alone: only the built-in kinds' templates can be patched",
                       (*workload)->usage.kind, (*workload)->usage.name);
        arena_reset(&proposer.scratch);
    }
    arena_release(&proposer.scratch);
    if (!options->is_preview) rollouts_warn(report, &proposer.rollouts);
    return true;
}
