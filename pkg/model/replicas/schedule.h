/* One schedule: a window that recurs by the local clock, and the bounds that hold in it. */
#pragma once
#include "base/buf.h"
#include "base/error.h"
#include "base/zone.h"

enum { BOUND_UNSET = -1, DAYS_A_WEEK = 7 };
#define SCHEDULE_EXAMPLE "'Mon-Fri 08:00-18:00 Europe/Berlin min=5'"

struct stated_bounds {
    int64_t min, max; /* Either may be BOUND_UNSET. */
};
/* Takes a word of the form min=N or max=N. Fails for any other, and for a bound that is set already. */
bool stated_bounds_take(struct stated_bounds *bounds, struct str word);

struct schedule {
    const char *text; /* Borrowed. */
    struct zone zone;
    /* The days on which a window starts: a bit for each weekday from Sunday, and a range of days since 1970. */
    unsigned weekdays;
    int64_t first_day, last_day;
    int64_t start, end; /* From the local midnight of that day. The end may lie in the next day. */
    struct stated_bounds bounds;
};

/* Reads "[WEEKDAYS] [DATE[..DATE]] [HH:MM-HH:MM] ZONE [min=N] [max=N]", in any order. Fails with ERROR_INVALID. */
bool schedule_parse(const char *text, struct schedule *schedule, struct error *err);
/* Whether the local clock shows a time in the window. An hour that the clock repeats is thus in it twice. */
bool schedule_is_open(const struct schedule *schedule, int64_t now);
/* The next instant at which it may open or close, or TIME_NEVER. */
int64_t schedule_next_edge(const struct schedule *schedule, int64_t now);
/* Whether it is open now or at any later time. */
bool schedule_ever_opens(const struct schedule *schedule, int64_t now);

/* "Sun" for 0. */
struct short_text weekday_text(int weekday);
/* "Mon 2026-03-30 08:00 Europe/Berlin" */
void zone_add_local_time(struct buf *out, const struct zone *zone, int64_t unix_ms);
