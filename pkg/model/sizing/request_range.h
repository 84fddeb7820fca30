/* The rules of sizing that concern one resource of one container. */
#pragma once
#include "model/sizing/resources.h"

/* The requests that are allowed: whole units, and none if low > high. */
struct request_range {
    int64_t low, high;
    enum bound low_bound, high_bound;
};

struct request_range request_range_of(const struct sizing_facts *sizing, size_t index, enum resource r);
/* The limit that goes with a new request. */
int64_t request_range_limit_for(const struct sizing_facts *sizing, size_t index, enum resource r, int64_t request);
