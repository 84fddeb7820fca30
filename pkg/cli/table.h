/* Rows of cells, printed as aligned columns or as CSV. Cells may hold any text: it is made safe on the way out. */
#pragma once
#include "cli/output.h"

enum { TABLE_MAX_COLUMNS = 32 };

struct column {
    const char *title;
    bool wide_only; /* shown with OUTPUT_WIDE and OUTPUT_CSV */
    bool hidden;    /* never shown, such as NAMESPACE without -A; its cells are still added */
    bool right;     /* aligned to the right */
};

struct table {
    const struct column *columns;
    size_t column_count;
    enum output_format format; /* OUTPUT_TABLE, OUTPUT_WIDE or OUTPUT_CSV */
    bool no_headers;

    /* Private; start with zeros. */
    struct buf cells; /* for each, a colour byte, the text and a NUL */
    size_t cell_count;
};

/* Each adds the next cell. A row ends when every column has one. */
void table_add(struct table *table, const char *text);
void table_printf(struct table *table, const char *format, ...) PRINTF(2, 3);
void table_add_coloured(struct table *table, enum colour colour, const char *text);

/* Appends the header and the rows to `out`, and frees the cells. In aligned columns an empty cell that has others after
 * it shows as "-", so that awk can count fields. */
void table_render(struct table *table, struct buf *out);
/* The same, to standard output. */
void table_print(struct table *table);
