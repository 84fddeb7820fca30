#include "model/savings/usage_log.h"

enum { BUCKET_BITS = 5, BUCKETS_PER_DOUBLING = 1 << BUCKET_BITS };

int64_t period_moment(struct period period, size_t moment) {
    return period.start + (period.end - period.start) * (int64_t)(2 * moment + 1) / (INT64_C(2) * MOMENTS);
}

static uint32_t bucket_of(uint32_t millicores) {
    if (millicores < BUCKETS_PER_DOUBLING) return millicores;
    uint32_t shift = (uint32_t)(31 - __builtin_clz(millicores)) - BUCKET_BITS;
    return shift * BUCKETS_PER_DOUBLING + (millicores >> shift);
}

static int64_t bucket_start(uint32_t bucket) {
    if (bucket < BUCKETS_PER_DOUBLING) return bucket;
    return (int64_t)(BUCKETS_PER_DOUBLING + bucket % BUCKETS_PER_DOUBLING) << (bucket / BUCKETS_PER_DOUBLING - 1);
}

double logged_day_samples_above(const struct logged_day *day, int64_t millicores) {
    double above = 0;
    for (uint32_t i = day->bucket_count; i--;) {
        const struct cpu_bucket *bucket = &day->buckets[i];
        if (!bucket->count) continue;
        if (bucket->most <= millicores) break;
        int64_t width = bucket->most - bucket_start(day->first_bucket + i) + 1;
        above += bucket->count * (double)MIN(bucket->most - millicores, width) / (double)width;
    }
    return above;
}

static struct logged_day *day_at(struct usage_log *log, int64_t day) {
    size_t low = 0;
    for (size_t high = log->day_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (log->days[middle].day == day) return &log->days[middle];
        if (log->days[middle].day < day)
            low = middle + 1;
        else
            high = middle;
    }
    log->days = heap_resize(log->days, (log->day_count + 1) * sizeof *log->days);
    memmove(log->days + low + 1, log->days + low, (log->day_count++ - low) * sizeof *log->days);
    log->days[low] = (struct logged_day){.day = day};
    return &log->days[low];
}

static struct cpu_bucket *bucket_at(struct logged_day *day, uint32_t bucket) {
    if (!day->bucket_count) day->first_bucket = bucket;
    uint32_t first = MIN(day->first_bucket, bucket), end = MAX(day->first_bucket + day->bucket_count, bucket + 1);
    if (end - first > day->bucket_count) {
        struct cpu_bucket *wider = heap_alloc((end - first) * sizeof *wider);
        if (day->buckets) memcpy(wider + (day->first_bucket - first), day->buckets, day->bucket_count * sizeof *wider);
        free(day->buckets);
        day->buckets = wider;
        day->first_bucket = first;
        day->bucket_count = end - first;
    }
    return &day->buckets[bucket - first];
}

static void count_cpu(struct logged_day *day, struct sample sample, int64_t step) {
    uint32_t millicores = (uint32_t)MIN(sample.amount, INT32_MAX);
    struct cpu_bucket *bucket = bucket_at(day, bucket_of(millicores));
    bucket->count++;
    bucket->most = MAX(bucket->most, millicores);
    day->first = day->cpu_samples++ ? MIN(day->first, sample.time) : sample.time;
    day->last = MAX(day->last, sample.time);
    if (step && (!day->step || step < day->step)) day->step = step;
}

/* A single reading stands for the time since the last, unless that was a gap in the series. */
static int64_t time_covered(const struct series *series, size_t i) {
    if (series->step || series->count == 1) return series->step;
    const struct sample *at = series->samples + i;
    if (!i) return at[1].time - at->time;
    int64_t before = at->time - at[-1].time;
    int64_t usual = i + 1 < series->count ? at[1].time - at->time : i > 1 ? at[-1].time - at[-2].time : before;
    return before > 2 * usual ? usual : before;
}

/* The first moment after this time, or MOMENTS. */
static size_t moment_after(struct period period, int64_t time) {
    double place = (double)(time - period.start) * MOMENTS / (double)(period.end - period.start) + 0.5;
    return (size_t)MAX(MIN(place, (double)MOMENTS), 0.0);
}

static void add_to_moments(struct usage_log *log, const struct series *series) {
    enum resource r = (enum resource)series->kind;
    bool counts_pods = log->counts_pods && r == RESOURCE_CPU;
    if (counts_pods && !log->pods) log->pods = heap_alloc(MOMENTS * sizeof *log->pods);
    if (log->keeps_totals[r] && !log->totals[r]) log->totals[r] = heap_alloc(MOMENTS * sizeof *log->totals[r]);
    if (!counts_pods && !log->totals[r]) return;
    for (size_t i = 0, moment = 0; i < series->count; i++) {
        struct sample sample = series->samples[i];
        moment = MAX(moment, moment_after(log->period, sample.time - time_covered(series, i)));
        for (size_t end = moment_after(log->period, sample.time); moment < end; moment++) {
            if (counts_pods) log->pods[moment] += log->pods[moment] < UINT16_MAX;
            if (log->totals[r]) log->totals[r][moment] += (float)sample.amount;
        }
    }
}

void usage_log_add(struct usage_log *log, const struct series *series) {
    if (!series->count || (series->kind != SERIES_CPU && series->kind != SERIES_MEMORY)) return;
    enum resource r = (enum resource)series->kind;
    int64_t first = series->samples[0].time - series->step;
    log->first = log->day_count ? MIN(log->first, first) : first;
    log->last = MAX(log->last, series->samples[series->count - 1].time);
    double points_per_ms = SKETCH_POINTS / (double)(log->period.end - log->period.start + 1);
    struct logged_day *day = NULL;
    for (size_t i = 0; i < series->count; i++) {
        struct sample sample = series->samples[i];
        if (!day || day->day != sample.time / TIME_DAY) day = day_at(log, sample.time / TIME_DAY);
        day->peaks[r] = MAX(day->peaks[r], sample.amount);
        if (r == RESOURCE_CPU) count_cpu(day, sample, time_covered(series, i));
        double point = (double)(sample.time - log->period.start) * points_per_ms;
        float *most = &log->sketch[r][(size_t)MAX(MIN(point, SKETCH_POINTS - 1.0), 0.0)];
        *most = MAX(*most, (float)sample.amount + 1);
    }
    if (log->period.end > log->period.start) add_to_moments(log, series);
}

void usage_log_release(struct usage_log *log) {
    for (size_t i = 0; i < log->day_count; i++) free(log->days[i].buckets);
    free(log->days);
    free(log->pods);
    RESOURCE_EACH (r) free(log->totals[r]);
    *log = (struct usage_log){0};
}

int64_t usage_log_peak(const struct usage_log *log, enum resource resource) {
    int64_t most = 0;
    for (size_t i = 0; i < log->day_count; i++) most = MAX(most, log->days[i].peaks[resource]);
    return most;
}
