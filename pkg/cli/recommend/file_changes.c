#include "cli/recommend/file_changes.h"

#include "cli/recommend/proposals.h"
#include "cli/targets.h"
#include "vertical/change/proposal.h"
#include "vertical/change/rollouts.h"

static void add_note(struct arena *arena, struct file_changes *changes, const char *note) {
    VEC_EACH (known, &changes->notes)
        if (text_equal(*known, note)) return;
    *VEC_PUSH(arena, &changes->notes) = note;
}

static void add_workload(struct arena *arena, const struct manifest_workload *workload, struct file_changes *changes) {
    const char *name = target_short_name(arena, workload->kind, workload->name);
    VEC_EACH (edit, &workload->edits) {
        struct file_change row = {
            .edit = edit,
            .workload = name,
            .container = workload->report ? report_find_container(workload->report, edit->container) : NULL};
        if (row.container) row.bound = row.container->bounds[edit->resource];
        if (size_edit_changes(edit) || bound_holds_back(row.bound)) *VEC_PUSH(arena, &changes->rows) = row;
        if (edit->note && !edit->problem) add_note(arena, changes, edit->note);
        if (edit->problem && size_edit_changes(edit))
            *VEC_PUSH(arena, &changes->problems) =
                arena_printf(arena, "%s: the %s of container %s in %s is left: %s", edit->position,
                             resource_name(edit->resource), edit->container, name, edit->problem);
    }
    if (workload->report && proposal_changes(workload->report) && workload->report->proposal->outage)
        add_note(arena, changes,
                 arena_printf(arena, "deploying %s will interrupt it: %s", name, workload->report->proposal->outage));
}

struct file_changes file_changes_of(struct arena *arena, const struct manifests *manifests, struct report *report) {
    struct file_changes changes = {0};
    struct id_map origins = {0};
    VEC_EACH (problem, &manifests->problems) *VEC_PUSH(arena, &changes.problems) = *problem;
    VEC_EACH (workload, &manifests->workloads)
        if ((*workload)->report)
            id_map_at(arena, &origins, id_mix(0, (uintptr_t)(*workload)->report))->value = *workload;
    VEC_EACH (workload, &report->workloads)
        add_workload(arena, id_map_get(&origins, id_mix(0, (uintptr_t)*workload)).value, &changes);
    VEC_EACH (workload, &manifests->workloads)
        if (!(*workload)->report) add_workload(arena, *workload, &changes);
    text_list warnings = rollouts_check_quotas(report, false);
    VEC_EACH (warning, &warnings) add_note(arena, &changes, *warning);
    return changes;
}

void file_changes_print(const struct invocation *call, const struct report *report,
                        const struct file_changes *changes) {
    const struct column columns[] = {
        {"FILE"},
        {"NAMESPACE", .hidden = call->output != OUTPUT_CSV && !recommend_spans_namespaces(call, report)},
        {"WORKLOAD"},
        {"CONTAINER"},
        {"RESOURCE"},
        {"REQUEST", .right = true},
        {"NEW-REQUEST", .right = true},
        {"LIMIT", .right = true},
        {"NEW-LIMIT", .right = true},
        {"BOUND-BY"},
    };
    struct table table = {.columns = columns,
                          .column_count = COUNT(columns),
                          .format = call->output,
                          .no_headers = call->shared.no_headers};
    VEC_EACH (row, &changes->rows) {
        const struct size_edit *edit = row->edit;
        table_add(&table, edit->position);
        table_add(&table, edit->workload->namespace);
        table_add(&table, row->workload);
        table_add(&table, edit->container);
        table_add(&table, resource_name(edit->resource));
        PART_EACH (part) recommend_add_pair(&table, edit->resource, edit->before[part], edit->after[part]);
        table_add(&table, edit->problem && size_edit_changes(edit) ? "cannot be edited"
                          : edit->note                             ? "a shared key"
                                                                   : bound_phrase(row->bound));
    }
    if (table.cell_count) table_print(&table);
}
