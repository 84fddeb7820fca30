/* Streaming CSV, as people and spreadsheets save it: UTF-8 with or without a BOM; any line ends; commas, semicolons,
 * tabs or bars; quotes; titles above the header and units in or under it; empty rows, # comments, totals and repeated
 * headers anywhere. */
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

/* How far ahead the reader looks for a cell that shows what 01/02/2026 or 1,250 means. It holds that much in memory,
 * and a spreadsheet's million rows fit. 1.250 is nearly always what it seems, and gets the short look. */
enum { CSV_SURVEY_BYTES = 128 << 20, CSV_SHORT_SURVEY_BYTES = 1 << 20 };

enum csv_spelling { CSV_DECIMAL_POINT = 1, CSV_DECIMAL_COMMA = 2, CSV_DAY_FIRST = 4, CSV_MONTH_FIRST = 8 };

struct csv_doubts {
    unsigned shown[CSV_MAX_COLUMNS];   /* the spellings of cells that left no doubt */
    unsigned assumed[CSV_MAX_COLUMNS]; /* those by which doubtful cells were read */
    size_t surveyed[CSV_MAX_COLUMNS];  /* the reach of the last survey that found nothing */
    bool is_surveying;
    struct csv_survey {
        size_t column, reach, done; /* The last two are bytes from the row in doubt. */
        unsigned pair;
    } survey;
};

struct csv;
/* Returning false, with err filled, stops the reading; the line number is put before the message. A row whose typed
 * cell fails may come again once later rows have settled its meaning, so read those cells before keeping anything. */
typedef bool csv_visitor(void *context, const struct csv *row, struct error *err);

struct csv {
    const struct csv_column *columns;
    size_t column_count;
    csv_visitor *visit;
    void *context;

    /* For the visitor, in the order of `columns`. Cells are trimmed, and empty for an absent column. */
    struct str cells[CSV_MAX_COLUMNS];
    bool present[CSV_MAX_COLUMNS];
    struct short_text units[CSV_MAX_COLUMNS]; /* in lower case; empty if the file gives none */
    size_t line;

    /* Private; start with zeros. */
    struct buf pending, unquoted;
    struct csv_doubts own_doubts, *doubts; /* Reading a cell of a const row adds to them. */
    bool is_past_units, is_at_end;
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
/* Typed cells. Errors name the column, the value and what is expected. Numbers may have a decimal comma and thousands
 * marks. Where a cell has two meanings its column decides, and if that leaves a doubt the error names it. */
bool csv_number(const struct csv *row, size_t column, double *value, struct error *err);
/* A number that may have a currency's sign, as a spreadsheet saves a cell that is formatted as money. */
bool csv_money(const struct csv *row, size_t column, double *value, struct error *err);
bool csv_amount(const struct csv *row, size_t column, enum resource resource, int64_t *amount, struct error *err);
/* Unix seconds (or milli-, micro- or nanoseconds, told by size), or a date, in UTC unless it has an offset. */
bool csv_time(const struct csv *row, size_t column, int64_t *unix_ms, struct error *err);

/* Fails, saying that the column's unit is not one of the `known`. */
bool csv_refuse_unit(const struct csv *row, size_t column, const char *known, struct error *err);

/* Writes one cell, quoted if need be. Text that a spreadsheet would run as a formula gets a leading apostrophe. */
void csv_add_cell(struct buf *out, struct str text);
