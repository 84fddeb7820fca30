/* For a command that reads objects again whenever they change. */
#pragma once
#include "kube/cache.h"

struct cache_wait {
    struct kube *kube;
    struct kube_query query;
    int64_t deadline;    /* a clock_now() value */
    struct cache *watch; /* NULL until the first wait */
};

/* Returns when the objects may have changed, or after a second, since the user may not be allowed to watch them.
 * Returns false once the deadline has passed. Use it as: do read(); while (!done && wait_for_change(&wait)). */
bool wait_for_change(struct cache_wait *wait);
void wait_finish(struct cache_wait *wait);
