#include "cli/recommend/table.h"

#include "base/timestamp.h"
#include "cli/recommend/explain.h"
#include "cli/recommend/json.h"
#include "cli/recommend/options.h"
#include "cli/table.h"
#include "cli/targets.h"
#include "vertical/change/proposal.h"

/* CSV has millicores and bytes, which a spreadsheet can add up. */
static void add_amount(struct table *table, enum resource r, int64_t amount) {
    if (table->format == OUTPUT_CSV && amount != AMOUNT_UNSET)
        table_printf(table, "%ld", amount);
    else
        table_add(table, amount >= AMOUNT_MAX ? "" : recommend_amount(r, amount).text);
}

static void add_change(struct table *table, int64_t request, int64_t target) {
    if (target == AMOUNT_UNSET || request <= 0) {
        table_add(table, "");
        return;
    }
    double percent = 100 * (double)(target - request) / (double)request;
    if (table->format == OUTPUT_CSV)
        table_printf(table, "%.1f", percent);
    else if (percent > -1 && percent < 1)
        table_add(table, "0%");
    else
        table_add_coloured(table, percent < 0 ? COLOUR_GREEN : COLOUR_YELLOW,
                           short_printf("%+ld%%", (int64_t)MIN(percent, 1e15)).text);
}

static void add_row(struct table *table, struct arena *arena, const struct report *report,
                    const struct workload_report *workload, const struct container_report *container) {
    table_add(table, workload->usage.namespace);
    table_add(table, recommend_workload_name(arena, workload));
    table_add(table, container->name);
    table_printf(table, "%ld", report_replicas(workload));
    RESOURCE_EACH (r) {
        add_amount(table, r, container->requests[r]);
        add_amount(table, r, container->advice.recommendation.amounts[ESTIMATE_TARGET][r]);
        add_change(table, container->requests[r], container->advice.recommendation.amounts[ESTIMATE_TARGET][r]);
        add_amount(table, r, container->advice.recommendation.amounts[ESTIMATE_LOWER_BOUND][r]);
        int64_t upper = container->advice.recommendation.amounts[ESTIMATE_UPPER_BOUND][r];
        add_amount(table, r, upper < AMOUNT_MAX ? upper : AMOUNT_UNSET);
    }
    if (table->format == OUTPUT_CSV)
        table_printf(table, "%ld", extent_length(history_extent(container->advice.history)) / TIME_SECOND);
    else
        table_add(table, container->advice.has_target
                             ? age_text(extent_length(history_extent(container->advice.history))).text
                             : "");
    table_printf(table, "%ld", history_extent(container->advice.history)->samples);
    table_add(table, workload->usage.source ? workload->usage.source->name : "");

    text_list notes = recommend_notes(arena, report, workload, container);

    table_add_coloured(table, container->advice.thin || container->advice.worst_kill.time ? COLOUR_YELLOW : COLOUR_DIM,
                       text_list_join(arena, &notes, ", "));
}

static void print_table(const struct invocation *call, const struct report *report) {
    bool is_csv = call->output == OUTPUT_CSV, offline = !report->query.kube && !is_csv;
#define TITLE(shown, in_csv) (is_csv ? (in_csv) : (shown))
    const struct column columns[] = {
        {TITLE("NAMESPACE", "namespace"), .hidden = !is_csv && !recommend_spans_namespaces(call, report)},
        {TITLE("WORKLOAD", "workload")},
        {TITLE("CONTAINER", "container")},
        {TITLE("PODS", "pods"), .wide_only = true, .hidden = offline, .right = true},
        {TITLE("CPU", "cpu_request_millicores"), .hidden = offline, .right = true},
        {TITLE("CPU-TARGET", "cpu_target_millicores"), .right = true},
        {TITLE("CHANGE", "cpu_change_percent"), .hidden = offline, .right = true},
        {TITLE("CPU-LOWER", "cpu_lower_millicores"), .wide_only = true, .right = true},
        {TITLE("CPU-UPPER", "cpu_upper_millicores"), .wide_only = true, .right = true},
        {TITLE("MEMORY", "memory_request_bytes"), .hidden = offline, .right = true},
        {TITLE("MEM-TARGET", "memory_target_bytes"), .right = true},
        {TITLE("CHANGE", "memory_change_percent"), .hidden = offline, .right = true},
        {TITLE("MEM-LOWER", "memory_lower_bytes"), .wide_only = true, .right = true},
        {TITLE("MEM-UPPER", "memory_upper_bytes"), .wide_only = true, .right = true},
        {TITLE("HISTORY", "history_seconds"), .right = true},
        {TITLE("SAMPLES", "samples"), .wide_only = true, .right = true},
        {TITLE("SOURCE", "source")},
        {TITLE("NOTES", "notes")},
    };
#undef TITLE
    struct table table = {.columns = columns,
                          .column_count = COUNT(columns),
                          .format = call->output,
                          .no_headers = call->shared.no_headers};
    struct arena arena = {0};
    VEC_EACH (workload, &report->workloads) {
        VEC_EACH (container, &(*workload)->containers) add_row(&table, &arena, report, *workload, container);
        arena_reset(&arena);
    }
    table_print(&table);
    arena_release(&arena);
}

static void add_totals(const struct report *report, struct buf *out) {
    struct request_totals totals = {0};
    int64_t pods = 0;
    VEC_EACH (workload, &report->workloads) {
        report_add_totals(*workload, &totals);
        if ((*workload)->usage.source) pods += report_replicas(*workload);
    }
    buf_printf(out, "\nTotal for %ld pod%s: CPU %s to free, %s to add; memory %s to free, %s to add.", pods,
               plural(pods), recommend_amount(RESOURCE_CPU, totals.freed[RESOURCE_CPU]).text,
               recommend_amount(RESOURCE_CPU, totals.added[RESOURCE_CPU]).text,
               recommend_amount(RESOURCE_MEMORY, totals.freed[RESOURCE_MEMORY]).text,
               recommend_amount(RESOURCE_MEMORY, totals.added[RESOURCE_MEMORY]).text);
    if (totals.held[RESOURCE_CPU] || totals.held[RESOURCE_MEMORY])
        buf_printf(out, " The rules hold back CPU %s and memory %s more.",
                   recommend_amount(RESOURCE_CPU, totals.held[RESOURCE_CPU]).text,
                   recommend_amount(RESOURCE_MEMORY, totals.held[RESOURCE_MEMORY]).text);
    buf_add_char(out, '\n');
}

static void print_items(const struct invocation *call, const struct report *report, struct buf *text) {
    struct item_printer printer = {call->output};
    VEC_EACH (workload, &report->workloads) {
        recommend_write_item(report, *workload, text);
        item_printer_add(&printer, buf_str(text));
        buf_truncate(text, 0);
    }
    item_printer_finish(&printer);
}

static void add_names(const struct report *report, bool only_changed, struct buf *out) {
    struct arena arena = {0};
    VEC_EACH (each, &report->workloads) {
        const struct workload_report *workload = *each;
        const struct workload *record = workload->usage.workload;
        if (only_changed && !proposal_changes(workload)) continue;
        buf_add_printable(out, str_of(record ? target_full_name(&arena, record->resource->api_version,
                                                                workload->usage.kind, workload->usage.name)
                                             : recommend_workload_name(&arena, workload)));
        buf_add_char(out, '\n');
    }
    arena_release(&arena);
}

void recommend_print_report(const struct invocation *call, const struct report *report) {
    struct buf text = {0};
    if (output_is_document(call->output)) {
        print_items(call, report, &text);
    } else if (call->output == OUTPUT_NAME) {
        add_names(report, recommend_wants_changes(call), &text);
    } else if (report->workloads.len || call->output == OUTPUT_CSV) {
        print_table(call, report);
        if (report->query.kube && call->output != OUTPUT_CSV && !call->shared.no_headers) add_totals(report, &text);
        VEC_EACH (workload, &report->workloads)
            if (report->query.keeps_timelines && !call->shared.no_headers) recommend_explain(report, *workload, &text);
    }
    output_finish(&text);
}
