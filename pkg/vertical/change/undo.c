/* Proposals that restore what the last --apply replaced. */
#include "vertical/change/proposal.h"
#include "vertical/change/rollouts.h"

/* NULL if there is nothing to undo. */
static struct proposal *propose_undo(struct arena *arena, const char *kind, const struct json *object, bool force) {
    struct undo undo;
    struct error err;
    bool is_read = undo_read(arena, kind, object, &undo, &err);
    if (!is_read && err.kind == ERROR_NOT_FOUND) return NULL;
    struct proposal *proposal = ARENA_NEW(arena, struct proposal);
    if (!is_read)
        proposal->problem = arena_text(arena, err.message);
    else if (undo.is_overtaken && !force)
        proposal->problem =
            "its resources have been changed since they were applied; add --force to restore the earlier "
            "ones all the same";
    else
        *proposal = (struct proposal){.change = undo.change,
                                      .bounds = arena_alloc(arena, undo.change.after.len * sizeof *proposal->bounds),
                                      .changed = true,
                                      .pod_spec_members = undo.pod_spec_members,
                                      .manager = template_manager(arena, kind, object)};
    return proposal;
}

/* No pods are read for an undoing, so they are taken to match the template. */
static void add_rollout(struct report *report, rollout_list *rollouts, const struct workload_report *workload,
                        const struct json *object) {
    struct arena *arena = &report->arena;
    struct sizing_facts facts = {.extras = pod_resources_extras(arena, template_spec(workload->usage.kind, object))};
    constraints_limit_ranges(&report->cluster.constraints, workload->usage.namespace, &facts);
    struct containers before = pod_resources_admitted(arena, &workload->proposal->change.before, facts.container_range);
    struct containers after = pod_resources_admitted(arena, &workload->proposal->change.after, facts.container_range);
    struct quota_claim claim = rollout_claim(workload, object, &facts.extras);
    struct sizes each = pod_resources_total(&before, claim.extras);
    RESOURCE_EACH (r) {
        claim.held.requests[r] = fraction_down(each.requests[r], claim.pods, 1);
        claim.held.limits[r] = fraction_down(each.limits[r], claim.pods, 1);
    }
    rollouts_add(report, rollouts, workload, &claim, &after);
}

/* Nothing may stand in the way of going back, so a failure here is only a warning. */
static void read_quotas(struct report *report) {
    report->cluster.namespace = usage_namespace(&report->query);
    constraint_reader_start(&report->cluster, CONSTRAINT_LIMIT_RANGES);
    constraint_reader_start(&report->cluster, CONSTRAINT_QUOTAS);
    struct error err;
    if (!constraint_reader_refresh(&report->cluster, &err))
        usage_warn(&report->query, "no quota is checked: %s", err.message);
}

void proposals_undo(struct report *report, bool force) {
    if (!report->workloads.len) return;
    read_quotas(report);
    rollout_list rollouts = {0};
    VEC_EACH (each, &report->workloads) {
        struct workload_report *workload = *each;
        if (!strstr(workload->manifest, UNDO_ANNOTATION)) continue;
        struct error written_by_us;
        const struct json *object = json_parse(&report->arena, str_of(workload->manifest), &written_by_us);
        workload->proposal = propose_undo(&report->arena, workload->usage.kind, object, force);
        if (proposal_changes(workload)) add_rollout(report, &rollouts, workload, object);
    }
    rollouts_warn(report, &rollouts);
}
