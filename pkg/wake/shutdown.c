/* Stopping the waker without losing the connections that it has, or those still on their way to it. */
#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "kube/scale.h"
#include "wake/waker_state.h"

/* For every kube-proxy to learn that a slice has changed. */
#define PROPAGATION (2 * TIME_SECOND)
#define DRAIN_STEP (TIME_SECOND / 4)
enum { DELETING_WORKERS = 8, LEASE_RETRIES_AWAITED = 2 };

struct removal {
    struct waker *waker;
    struct snapshot slices;
};

static void remove_slice(void *context, size_t index) {
    const struct removal *removal = context;
    struct waker *waker = removal->waker;
    const struct slice *slice = (const struct slice *)removal->slices.items[index];
    struct buf key = {0};
    buf_printf(&key, "%s/%s", slice->meta.namespace, slice->policy);
    const struct route *route = map_get(&waker->routes, key.ptr);
    buf_release(&key);
    /* A slice with no route stays, as the only record of a workload that may be asleep. */
    if (!route || (route->size_goal.policy && waker->stopped_for != ENGINE_DISABLED)) return;
    struct error err;
    if (!slice_delete(waker->env->kube, slice, &err))
        log_warning("cannot withdraw EndpointSlice %s: %s; delete it with kubectl", slice->meta.key, err.message);
}

void waker_stop(struct waker *waker, enum engine_stop why) {
    pthread_mutex_lock(&waker->callback_lock);
    waker->callback = NULL;
    pthread_mutex_unlock(&waker->callback_lock);
    pthread_mutex_lock(&waker->lock);
    struct task *task = waker->task;
    waker->task = task_current();
    waker->stopped = true;
    pthread_mutex_unlock(&waker->lock);
    task_finish(task);
    waker->stopped_for = why;
    if (!waker->slices || why == ENGINE_DEPOSED) return;
    struct removal removal = {waker, cache_snapshot(waker->slices, NULL)};
    task_parallel(removal.slices.len, DELETING_WORKERS, remove_slice, &removal);
    snapshot_release(&removal.slices);
}

/* The successor cannot know of a connection that we hold. Going from zero to one is safe without the Lease. */
static void wake_unled(struct waker *waker, const struct route *route) {
    const struct workload *target = route->size_goal.target;
    struct error err;
    if (scale_write(waker->env->kube,
                    &(struct scale_target){target->resource, target->meta.namespace, target->meta.name},
                    &(struct scale_change){.from = 0, .to = 1, .urgent = true, .unfenced = true}, &err))
        log_info("scaled %s %s from 0 to 1 for a connection that arrived during shutdown", target->resource->kind,
                 target->meta.key);
}

/* Returns how many connections are open. */
static int64_t serve_remaining(struct waker *waker) {
    int64_t open = 0;
    MAP_EACH (entry, &waker->routes) {
        struct route *route = entry->value;
        if (!route->gate) continue;
        if (waker->listed) gate_follow(route->gate, waker->services);
        struct gate_counts counts = gate_read(route->gate);
        open += counts.held + counts.relayed;
        if (!counts.waiting_since || !route->size_goal.policy || waker->stopped_for != ENGINE_SHUTDOWN ||
            clock_now() < route->retry_at)
            continue;
        route->retry_at = clock_now() + TIME_SECOND;
        wake_unled(waker, route);
    }
    return open;
}

static bool any_slice_leads_here(const struct waker *waker) {
    struct snapshot slices = cache_snapshot(waker->slices, NULL);
    bool any = false;
    SNAPSHOT_EACH (struct slice, slice, &slices) any |= waker_leads_here(waker, slice);
    snapshot_release(&slices);
    return any;
}

/* With leader election a successor may be standing by, so the doors stay open until it has had time to take over. */
static void drain(struct waker *waker) {
    const struct settings *settings = waker->settings;
    bool hands_over = settings->leader_elect && waker->stopped_for == ENGINE_SHUTDOWN;
    int64_t patience =
        hands_over ? clock_now() + LEASE_RETRIES_AWAITED * settings->lease_retry_period + PROPAGATION : 0;
    int64_t open, linger_until = 0;
    do {
        if (clock_now() < patience && any_slice_leads_here(waker)) linger_until = clock_now() + PROPAGATION;
        open = serve_remaining(waker);
    } while ((open || clock_now() < linger_until) && task_idle(clock_now() + DRAIN_STEP));
    if (open) log_warning("closing %ld connection%s that outlasted shutdown-grace-period", open, plural(open));
}

void waker_finish(struct waker *waker) {
    if (!waker->stopped) waker_stop(waker, ENGINE_DEPOSED);
    if (waker->relay) drain(waker);
    relay_finish(waker->relay);
    cache_close(waker->services);
    cache_close(waker->slices);
    MAP_EACH (entry, &waker->routes) route_free(entry->value);
    map_release(&waker->routes);
    settings_release(waker->settings);
    free(waker->ports);
    free(waker);
}
