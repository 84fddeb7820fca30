/* The time by which samples are dated. A sample weighs twice as much for each half-life that it is newer, so one that
 * is dated weeks ahead by a clock that jumped would wipe out all history. No I/O. */
#pragma once
#include "base/common.h"

/* Zero has not begun. */
struct timeline {
    int64_t offset;    /* Unix time less monotonic time, as we believe it */
    int64_t jumped_at; /* the monotonic time since which the wall clock has disagreed, or 0 */
    int64_t now, jump; /* the Unix time that we believe, and how far the wall clock is ahead of it */
};

/* A wall clock that has jumped is believed once it has stayed away for a day. */
void timeline_advance(struct timeline *timeline, int64_t wall_time, int64_t monotonic_time);
/* Dates what a node stamped, whether or not its clock jumped with ours. Returns 0 for a time in the future. */
int64_t timeline_date(const struct timeline *timeline, int64_t stamp);
