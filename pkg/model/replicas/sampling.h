/* Which of a target's ready pods to scrape, as Knative chooses them. */
#pragma once
#include "base/common.h"

enum { MAX_SAMPLE = 16 };

/* Enough pods for their mean to stand for all. */
size_t sample_size(size_t pods);

/* Puts the indexes below `count` in random order, those for which `preferred` is true first. */
void sample_order(size_t *order, const bool *preferred, size_t count, uint64_t (*random)(uint64_t bound));

/* Events a second between two readings of a counter. One that went down has restarted from zero. */
double counter_rate(double before, double after, double seconds);
