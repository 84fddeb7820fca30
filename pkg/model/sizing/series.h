/* The one form in which usage travels, whichever source it comes from. */
#pragma once
#include "base/quantity.h"

struct sample {
    int64_t time, amount;
};

enum series_kind {
    SERIES_CPU = RESOURCE_CPU,       /* Millicores: the mean over each step. */
    SERIES_MEMORY = RESOURCE_MEMORY, /* Bytes of working set: the peak within each step. */
    SERIES_OOM_KILLS,                /* For each kill, the memory limit at the time, or 0 if there was none. */
    /* A source that sees between the steps adds these. They may come in steps of any length. */
    SERIES_CPU_BURSTS,    /* Millicores: the most between any two scrapes. */
    SERIES_MEMORY_BURSTS, /* Bytes: the cgroup's high-water mark. */
    SERIES_BUSY_CPU,      /* Millicores: the pod's 95th percentile, at the resolution of the scrapes. */
    SERIES_THROTTLING,    /* Of the scheduling periods in each step of about an hour, the thousandths throttled. */
};

/* Samples of one kind for one container of one pod, in time order. */
struct series {
    const char *namespace, *pod, *container;
    enum series_kind kind;
    const struct sample *samples;
    size_t count;
    int64_t step; /* The time that a sample stands for, or 0 if each is a single reading. */
};

/* Between the two nearest ranks, as Prometheus's quantile_over_time gives it. The series must have a sample. */
int64_t series_percentile(const struct series *series, double percentile);
/* Whether the levels rise by a tenth or more, each step taking its part. */
bool levels_climb(const double *levels, size_t count);
/* Whether the series climbs so over its whole length, or over its last two days. It takes about a day to tell. */
bool series_climbs(const struct series *series);
