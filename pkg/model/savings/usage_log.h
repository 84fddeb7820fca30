/* What a plan keeps of one container's series. Its size does not depend on the number of pods. */
#pragma once
#include "base/arena.h"
#include "model/sizing/series.h"

/* Replicas are replayed at this many evenly spaced moments: five minutes apart over eight days. */
enum { MOMENTS = 2304, SKETCH_POINTS = 96 };
struct period {
    int64_t start, end;
};
int64_t period_moment(struct period period, size_t moment);

/* CPU samples that are within about 3% of one another. */
struct cpu_bucket {
    uint32_t count, most;
};

/* One day, counted from 1970 in UTC, over all pods. */
struct logged_day {
    int64_t day, cpu_samples;
    int64_t peaks[RESOURCE_COUNT];
    int64_t first, last, step; /* Of its CPU samples, and their usual distance. */
    struct cpu_bucket *buckets;
    uint32_t first_bucket, bucket_count;
};
/* Within the one bucket that holds the level, samples are taken to be evenly spread. */
double logged_day_samples_above(const struct logged_day *day, int64_t millicores);

/* Set the first group, and the rest to zero. */
struct usage_log {
    struct period period;
    bool counts_pods, keeps_totals[RESOURCE_COUNT];

    struct logged_day *days; /* Oldest first. */
    size_t day_count;
    int64_t first, last;
    float sketch[RESOURCE_COUNT][SKETCH_POINTS]; /* The most that any pod used, plus one; 0 where there is no sample. */
    /* For each moment, or NULL: how many pods ran, and the sum of their usage. */
    uint16_t *pods;
    float *totals[RESOURCE_COUNT];
};
/* Takes one pod's series. Kinds other than CPU and memory are ignored. */
void usage_log_add(struct usage_log *log, const struct series *series);
/* Forgets all samples. */
void usage_log_release(struct usage_log *log);
int64_t usage_log_peak(const struct usage_log *log, enum resource resource);
