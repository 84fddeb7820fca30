/* Stands between live readings and the KPA, which counts a second without a sample as zero load. It gives every
 * second the last reading, and knows for how long readings have been good. Times are whole seconds. */
#pragma once
#include "model/replicas/kpa.h"

enum reading_extent {
    READING_WHOLE,
    READING_EARLY,   /* Figures lag a change of pods. The load is at least this, and nothing is wrong. */
    READING_PARTIAL, /* Some pods failed to answer. The load is at least this, and the reading counts as failed. */
};

/* A zeroed one has had no reading yet. */
struct gap_filler {
    bool has_reading;
    bool is_stale; /* The last attempt gave no figure at all. */
    bool is_whole; /* Of the last figure. */
    double reading;
    int64_t filled;     /* the last second that the KPA was given */
    int64_t good_since; /* from when on the readings have been whole */
    int64_t failures;   /* in a row */
};

/* A reading counts for this second, or from the next if this one is filled already. */
void gap_filler_accept(struct gap_filler *gap_filler, struct kpa *kpa, int64_t second, double load,
                       enum reading_extent extent);
void gap_filler_fail(struct gap_filler *gap_filler);
/* Repeats the last reading up to and including this second. */
void gap_filler_fill(struct gap_filler *gap_filler, struct kpa *kpa, int64_t second);

static inline bool gap_filler_is_good(const struct gap_filler *gap_filler) {
    return gap_filler->has_reading && gap_filler->failures == 0;
}
/* The second from which the whole stable window holds whole readings if they go on, or TIME_NEVER. */
int64_t gap_filler_trusted_at(const struct gap_filler *gap_filler, const struct kpa *kpa);
