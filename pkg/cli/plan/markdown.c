/* A plan for a pull request or a chat. */
#include "cli/plan/formats.h"
#include "cli/plan/sections.h"

enum { MOST_ROWS = 20 };

static void add_text(struct buf *out, const char *before, const char *text, const char *after) {
    buf_add_text(out, before);
    buf_add_markdown(out, str_of(text));
    buf_add_text(out, after);
}

/* Each line begins with the name of a program, so none can end the block. */
static void add_commands(struct buf *out, const struct plan_section *section) {
    bool is_open = false;
    VEC_EACH (row, &section->rows) {
        if (text_empty(row->command)) continue;
        if (!is_open) buf_add_text(out, "\n```sh\n");
        is_open = true;
        buf_add_printable(out, str_of(row->command));
        buf_add_char(out, '\n');
    }
    if (is_open) buf_add_text(out, "```\n");
}

static void add_section(struct buf *out, const struct plan_section *section) {
    size_t width = plan_section_width(section);
    add_text(out, "\n### ", section->title, "\n\n|");
    for (size_t i = 0; i < width; i++) add_text(out, " ", section->columns[i].title, " |");
    buf_add_text(out, "\n|");
    for (size_t i = 0; i < width; i++) buf_add_text(out, section->columns[i].right ? "--:|" : "---|");
    VEC_EACH (row, &section->rows) {
        buf_add_text(out, "\n|");
        for (size_t i = 0; i < width; i++)
            add_text(out, row->is_total ? " **" : " ", row->cells[i], row->is_total ? "** |" : " |");
    }
    buf_add_char(out, '\n');
    if (section->left_out) buf_printf(out, "\n`-o wide` shows %zu more.\n", section->left_out);
    if (section->remark) add_text(out, "\n", section->remark, "\n");
    add_commands(out, section);
}

void plan_print_markdown(const struct plan_view *view) {
    struct buf out = {0};
    VEC_EACH (line, &view->headline) {
        bool is_first = line == view->headline.items;
        add_text(&out, is_first ? "**" : "\n", *line, is_first ? "**\n" : "\n");
    }
    plan_section_list sections = plan_sections(view, true, MOST_ROWS);
    VEC_EACH (section, &sections) add_section(&out, section);
    if (view->basis.len || view->notes.len) buf_add_text(&out, "\n### What this rests on\n\n");
    VEC_EACH (line, &view->basis) add_text(&out, "- ", *line, "\n");
    VEC_EACH (note, &view->notes) add_text(&out, "- Note: ", *note, "\n");
    output_finish(&out);
}
