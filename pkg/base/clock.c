#include "base/clock.h"

#include <sys/random.h>
#include <time.h>

static struct timespec read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now;
}

static int64_t milliseconds(struct timespec time) { return time.tv_sec * TIME_SECOND + time.tv_nsec / 1000000; }

int64_t clock_wall(void) { return milliseconds(read_clock(CLOCK_REALTIME)); }

int64_t clock_now(void) { return milliseconds(read_clock(CLOCK_BOOTTIME)) + 1; }

double clock_seconds(void) {
    struct timespec now = read_clock(CLOCK_BOOTTIME);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

uint64_t random_below(uint64_t bound) {
    uint64_t value;
    return bound && getrandom(&value, sizeof value, 0) == sizeof value ? value % bound : 0;
}

int64_t backoff_delay(int attempt, int64_t first, int64_t longest) {
    int64_t delay = MIN(first << MIN(attempt, 20), longest);
    return delay - (int64_t)random_below((uint64_t)delay / 2 + 1);
}
