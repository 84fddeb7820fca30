/* The rules of sizing that concern one resource of one container. */
#pragma once
#include "model/sizing/resources.h"

/* The requests that are allowed: whole units, and none if low > high. */
struct request_range {
    int64_t low, high;
    enum bound low_bound, high_bound;
};
struct request_range request_range_of(const struct sizing_facts *sizing, size_t index, enum resource r);
/* The part of that which keeps a smaller request from doing harm. It never calls for growth. `follows`
 * says that the limit keeps its ratio to the request. */
void request_range_hold(struct request_range *allowed, const struct container *container, const struct size_goal *goal,
                        enum resource r, bool follows);

/* The limit that goes with a new request. */
int64_t request_range_limit_for(const struct sizing_facts *sizing, size_t index, enum resource r, int64_t request);
/* The memory limit that a kill or a peak calls for whatever the request is, as far as the LimitRange allows. It is the
 * present one if that will do. */
int64_t request_range_lifted_limit(const struct container *container, const struct size_goal *goal,
                                   const struct size_range *range);
