/* The VPA recommender's decaying histogram. Newer samples weigh more, so nothing changes as the clock runs.
 * The order of the arithmetic is upstream's, since its last bits show in the answers. */
#pragma once
#include "base/quantity.h"

enum { HISTOGRAM_BUCKETS = 176 };
#define REFERENCE_UNSET INT64_MIN

struct histogram {
    double *weights; /* only the span that was ever occupied: buckets first to first + count - 1 */
    double total;
    int64_t reference; /* the time at which a sample has its base weight */
    int64_t half_life;
    enum resource resource;
    uint8_t first, count;
    uint8_t low, high; /* the outermost buckets whose weight counts */
};

struct histogram histogram_new(enum resource resource, int64_t half_life);
void histogram_release(struct histogram *histogram);

/* Values are cores or bytes. */
void histogram_add(struct histogram *histogram, double value, double base_weight, int64_t time);
void histogram_subtract(struct histogram *histogram, double value, double base_weight, int64_t time);
/* Both must have the same half-life. `other` may be moved to a later reference time. */
void histogram_merge(struct histogram *into, struct histogram *other);

bool histogram_empty(const struct histogram *histogram);
/* The end of the bucket that holds the percentile (0 to 1); 0 if the histogram is empty. */
double histogram_percentile(const struct histogram *histogram, double percentile);

/* The samples of one bucket: their values are from `start` up to `end`, and `share` is their part of all the weight. */
struct histogram_bucket {
    double start, end, share;
};
struct histogram_bucket histogram_bucket(const struct histogram *histogram, int bucket);

/* The stored form: whole weights, scaled so that the largest is 10,000. */
struct stored_histogram {
    int64_t weights[HISTOGRAM_BUCKETS];
    double total;
    int64_t reference;
};
void histogram_store(const struct histogram *histogram, struct stored_histogram *stored);
/* Into a new histogram. */
void histogram_restore(struct histogram *histogram, const struct stored_histogram *stored);
