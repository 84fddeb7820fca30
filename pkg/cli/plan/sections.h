/* The tables of a plan, for the terminal, Markdown and HTML alike. */
#pragma once
#include "cli/plan/view.h"
#include "cli/table.h"

enum { SECTION_MAX_COLUMNS = 7 };

struct section_row {
    const char *cells[SECTION_MAX_COLUMNS];
    const char *command;  /* Shown beneath the row, or NULL. */
    double before, after; /* To draw as bars. */
    bool is_total;
};

struct plan_section {
    const char *title;
    struct column columns[SECTION_MAX_COLUMNS]; /* Up to the first without a title. */
    VEC(struct section_row) rows;
    size_t left_out;    /* Rows beyond the limit. */
    const char *remark; /* May be NULL. */
    bool has_bars;
};
static inline size_t plan_section_width(const struct plan_section *section) {
    size_t width = 0;
    while (width < SECTION_MAX_COLUMNS && section->columns[width].title) width++;
    return width;
}
typedef VEC(struct plan_section) plan_section_list;

/* Those that have rows. A list of findings stops at `most_rows`; the groups and the costs are always whole. */
plan_section_list plan_sections(const struct plan_view *view, bool with_changes, size_t most_rows);
