/* The values in CSV cells. */
#include <ctype.h>
#include <math.h>

#include "base/csv.h"
#include "base/timestamp.h"

enum { MAX_SHOWN = 60 };

static bool bad_cell(const struct csv *row, size_t column, const char *why, struct error *err) {
    struct str cell = row->cells[column];
    cell.len = MIN(cell.len, (size_t)MAX_SHOWN);
    return error_set(err, ERROR_INVALID, "%.*s \"%.*s\" %s", STR_ARG(row->names[column]), STR_ARG(cell), why);
}

bool csv_is_missing(const struct csv *row, size_t column) {
    static const char *const words[] = {"", "-", "nan", "null", "none", "na", "n/a", "#n/a"};
    struct str cell = row->cells[column];
    if (cell.len && isdigit((unsigned char)cell.ptr[0])) return false;
    for (size_t i = 0; i < COUNT(words); i++)
        if (str_is_nocase(cell, words[i])) return true;
    return false;
}

static size_t leading_digits(struct str text) {
    size_t count = 0;
    while (count < text.len && isdigit((unsigned char)text.ptr[count])) count++;
    return count;
}

/* The cell with a point for its decimal comma and no space before its unit, or "" if that would be a guess. */
static struct short_text respelt_number(const struct csv *row, size_t column) {
    struct str cell = row->cells[column], whole, rest;
    if (cell.len >= sizeof(struct short_text)) return short_printf("%s", "");
    struct short_text text = short_printf("%.*s", STR_ARG(cell));
    if (str_cut(cell, ',', &whole, &rest)) {
        bool could_be_thousands = leading_digits(rest) == 3 && whole.len <= 3 && !str_is(whole, "0");
        if (row->separator == ',' || could_be_thousands) return short_printf("%s", "");
        text.text[whole.len] = '.';
    }
    if (str_cut(str_of(text.text), ' ', &whole, &rest) && !leading_digits(rest))
        return short_printf("%.*s%.*s", STR_ARG(whole), STR_ARG(rest));
    return text;
}

static bool bad_number(const struct csv *row, size_t column, const char *why, struct error *err) {
    struct str cell = row->cells[column];
    bad_cell(row, column, why, err);
    size_t digits = leading_digits(cell);
    bool is_grouped = digits && digits < cell.len && !isalpha((unsigned char)cell.ptr[digits]);
    return is_grouped ? error_hint(err, "write numbers with a decimal point and no thousands separators") : false;
}

bool csv_number(const struct csv *row, size_t column, double *value, struct error *err) {
    return str_to_double(row->cells[column], value) || str_to_double(str_of(respelt_number(row, column).text), value) ||
           bad_number(row, column, "is not a number", err);
}

bool csv_amount(const struct csv *row, size_t column, enum resource resource, int64_t *amount, struct error *err) {
    if (amount_parse(resource, row->cells[column], amount) ||
        amount_parse(resource, str_of(respelt_number(row, column).text), amount))
        return true;
    return bad_number(row, column,
                      resource == RESOURCE_CPU ? "is not a quantity of cores, such as 0.25 or 250m"
                                               : "is not a quantity of bytes, such as 314572800 or 300Mi",
                      err);
}

static bool parse_loose_date(struct str cell, int64_t *unix_ms);

static bool parse_twelve_hour_date(struct str cell, bool after_noon, int64_t *unix_ms) {
    enum { HOURS = 12 };
    struct str day, hour_text, rest;
    int64_t hour;
    if (!str_cut(cell, ' ', &day, &rest) || !str_cut(rest, ':', &hour_text, &rest) || !str_to_int(hour_text, &hour) ||
        hour < 1 || hour > HOURS || memchr(rest.ptr, ' ', rest.len))
        return false;
    return parse_loose_date(
        str_of(
            short_printf("%.*s %02ld:%.*s", STR_ARG(day), hour % HOURS + (after_noon ? HOURS : 0), STR_ARG(rest)).text),
        unix_ms);
}

/* Completes 2026/01/02, 2026-01-02 03:04 and 2026-01-02 03:04:05 UTC to RFC 3339. */
static bool parse_loose_date(struct str cell, int64_t *unix_ms) {
    static const char *const endings[] = {"", "Z", ":00Z", "T00:00:00Z"};
    str_strip_suffix(&cell, " UTC");
    bool after_noon = str_strip_suffix(&cell, " PM");
    if (after_noon || str_strip_suffix(&cell, " AM")) return parse_twelve_hour_date(cell, after_noon, unix_ms);
    if (cell.len < strlen("2026-01-02") || cell.len > strlen("2026-01-02 03:04:05.123456789 +01:00")) return false;
    struct short_text date = short_printf("%.*s", STR_ARG(cell));
    if (date.text[4] == date.text[7] && strchr("/.", date.text[4])) date.text[4] = date.text[7] = '-';
    char *space = strrchr(date.text, ' ');
    if (space && (space[1] == '+' || space[1] == '-')) memmove(space, space + 1, strlen(space));
    for (size_t i = 0; i < COUNT(endings); i++)
        if (timestamp_parse(str_of(short_printf("%s%s", date.text, endings[i]).text), unix_ms)) return true;
    return false;
}

/* A larger number is in a finer unit: as seconds, it would lie after the year 5138. */
#define LARGEST_SECONDS INT64_C(100000000000)

bool csv_time(const struct csv *row, size_t column, int64_t *unix_ms, struct error *err) {
    struct str cell = row->cells[column];
    int64_t whole;
    if (str_to_int(cell, &whole) && whole >= 0 && whole < LARGEST_SECONDS) {
        *unix_ms = whole * TIME_SECOND;
        return true;
    }
    if (timestamp_parse(cell, unix_ms) || parse_loose_date(cell, unix_ms)) return true;
    double number;
    if (!csv_number(row, column, &number, err) || number < 0 || number > 1e19)
        return bad_cell(row, column,
                        "is neither Unix seconds nor a date that begins with its year, such as 2026-01-02T03:04:05Z",
                        err);
    if (number > 1e9 && cell.len <= strlen("1.76732E+09") && memchr(cell.ptr, 'E', cell.len))
        return bad_cell(row, column, "was rounded by a spreadsheet; export the column with all its digits", err);
    double ms = number * TIME_SECOND;
    while (ms >= (double)(LARGEST_SECONDS * TIME_SECOND)) ms /= 1000;
    *unix_ms = llround(ms);
    return true;
}

void csv_add_cell(struct buf *out, struct str text) {
    double number;
    struct str start = str_trim(text);
    bool is_formula = start.len && strchr("=+-@", start.ptr[0]) && !str_to_double(text, &number);
    bool needs_quotes = false;
    for (size_t i = 0; i < text.len; i++) needs_quotes |= strchr(",;\"\t\r\n", text.ptr[i]) != NULL;
    if (needs_quotes) buf_add_char(out, '"');
    if (is_formula) buf_add_char(out, '\'');
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == '"') buf_add_char(out, '"');
        buf_add_char(out, text.ptr[i]);
    }
    if (needs_quotes) buf_add_char(out, '"');
}
