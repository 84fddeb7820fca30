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
