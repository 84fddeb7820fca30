#include "vertical/recommender/timeline.h"

#include <stdlib.h>

/* Clocks that are this close agree, as far as decay can tell. */
#define TOLERANCE TIME_HOUR
#define PROBATION TIME_DAY

void timeline_advance(struct timeline *timeline, int64_t wall_time, int64_t monotonic_time) {
    int64_t offset = wall_time - monotonic_time;
    bool agrees = !timeline->now || llabs(offset - timeline->offset) <= TOLERANCE;
    if (agrees || (timeline->jumped_at && monotonic_time - timeline->jumped_at >= PROBATION)) {
        timeline->offset = offset;
        timeline->jumped_at = 0;
    } else if (!timeline->jumped_at) {
        timeline->jumped_at = monotonic_time;
    }
    timeline->now = monotonic_time + timeline->offset;
    timeline->jump = wall_time - timeline->now;
}

int64_t timeline_date(const struct timeline *timeline, int64_t stamp) {
    int64_t corrected = stamp - timeline->jump;
    int64_t time = llabs(corrected - timeline->now) < llabs(stamp - timeline->now) ? corrected : stamp;
    return time <= timeline->now + TOLERANCE ? time : 0;
}
