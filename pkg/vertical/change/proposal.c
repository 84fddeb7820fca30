#include "vertical/change/proposal.h"

#include "base/timestamp.h"
#include "kube/client.h"
#include "kube/discovery.h"
#include "objects/scale_policy.h"
#include "vertical/change/lessons.h"
#include "vertical/change/node_load.h"
#include "vertical/change/rollouts.h"

/* A limit that grows this many times over is worth a warning. */
enum { STEEP_GROWTH = 3 };

static const struct kube_resource runtime_classes = {"node.k8s.io/v1", "runtimeclasses", "RuntimeClass"};

struct proposer {
    struct report *report;
    const struct proposal_options *options;
    struct node_room room;
    bool has_warned_of_room;
    struct map runtime_classes; /* By name, each as it was read. */

    /* The rest concerns one workload. */
    struct workload_report *workload;
    struct arena scratch;
    const struct json *object, *pod_spec, *least;
    struct sizing_facts facts;
    struct pod_demand demand;
};

/* Admission takes a pod's overhead from its RuntimeClass. */
static void add_overhead(struct proposer *proposer) {
    struct report *report = proposer->report;
    const char *name = json_text(proposer->pod_spec, "runtimeClassName");
    if (!*name || !report->query.kube) return;
    const struct json *class = map_get(&proposer->runtime_classes, name);
    if (!class) {
        struct error err;
        const char *path = kube_path(&proposer->scratch, &runtime_classes, NULL, name, NULL);
        class = kube_get(report->query.kube, &report->arena, path, &err);
        if (!class && !proposer->options->is_preview)
            usage_warn(&report->query, "the overhead of RuntimeClass %s is not counted: %s", name, err.message);
        if (!class) class = ARENA_NEW(&report->arena, struct json);
        map_put(&proposer->runtime_classes, arena_text(&report->arena, name), (void *)class);
    }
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

/* It holds a request up, and never raises one. */
static int64_t least_after_failure(const struct proposer *proposer, const struct container *container,
                                   enum resource r) {
    return MIN(json_amount(json_get(proposer->least, container->name), r), container->requests[r]);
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
        RESOURCE_EACH (r)
            if (goals[i].target[r])
                goals[i].target[r] = MAX(goals[i].target[r], least_after_failure(proposer, &containers->items[i], r));
    }
    struct report *report = proposer->report;
    hpa_list hpas = constraint_reader_hpas(&report->cluster, proposer->workload->usage.workload, &proposer->scratch);
    proposer->workload->remarks = constraints_hold_template_for_hpas(&hpas, containers, goals, &report->arena);
    return goals;
}

/* A limit stands in for a missing request, so where only the limit changes the request has to be written too. */
static struct containers as_written(struct arena *arena, const struct containers *template,
                                    const struct resource_change *change) {
    struct containers written = pod_resources_copy(arena, template);
    for (size_t i = 0; i < written.len; i++) {
        struct sizes before = sizes_of(&change->before.items[i]), after = sizes_of(&change->after.items[i]);
        RESOURCE_EACH (r) {
            if (sizes_differ(&before, &after, r)) written.items[i].requests[r] = after.requests[r];
            if (before.limits[r] != after.limits[r]) written.items[i].limits[r] = after.limits[r];
        }
    }
    return written;
}

static struct proposal *keep_proposal(struct proposer *proposer, const struct sized *sized) {
    struct arena *arena = &proposer->report->arena;
    const struct containers *template = &proposer->workload->usage.workload->containers;
    size_t count = template->len;
    struct proposal *proposal = ARENA_NEW(arena, struct proposal);
    proposal->change.before = pod_resources_copy(arena, &(struct containers){proposer->facts.containers.items, count});
    proposal->change.after = pod_resources_copy(arena, &(struct containers){sized->containers.items, count});
    proposal->written =
        (struct resource_change){.before = *template, .after = as_written(arena, template, &proposal->change)};
    proposal->bounds =
        memcpy(arena_alloc(arena, count * sizeof *proposal->bounds), sized->bounds, count * sizeof *proposal->bounds);
    proposal->changed = sized->changed;
    proposal->manager = template_manager(arena, proposer->object);
    return proposal;
}

static void note_outcome(const struct proposer *proposer, size_t index) {
    struct proposal *proposal = proposer->workload->proposal;
    const struct container *before = &proposal->change.before.items[index],
                           *after = &proposal->change.after.items[index];
    struct container_report *container = report_find_container(proposer->workload, after->name);
    if (!container) return;
    RESOURCE_EACH (r) {
        int64_t target = container->advice.recommendation.amounts[ESTIMATE_TARGET][r];
        if (target > 0 && whole_up(r, target) < least_after_failure(proposer, before, r) &&
            !bound_holds_back(proposal->bounds[index][r]))
            proposal->bounds[index][r] = BOUND_UNDONE;
        container->bounds[r] = proposal->bounds[index][r];
        container->growth[r] = MAX(after->requests[r], 0) - MAX(before->requests[r], 0);
    }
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
    if (!container || !container->advice.has_target ||
        !advice_goal(&container->advice, report->query.settings).keeps_ratio)
        return;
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

/* Reads the workload's pod as it is. False if it has no template. */
static bool take_up(struct proposer *proposer, struct workload_report *workload) {
    if (!workload->usage.workload->containers.len) return false;
    struct arena *scratch = &proposer->scratch;
    struct sizing_facts *facts = &proposer->facts;
    struct error written_by_us;
    arena_reset(scratch);
    proposer->workload = workload;
    proposer->object = json_parse(scratch, str_of(workload->manifest), &written_by_us);
    proposer->pod_spec = template_spec(workload->usage.kind, proposer->object);
    proposer->least = lessons_read(scratch, proposer->object);
    *facts = (struct sizing_facts){.threshold = proposer->options->threshold,
                                   .extras = pod_resources_extras(scratch, proposer->pod_spec)};
    add_overhead(proposer);
    constraints_limit_ranges(&proposer->report->cluster.constraints, workload->usage.namespace, facts);
    facts->containers = whole_pod(proposer);
    struct sizes total = pod_resources_total(&facts->containers, &facts->extras);
    proposer->demand = node_load_demand(scratch, workload_template(workload->usage.kind, proposer->object), &total);
    return true;
}

static bool is_daemon_set(const struct workload_report *workload) {
    return text_equal(workload->usage.kind, kube_daemon_sets.kind);
}

static struct sized decide(struct proposer *proposer) {
    struct sizing_facts facts = proposer->facts;
    struct node_size most;
    facts.goals = make_goals(proposer);
    if (is_daemon_set(proposer->workload)) {
        facts.nodes = &most;
        facts.node_count = node_room_for_daemon(&proposer->room, &proposer->demand, &most);
    } else {
        node_room_for_pod(&proposer->room, &proposer->demand, &facts);
    }
    struct quota_claim claim = rollout_claim(proposer->report, proposer->workload, proposer->object, &facts);
    struct sizes ceiling = quota_room_ceiling(&proposer->report->cluster.constraints, &claim);
    facts.quota = &ceiling;
    return sizing_decide(&proposer->scratch, &facts);
}

static void take_node_room(struct proposer *proposer, const struct sized *sized) {
    struct proposal *proposal = proposer->workload->proposal;
    struct sizes total = pod_resources_total(&sized->containers, &proposer->facts.extras);
    if (!is_daemon_set(proposer->workload)) {
        proposal->stage.awaits_daemon_sets =
            node_room_awaits_daemons(&proposer->room, &proposer->demand, total.requests);
        return;
    }
    /* Pods that are not replaced now give nothing back. */
    struct rollout_state state = rollout_state_of(proposer->workload, proposer->object);
    if (state.mode != ROLLOUT_GRADUAL || (proposal->outage && !proposer->options->force))
        RESOURCE_EACH (r) total.requests[r] = MAX(total.requests[r], proposer->demand.requests.of[r]);
    node_room_resize_daemon(&proposer->room, &proposer->demand, total.requests);
}

static void propose(struct proposer *proposer) {
    struct report *report = proposer->report;
    struct workload_report *workload = proposer->workload;
    struct sized sized = decide(proposer);
    struct quota_claim claim = rollout_claim(report, workload, proposer->object, &proposer->facts);
    /* A workload that is not running and does not change lays no claim to room. */
    if (sized.changed || report_replicas(workload))
        quota_room_reserve(&report->cluster.constraints, &claim, &sized.containers);
    workload->proposal = keep_proposal(proposer, &sized);
    if (sized.changed) {
        rollout_foresee(report, workload, proposer->object, &claim, &sized.containers);
        take_node_room(proposer, &sized);
    }
    const struct resource_change *change = &workload->proposal->change;
    for (size_t i = 0; i < change->after.len; i++) {
        note_outcome(proposer, i);
        explain_surprises(report, workload, &change->before.items[i], &change->after.items[i]);
    }
}

/* Whether to go on after failing to read what the nodes carry. */
static bool does_without(struct proposer *proposer, struct error *err) {
    if (proposer->options->is_preview) return true;
    if (err->kind != ERROR_FORBIDDEN) return error_wrap(err, "a safe size depends on what the nodes carry");
    if (!proposer->has_warned_of_room)
        usage_warn(
            &proposer->report->query,
            "you may not list DaemonSets and pods in all namespaces, so the room that they take on nodes is not counted");
    return proposer->has_warned_of_room = true;
}

static bool would_grow(struct proposer *proposer) {
    struct sized sized = decide(proposer);
    struct sizes total = pod_resources_total(&sized.containers, &proposer->facts.extras);
    return total.requests[RESOURCE_CPU] > proposer->demand.requests.of[RESOURCE_CPU] ||
           total.requests[RESOURCE_MEMORY] > proposer->demand.requests.of[RESOURCE_MEMORY];
}

/* All the cluster's pods are a long list, so it is read only for a DaemonSet that would grow. */
static bool read_node_load(struct proposer *proposer, struct error *err) {
    struct report *report = proposer->report;
    if (!proposer->room.nodes.len) return true;
    if (report->query.kube && !node_load_read_standing(report, &proposer->room, err) && !does_without(proposer, err))
        return false;
    bool any_grows = false;
    VEC_EACH (workload, &report->workloads)
        if (is_daemon_set(*workload) && take_up(proposer, *workload))
            node_room_add_daemon(&proposer->room, &proposer->demand);
    VEC_EACH (workload, &report->workloads)
        any_grows = any_grows || (is_daemon_set(*workload) && take_up(proposer, *workload) && would_grow(proposer));
    if (!any_grows) return true;
    VEC_EACH (workload, &report->workloads) {
        bool has_node = false;
        SNAPSHOT_EACH (struct pod, pod, &(*workload)->usage.pods) has_node |= *pod->node && !pod_finished(pod);
        if (!has_node && !is_daemon_set(*workload) && take_up(proposer, *workload))
            node_room_keep_for(&proposer->room, &proposer->demand);
    }
    return !report->query.kube || node_load_read_running(report, &proposer->room, err) || does_without(proposer, err);
}

static bool read_constraints(struct report *report, bool is_preview, struct error *err) {
    report->cluster.is_lenient = is_preview;
    for (enum constraint_kind kind = 0; kind < CONSTRAINT_COUNT && report->query.kube; kind++)
        constraint_reader_start(&report->cluster, kind);
    if (!constraint_reader_refresh(&report->cluster, err)) return false;
    if (report->cluster.nodes_are_hidden && !is_preview)
        usage_warn(&report->query, "you may not list nodes, so no pod is checked against their size");
    /* The server refuses such a user before it looks for the kind, so only discovery tells whether there can be any. */
    if (report->cluster.policies_are_hidden && !is_preview &&
        (kube_find_kind(report->query.kube, kube_scale_policies.api_version, kube_scale_policies.kind, err) ||
         err->kind != ERROR_NOT_FOUND))
        usage_warn(&report->query, "you may not list scalepolicies, so a percentage counts only where an HPA holds it");
    return true;
}

/* DaemonSets come first, since every other pod must fit beside them. */
static void propose_for_all(struct proposer *proposer) {
    struct report *report = proposer->report;
    VEC_EACH (workload, &report->workloads)
        if (is_daemon_set(*workload) && take_up(proposer, *workload)) propose(proposer);
    VEC_EACH (workload, &report->workloads) {
        if (is_daemon_set(*workload)) continue;
        if (take_up(proposer, *workload))
            propose(proposer);
        else if (!proposer->options->is_preview)
            usage_warn(&report->query, "%s %s is left alone, since it has no pod template at spec.template",
                       (*workload)->usage.kind, (*workload)->usage.name);
    }
}

bool proposals_make(struct report *report, const struct proposal_options *options, struct error *err) {
    if (!report->workloads.len) return true;
    if (!read_constraints(report, options->is_preview, err)) return false;
    struct proposer proposer = {.report = report, .options = options};
    node_room_open(&proposer.room, &report->cluster.constraints.records[CONSTRAINT_NODES]);
    bool ok = read_node_load(&proposer, err);
    if (ok) propose_for_all(&proposer);
    node_room_close(&proposer.room);
    map_release(&proposer.runtime_classes);
    arena_release(&proposer.scratch);
    return ok;
}
