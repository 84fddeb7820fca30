#include "engine/wait.h"

#include "base/clock.h"
#include "base/task.h"
#include "engine/caches.h"

bool wait_for_change(struct cache_wait *wait) {
    if (clock_now() >= wait->deadline) return false;
    if (wait->watch) return task_idle(MIN(wait->deadline, clock_now() + TIME_SECOND));
    /* The caller reads again, since its last reading is older than the watch. */
    wait->watch = caches_wake_on_change(wait->kube, wait->query);
    return true;
}

void wait_finish(struct cache_wait *wait) { cache_close(wait->watch); }
