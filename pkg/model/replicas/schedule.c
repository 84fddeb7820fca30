#include "model/replicas/schedule.h"

#include "base/timestamp.h"

enum { EVERY_WEEKDAY = (1 << DAYS_A_WEEK) - 1, WEEKDAY_OF_1970 = 4, LAST_DAY = INT32_MAX };
static const char *const weekday_names[DAYS_A_WEEK] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                       "Thursday", "Friday", "Saturday"};

struct short_text weekday_text(int weekday) {
    return short_printf("%.3s", weekday_names[weekday]);
}

static int weekday_of(int64_t day) { return (int)((day % DAYS_A_WEEK + DAYS_A_WEEK + WEEKDAY_OF_1970) % DAYS_A_WEEK); }

bool stated_bounds_take(struct stated_bounds *bounds, struct str word) {
    struct str name, number;
    str_cut(word, '=', &name, &number);
    int64_t *bound = str_is_nocase(name, "min") ? &bounds->min : str_is_nocase(name, "max") ? &bounds->max : NULL;
    return bound && *bound == BOUND_UNSET && str_to_int(number, bound) && *bound >= 0 && *bound <= INT32_MAX;
}

/* Three letters or more name a day. */
static bool parse_weekday(struct str name, int *weekday) {
    for (*weekday = 0; name.len >= 3 && *weekday < DAYS_A_WEEK; ++*weekday) {
        const char *whole = weekday_names[*weekday];
        if (str_equal_nocase(name, (struct str){whole, MIN(name.len, strlen(whole))})) return true;
    }
    return false;
}

/* A list may go on in the next word, as in "Sat, Sun". */
static bool take_weekdays(struct str word, unsigned *weekdays) {
    unsigned named = str_is_nocase(word, "daily") ? EVERY_WEEKDAY : 0;
    str_strip_suffix(&word, ",");
    for (struct str range, from, to; named != EVERY_WEEKDAY && str_next(&word, ',', &range);) {
        int day, last;
        if (!str_cut(range, '-', &from, &to)) to = from;
        if (!parse_weekday(from, &day) || !parse_weekday(to, &last)) return false;
        for (named |= 1U << last; day != last; day = (day + 1) % DAYS_A_WEEK) named |= 1U << day;
    }
    *weekdays |= named;
    return named != 0;
}

static bool parse_date(struct str date, int64_t *day) {
    int64_t midnight = 0;
    bool valid = timestamp_parse(str_of(short_printf("%.*sT00:00:00Z", STR_ARG(date)).text), &midnight);
    *day = midnight / TIME_DAY;
    return valid;
}

static bool parse_dates(struct str word, struct schedule *schedule) {
    struct str first, last;
    if (!str_cut(word, '.', &first, &last))
        last = first;
    else if (!str_strip_prefix(&last, "."))
        return false;
    return parse_date(first, &schedule->first_day) && parse_date(last, &schedule->last_day) &&
           schedule->first_day <= schedule->last_day;
}

static bool parse_time(struct str text, int64_t *time) {
    struct str hour_text, minute_text;
    int64_t hour, minute;
    str_cut(text, ':', &hour_text, &minute_text);
    if (!str_consists_of(text, DIGITS ":") || hour_text.len > 2 || minute_text.len != 2 ||
        !str_to_int(hour_text, &hour) || !str_to_int(minute_text, &minute))
        return false;
    *time = hour * TIME_HOUR + minute * TIME_MINUTE;
    return minute < 60 && *time <= TIME_DAY;
}

static bool parse_hours(struct str word, struct schedule *schedule) {
    struct str start, end;
    str_cut(word, '-', &start, &end);
    if (!parse_time(start, &schedule->start) || !parse_time(end, &schedule->end)) return false;
    if (schedule->end < schedule->start) schedule->end += TIME_DAY;
    return schedule->start < TIME_DAY && schedule->start != schedule->end;
}

/* Returns what is wrong with the word, or NULL. */
static const char *take_word(struct str word, struct schedule *schedule) {
    if (memchr(word.ptr, '=', word.len))
        return stated_bounds_take(&schedule->bounds, word) ? NULL : "is not min=N or max=N, each given once";
    if (memchr(word.ptr, ':', word.len)) {
        if (schedule->end) return "is a second range of hours; give it a schedule of its own";
        return parse_hours(word, schedule) ? NULL : "is not two different times, such as 08:00-18:00 or 22:00-06:00";
    }
    if (strchr(DIGITS, *word.ptr)) {
        if (schedule->last_day != LAST_DAY) return "is a second date; give it a schedule of its own";
        return parse_dates(word, schedule) ? NULL
                                           : "is neither a date, such as 2027-12-24 or 2027-12-24..2027-12-26, nor "
                                             "hours, such as 08:00-18:00";
    }
    if (take_weekdays(word, &schedule->weekdays)) return NULL;
    struct zone zone;
    if (!zone_find(word, &zone))
        return "is neither day names, such as Mon-Fri or Sat,Sun, nor an IANA time zone, such as Europe/Berlin";
    if (schedule->zone.changes) return "is a second time zone";
    schedule->zone = zone;
    return NULL;
}

bool schedule_parse(const char *text, struct schedule *schedule, struct error *err) {
    *schedule = (struct schedule){.text = text, .last_day = LAST_DAY, .bounds = {BOUND_UNSET, BOUND_UNSET}};
    for (struct str rest = str_of(text), word; str_next(&rest, ' ', &word);) {
        word = str_trim(word);
        const char *problem = word.len ? take_word(word, schedule) : NULL;
        if (!problem) continue;
        error_fill(err, ERROR_INVALID, "schedule '%s': \"%.*s\" %s", text, STR_ARG(word), problem);
        struct str meant = zone_name_for_city(word);
        return meant.len && !str_equal_nocase(meant, word) && error_hint(err, "did you mean %.*s?", STR_ARG(meant));
    }
    if (!schedule->weekdays) schedule->weekdays = EVERY_WEEKDAY;
    if (!schedule->end) schedule->end = TIME_DAY;
    const struct stated_bounds *bounds = &schedule->bounds;
    if (!schedule->zone.changes)
        return error_set(err, ERROR_INVALID, "schedule '%s' needs a time zone, or UTC, as in " SCHEDULE_EXAMPLE, text);
    if (bounds->min == BOUND_UNSET && bounds->max == BOUND_UNSET)
        return error_set(err, ERROR_INVALID, "schedule '%s' needs min=N or max=N, as in " SCHEDULE_EXAMPLE, text);
    return bounds->max == BOUND_UNSET || bounds->min <= bounds->max ||
           error_set(err, ERROR_INVALID, "schedule '%s' has its minimum above its maximum", text);
}

bool schedule_is_open(const struct schedule *schedule, int64_t now) {
    int64_t since_start = now + zone_at(&schedule->zone, now).offset - schedule->start, day = since_start / TIME_DAY;
    return since_start % TIME_DAY < schedule->end - schedule->start && day >= schedule->first_day &&
           day <= schedule->last_day && schedule->weekdays >> weekday_of(day) & 1;
}

int64_t schedule_next_edge(const struct schedule *schedule, int64_t now) {
    struct zone_period period = zone_at(&schedule->zone, now);
    int64_t since_start = now + period.offset - schedule->start, day = since_start / TIME_DAY;
    int64_t closes = day * TIME_DAY + schedule->end - schedule->start;
    /* A clock that is put back may return to the last day, but not from the second day after it. */
    if (day > schedule->last_day + 1) return TIME_NEVER;
    int64_t edge = day < schedule->first_day ? schedule->first_day * TIME_DAY
                   : since_start < closes    ? closes
                                             : (day + 1) * TIME_DAY;
    return MIN(now + edge - since_start, period.until);
}

bool schedule_ever_opens(const struct schedule *schedule, int64_t now) {
    while (now != TIME_NEVER && !schedule_is_open(schedule, now)) now = schedule_next_edge(schedule, now);
    return now != TIME_NEVER;
}

void zone_add_local_time(struct buf *out, const struct zone *zone, int64_t unix_ms) {
    int64_t local = unix_ms + zone_at(zone, unix_ms).offset;
    struct short_text stamp = timestamp_text(local);
    buf_printf(out, "%s %.10s %.5s %.*s", weekday_text(weekday_of(local / TIME_DAY)).text, stamp.text,
               strchr(stamp.text, 'T') + 1, STR_ARG(zone->name));
}
