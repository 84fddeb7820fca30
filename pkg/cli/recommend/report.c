#include "base/log.h"
#include "base/timestamp.h"
#include "cli/recommend/recommend.h"
#include "cli/table.h"
#include "cli/targets.h"

const char *recommend_subject_name(struct arena *arena, const struct subject *subject) {
    return *subject->kind ? target_short_name(arena, subject->kind, subject->name) : subject->name;
}

struct short_text recommend_amount(enum resource r, int64_t amount) {
    return amount == AMOUNT_UNSET ? short_printf("%s", "") : amount_rounded_text(r, amount);
}

bool recommend_spans_namespaces(const struct invocation *call, const struct study *study) {
    bool spans = call->shared.all_namespaces;
    VEC_EACH (subject, &study->subjects)
        spans |= !text_equal((*subject)->namespace, study->subjects.items[0]->namespace);
    return spans;
}

static void add_note(struct arena *arena, text_list *notes, const char *note) { *VEC_PUSH(arena, notes) = note; }

text_list recommend_notes(struct arena *arena, const struct study *study, const struct studied_container *studied) {
    static const char *const limits[] = {[LIMITED_BY_FLOOR] = "at the floor",
                                         [LIMITED_BY_MIN_ALLOWED] = "raised to minAllowed",
                                         [LIMITED_BY_MAX_ALLOWED] = "capped at maxAllowed"};
    text_list notes = {0};
    if (!studied->has_result) add_note(arena, &notes, studied->policy->off ? "off in its VPA" : "no data");
    if (studied->thin) add_note(arena, &notes, "thin");
    if (studied->worst_kill.time)
        add_note(arena, &notes,
                 arena_printf(arena, "OOM-killed %s ago", age_text(study->now - studied->worst_kill.time).text));
    if (studied->raised_by_oom && studied->has_result) add_note(arena, &notes, "memory raised to clear the kill");
    RESOURCE_EACH (r) {
        if (studied->result.limited_by[r])
            add_note(arena, &notes,
                     arena_printf(arena, "%s %s", resource_name(r), limits[studied->result.limited_by[r]]));
        if (studied->held_by_hpa[r]) add_note(arena, &notes, arena_printf(arena, "HPA on %s", resource_name(r)));
    }
    if (studied->is_injected) add_note(arena, &notes, "not in the template");
    if (studied->pods_differ) add_note(arena, &notes, "some pods request otherwise");
    return notes;
}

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

static void add_row(struct table *table, struct arena *arena, const struct study *study, const struct subject *subject,
                    const struct studied_container *studied) {
    table_add(table, subject->namespace);
    table_add(table, recommend_subject_name(arena, subject));
    table_add(table, studied->name);
    table_printf(table, "%ld", subject_replicas(subject));
    RESOURCE_EACH (r) {
        add_amount(table, r, studied->requests[r]);
        add_amount(table, r, studied->result.amounts[ESTIMATE_TARGET][r]);
        add_change(table, studied->requests[r], studied->result.amounts[ESTIMATE_TARGET][r]);
        add_amount(table, r, studied->result.amounts[ESTIMATE_LOWER_BOUND][r]);
        int64_t upper = studied->result.amounts[ESTIMATE_UPPER_BOUND][r];
        add_amount(table, r, upper < AMOUNT_MAX ? upper : AMOUNT_UNSET);
    }
    if (table->format == OUTPUT_CSV)
        table_printf(table, "%ld", studied_history(studied) / TIME_SECOND);
    else
        table_add(table, studied->has_result ? age_text(studied_history(studied)).text : "");
    table_printf(table, "%ld", studied_samples(studied));
    table_add(table, subject->source ? source_name(subject->source) : "");

    text_list notes = recommend_notes(arena, study, studied);

    table_add_coloured(table, studied->thin || studied->worst_kill.time ? COLOUR_YELLOW : COLOUR_DIM,
                       text_list_join(arena, &notes, ", "));
}

static void print_table(const struct invocation *call, const struct study *study) {
    bool is_csv = call->output == OUTPUT_CSV, offline = !study->kube && !is_csv;
#define TITLE(shown, in_csv) (is_csv ? (in_csv) : (shown))
    const struct column columns[] = {
        {TITLE("NAMESPACE", "namespace"), .hidden = !is_csv && !recommend_spans_namespaces(call, study)},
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
    struct table table = {columns, COUNT(columns), call->output, call->shared.no_headers};
    struct arena arena = {0};
    VEC_EACH (subject, &study->subjects) {
        VEC_EACH (studied, &(*subject)->containers) add_row(&table, &arena, study, *subject, studied);
        arena_reset(&arena);
    }
    table_print(&table);
    arena_release(&arena);
}

static void add_totals(const struct study *study, struct buf *out) {
    struct balance balance = {0};
    int64_t pods = 0;
    VEC_EACH (subject, &study->subjects) {
        subject_add_balance(*subject, &balance);
        if ((*subject)->source) pods += subject_replicas(*subject);
    }
    buf_printf(out, "\nTotal for %ld pod%s: CPU %s to free, %s to add; memory %s to free, %s to add.\n", pods,
               plural(pods), recommend_amount(RESOURCE_CPU, balance.freed[RESOURCE_CPU]).text,
               recommend_amount(RESOURCE_CPU, balance.added[RESOURCE_CPU]).text,
               recommend_amount(RESOURCE_MEMORY, balance.freed[RESOURCE_MEMORY]).text,
               recommend_amount(RESOURCE_MEMORY, balance.added[RESOURCE_MEMORY]).text);
}

static void print_items(const struct invocation *call, const struct study *study, struct buf *text) {
    struct item_printer printer = {call->output};
    VEC_EACH (subject, &study->subjects) {
        recommend_write_item(study, *subject, text);
        item_printer_add(&printer, buf_str(text));
        buf_truncate(text, 0);
    }
    item_printer_finish(&printer);
}

static void add_names(const struct study *study, struct buf *out) {
    struct arena arena = {0};
    VEC_EACH (each, &study->subjects) {
        const struct subject *subject = *each;
        const struct workload *workload = subject->workload;
        if (study->keeps_manifests && !subject_changes(subject)) continue;
        buf_add_printable(out, str_of(workload ? target_full_name(&arena, workload->resource->api_version,
                                                                  subject->kind, subject->name)
                                               : recommend_subject_name(&arena, subject)));
        buf_add_char(out, '\n');
    }
    arena_release(&arena);
}

void recommend_print_report(const struct invocation *call, const struct study *study) {
    struct buf text = {0};
    if (output_is_document(call->output)) {
        print_items(call, study, &text);
    } else if (call->output == OUTPUT_NAME) {
        add_names(study, &text);
    } else if (study->subjects.len || call->output == OUTPUT_CSV) {
        print_table(call, study);
        if (study->kube && call->output != OUTPUT_CSV && !call->shared.no_headers) add_totals(study, &text);
        VEC_EACH (subject, &study->subjects)
            if (study->keeps_timelines && !call->shared.no_headers) recommend_explain(study, *subject, &text);
    }
    output_finish(&text);
}

void recommend_print_remarks(const struct study *study) {
    int64_t by_source[SOURCE_COUNT] = {0}, thin = 0;
    VEC_EACH (subject, &study->subjects) {
        by_source[(*subject)->source]++;
        VEC_EACH (studied, &(*subject)->containers) thin += studied->thin;
    }
    for (enum source source = SOURCE_PROMETHEUS; source < SOURCE_COUNT; source++)
        if (by_source[source])
            log_info("Usage of %ld workload%s is from %s.", by_source[source], plural(by_source[source]),
                     study->source_details[source]);
    if (by_source[SOURCE_NONE])
        log_warning("no usage was found for %ld workload%s", by_source[SOURCE_NONE], plural(by_source[SOURCE_NONE]));
    if (thin)
        log_warning("%ld container%s thin history, which can miss the daily peak; take the figures as a first guess%s",
                    thin, thin == 1 ? " has" : "s have", by_source[SOURCE_METRICS] ? ", or give --prometheus" : "");
}
