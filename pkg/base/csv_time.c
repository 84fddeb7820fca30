/* Times in CSV cells. */
#include <math.h>

#include "base/csv_spelling.h"
#include "base/timestamp.h"

enum { MONTHS = 12, HALF_DAY_HOURS = 12, YEAR_DIGITS = 4, ORDERS = CSV_DAY_FIRST | CSV_MONTH_FIRST };
/* A larger number is in a finer unit: as seconds, it would lie after the year 5138. */
#define LARGEST_SECONDS INT64_C(100000000000)

struct date {
    int64_t year, month, day;
    bool is_order_free; /* `day` holds the first number and `month` the second, as in 01/02/2026 */
    struct str clock;   /* what follows the date */
};

static int64_t month_named(struct str name) {
    static const char *const months[MONTHS] = {"january", "february", "march",     "april",   "may",      "june",
                                               "july",    "august",   "september", "october", "november", "december"};
    for (size_t i = 0; name.len >= strlen("jan") && i < MONTHS; i++)
        if (str_equal_nocase(name, (struct str){.ptr = months[i], .len = MIN(name.len, strlen(months[i]))}))
            return (int64_t)i + 1;
    return 0;
}

static bool split_date(struct str cell, struct date *date) {
    struct str parts[3], mark = {0};
    int64_t values[3] = {0};
    size_t named = COUNT(parts);
    for (size_t i = 0; i < COUNT(parts); i++) {
        if (i && !(mark = str_take_all_of(&cell, "-/., ")).len) return false;
        parts[i] = str_take_all_of(&cell, DIGITS);
        if (!parts[i].len && named == COUNT(parts)) values[named = i] = month_named(str_take_all_of(&cell, LETTERS));
        if (parts[i].len > YEAR_DIGITS || (i != named && !str_to_int(parts[i], &values[i])) ||
            (i == named && !values[i]))
            return false;
    }
    *date = (struct date){.day = values[named == 0], .month = values[named != 0], .year = values[2], .clock = cell};
    if (parts[0].len == YEAR_DIGITS) {
        date->year = values[0];
        date->day = values[2];
        return named != 2;
    }
    /* No country that writes dates with dots puts the month first. */
    date->is_order_free = named == COUNT(parts) && *mark.ptr != '.';
    bool has_short_year = parts[2].len == 2 && !date->is_order_free;
    date->year += has_short_year ? 2000 : 0;
    return has_short_year || parts[2].len == YEAR_DIGITS;
}

static unsigned order_shown(const struct date *date) {
    if (!date->is_order_free || (date->day > MONTHS) == (date->month > MONTHS)) return 0;
    return date->day > MONTHS ? CSV_DAY_FIRST : CSV_MONTH_FIRST;
}

unsigned csv_date_spelling(struct str cell) {
    struct date date;
    return split_date(cell, &date) ? order_shown(&date) : 0;
}

static bool settle_order(const struct csv *row, size_t column, struct date *date, struct error *err) {
    if (!date->is_order_free || date->day == date->month) return true;
    unsigned order = order_shown(date);
    if (order && !csv_note_spelling(row, column, order, ORDERS - order, err)) return false;
    if (!order && !(order = csv_choose_spelling(row, column, ORDERS, CSV_SURVEY_BYTES)))
        return csv_refuse_cell(
            row, column,
            "may begin with its day or its month, and the other rows do not settle which; use a date that "
            "begins with its year, such as 2026-01-02 03:04:05",
            err);
    if (order == CSV_MONTH_FIRST)
        *date = (struct date){.year = date->year, .month = date->day, .day = date->month, .clock = date->clock};
    return true;
}

/* The clock may be absent, lack its seconds, count twelve hours, and end in UTC or an offset. */
static bool instant_of(const struct date *date, int64_t *unix_ms) {
    struct str rest = date->clock;
    int64_t hour = 0;
    struct str minute = str_of("00"), second = minute;
    if (rest.len) {
        if (!str_take_all_of(&rest, " ,Tt").len || !str_to_int(str_take_all_of(&rest, DIGITS), &hour) ||
            !str_strip_prefix(&rest, ":"))
            return false;
        minute = str_take_all_of(&rest, DIGITS);
        if (str_strip_prefix(&rest, ":")) second = str_take_all_of(&rest, DIGITS ".");
    }
    rest = str_trim(rest);
    str_strip_prefix(&rest, "\xE2\x80\xAF"); /* The narrow space that newer programs put before AM. */
    bool is_after_noon = str_strip_prefix(&rest, "PM") || str_strip_prefix(&rest, "pm");
    if (is_after_noon || str_strip_prefix(&rest, "AM") || str_strip_prefix(&rest, "am")) {
        if (hour < 1 || hour > HALF_DAY_HOURS) return false;
        hour = hour % HALF_DAY_HOURS + (is_after_noon ? HALF_DAY_HOURS : 0);
    }
    rest = str_trim(rest);
    if (!str_strip_suffix(&rest, "UTC")) str_strip_suffix(&rest, "GMT");
    rest = rest.len ? str_trim(rest) : str_of("Z");
    struct short_text text = short_printf("%04ld-%02ld-%02ldT%02ld:%.*s:%.*s%.*s", date->year, date->month, date->day,
                                          hour, STR_ARG(minute), STR_ARG(second), STR_ARG(rest));
    return timestamp_parse(str_of(text.text), unix_ms);
}

/* The milliseconds in a bare number's unit, which is the second unless the row of units says otherwise; else 0. */
static int64_t unit_length(const char *unit) {
    if (!*unit || list_contains("s,sec,secs,second,seconds,unix,epoch,utc,date,time,iso", unit) ||
        text_starts(unit, "yyyy"))
        return TIME_SECOND;
    if (list_contains("min,minute,minutes", unit)) return TIME_MINUTE;
    return list_contains("ms,milliseconds", unit) ? 1 : list_contains("h,hour,hours", unit) ? TIME_HOUR : 0;
}

static bool not_a_time(const struct csv *row, size_t column, struct error *err) {
    return csv_refuse_cell(
        row, column, "is neither Unix seconds nor a date with all four digits of its year, such as 2026-01-02 03:04:05",
        err);
}

bool csv_time(const struct csv *row, size_t column, int64_t *unix_ms, struct error *err) {
    struct str cell = row->cells[column];
    int64_t whole, unit = unit_length(row->units[column].text);
    if (!unit) return csv_refuse_unit(row, column, "s, ms or UTC", err);
    if (str_to_int(cell, &whole) && whole >= 0 && whole < LARGEST_SECONDS && unit <= TIME_SECOND) {
        *unix_ms = whole * unit;
        return true;
    }
    if (timestamp_parse(cell, unix_ms)) return true;
    struct date date;
    if (split_date(cell, &date))
        return settle_order(row, column, &date, err) && (instant_of(&date, unix_ms) || not_a_time(row, column, err));
    double number;
    if (!csv_number(row, column, &number, err) || number < 0 || number > 1e19) return not_a_time(row, column, err);
    if (number > 1e9 && cell.len <= strlen("1.76732E+09") && memchr(cell.ptr, 'E', cell.len))
        return csv_refuse_cell(row, column, "was rounded by a spreadsheet; export the column with all its digits", err);
    double ms = number * (double)unit;
    while (ms >= (double)(LARGEST_SECONDS * TIME_SECOND)) ms /= 1000;
    *unix_ms = llround(ms);
    return true;
}
