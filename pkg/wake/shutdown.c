/* Stopping the waker without losing the connections that it has, or those still on their way to it. */
#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "engine/workqueue.h"
#include "wake/routes.h"
#include "wake/wake_up.h"

/* For every kube-proxy to learn that a slice has changed. */
#define PROPAGATION (2 * TIME_SECOND)
#define DRAIN_STEP (TIME_SECOND / 4)
enum { DELETING_WORKERS = 8, LEASE_RETRIES_AWAITED = 2 };

struct slice_removal {
    struct waker *waker;
    struct snapshot slices;
};

static void remove_slice(void *context, size_t index) {
    const struct slice_removal *removal = context;
    struct waker *waker = removal->waker;
    const struct slice *slice = (const struct slice *)removal->slices.items[index];
    struct buf key = {0};
    buf_printf(&key, "%s/%s", slice->meta.namespace, slice->policy);
    const struct wake_route *route = map_get(&waker->routes, key.ptr);
    buf_release(&key);
    /* A slice with no route stays, so that a successor wakes its workload before withdrawing it. */
    if (!route || (route->spec.policy && waker->stopped_for != ENGINE_DISABLED)) return;
    struct error err;
    if (!slice_delete(waker->env->kube, slice, &err))
        log_warning("cannot withdraw EndpointSlice %s: %s; delete it with kubectl", slice->meta.key, err.message);
}

void waker_stop(struct waker *waker, enum engine_stop why) {
    pthread_mutex_lock(&waker->lock);
    struct task *task = waker->task;
    waker->task = task_current();
    waker->stopped = true;
    pthread_mutex_unlock(&waker->lock);
    task_finish(task);
    waker->stopped_for = why;
    if (!waker->slices || why == ENGINE_DEPOSED) return;
    struct slice_removal removal = {.waker = waker, .slices = cache_snapshot(waker->slices, NULL)};
    workqueue_for_each(removal.slices.len, DELETING_WORKERS, remove_slice, &removal);
    snapshot_release(&removal.slices);
}

/* The successor cannot know of a connection that we hold. Going from zero to one is safe without the Lease. */
static void wake_without_lease(struct waker *waker, const struct wake_route *route) {
    const struct workload *target = route->spec.target;
    struct error err;
    wake_up(waker->env->kube,
            &(struct wake_up){.namespace = target->meta.namespace,
                              .target = wake_up_target(target->resource, target->meta.name),
                              .why = "a connection arrived during shutdown",
                              .unfenced = true},
            &err);
}

/* Returns how many connections are open. */
static int64_t serve_remaining(struct waker *waker) {
    int64_t open = 0;
    MAP_EACH (entry, &waker->routes) {
        struct wake_route *route = entry->value;
        if (!route->proxy) continue;
        if (waker->listed) proxy_follow(route->proxy, waker->services);
        struct proxy_counts counts = proxy_read(route->proxy);
        open += counts.held + counts.relayed;
        if (!counts.waiting_since || !route->spec.policy || waker->stopped_for != ENGINE_SHUTDOWN ||
            clock_now() < route->retry_at)
            continue;
        route->retry_at = clock_now() + TIME_SECOND;
        wake_without_lease(waker, route);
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

/* With leader election a successor may be standing by, so the listeners stay open until it has had time to take over.
 */
static void drain(struct waker *waker) {
    const struct settings *settings = waker->settings;
    bool hands_over = settings->leader_elect && waker->stopped_for == ENGINE_SHUTDOWN;
    int64_t successor_due =
        hands_over ? clock_now() + LEASE_RETRIES_AWAITED * settings->lease_retry_period + PROPAGATION : 0;
    int64_t open, linger_until = 0;
    do {
        if (clock_now() < successor_due && any_slice_leads_here(waker)) linger_until = clock_now() + PROPAGATION;
        open = serve_remaining(waker);
    } while ((open || clock_now() < linger_until) && task_idle(clock_now() + DRAIN_STEP));
    if (open) log_warning("closing %ld connection%s that outlasted shutdown-grace-period", open, plural(open));
}

void waker_finish(struct waker *waker) {
    if (!waker->stopped) waker_stop(waker, ENGINE_DEPOSED);
    if (waker->relay) drain(waker);
    relay_finish(waker->relay);
    /* The listener of Services reads the Ingresses, so it goes first. */
    struct cache *caches[] = {waker->services, waker->slices, waker->ingresses};
    for (size_t i = 0; waker->slices && i < COUNT(caches); i++) {
        cache_unsubscribe(caches[i], waker);
        caches_release(waker->env->caches, caches[i]);
    }
    for (size_t i = 0; i < waker->network_policies.len; i++) cache_unsubscribe(waker->network_policies.items[i], waker);
    policy_caches_close(&waker->network_policies, waker->env->caches);
    MAP_EACH (entry, &waker->routes) route_free(entry->value);
    map_release(&waker->routes);
    settings_release(waker->settings);
    free(waker->ports);
    free(waker);
}
