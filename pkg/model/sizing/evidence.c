#include "model/sizing/evidence.h"

/* A sign stands for this long after it was last seen, which outlasts a restart that empties the leak. */
#define SIGN_LIFE (2 * TIME_DAY)
enum { CLIMBING_DAYS = 4 };

/* The last day is not over, so its peak may yet be to come. */
static bool peaks_climb(const struct container_history *history) {
    for (uint32_t unfinished = 0; unfinished <= 1 && history->peak_count >= CLIMBING_DAYS + unfinished; unfinished++) {
        const struct daily_peak *from = history->peaks + history->peak_count - unfinished - CLIMBING_DAYS;
        double levels[CLIMBING_DAYS];
        for (size_t i = 0; i < CLIMBING_DAYS; i++) levels[i] = (double)from[i].memory;
        if (levels_climb(levels, CLIMBING_DAYS)) return true;
    }
    return false;
}

static bool is_recent(const struct container_history *history, int64_t time) {
    return time && history_extent(history)->last - time < SIGN_LIFE;
}

struct usage_evidence evidence_of(const struct container_history *history) {
    struct usage_evidence evidence = {.throttled = is_recent(history, history->throttled_at),
                                      .leaking = is_recent(history, history->climbed_at) || peaks_climb(history)};
    RESOURCE_EACH (r) {
        evidence.peak[r] = history_peak(history, r);
        evidence.burst[r] = MAX(evidence.peak[r], history->bursts[r]);
    }
    evidence.busy_cpu = MIN(history_cpu_ceiling(history), evidence.peak[RESOURCE_CPU]);
    return evidence;
}
