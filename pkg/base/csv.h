/* Streaming CSV, as people and spreadsheets save it: UTF-8 with or without a BOM; any line ends; commas, semicolons,
 * tabs or bars; quotes; titles above the header; empty rows, # comments and repeated headers anywhere. */
#pragma once
#include "base/error.h"
#include "base/quantity.h"

enum { CSV_MAX_ROW_BYTES = 64 << 10, CSV_MAX_FIELDS = 512, CSV_MAX_TITLE_LINES = 100, CSV_MAX_COLUMNS = 16 };

/* A column to look for in the header, in any letter case. */
struct csv_column {
    const char *name;
    const char *aliases; /* comma-separated; the first that the header has serves if it lacks the name. May be NULL */
    bool optional;
    /* An export names this column after its series. In a header that has the first column under an alias, the one field
     * that is left over serves. */
    bool is_series;
};

struct csv;
/* Returning false, with err filled, stops the reading; the line number is put before the message. */
typedef bool csv_visitor(void *context, const struct csv *row, struct error *err);

struct csv {
    const struct csv_column *columns;
    size_t column_count;
    csv_visitor *visit;
    void *context;

    /* For the visitor, in the order of `columns`. Cells are trimmed, and empty for an absent column. */
    struct str cells[CSV_MAX_COLUMNS];
    bool present[CSV_MAX_COLUMNS];
    size_t line;

    /* Private; start with zeros. */
    struct buf pending;
    struct str names[CSV_MAX_COLUMNS]; /* the name or alias that the header has, for errors */
    size_t field_of[CSV_MAX_COLUMNS], header_fields, lines_done;
    size_t nearest_line, nearest_found, nearest_missing; /* of the line most like a header */
    char separator;                                      /* 0 until the header is found */
};

/* Takes the next bytes, cut anywhere. Errors are ERROR_INVALID. */
bool csv_feed(struct csv *csv, struct str bytes, struct error *err);
/* Takes a last row that has no line end, and fails if there was no header. */
bool csv_finish(struct csv *csv, struct error *err);
void csv_release(struct csv *csv);
/* All three for a file that the user named, where "-" is standard input. Errors name the file. */
bool csv_read_file(struct csv *csv, const char *path, struct error *err);

/* Whether the cell records no reading: empty, NaN, null, n/a or a dash. */
bool csv_is_missing(const struct csv *row, size_t column);
/* Typed cells. Errors name the column, the value and what is expected. A decimal comma is read where commas do not
 * separate fields, unless it could be a thousands mark. */
bool csv_number(const struct csv *row, size_t column, double *value, struct error *err);
bool csv_amount(const struct csv *row, size_t column, enum resource resource, int64_t *amount, struct error *err);
/* Unix seconds (or milli-, micro- or nanoseconds, told by size), or a date that begins with its year, in UTC unless it
 * has an offset. 01/02/2026 is refused as ambiguous. */
bool csv_time(const struct csv *row, size_t column, int64_t *unix_ms, struct error *err);

/* Writes one cell, quoted if need be. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void csv_add_cell(struct buf *out, struct str text);
