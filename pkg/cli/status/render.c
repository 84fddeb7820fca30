/* The report, in each output format. */
#include "cli/status/status.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/timestamp.h"
#include "cli/table.h"
#include "cli/targets.h"
#include "settings/freeze.h"
#include "json/writer.h"

#define CLEAR_SCREEN "\033[H\033[J"

static const char *short_name(struct arena *arena, const struct status_item *item) {
    const char *kind = text_equal(item->kind, kube_vpas.kind)   ? "vpa"
                       : text_equal(item->kind, kube_hpas.kind) ? "hpa"
                                                                : item->kind;
    return target_short_name(arena, kind, item->name);
}

static void add_table(const struct status_report *report, struct buf *out) {
    const struct invocation *call = report->call;
    bool is_csv = call->output == OUTPUT_CSV;
    const struct column columns[] = {{.title = "NAMESPACE", .hidden = report->namespace && !is_csv},
                                     {.title = "NAME"},
                                     {.title = "TARGET"},
                                     {.title = "STATE"},
                                     {.title = "SUMMARY"},
                                     {.title = "PROBLEM", .hidden = !is_csv}};
    struct table table = {.columns = columns,
                          .column_count = COUNT(columns),
                          .format = call->output,
                          .no_headers = call->shared.no_headers};
    VEC_EACH (item, &report->items) {
        table_add(&table, item->namespace);
        table_add(&table, short_name(report->arena, item));
        table_add(&table, target_short_name(report->arena, item->target_kind, item->target_name));
        table_add_coloured(&table, item->problem ? COLOUR_RED : COLOUR_NONE,
                           is_csv ? item->state : text_or(item->plain_state, item->state));
        table_add(&table, text_or(item->summary, ""));
        table_add(&table, text_or(item->problem, ""));
    }
    table_render(&table, out);
}

static void add_indented(struct buf *out, const char *prefix, const char *text) {
    buf_printf(out, "  %s", prefix);
    buf_add_printable(out, str_of(text));
    buf_add_char(out, '\n');
}

static void add_notes(const struct status_report *report, struct buf *out) {
    bool detailed = report->target_kind || report->call->output == OUTPUT_WIDE;
    VEC_EACH (item, &report->items) {
        if (!item->problem && !(detailed && item->details.len)) continue;
        buf_printf(out, "\n%s%s%s:\n", short_name(report->arena, item), report->namespace ? "" : " in ",
                   report->namespace ? "" : item->namespace);
        if (item->problem) add_indented(out, "problem: ", item->problem);
        for (size_t i = 0; detailed && i < item->details.len; i++) add_indented(out, "", item->details.items[i]);
    }
}

static void add_text(const struct status_report *report, struct buf *out) {
    bool bare = report->call->shared.no_headers;
    if (!bare) {
        status_render_controller(report, out);
        buf_add_char(out, '\n');
    }
    if (report->items.len) {
        add_table(report, out);
        if (!bare) add_notes(report, out);
    } else if (!bare && !report->forbidden.kind) {
        buf_printf(out, "No autoscalers %s%s.\n",
                   report->target_kind ? "for "
                   : report->namespace ? "in the namespace "
                                       : "in the cluster",
                   report->target_kind ? target_short_name(report->arena, report->target_kind, report->target_name)
                                       : text_or(report->namespace, ""));
    }
}

static void write_item(struct buf *out, const struct status_item *item) {
    json_write(out, "{'namespace':%s,'kind':%s,'name':%s,'target':{'kind':%s,'name':%s},'state':%s", item->namespace,
               item->kind, item->name, item->target_kind, item->target_name, item->state);
    json_write_nonempty(out, "summary", item->summary);
    json_write_nonempty(out, "problem", item->problem);
    json_write_texts(out, "details", &item->details);
    if (item->json) {
        json_write(out, "'facts':");
        json_write_raw(out, item->json);
    }
    json_write(out, "}");
}

static void add_document(const struct status_report *report, struct buf *out) {
    const struct controller_state *controller = report->controller;
    struct buf text = {0};
    json_write(&text, "{'needsAttention':%c,'controller':{'running':", (int)status_needs_attention(report));
    json_write_raw(&text, controller->presence == CONTROLLER_UNKNOWN   ? "null"
                          : controller->presence == CONTROLLER_RUNNING ? "true"
                                                                       : "false");
    json_write_nonempty(&text, "problem", status_controller_problem(report));
    int64_t until = freeze_until(report->settings, clock_wall());
    json_write(&text, "'frozen':%c", (int)(until != 0));
    if (until && until != TIME_NEVER) json_write(&text, "'frozenUntil':%s", timestamp_text(until).text);
    if (controller->heartbeat) controller_state_write_members(controller, &text);
    json_write(&text, "},'items':[");
    VEC_EACH (item, &report->items) write_item(&text, item);
    json_write(&text, "]}");
    output_add_document(out, report->call->output, buf_str(&text));
    buf_release(&text);
}

void status_render(const struct status_report *report, struct buf *out) {
    switch (report->call->output) {
    case OUTPUT_JSON:
    case OUTPUT_YAML: add_document(report, out); break;
    case OUTPUT_CSV: add_table(report, out); break;
    case OUTPUT_NAME:
        VEC_EACH (item, &report->items)
            buf_printf(out, "%s\n", target_short_name(report->arena, item->kind, item->name));
        break;
    default: add_text(report, out);
    }
}

bool status_needs_attention(const struct status_report *report) {
    VEC_EACH (item, &report->items)
        if (item->problem) return true;
    return status_controller_problem(report) != NULL;
}

bool status_begin_frame(enum output_format format, bool watch, uint64_t *shown, uint64_t news) {
    bool redraws = watch && output_is_lively(STDOUT_FILENO) && output_is_for_people(format);
    if (news == *shown && !redraws) return false;
    if (redraws)
        output_printf(CLEAR_SCREEN);
    else if (*shown && format != OUTPUT_JSON)
        output_printf(format == OUTPUT_YAML ? "---\n" : "\n");
    *shown = news;
    return true;
}
