/* A Unix time that does not follow jumps of the wall clock. It reads no clock itself. A sample weighs twice as much for
 * each half-life that it is newer, so one dated weeks ahead would wipe out all history; and a jump must not run a timer
 * down. */
#pragma once
#include "base/common.h"

/* Start it zeroed. */
struct steady_clock {
    int64_t now;       /* the Unix time that we believe */
    int64_t jump;      /* how far the wall clock is ahead of `now` */
    int64_t offset;    /* `now` less the monotonic time */
    int64_t jumped_at; /* the monotonic time since which the wall clock has disagreed, or 0 */
};

/* `now` follows the wall clock within an hour, and further once it has stayed away for a day. Returns how far the wall
 * clock has stepped since the last call, or 0 for mere drift: add that to timers that are kept in wall time. */
int64_t steady_clock_advance(struct steady_clock *clock, int64_t wall_time, int64_t monotonic_time);
/* Dates what a node stamped, whether or not its clock jumped with ours. Returns 0 for a time in the future. */
int64_t steady_clock_date(const struct steady_clock *clock, int64_t stamp);
