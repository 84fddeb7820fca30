#include "base/timestamp.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

static bool take_digits(struct str *text, size_t count, int lowest, int highest, int *value) {
    if (text->len < count) return false;
    *value = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isdigit((unsigned char)text->ptr[i])) return false;
        *value = *value * 10 + text->ptr[i] - '0';
    }
    *text = (struct str){text->ptr + count, text->len - count};
    return *value >= lowest && *value <= highest;
}

static bool take_one_of(struct str *text, const char *choices) {
    while (*choices && text->len && *choices != *text->ptr) choices++;
    if (!*choices || !text->len) return false;
    text->ptr++, text->len--;
    return true;
}

static bool take_date(struct str *text, int64_t *days_since_1970) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int year, month, day;
    if (!take_digits(text, 4, 1, 9999, &year) || !take_one_of(text, "-") || !take_digits(text, 2, 1, 12, &month) ||
        !take_one_of(text, "-"))
        return false;
    int leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0), past = year - 1;
    if (!take_digits(text, 2, 1, days_before[month] - days_before[month - 1] + (month == 2 ? leap : 0), &day))
        return false;
    *days_since_1970 = past * 365 + past / 4 - past / 100 + past / 400 + days_before[month - 1] +
                       (month > 2 ? leap : 0) + day - 719163;
    return true;
}

static bool parse_zone(struct str text, int64_t *offset) {
    *offset = 0;
    if (take_one_of(&text, "Zz")) return text.len == 0;
    int sign = take_one_of(&text, "-") ? -1 : take_one_of(&text, "+"), hours, minutes = 0;
    if (!sign || !take_digits(&text, 2, 0, 23, &hours)) return false;
    if ((take_one_of(&text, ":") || text.len) && !take_digits(&text, 2, 0, 59, &minutes)) return false;
    *offset = sign * (hours * TIME_HOUR + minutes * TIME_MINUTE);
    return text.len == 0;
}

bool timestamp_parse(struct str text, int64_t *unix_ms) {
    int64_t days, offset;
    int hour, minute, second, fraction = 0, digit;
    if (!take_date(&text, &days) || !take_one_of(&text, "Tt ") || !take_digits(&text, 2, 0, 23, &hour) ||
        !take_one_of(&text, ":") || !take_digits(&text, 2, 0, 59, &minute) || !take_one_of(&text, ":") ||
        !take_digits(&text, 2, 0, 60, &second))
        return false;
    if (take_one_of(&text, "."))
        for (int weight = 100; take_digits(&text, 1, 0, 9, &digit); weight /= 10) fraction += digit * weight;
    if (!parse_zone(text, &offset)) return false;
    *unix_ms = days * TIME_DAY + hour * TIME_HOUR + minute * TIME_MINUTE + second * TIME_SECOND + fraction - offset;
    return true;
}

static struct short_text calendar_text(int64_t unix_ms) {
    time_t seconds = unix_ms / TIME_SECOND;
    struct tm at = {0};
    gmtime_r(&seconds, &at);
    return short_printf("%04d-%02d-%02dT%02d:%02d:%02d", at.tm_year + 1900, at.tm_mon + 1, at.tm_mday, at.tm_hour,
                        at.tm_min, at.tm_sec);
}

struct short_text timestamp_text(int64_t unix_ms) {
    return short_printf("%sZ", calendar_text(unix_ms).text);
}

struct short_text timestamp_micro_text(int64_t unix_ms) {
    return short_printf("%s.%03d000Z", calendar_text(unix_ms).text, (int)(unix_ms % TIME_SECOND));
}

bool duration_parse(struct str text, int64_t *ms) {
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ns", 1e-6},     {"us", 1e-3},    {"ms", 1},           {"s", TIME_SECOND},   {"m", TIME_MINUTE},
                 {"h", TIME_HOUR}, {"d", TIME_DAY}, {"w", 7 * TIME_DAY}, {"y", 365 * TIME_DAY}};
    double sum = 0;
    if (!text.len) return false;
    if (str_is(text, "0")) text.len = 0;
    while (text.len) {
        struct str number = {text.ptr, 0};
        while (take_one_of(&text, "0123456789.")) number.len++;
        size_t unit = 0;
        while (unit < COUNT(units) && !str_strip_prefix(&text, units[unit].name)) unit++;
        double count;
        if (unit == COUNT(units) || !str_to_double(number, &count)) return false;
        sum += count * units[unit].ms;
    }
    if (sum > 1e15) return false;
    *ms = llround(sum);
    return true;
}

struct short_text duration_text(int64_t ms) {
    struct short_text result = {""};
    if (ms >= TIME_HOUR) result = short_printf("%ldh", ms / TIME_HOUR);
    if (ms % TIME_HOUR >= TIME_MINUTE) result = short_printf("%s%ldm", result.text, ms % TIME_HOUR / TIME_MINUTE);
    if (ms % TIME_MINUTE || !ms) result = short_printf("%s%gs", result.text, (double)(ms % TIME_MINUTE) / TIME_SECOND);
    return result;
}

struct short_text age_text(int64_t ms) {
    if (ms < 2 * TIME_MINUTE) return short_printf("%lds", MAX(ms, 0) / TIME_SECOND);
    if (ms < 8 * TIME_HOUR) return duration_text(ms - ms % TIME_MINUTE);
    if (ms < 2 * TIME_DAY) return duration_text(ms - ms % TIME_HOUR);
    if (ms >= 8 * TIME_DAY || ms % TIME_DAY < TIME_HOUR) return short_printf("%ldd", ms / TIME_DAY);
    return short_printf("%ldd%ldh", ms / TIME_DAY, ms % TIME_DAY / TIME_HOUR);
}
