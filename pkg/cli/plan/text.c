/* A plan for the terminal, and as CSV. */
#include <ctype.h>

#include "cli/plan/formats.h"
#include "cli/plan/sections.h"

enum { ROWS_BY_DEFAULT = 5 };

static void add_line(struct buf *out, const char *prefix, const char *text) {
    buf_add_text(out, prefix);
    buf_add_printable(out, str_of(text));
    buf_add_char(out, '\n');
}

static const char *column_title(struct arena *arena, const char *title) {
    char *upper = arena_str(arena, str_of(title));
    for (char *c = upper; *c; c++) *c = (char)(*c == ' ' ? '-' : toupper((unsigned char)*c));
    return upper;
}

static void add_section(struct buf *out, const struct plan_view *view, struct plan_section *section) {
    struct table table = {.columns = section->columns,
                          .column_count = plan_section_width(section),
                          .no_headers = view->call->shared.no_headers};
    for (size_t i = 0; i < table.column_count; i++)
        section->columns[i].title = column_title(view->arena, section->columns[i].title);
    VEC_EACH (row, &section->rows)
        for (size_t i = 0; i < table.column_count; i++) table_add(&table, row->cells[i]);
    buf_add_char(out, '\n');
    buf_add_coloured(out, COLOUR_BOLD, str_of(section->title));
    buf_add_char(out, '\n');
    table_render(&table, out);
    if (section->left_out) buf_printf(out, "-o wide shows %zu more.\n", section->left_out);
    if (section->remark) add_line(out, "", section->remark);
    VEC_EACH (row, &section->rows)
        if (!text_empty(row->command)) add_line(out, "  ", row->command);
}

void plan_print_text(const struct plan_view *view) {
    bool is_wide = view->call->output == OUTPUT_WIDE;
    struct buf out = {0};
    VEC_EACH (line, &view->headline) {
        buf_add_coloured(&out, line == view->headline.items ? COLOUR_BOLD : COLOUR_NONE, str_of(*line));
        buf_add_char(&out, '\n');
    }
    plan_section_list sections = plan_sections(view, is_wide, is_wide ? SIZE_MAX : ROWS_BY_DEFAULT);
    VEC_EACH (section, &sections) add_section(&out, view, section);
    buf_add_char(&out, '\n');
    VEC_EACH (line, &view->basis) add_line(&out, "", *line);
    VEC_EACH (note, &view->notes) add_line(&out, "Note: ", *note);
    if (!is_wide && view->estimate->changes.len)
        add_line(&out, "", "-o wide lists the changes that are worth most, and -o html makes a report.");
    output_finish(&out);
}

static void add_cost(struct table *table, const struct cost_row *row) {
    table_add(table, row->name);
    STAGE_EACH (stage) table_printf(table, "%.2f", row->monthly[stage]);
    table_printf(table, "%.2f", row->monthly[STAGE_NOW] - row->monthly[STAGE_AFTER]);
}

void plan_print_csv(const struct plan_view *view) {
    const struct column columns[] = {
        {column_title(view->arena, view->key_name)}, {"NOW"}, {"REPACKED"}, {"AFTER"}, {"SAVING"}};
    struct table table = {.columns = columns,
                          .column_count = COUNT(columns),
                          .format = OUTPUT_CSV,
                          .no_headers = view->call->shared.no_headers};
    if (view->estimate->has_prices) {
        VEC_EACH (row, &view->estimate->costs.rows) add_cost(&table, *row);
        add_cost(&table, &view->estimate->costs.idle);
    }
    table_print(&table);
}
