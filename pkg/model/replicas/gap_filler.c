#include "model/replicas/gap_filler.h"

void gap_filler_accept(struct gap_filler *gap_filler, struct kpa *kpa, int64_t second, double load,
                       enum reading_extent extent) {
    gap_filler_fill(gap_filler, kpa, second - 1);
    if (!gap_filler_is_good(gap_filler) || !gap_filler->is_whole) gap_filler->good_since = second;
    if (!gap_filler->has_reading) gap_filler->filled = second - 1;
    gap_filler->has_reading = true;
    gap_filler->reading = load;
    gap_filler->is_stale = false;
    gap_filler->is_whole = extent == READING_WHOLE;
    gap_filler->failures = extent == READING_PARTIAL ? gap_filler->failures + 1 : 0;
    gap_filler_fill(gap_filler, kpa, second);
}

void gap_filler_fail(struct gap_filler *gap_filler) {
    gap_filler->failures++;
    gap_filler->is_stale = true;
}

void gap_filler_fill(struct gap_filler *gap_filler, struct kpa *kpa, int64_t second) {
    if (!gap_filler->has_reading || second <= gap_filler->filled) return;
    /* A whole window without a tick means that this process stood still, and saw nothing of that time. */
    if (second - gap_filler->filled > kpa->stable.length) {
        gap_filler->filled = second - kpa->stable.length;
        gap_filler->good_since = second;
    }
    while (gap_filler->filled < second) kpa_record(kpa, ++gap_filler->filled, gap_filler->reading);
}

int64_t gap_filler_trusted_at(const struct gap_filler *gap_filler, const struct kpa *kpa) {
    return gap_filler->is_whole ? gap_filler->good_since + kpa->stable.length : TIME_NEVER;
}
