/* A plan as one page that fetches nothing. It is whole without its script, which only sorts and filters. */
#include <math.h>

#include "base/embed.h"
#include "cli/plan/formats.h"
#include "cli/plan/sections.h"

EMBED(plan_report_style, "pkg/cli/plan/report.css");
EMBED(plan_report_script, "pkg/cli/plan/report.js");

enum { MOST_ROWS = 100, SKETCH_HEIGHT = 60 };

/* All text that is not ours goes through here. */
static void add_text(struct buf *out, const char *before, const char *text, const char *after) {
    struct buf printable = {0};
    buf_add_printable(&printable, str_of(text));
    buf_add_text(out, before);
    for (const char *c = buf_text(&printable); *c; c++)
        strchr("<>&\"'", *c) ? buf_printf(out, "&#%d;", *c) : buf_add_char(out, *c);
    buf_add_text(out, after);
    buf_release(&printable);
}

static void add_stages(struct buf *out, const struct plan_view *view) {
    static const char *const titles[STAGE_COUNT] = {"Today", "Packed well", "With the advice"};
    const struct savings_estimate *estimate = view->estimate;
    size_t most = 1;
    STAGE_EACH (stage) most = MAX(most, estimate->layouts[stage].nodes.len);
    buf_add_text(out, "<div class=stages>\n");
    STAGE_EACH (stage) {
        size_t nodes = estimate->layouts[stage].nodes.len;
        buf_printf(out, "<div><h3>%s</h3><p><b>%zu</b> node%s</p><i style=\"width:%zu%%\"></i>", titles[stage], nodes,
                   plural((int64_t)nodes), nodes * PERCENT / most);
        if (estimate->has_prices)
            buf_printf(out, "<p>%s a month</p>", plan_money_text(estimate->costs.total.monthly[stage]).text);
        buf_add_text(out, "</div>\n");
    }
    buf_add_text(out, "</div>\n");
}

static void add_cell(struct buf *out, const struct column *column, const char *text) {
    add_text(out, column->right ? "<td class=figure data-title=\"" : "<td data-title=\"", column->title, "\">");
    add_text(out, "", text, "</td>");
}

static void add_section(struct buf *out, const struct plan_section *section) {
    size_t width = plan_section_width(section);
    double longest = 0;
    VEC_EACH (row, &section->rows)
        if (!row->is_total) longest = fmax(longest, fmax(row->before, row->after));
    add_text(out, "<section><h2>", section->title, "</h2>\n");
    if (section->remark) add_text(out, "<p class=remark>", section->remark, "</p>\n");
    buf_printf(out, "<table class=%s><thead><tr>", section->has_bars ? "bars" : "findings");
    for (size_t i = 0; i < width; i++)
        add_text(out, section->columns[i].right ? "<th class=figure>" : "<th>", section->columns[i].title, "</th>");
    if (section->has_bars)
        buf_add_text(out, "<th class=pair><span class=old>now</span> <span class=new>after</span></th>");
    buf_add_text(out, "</tr></thead><tbody>\n");
    VEC_EACH (row, &section->rows) {
        buf_add_text(out, row->is_total ? "<tr class=total>" : "<tr>");
        for (size_t i = 0; i < width; i++) add_cell(out, &section->columns[i], row->cells[i]);
        if (section->has_bars) buf_add_text(out, "<td class=pair>");
        if (section->has_bars && !row->is_total && longest > 0)
            buf_printf(out, "<i style=\"width:%.1f%%\"></i><i style=\"width:%.1f%%\"></i>",
                       row->before / longest * PERCENT, row->after / longest * PERCENT);
        if (!text_empty(row->command)) add_text(out, "<tr class=command><td colspan=3><code>", row->command, "</code>");
        buf_add_char(out, '\n');
    }
    buf_add_text(out, "</tbody></table>\n");
    if (section->left_out) buf_printf(out, "<p class=remark>-o wide shows %zu more.</p>\n", section->left_out);
    buf_add_text(out, "</section>\n");
}

static int height_of(double amount, double top) { return SKETCH_HEIGHT - (int)lround(amount / top * SKETCH_HEIGHT); }

/* The points that any container's history covers, so that all drawings share one axis of time. */
struct sketch_range {
    size_t first, end;
};

static struct sketch_range sketch_range_of(const struct savings_estimate *estimate, struct period all) {
    int64_t length = all.end - all.start + 1;
    return (struct sketch_range){
        .first = (size_t)(MAX(estimate->history.start - all.start, 0) * SKETCH_POINTS / length),
        .end = (size_t)MIN((estimate->history.end - all.start) * SKETCH_POINTS / length + 1, SKETCH_POINTS)};
}

static void add_sketch(struct buf *out, struct sketch_range range, const struct planned_container *container,
                       enum resource r) {
    const float *points = container->log->sketch[r];
    const int64_t levels[] = {container->today->requests[r], container->advised->requests[r]};
    double top = 1.1 * (double)MAX(MAX(usage_log_peak(container->log, r), 1), MAX(levels[0], levels[1]));
    size_t width = range.end - range.first;
    buf_printf(out,
               "<svg viewBox=\"0 0 %zu %d\" preserveAspectRatio=none role=img aria-label=\"Usage peaked at %s\">"
               "<path class=usage d=\"M0 %d",
               width, SKETCH_HEIGHT, amount_rounded_text(r, usage_log_peak(container->log, r)).text, SKETCH_HEIGHT);
    int level = SKETCH_HEIGHT;
    for (size_t i = 0; i < width; i++) {
        float point = points[range.first + i];
        int next = point > 0 ? MIN(height_of(point - 1, top), SKETCH_HEIGHT - 1) : SKETCH_HEIGHT;
        if (next != level) buf_printf(out, "H%zuV%d", i, level = next);
    }
    buf_printf(out, "H%zuV%dz\"/>", width, SKETCH_HEIGHT);
    for (size_t i = 0; i < COUNT(levels); i++)
        if (levels[i] > 0)
            buf_printf(out, "<path class=%s d=\"M0 %dH%zu\"/>", i ? "new" : "old", height_of((double)levels[i], top),
                       width);
    buf_add_text(out, "</svg>");
}

static struct short_text request_text(const struct container *container, enum resource r) {
    return container->requests[r] < 0 ? short_printf("none") : amount_rounded_text(r, container->requests[r]);
}

static void add_sizes(struct buf *out, struct sketch_range range, const struct planned_workload *workload,
                      enum resource r) {
    buf_printf(out, "<td class=sizes data-title=%s data-value=%ld>", r == RESOURCE_CPU ? "CPU" : "Memory",
               workload->requests_today[r] - workload->requests_advised[r]);
    VEC_EACH (container, &workload->containers) {
        buf_add_text(out, "<p>");
        if (workload->containers.len > 1) add_text(out, "<small>", container->today->name, "</small> ");
        buf_add_text(out, request_text(container->today, r).text);
        if (container->today->requests[r] != container->advised->requests[r])
            buf_printf(out, " → <b>%s</b>", request_text(container->advised, r).text);
        buf_add_text(out, container->log ? "</p>" : " <small>no history</small></p>");
        if (container->log) add_sketch(out, range, container, r);
    }
    buf_add_text(out, "</td>");
}

static void add_figure(struct buf *out, const char *title, double value, const char *text) {
    buf_printf(out, "<td class=figure data-title=%s data-value=%.2f>%s</td>", title, isnan(value) ? 0 : value, text);
}

static int compare_worth(const void *left, const void *right) {
    const struct planned_workload *a = *(struct planned_workload *const *)left,
                                  *b = *(struct planned_workload *const *)right;
    if (a->resize_worth != b->resize_worth) return a->resize_worth > b->resize_worth ? -1 : 1;
    return a < b ? -1 : 1;
}

static void add_workloads(struct buf *out, const struct plan_view *view) {
    VEC(const struct planned_workload *) workloads = {0};
    VEC_EACH (workload, &view->estimate->workloads) *VEC_PUSH(view->arena, &workloads) = workload;
    VEC_SORT(&workloads, compare_worth);
    struct sketch_range range = sketch_range_of(view->estimate, view->savings->logs.period);
    buf_add_text(out,
                 "<section><h2>Workloads</h2>\n<p class=remark><span class=usage>the most that a pod used</span> "
                 "<span class=old>request now</span> <span class=new>request after</span></p>\n"
                 "<input id=filter type=search placeholder=\"Filter by namespace or name\" "
                 "aria-label=\"Filter workloads\" hidden>\n<table id=workloads><thead><tr><th>Workload</th>"
                 "<th class=figure>Replicas</th><th class=figure>Cost</th>"
                 "<th class=figure aria-sort=descending>Worth</th><th>CPU</th><th>Memory</th></tr></thead><tbody>\n");
    VEC_EACH (each, &workloads) {
        const struct planned_workload *workload = *each;
        double cost = plan_priced(view, workload->cost), worth = plan_priced(view, workload->resize_worth);
        add_text(out, "<tr><td><small>", workload->namespace, "/</small>");
        add_text(out, "", target_short_name(view->arena, workload->kind, workload->name), "</td>");
        struct short_text replicas = workload->busiest_replicas > workload->replicas
                                         ? short_printf("%ld to %ld", workload->replicas, workload->busiest_replicas)
                                         : short_printf("%ld", workload->replicas);
        add_figure(out, "Replicas", (double)workload->replicas, replicas.text);
        add_figure(out, "Cost", cost, plan_cents_text(cost).text);
        add_figure(out, "Worth", worth, plan_cents_text(worth).text);
        RESOURCE_EACH (r) add_sizes(out, range, workload, r);
        buf_add_char(out, '\n');
        if (out->len > 32 * KIB) output_write(out);
    }
    buf_add_text(out, "</tbody></table></section>\n");
}

void plan_print_html(const struct plan_view *view) {
    struct buf out = {0};
    buf_printf(&out,
               "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
               "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; "
               "script-src 'unsafe-inline'\">\n"
               "<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
               "<title>What this cluster could save</title>\n<style>\n%s</style>\n<main>\n"
               "<header><p class=remark>kubectl autoscale plan</p>\n",
               plan_report_style);
    add_text(&out, "<h1>", view->headline.items[0], "</h1>\n");
    if (view->estimate->fleet) add_stages(&out, view);
    for (size_t i = 1; i < view->headline.len; i++) add_text(&out, "<p>", view->headline.items[i], "</p>\n");
    add_text(&out, "<p class=remark>", text_list_join(view->arena, &view->basis, " "), "</p>\n");
    VEC_EACH (note, &view->notes) add_text(&out, "<p class=note>Note: ", *note, "</p>\n");
    buf_add_text(&out, "</header>\n");
    plan_section_list sections = plan_sections(view, true, MOST_ROWS);
    VEC_EACH (section, &sections) add_section(&out, section);
    if (view->estimate->workloads.len) add_workloads(&out, view);
    buf_printf(&out, "</main>\n<script>\n%s</script>\n</html>\n", plan_report_script);
    output_finish(&out);
}
