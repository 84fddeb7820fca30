#include "model/sizing/histogram.h"

#include <math.h>
#include <stdlib.h>

enum { LAST_BUCKET = HISTOGRAM_BUCKETS - 1, MAX_HALF_LIVES = 100, LARGEST_STORED_WEIGHT = 10000 };
static const double growth = 1.05, negligible = 0.0001;
static const double first_bucket_size[RESOURCE_COUNT] = {[RESOURCE_CPU] = 0.01, [RESOURCE_MEMORY] = 1e7};
/* Go rounds times on a grid that starts in year 1. */
static const int64_t year_one_to_epoch = INT64_C(62135596800) * TIME_SECOND;

static double round_half_up(double x) { return floor(x + 0.5); }

static int bucket_of(enum resource resource, double value) {
    if (!(value >= first_bucket_size[resource])) return 0;
    return (int)fmin(LAST_BUCKET, log(value * (growth - 1) / first_bucket_size[resource] + 1) / log(growth));
}

static double bucket_start(enum resource resource, int bucket) {
    /* By repeated squaring, as Go does: pow() differs in the last bits. */
    double power = 1, square = growth;
    for (int bits = bucket; bits; bits >>= 1) {
        if (bits & 1) power *= square;
        square *= square;
    }
    return first_bucket_size[resource] * (power - 1) / (growth - 1);
}

static bool in_span(const struct histogram *histogram, int bucket) {
    return histogram->weights && bucket >= histogram->first && bucket < histogram->first + histogram->count;
}

static double weight_of(const struct histogram *histogram, int bucket) {
    return in_span(histogram, bucket) ? histogram->weights[bucket - histogram->first] : 0;
}

static void widen_span(struct histogram *histogram, int from, int to) {
    if (in_span(histogram, from) && in_span(histogram, to)) return;
    if (histogram->weights) {
        from = MIN(from, histogram->first);
        to = MAX(to, histogram->first + histogram->count - 1);
    }
    double *weights = heap_alloc((size_t)(to - from + 1) * sizeof *weights);
    for (int bucket = from; bucket <= to; bucket++) weights[bucket - from] = weight_of(histogram, bucket);
    free(histogram->weights);
    histogram->weights = weights;
    histogram->first = (uint8_t)from;
    histogram->count = (uint8_t)(to - from + 1);
}

static double *weight_slot(struct histogram *histogram, int bucket) {
    widen_span(histogram, bucket, bucket);
    return &histogram->weights[bucket - histogram->first];
}

static void trim(struct histogram *histogram) {
    while (histogram->low < LAST_BUCKET && weight_of(histogram, histogram->low) < negligible) histogram->low++;
    while (histogram->high > 0 && weight_of(histogram, histogram->high) < negligible) histogram->high--;
}

static void rebase(struct histogram *histogram, int64_t time) {
    int64_t half_life = histogram->half_life, past_grid = (time + year_one_to_epoch) % half_life;
    int64_t reference = time - past_grid + (2 * past_grid >= half_life ? half_life : 0);
    double factor = histogram->reference == REFERENCE_UNSET
                        ? 0
                        : exp2(round_half_up((double)(histogram->reference - reference) / (double)half_life));
    for (int bucket = histogram->low; bucket <= histogram->high; bucket++)
        if (in_span(histogram, bucket)) *weight_slot(histogram, bucket) *= factor;
    histogram->total *= factor;
    trim(histogram);
    histogram->reference = reference;
}

static double weight_at(struct histogram *histogram, double base_weight, int64_t time) {
    if (time > histogram->reference + MAX_HALF_LIVES * histogram->half_life) rebase(histogram, time);
    return base_weight * exp2((double)(time - histogram->reference) / (double)histogram->half_life);
}

struct histogram histogram_new(enum resource resource, int64_t half_life) {
    return (struct histogram){
        .reference = REFERENCE_UNSET, .half_life = half_life, .resource = resource, .low = LAST_BUCKET};
}

void histogram_release(struct histogram *histogram) {
    free(histogram->weights);
    *histogram = histogram_new(histogram->resource, histogram->half_life);
}

void histogram_add(struct histogram *histogram, double value, double base_weight, int64_t time) {
    double weight = weight_at(histogram, base_weight, time);
    int bucket = bucket_of(histogram->resource, value);
    double *slot = weight_slot(histogram, bucket);
    *slot += weight;
    histogram->total += weight;
    if (*slot < negligible) return;
    histogram->low = MIN(histogram->low, bucket);
    histogram->high = MAX(histogram->high, bucket);
}

static double reduced(double weight, double by) { return weight - by < negligible ? 0 : weight - by; }

void histogram_subtract(struct histogram *histogram, double value, double base_weight, int64_t time) {
    double weight = weight_at(histogram, base_weight, time);
    double *slot = weight_slot(histogram, bucket_of(histogram->resource, value));
    *slot = reduced(*slot, weight);
    histogram->total = reduced(histogram->total, weight);
    trim(histogram);
}

void histogram_merge(struct histogram *into, struct histogram *other) {
    if (into->reference < other->reference)
        rebase(into, other->reference);
    else if (other->reference < into->reference)
        rebase(other, into->reference);
    if (other->low <= other->high) widen_span(into, other->low, other->high);
    for (int bucket = other->low; bucket <= other->high; bucket++)
        *weight_slot(into, bucket) += weight_of(other, bucket);
    into->total += other->total;
    into->low = MIN(into->low, other->low);
    into->high = MAX(into->high, other->high);
}

bool histogram_empty(const struct histogram *histogram) { return weight_of(histogram, histogram->low) < negligible; }

double histogram_percentile(const struct histogram *histogram, double percentile) {
    if (histogram_empty(histogram)) return 0;
    double sum = 0, threshold = percentile * histogram->total;
    int bucket = histogram->low;
    for (; bucket < histogram->high; bucket++) {
        sum += weight_of(histogram, bucket);
        if (sum >= threshold) break;
    }
    return bucket_start(histogram->resource, MIN(bucket + 1, LAST_BUCKET));
}

struct histogram_bucket histogram_bucket(const struct histogram *histogram, int bucket) {
    return (struct histogram_bucket){.start = bucket_start(histogram->resource, bucket),
                                     .end = bucket_start(histogram->resource, MIN(bucket + 1, LAST_BUCKET)),
                                     .share =
                                         histogram->total > 0 ? weight_of(histogram, bucket) / histogram->total : 0};
}

void histogram_store(const struct histogram *histogram, struct stored_histogram *stored) {
    *stored = (struct stored_histogram){.total = histogram->total, .reference = histogram->reference};
    double largest = 0;
    for (int bucket = histogram->low; bucket <= histogram->high; bucket++)
        largest = fmax(largest, weight_of(histogram, bucket));
    if (largest < negligible) return;
    for (int bucket = histogram->low; bucket <= histogram->high; bucket++)
        stored->weights[bucket] =
            (int64_t)round_half_up(weight_of(histogram, bucket) * (LARGEST_STORED_WEIGHT / largest));
}

void histogram_restore(struct histogram *histogram, const struct stored_histogram *stored) {
    histogram->reference = stored->reference;
    double sum = 0;
    for (int bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
        if (!stored->weights[bucket]) continue;
        sum += (double)stored->weights[bucket];
        histogram->low = MIN(histogram->low, bucket);
        histogram->high = MAX(histogram->high, bucket);
    }
    if (sum == 0) return;
    widen_span(histogram, histogram->low, histogram->high);
    for (int bucket = histogram->low; bucket <= histogram->high; bucket++)
        *weight_slot(histogram, bucket) = (double)stored->weights[bucket] * (stored->total / sum);
    histogram->total = stored->total;
    trim(histogram);
}
