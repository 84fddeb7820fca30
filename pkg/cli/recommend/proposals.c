#include "cli/recommend/proposals.h"

#include "base/log.h"
#include "cli/recommend/options.h"
#include "cli/table.h"
#include "vertical/change/proposal.h"

size_t recommend_count_changed(const struct report *report) {
    size_t count = 0;
    VEC_EACH (workload, &report->workloads) count += proposal_changes(*workload);
    return count;
}

void recommend_add_pair(struct table *table, enum resource r, int64_t before, int64_t after) {
    enum colour colour = after == before ? COLOUR_DIM : after < before ? COLOUR_GREEN : COLOUR_YELLOW;
    const char *unset = before == after || table->format == OUTPUT_CSV ? "" : "none";
    table_add(table, before == AMOUNT_UNSET ? unset : amount_text(r, before).text);
    table_add_coloured(table, colour, after == AMOUNT_UNSET ? unset : amount_text(r, after).text);
}

static void add_rows(struct table *table, struct arena *arena, const struct workload_report *workload) {
    const struct proposal *proposal = workload->proposal;
    for (size_t i = 0; proposal && i < proposal->change.after.len; i++) {
        struct sizes before = sizes_of(&proposal->change.before.items[i]),
                     after = sizes_of(&proposal->change.after.items[i]);
        RESOURCE_EACH (r) {
            if (!sizes_differ(&before, &after, r) && !bound_holds_back(proposal->bounds[i][r])) continue;
            table_add(table, workload->usage.namespace);
            table_add(table, recommend_workload_name(arena, workload));
            table_add(table, proposal->change.after.items[i].name);
            table_add(table, resource_name(r));
            recommend_add_pair(table, r, before.requests[r], after.requests[r]);
            recommend_add_pair(table, r, before.limits[r], after.limits[r]);
            table_add(table, bound_phrase(proposal->bounds[i][r]));
        }
    }
}

void recommend_print_changes(const struct invocation *call, const struct report *report) {
    const struct recommend_options *options = call->options;
    bool shows_undo = options->undo && call->output != OUTPUT_CSV;
    const struct column columns[] = {
        {"NAMESPACE", .hidden = call->output != OUTPUT_CSV && !recommend_spans_namespaces(call, report)},
        {"WORKLOAD"},
        {"CONTAINER"},
        {"RESOURCE"},
        {"REQUEST", .right = true},
        {shows_undo ? "RESTORED-REQUEST" : "NEW-REQUEST", .right = true},
        {"LIMIT", .right = true},
        {shows_undo ? "RESTORED-LIMIT" : "NEW-LIMIT", .right = true},
        {"BOUND-BY", .hidden = shows_undo},
    };
    struct table table = {.columns = columns,
                          .column_count = COUNT(columns),
                          .format = call->output,
                          .no_headers = call->shared.no_headers};
    struct arena arena = {0};
    VEC_EACH (workload, &report->workloads) add_rows(&table, &arena, *workload);
    if (table.cell_count) table_print(&table);
    arena_release(&arena);
}

static void log_bounds(struct arena *arena, const struct workload_report *workload) {
    const struct proposal *proposal = workload->proposal;
    for (size_t i = 0; proposal && i < proposal->change.after.len; i++) {
        const struct container *after = &proposal->change.after.items[i];
        const struct container_report *container = report_find_container(workload, after->name);
        RESOURCE_EACH (r) {
            if (!bound_holds_back(proposal->bounds[i][r]) || proposal->bounds[i][r] == BOUND_HPA) continue;
            int64_t request = after->requests[r];
            log_info("%s, container %s: the %s request %s %s instead of the recommended %s (%s)",
                     recommend_workload_name(arena, workload), after->name, resource_name(r),
                     request == proposal->change.before.items[i].requests[r] ? "stays" : "becomes",
                     request == AMOUNT_UNSET ? "unset" : amount_text(r, request).text,
                     amount_text(r, whole_up(r, container->advice.recommendation.amounts[ESTIMATE_TARGET][r])).text,
                     bound_phrase(proposal->bounds[i][r]));
        }
    }
}

/* No one patch of a custom kind serves both tools, and kubectl takes only one workload's. */
static enum patch_form form_for(const struct workload_report *workload, bool is_alone) {
    const struct kube_resource *resource = workload->usage.workload->resource;
    if (workload_builtin(resource->api_version, resource->kind)) return PATCH_STRATEGIC;
    return is_alone ? PATCH_JSON : PATCH_KUSTOMIZE;
}

void recommend_print_patches(const struct report *report, bool has_names, bool with_namespace) {
    struct arena arena = {0};
    struct buf text = {0};
    const char *separator = "";
    VEC_EACH (workload, &report->workloads) {
        log_bounds(&arena, *workload);
        arena_reset(&arena);
        buf_add_text(&text, separator);
        if (proposal_patch(*workload, form_for(*workload, has_names && report->workloads.len == 1), with_namespace,
                           &text)) {
            output_write(&text);
            separator = "---\n";
        }
        buf_truncate(&text, 0);
    }
    buf_release(&text);
    arena_release(&arena);
}

void recommend_print_remarks(const struct report *report) {
    struct arena arena = {0};
    bool any_thin = false;
    VEC_EACH (workload, &report->workloads) {
        const struct proposal *proposal = (*workload)->proposal;
        VEC_EACH (remark, &(*workload)->remarks)
            log_warning("%s: %s", recommend_workload_name(&arena, *workload), *remark);
        for (size_t i = 0; proposal && i < proposal->change.after.len; i++)
            any_thin |=
                proposal->bounds[i][RESOURCE_CPU] == BOUND_THIN || proposal->bounds[i][RESOURCE_MEMORY] == BOUND_THIN;
    }
    if (any_thin) log_warning("nothing is shrunk on thin history; add --min-history=0 to do so all the same");
    arena_release(&arena);
}
