/* Proposals that restore what the last --apply replaced. */
#include "vertical/change/lessons.h"
#include "vertical/change/rollouts.h"
#include "vertical/report/cluster.h"
#include "json/writer.h"

static const char *annotations_of(struct arena *arena, const struct json *object, const struct undo *undo,
                                  const struct snapshot *pods) {
    struct buf out = {0};
    json_write(&out, "%s:null", UNDO_ANNOTATION);
    lessons_write(arena, object, &undo->change, pods, &out);
    return arena_take(arena, &out);
}

struct proposal *proposal_undo(struct arena *arena, const char *kind, const struct json *object,
                               const struct snapshot *pods, bool force) {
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
                                      .written = undo.change,
                                      .bounds = arena_alloc(arena, undo.change.after.len * sizeof *proposal->bounds),
                                      .changed = true,
                                      .undo_members = undo.pod_spec_members,
                                      .undo_annotations = annotations_of(arena, object, &undo, pods),
                                      .manager = template_manager(arena, object)};
    return proposal;
}

static void foresee(struct report *report, struct workload_report *workload, const struct json *object) {
    struct arena *arena = &report->arena;
    struct proposal *proposal = workload->proposal;
    struct sizing_facts facts = {.extras = pod_resources_extras(arena, template_spec(workload->usage.kind, object))};
    constraints_limit_ranges(&report->cluster.constraints, workload->usage.namespace, &facts);
    facts.containers = pod_resources_admitted(arena, &proposal->change.before, facts.container_range);
    struct containers after = pod_resources_admitted(arena, &proposal->change.after, facts.container_range);
    struct quota_claim claim = rollout_claim(report, workload, object, &facts);
    rollout_foresee(report, workload, object, &claim, &after);
    /* One that is failing already needs no --force. */
    struct rollout_state state = rollout_state_of(workload, object);
    if (!state.is_custom && state.available < state.desired) proposal->outage = NULL;
}

/* Nothing may stand in the way of going back, so a failure here is only a warning. */
static void read_surroundings(struct report *report) {
    struct error err;
    if (!report_read_pods_and_vpas(report, &err))
        usage_warn(&report->query, "no pod is looked at, so no OOM kill is noted and no resize undone: %s",
                   err.message);
    report->cluster.is_lenient = true;
    constraint_reader_start(&report->cluster, CONSTRAINT_LIMIT_RANGES);
    constraint_reader_start(&report->cluster, CONSTRAINT_QUOTAS);
    constraint_reader_refresh(&report->cluster, &err);
}

void proposals_undo(struct report *report, bool force) {
    if (!report->workloads.len) return;
    read_surroundings(report);
    VEC_EACH (each, &report->workloads) {
        struct workload_report *workload = *each;
        workload->remarks = (text_list){0};
        if (!strstr(workload->manifest, UNDO_ANNOTATION)) continue;
        struct error written_by_us;
        const struct json *object = json_parse(&report->arena, str_of(workload->manifest), &written_by_us);
        workload->proposal = proposal_undo(&report->arena, workload->usage.kind, object, &workload->usage.pods, force);
        if (proposal_changes(workload)) foresee(report, workload, object);
    }
}
