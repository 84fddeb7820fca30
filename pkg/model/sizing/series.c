#include "model/sizing/series.h"

#include <math.h>
#include <stdlib.h>

/* Reorders the values so that the one of this rank is in its sorted place, with no smaller one after it. */
static void select_rank(int64_t *values, ptrdiff_t count, ptrdiff_t rank) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        int64_t pivot = values[low + (high - low) / 2];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot) i++;
            while (values[j] > pivot) j--;
            if (i > j) break;
            int64_t swapped = values[i];
            values[i++] = values[j];
            values[j--] = swapped;
        }
        if (j < rank) low = i;
        if (rank < i) high = j;
    }
}

int64_t series_percentile(const struct series *series, double percentile) {
    size_t count = series->count;
    int64_t *values = heap_alloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++) values[i] = series->samples[i].amount;
    double place = percentile * (double)(count - 1);
    size_t rank = (size_t)place;
    select_rank(values, (ptrdiff_t)count, (ptrdiff_t)rank);
    int64_t below = values[rank], above = values[count - 1];
    for (size_t i = rank + 1; i < count; i++) above = MIN(above, values[i]);
    free(values);
    return below + llround((double)(above - below) * (place - (double)rank));
}

bool levels_climb(const double *levels, size_t count) {
    static const double least_rise = 0.1, least_part = 0.25;
    double rise = levels[count - 1] - levels[0];
    for (size_t i = 1; i < count; i++)
        if (levels[i] - levels[i - 1] < least_part * rise / (double)(count - 1)) return false;
    return levels[0] > 0 && rise >= least_rise * levels[0];
}

/* Means of blocks hide the noise of garbage collection. A daily wave cannot rise through them all. */
static bool blocks_climb(const struct sample *samples, size_t count) {
    enum { BLOCKS = 8 };
    if (count < BLOCKS || samples[count - 1].time - samples[0].time < 22 * TIME_HOUR) return false;
    double means[BLOCKS] = {0};
    size_t block_length = count / BLOCKS;
    samples += count % BLOCKS;
    for (size_t block = 0; block < BLOCKS; block++)
        for (size_t i = 0; i < block_length; i++) means[block] += (double)(samples++)->amount / (double)block_length;
    return levels_climb(means, BLOCKS);
}

bool series_climbs(const struct series *series) {
    if (blocks_climb(series->samples, series->count)) return true;
    size_t from = series->count;
    while (from && series->samples[from - 1].time >= series->samples[series->count - 1].time - 2 * TIME_DAY) from--;
    return from && blocks_climb(series->samples + from, series->count - from);
}
