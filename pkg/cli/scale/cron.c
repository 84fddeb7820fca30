#include "cli/scale/cron.h"

#include "model/replicas/schedule.h"

enum { MINUTES_A_DAY = 24 * 60, MINUTES_A_WEEK = DAYS_A_WEEK * MINUTES_A_DAY };
enum cron_field { CRON_MINUTE, CRON_HOUR, CRON_DAY, CRON_MONTH, CRON_WEEKDAY, CRON_FIELD_COUNT };

/* A bit for each value of each field. */
struct cron {
    uint64_t fields[CRON_FIELD_COUNT];
};

static bool parse_value(struct str text, enum cron_field field, int64_t *value) {
    for (*value = 0; field == CRON_WEEKDAY && *value < DAYS_A_WEEK; ++*value)
        if (str_is_nocase(text, weekday_text((int)*value).text)) return true;
    return str_to_int(text, value);
}

static bool parse_field(struct str text, enum cron_field field, uint64_t *values) {
    if (field == CRON_DAY || field == CRON_MONTH) return str_is(text, "*") || str_is(text, "?");
    int64_t highest = field == CRON_MINUTE ? 59 : field == CRON_HOUR ? 23 : DAYS_A_WEEK - 1;
    for (struct str item, range, step_text, from, to; str_next(&text, ',', &item);) {
        int64_t first = 0, last = highest, step = 1;
        bool steps = str_cut(item, '/', &range, &step_text), spans = str_cut(range, '-', &from, &to);
        bool is_any = str_is(range, "*") || str_is(range, "?");
        if ((steps && !str_to_int(step_text, &step)) || (!is_any && !parse_value(from, field, &first)) ||
            (spans && !parse_value(to, field, &last)))
            return false;
        if (!is_any && !spans && !steps) last = first;
        if (first < 0 || first > last || last > highest || step < 1 || step > highest + 1) return false;
        for (; first <= last; first += step) *values |= UINT64_C(1) << first;
    }
    return true;
}

static bool cron_parse(const char *text, struct cron *cron, struct error *err) {
    *cron = (struct cron){0};
    enum cron_field field = CRON_MINUTE;
    bool valid = true;
    for (struct str rest = str_of(text), word; valid && str_next(&rest, ' ', &word);) {
        if (!word.len) continue;
        valid = field < CRON_FIELD_COUNT && parse_field(word, field, &cron->fields[field]);
        field++;
    }
    return (valid && field == CRON_FIELD_COUNT) ||
           error_set(err, ERROR_INVALID, "'%s' is not a cron expression of minutes, hours and weekdays alone", text);
}

static bool fires(const struct cron *cron, int minute) {
    return cron->fields[CRON_MINUTE] >> minute % 60 & cron->fields[CRON_HOUR] >> minute / 60 % 24 &
           cron->fields[CRON_WEEKDAY] >> minute / MINUTES_A_DAY & 1;
}

/* A minute is in a window if an end comes before the next start. The second lap knows what follows the week's end. */
static void mark_open_minutes(const struct cron *start, const struct cron *end, bool open[MINUTES_A_WEEK]) {
    bool ends_first = false;
    for (int lap = 0; lap < 2; lap++)
        for (int minute = MINUTES_A_WEEK - 1; minute >= 0; minute--) {
            open[minute] = ends_first;
            ends_first = fires(end, minute) || (ends_first && !fires(start, minute));
        }
}

struct weekly_window {
    int start, length; /* In minutes, from midnight. */
    unsigned weekdays;
};
typedef VEC(struct weekly_window) weekly_windows;

static void add_window(struct arena *arena, weekly_windows *windows, int minute, int length) {
    struct weekly_window *same = NULL;
    VEC_EACH (window, windows)
        if (window->start == minute % MINUTES_A_DAY && window->length == length) same = window;
    if (!same) same = VEC_PUSH(arena, windows);
    *same = (struct weekly_window){.start = minute % MINUTES_A_DAY,
                                   .length = length,
                                   .weekdays = same->weekdays | 1U << minute / MINUTES_A_DAY % DAYS_A_WEEK};
}

/* A run of a day or more is cut at each midnight. */
static weekly_windows find_windows(struct arena *arena, const bool open[MINUTES_A_WEEK]) {
    weekly_windows windows = {0};
    const bool *closed = memchr(open, false, MINUTES_A_WEEK);
    int first = closed ? (int)(closed - open) : 0, past = first + MINUTES_A_WEEK;
    for (int minute = first, end; minute < past; minute = end + 1) {
        for (end = minute; end < past && open[end % MINUTES_A_WEEK];) end++;
        bool is_long = end - minute >= MINUTES_A_DAY;
        for (int length; minute < end; minute += length) {
            length = MIN(end - minute, MINUTES_A_DAY - (is_long ? minute % MINUTES_A_DAY : 0));
            add_window(arena, &windows, minute, length);
        }
    }
    return windows;
}

/* People begin the week on Monday. */
static void add_weekdays(struct buf *out, unsigned weekdays) {
    weekdays |= (weekdays & 1) << DAYS_A_WEEK;
    for (int day = 1; day <= DAYS_A_WEEK; day++) {
        if (!(weekdays >> day & 1)) continue;
        buf_separate(out, ",");
        buf_add_text(out, weekday_text(day % DAYS_A_WEEK).text);
        int first = day;
        while (weekdays >> (day + 1) & 1) day++;
        if (day > first) buf_printf(out, "-%s", weekday_text(day % DAYS_A_WEEK).text);
    }
}

bool cron_add_schedules(struct arena *arena, const char *start, const char *end, const char *suffix,
                        text_list *schedules, struct error *err) {
    struct cron opening, closing;
    if (!cron_parse(start, &opening, err) || !cron_parse(end, &closing, err)) return false;
    bool *open = ARENA_ARRAY(arena, bool, MINUTES_A_WEEK);
    mark_open_minutes(&opening, &closing, open);
    weekly_windows windows = find_windows(arena, open);
    VEC_EACH (window, &windows) {
        struct buf text = {0};
        add_weekdays(&text, window->weekdays);
        int closes = (window->start + window->length - 1) % MINUTES_A_DAY + 1;
        if (window->length < MINUTES_A_DAY)
            buf_printf(&text, " %02d:%02d-%02d:%02d", window->start / 60, window->start % 60, closes / 60, closes % 60);
        buf_printf(&text, " %s", suffix);
        *VEC_PUSH(arena, schedules) = arena_take(arena, &text);
    }
    return true;
}
