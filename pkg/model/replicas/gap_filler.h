/* Stands between live readings and the KPA, which counts a second without a sample as zero load. It gives every
 * second the last good reading, and knows for how long readings have been good. Times are whole seconds. */
#pragma once
#include "model/replicas/kpa.h"

/* A zeroed one has had no reading yet. */
struct gap_filler {
    bool has_reading;
    double reading;
    int64_t filled;     /* the last second that the KPA was given */
    int64_t good_since; /* the first good reading after the last failure */
    int64_t failures;   /* in a row */
};

/* A good reading. It counts for this second, or from the next if this one is filled already. */
void gap_filler_accept(struct gap_filler *gap_filler, struct kpa *kpa, int64_t second, double load);
void gap_filler_fail(struct gap_filler *gap_filler);
/* Repeats the last good reading up to and including this second. */
void gap_filler_fill(struct gap_filler *gap_filler, struct kpa *kpa, int64_t second);

static inline bool gap_filler_is_good(const struct gap_filler *gap_filler) {
    return gap_filler->has_reading && gap_filler->failures == 0;
}
/* The second from which the whole stable window holds good readings, if they stay good. */
int64_t gap_filler_trusted_at(const struct gap_filler *gap_filler, const struct kpa *kpa);
