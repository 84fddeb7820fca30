#include "base/csv.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/csv_spelling.h"
#include "base/file.h"

struct split_row {
    struct str fields[CSV_MAX_FIELDS];
    size_t count, inner_lines;
    bool has_doubled_quote;
    const char *problem;
};

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

static const char *skip_blanks(const char *at, char separator) {
    while (*at == ' ' || (*at == '\t' && separator != '\t')) at++;
    return at;
}

/* Returns the place after the closing quote, or `end` if there is none. */
static const char *take_quoted(const char *at, const char *end, struct split_row *row, struct str *field) {
    for (field->ptr = at; at < end; at++) {
        row->inner_lines += *at == '\n';
        if (*at != '"') continue;
        if (at[1] != '"') break;
        row->has_doubled_quote = true;
        at++;
    }
    field->len = (size_t)(at - field->ptr);
    return at < end ? at + 1 : end;
}

/* Splits the row at `at`, and returns its line end. The caller puts a line feed at `end`, which is returned if the
 * row is not complete. */
static const char *split(const char *at, const char *end, char separator, struct split_row *row) {
    row->count = row->inner_lines = 0;
    row->has_doubled_quote = false;
    row->problem = NULL;
    for (;; at++) {
        struct str field = {at = skip_blanks(at, separator), 0};
        if (*at == '"') {
            at = skip_blanks(take_quoted(at + 1, end, row, &field), separator);
            field = str_trim(field);
            if (*at != separator && !is_line_end(*at))
                row->problem = "text follows a closing quote; write a quote inside quotes as \"\"";
            while (*at != separator && !is_line_end(*at)) at++;
        } else {
            while (*at != separator && ((unsigned char)*at > '\r' || !is_line_end(*at))) at++;
            field.len = (size_t)(at - field.ptr);
            while (field.len && (unsigned char)field.ptr[field.len - 1] <= ' ') field.len--;
        }
        if (row->count < CSV_MAX_FIELDS)
            row->fields[row->count++] = field;
        else if (field.len)
            row->problem = "the row has more than the limit of 512 fields";
        if (*at != separator) return at;
    }
}

/* `unquoted` has room for a whole row, so the cells before this one stay where they are. */
static struct str undouble_quotes(struct buf *unquoted, struct str field) {
    size_t start = unquoted->len;
    for (size_t i = 0; i < field.len; i++) {
        buf_add_char(unquoted, field.ptr[i]);
        i += field.ptr[i] == '"' && i + 1 < field.len && field.ptr[i + 1] == '"';
    }
    return (struct str){.ptr = unquoted->ptr + start, .len = unquoted->len - start};
}

/* The "(MiB)" of "Memory (MiB)", or nothing. */
static struct str bracketed_unit(struct str title) {
    bool is_closed = title.len && (title.ptr[title.len - 1] == ')' || title.ptr[title.len - 1] == ']');
    while (is_closed && title.len && *title.ptr != '(' && *title.ptr != '[') title.ptr++, title.len--;
    return is_closed ? title : str_of("");
}

static struct str without_unit(struct str title) {
    title.len -= bracketed_unit(title).len;
    return str_trim(title);
}

static size_t count_named(const struct split_row *row, struct str name, bool ignores_units, size_t *field) {
    size_t found = 0;
    for (size_t i = 0; name.len && i < row->count; i++)
        if (str_equal_nocase(ignores_units ? without_unit(row->fields[i]) : row->fields[i], name)) *field = i, found++;
    return found;
}

static size_t count_column(struct csv *csv, const struct split_row *row, size_t column, bool ignores_units) {
    struct str rest = str_of(csv->columns[column].aliases), name = str_of(csv->columns[column].name);
    csv->names[column] = name;
    size_t count = count_named(row, name, ignores_units, &csv->field_of[column]);
    while (!count && str_next(&rest, ',', &name)) count = count_named(row, name, ignores_units, &csv->field_of[column]);
    if (count) csv->names[column] = name;
    return count;
}

static bool is_name_of(const struct csv_column *column, struct str cell) {
    cell = without_unit(cell);
    for (struct str rest = str_of(column->aliases), alias; str_next(&rest, ',', &alias);)
        if (alias.len && str_equal_nocase(cell, alias)) return true;
    return str_is_nocase(cell, column->name);
}

static bool find_series(const struct csv *csv, const struct split_row *row, size_t *field) {
    if (!csv->present[0] || str_is(csv->names[0], csv->columns[0].name)) return false;
    size_t left_over = 0;
    for (size_t i = 0; i < row->count; i++) {
        bool taken = !row->fields[i].len;
        for (size_t column = 0; column < csv->column_count; column++)
            taken = taken || is_name_of(&csv->columns[column], row->fields[i]);
        if (!taken) *field = i, left_over++;
    }
    return left_over == 1;
}

static bool try_header(struct csv *csv, const struct split_row *row, char separator, struct error *err) {
    const char *repeated = NULL;
    size_t found = 0, missing = SIZE_MAX;
    for (size_t i = 0; i < csv->column_count; i++) {
        size_t count = count_column(csv, row, i, false);
        if (!count) count = count_column(csv, row, i, true);
        if (!count && csv->columns[i].is_series) count = find_series(csv, row, &csv->field_of[i]);
        if (count > 1) repeated = csv->columns[i].name;
        if (!count && !csv->columns[i].optional) missing = MIN(missing, i);
        csv->present[i] = count > 0;
        found += count > 0;
    }
    if (missing != SIZE_MAX) {
        if (found > csv->nearest_found)
            csv->nearest_found = found, csv->nearest_line = csv->line, csv->nearest_missing = missing;
        return true;
    }
    if (repeated)
        return error_set(err, ERROR_INVALID, "line %zu: two columns are named \"%s\"; remove one", csv->line, repeated);
    for (size_t i = 0; i < csv->column_count; i++)
        if (csv->present[i]) csv->units[i] = csv_lower_word(bracketed_unit(row->fields[csv->field_of[i]]));
    csv->separator = separator;
    csv->doubts = &csv->own_doubts;
    csv->header_fields = row->count;
    return true;
}

static bool no_header(const struct csv *csv, struct error *err) {
    struct buf needed = {0};
    for (size_t i = 0; i < csv->column_count; i++) {
        if (csv->columns[i].optional) continue;
        buf_separate(&needed, ",");
        buf_add_text(&needed, csv->columns[i].name);
    }
    if (csv->nearest_found)
        error_fill(err, ERROR_INVALID, "line %zu: the header has no column named \"%s\"", csv->nearest_line,
                   csv->columns[csv->nearest_missing].name);
    else
        error_fill(err, ERROR_INVALID, "line 1: no header row was found");
    error_suffix(err, "the file needs the columns %s", buf_text(&needed));
    if (csv->nearest_found && csv->columns[csv->nearest_missing].is_series)
        error_suffix(err, "of several series, export their sum, or give the one to read that name");
    buf_release(&needed);
    return false;
}

static bool look_for_header(struct csv *csv, struct str line, struct split_row *row, struct error *err) {
    if (memchr(line.ptr, 0, line.len))
        return error_set(err, ERROR_INVALID,
                         "line %zu: this is UTF-16 or a binary file, such as a workbook; save it as CSV in UTF-8",
                         csv->line);
    if (csv->line > CSV_MAX_TITLE_LINES) return no_header(csv, err);
    for (const char *separator = ",;\t|"; *separator && !csv->separator; separator++) {
        split(line.ptr, line.ptr + line.len, *separator, row);
        if (!try_header(csv, row, *separator, err)) return false;
    }
    return true;
}

static bool repeats_header(const struct csv *csv) {
    struct str cell = csv->cells[0];
    if (!cell.len || cell.ptr[0] < 'A') return false;
    return is_name_of(&csv->columns[0], cell);
}

static bool has_digit(struct str cell) {
    for (size_t i = 0; i < cell.len; i++)
        if (isdigit((unsigned char)cell.ptr[i])) return true;
    return false;
}

/* The first column is a time or has a digit in every real row, so a workload named "total" is safe. */
static bool is_totals(const struct csv *csv, const struct split_row *row) {
    if (csv->field_of[0] < row->count && has_digit(row->fields[csv->field_of[0]])) return false;
    const struct str *label = row->fields;
    while (!label->len) label++;
    return list_contains(
        "total,totals,subtotal,grand total,sum,average,mean,max,maximum,min,minimum,gesamt,summe,somme,totaal,totale",
        csv_lower_word(*label).text);
}

static bool take_units(struct csv *csv) {
    if (csv->is_past_units) return false;
    csv->is_past_units = true;
    for (size_t i = 0; i < csv->column_count; i++)
        if (has_digit(csv->cells[i])) return false;
    for (size_t i = 0; i < csv->column_count; i++)
        if (!csv_is_missing(csv, i)) csv->units[i] = csv_lower_word(csv->cells[i]);
    return true;
}

static bool take_row(struct csv *csv, struct split_row *row, struct error *err) {
    size_t filled = row->count;
    while (filled && !row->fields[filled - 1].len) filled--;
    if (!filled || is_totals(csv, row)) return true;
    if (row->has_doubled_quote) {
        buf_truncate(&csv->unquoted, 0);
        buf_reserve(&csv->unquoted, CSV_MAX_ROW_BYTES + 1);
    }
    if (row->problem) return error_set(err, ERROR_INVALID, "%s", row->problem);
    bool fits = filled <= csv->header_fields;
    for (size_t i = 0; i < csv->column_count && fits; i++) {
        fits = !csv->present[i] || csv->field_of[i] < row->count;
        csv->cells[i] = csv->present[i] && fits ? row->fields[csv->field_of[i]] : (struct str){"", 0};
        if (row->has_doubled_quote) csv->cells[i] = undouble_quotes(&csv->unquoted, csv->cells[i]);
    }
    if (!fits)
        return error_set(err, ERROR_INVALID, "the row has %zu field%s and the header %zu; %s", row->count,
                         plural((int64_t)row->count), csv->header_fields,
                         filled > csv->header_fields ? "put quotes around a value that holds the separator"
                                                     : "complete the row or remove it");
    return repeats_header(csv) || take_units(csv) || csv->visit(csv->context, csv, err);
}

static bool too_long(const struct csv *csv, struct error *err) {
    return error_set(err, ERROR_INVALID, "line %zu: the row is longer than the limit of %d KiB; look for an open quote",
                     csv->line, CSV_MAX_ROW_BYTES >> 10);
}

/* A spreadsheet's error value, such as #N/A, does not make its row a comment. */
static bool is_comment(const char *line) {
    static const char *const errors[] = {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
    if (*line != '#') return *line == '`' && text_starts(line, "```");
    for (size_t i = 0; i < COUNT(errors); i++)
        if (text_starts(line, errors[i])) return false;
    return true;
}

/* Reads ahead of the row in doubt for what the columns show. False while more bytes are needed. */
static bool survey_ahead(struct csv *csv, const char *start, const char *end) {
    struct csv_doubts *doubts = csv->doubts;
    struct csv_survey *survey = &doubts->survey;
    struct split_row row;
    while (!(doubts->shown[survey->column] & survey->pair) && survey->done < survey->reach) {
        const char *at = start + survey->done, *stop = at;
        bool is_row = !is_comment(at);
        if (is_row) stop = split(at, end, csv->separator, &row);
        while (!is_line_end(*stop)) stop++;
        if (stop - at > CSV_MAX_ROW_BYTES || (stop == end && csv->is_at_end)) break;
        if (stop == end) return false;
        for (size_t i = 0; is_row && i < csv->column_count; i++)
            if (csv->present[i] && csv->field_of[i] < row.count)
                doubts->shown[i] |=
                    csv_number_spelling(row.fields[csv->field_of[i]]) | csv_date_spelling(row.fields[csv->field_of[i]]);
        survey->done = (size_t)(stop + 1 - start);
    }
    doubts->surveyed[survey->column] = survey->reach;
    doubts->is_surveying = false;
    return true;
}

/* Takes the row at *next and moves past it, if it is complete. */
static bool take_line(struct csv *csv, const char **next, const char *end, struct error *err) {
    struct split_row row;
    const char *at = *next, *stop;
    csv->line = csv->lines_done + 1;
    if (*at == BYTE_ORDER_MARK[0] && text_starts(at, BYTE_ORDER_MARK)) at += strlen(BYTE_ORDER_MARK);
    bool is_row = csv->separator && !is_comment(at);
    if (is_row)
        stop = split(at, end, csv->separator, &row);
    else
        for (stop = at; !is_line_end(*stop);) stop++;
    if (stop - at > CSV_MAX_ROW_BYTES) return too_long(csv, err);
    if (stop == end || (*stop == '\r' && stop + 1 == end)) return true;
    for (bool is_taken = !is_row; !is_taken;) {
        if (csv->doubts->is_surveying && !survey_ahead(csv, at, end)) return true;
        is_taken = take_row(csv, &row, err);
        if (!is_taken && !csv->doubts->is_surveying) return error_wrap(err, "line %zu", csv->line);
    }
    *next = stop + 1 + (stop[0] == '\r' && stop[1] == '\n');
    csv->lines_done += 1 + (is_row ? row.inner_lines : 0);
    if (csv->separator) return true;
    at += *at == '#'; /* some tools write the header as a comment */
    return look_for_header(csv, (struct str){at, (size_t)(stop - at)}, &row, err);
}

static bool take_pending(struct csv *csv, struct error *err) {
    buf_add_char(&csv->pending, '\n');
    const char *next = csv->pending.ptr, *end = next + csv->pending.len - 1;
    for (const char *before = NULL; next != before && next < end;) {
        before = next;
        if (!take_line(csv, &next, end, err)) return false;
    }
    buf_truncate(&csv->pending, csv->pending.len - 1);
    buf_drop_front(&csv->pending, (size_t)(next - csv->pending.ptr));
    return true;
}

bool csv_feed(struct csv *csv, struct str bytes, struct error *err) {
    buf_add_str(&csv->pending, bytes);
    return take_pending(csv, err);
}

bool csv_finish(struct csv *csv, struct error *err) {
    if (!csv->lines_done && !csv->pending.len) return error_set(err, ERROR_INVALID, "the file is empty");
    csv->is_at_end = true;
    if (!csv_feed(csv, str_of("\n"), err)) return false;
    if (csv->pending.len) return error_set(err, ERROR_INVALID, "line %zu: a quote is never closed", csv->line);
    return csv->separator || no_header(csv, err);
}

void csv_release(struct csv *csv) {
    buf_release(&csv->pending);
    buf_release(&csv->unquoted);
}

static bool read_rows(struct csv *csv, int fd, struct error *err) {
    for (;;) {
        buf_reserve(&csv->pending, 128 * KIB);
        ssize_t got = read(fd, csv->pending.ptr + csv->pending.len, 128 * KIB);
        if (got == 0) return csv_finish(csv, err);
        if (got < 0 && errno != EINTR) return error_set(err, ERROR_FAILED, "%s", strerror(errno));
        csv->pending.len += (size_t)MAX(got, 0);
        if (!take_pending(csv, err)) return false;
    }
}

bool csv_read_file(struct csv *csv, const char *path, struct error *err) {
    bool is_input = text_equal(path, "-");
    int fd = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_set(err, errno == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "cannot read %s: %s", path,
                         strerror(errno));
    bool ok = read_rows(csv, fd, err) || error_wrap(err, "%s", file_argument_name(path));
    if (!is_input) close(fd);
    csv_release(csv);
    return ok;
}
