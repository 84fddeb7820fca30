#include "cli/table.h"

#include "base/csv.h"

enum { GAP = 3 };

struct cell {
    struct str text;
    enum colour colour;
};

static bool is_shown(const struct table *table, size_t index) {
    const struct column *column = &table->columns[index];
    return !column->hidden && (!column->wide_only || table->format != OUTPUT_TABLE);
}

void table_add_coloured(struct table *table, enum colour colour, const char *text) {
    if (!is_shown(table, table->cell_count++ % table->column_count)) text = "";
    buf_add_char(&table->cells, (char)colour);
    buf_add_printable(&table->cells, str_of(text));
    buf_add_char(&table->cells, 0);
}

void table_add(struct table *table, const char *text) { table_add_coloured(table, COLOUR_NONE, text); }

void table_printf(struct table *table, const char *format, ...) {
    struct buf text = {0};
    BUF_ADD_FORMATTED(&text, format);
    table_add(table, buf_text(&text));
    buf_release(&text);
}

static size_t width_of(struct str text) {
    size_t width = 0;
    for (size_t i = 0; i < text.len; i++) width += (text.ptr[i] & 0xC0) != 0x80;
    return width;
}

/* Row 0 is the header. `next` walks through the stored cells. */
static void take_row(const struct table *table, size_t row, const char **next, struct cell *cells) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (row == 0) {
            cells[i] = (struct cell){str_of(table->columns[i].title), COLOUR_BOLD};
        } else {
            cells[i] = (struct cell){str_of(*next + 1), (enum colour)(*next)[0]};
            *next += cells[i].text.len + 2;
        }
    }
}

static void render_csv_row(const struct table *table, const struct cell *cells, struct buf *out) {
    bool first = true;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_shown(table, i)) continue;
        if (!first) buf_add_char(out, ',');
        csv_add_cell(out, cells[i].text);
        first = false;
    }
    buf_add_char(out, '\n');
}

static void render_aligned_row(const struct table *table, const struct cell *cells, const size_t *widths,
                               struct buf *out) {
    size_t used = table->column_count, owed = 0;
    while (used && !(is_shown(table, used - 1) && cells[used - 1].text.len)) used--;
    for (size_t i = 0; i < used; i++) {
        if (!is_shown(table, i)) continue;
        struct str text = cells[i].text.len ? cells[i].text : str_of("-");
        size_t slack = widths[i] - width_of(text), before = table->columns[i].right ? slack : 0;
        for (size_t space = 0; space < owed + before; space++) buf_add_char(out, ' ');
        buf_add_coloured(out, cells[i].colour, text);
        owed = slack - before + GAP;
    }
    buf_add_char(out, '\n');
}

static void render(struct table *table, struct buf *out, bool print) {
    struct cell cells[TABLE_MAX_COLUMNS];
    size_t widths[TABLE_MAX_COLUMNS] = {0}, rows = table->cell_count / table->column_count;
    const char *next = buf_text(&table->cells);
    for (size_t row = table->no_headers; row <= rows; row++) {
        take_row(table, row, &next, cells);
        for (size_t i = 0; i < table->column_count; i++) {
            size_t width = cells[i].text.len ? width_of(cells[i].text) : 1;
            widths[i] = MAX(widths[i], width);
        }
    }
    next = buf_text(&table->cells);
    for (size_t row = table->no_headers; row <= rows; row++) {
        take_row(table, row, &next, cells);
        table->format == OUTPUT_CSV ? render_csv_row(table, cells, out) : render_aligned_row(table, cells, widths, out);
        if (print && (row == rows || out->len > 32 * KIB)) output_write(out);
    }
    buf_release(&table->cells);
    table->cell_count = 0;
}

void table_render(struct table *table, struct buf *out) { render(table, out, false); }

void table_print(struct table *table) {
    struct buf out = {0};
    render(table, &out, true);
    buf_release(&out);
}
