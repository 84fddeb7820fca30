/* The most that any pod used in each of a fixed number of periods, for drawing. */
#pragma once
#include "model/sizing/series.h"

enum { TIMELINE_SLOTS = 480 };
struct timeline {
    int64_t start, end;
    double slots[RESOURCE_COUNT][TIMELINE_SLOTS]; /* NaN where there is no sample. */
};

/* The caller frees it. */
struct timeline *timeline_new(int64_t start, int64_t end);
/* A time outside the timeline gives its first or last slot. */
size_t timeline_slot(const struct timeline *timeline, int64_t time);
void timeline_add(struct timeline *timeline, const struct series *series);
