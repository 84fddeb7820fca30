/* The largest of the values given in the last `span` steps, in constant time for each. Steps never go back. */
#pragma once
#include "base/common.h"

struct recent_max {
    struct recent_value *ring; /* Oldest first, and each smaller than the one before. */
    int64_t span, first, len;
};

/* The span must be above 0 for any value to be added. */
void recent_max_init(struct recent_max *recent, int64_t span);
void recent_max_release(struct recent_max *recent);
/* Returns the largest, this value included. */
int64_t recent_max_add(struct recent_max *recent, int64_t step, int64_t value);
