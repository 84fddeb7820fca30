#include "base/clock.h"

#include "os/os.h"

static int64_t milliseconds(struct timespec time) { return time.tv_sec * TIME_SECOND + time.tv_nsec / 1000000; }

int64_t clock_wall(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return milliseconds(now);
}

int64_t clock_now(void) { return milliseconds(os_uptime()) + 1; }

double clock_seconds(void) {
    struct timespec now = os_uptime();
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

uint64_t random_below(uint64_t bound) {
    uint64_t value;
    return bound && os_random(&value, sizeof value) ? value % bound : 0;
}

int64_t backoff_delay(int attempt, int64_t first, int64_t longest) {
    int64_t delay = MIN(first << MIN(attempt, 20), longest);
    return delay - (int64_t)random_below((uint64_t)delay / 2 + 1);
}
