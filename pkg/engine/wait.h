/* For a command that reads objects until they are as it wants them: do read(); while (!done && wait_for_change(&wait)).
 */
#pragma once
#include "kube/cache.h"

struct wait {
    struct kube *kube;
    struct kube_query query;
    int64_t deadline;    /* a clock_now() value */
    struct cache *watch; /* NULL until the first wait */
};

/* Returns when the objects may have changed, which is every second for a user who may not watch them. Returns false
 * once the deadline has passed. */
bool wait_for_change(struct wait *wait);
void wait_finish(struct wait *wait);
