/* The clocks and randomness. Decision code never includes this: it is handed the time. */
#pragma once
#include "base/common.h"

/* Unix milliseconds, for timestamps that others read. It can jump. */
int64_t clock_wall(void);
/* Monotonic milliseconds, for deadlines and timers. Always above 0. */
int64_t clock_now(void);
/* The same clock in seconds, for measuring short things. */
double clock_seconds(void);

uint64_t random_below(uint64_t bound);
/* The wait before retry number `attempt` (from 0): doubles from `first` to `longest`, less up to half at random. */
int64_t backoff_delay(int attempt, int64_t first, int64_t longest);
