#include "engine/steady_clock.h"

#include <stdlib.h>

#define MOST_DRIFT (2 * TIME_SECOND)
/* Clocks that are this close agree, as far as the decay of samples can tell. */
#define TOLERANCE TIME_HOUR
#define PROBATION TIME_DAY

int64_t steady_clock_advance(struct steady_clock *clock, int64_t wall_time, int64_t monotonic_time) {
    int64_t offset = wall_time - monotonic_time, step = clock->now ? offset - (clock->offset + clock->jump) : 0;
    bool agrees = !clock->now || llabs(offset - clock->offset) <= TOLERANCE;
    if (agrees || (clock->jumped_at && monotonic_time - clock->jumped_at >= PROBATION)) {
        clock->offset = offset;
        clock->jumped_at = 0;
    } else if (!clock->jumped_at) {
        clock->jumped_at = monotonic_time;
    }
    clock->now = monotonic_time + clock->offset;
    clock->jump = wall_time - clock->now;
    return llabs(step) > MOST_DRIFT ? step : 0;
}

int64_t steady_clock_date(const struct steady_clock *clock, int64_t stamp) {
    int64_t corrected = stamp - clock->jump;
    int64_t time = llabs(corrected - clock->now) < llabs(stamp - clock->now) ? corrected : stamp;
    return time <= clock->now + TOLERANCE ? time : 0;
}
