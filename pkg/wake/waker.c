/* The waker as the engine sees it. */
#include <stdio.h>

#include "base/task.h"
#include "objects/scale_policy.h"
#include "wake/routes.h"

struct waker *waker_start(const struct engine_env *env, const struct settings *settings, waker_callback *callback,
                          void *context) {
    struct waker *waker = HEAP_NEW(struct waker);
    *waker = (struct waker){.env = env,
                            .callback = callback,
                            .context = context,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .settings = settings_retain(settings)};
    waker->task = task_start("waker", waker_run, waker);
    return waker;
}

void waker_configure(struct waker *waker, const struct settings *settings) {
    pthread_mutex_lock(&waker->lock);
    const struct settings *outdated = waker->settings;
    waker->settings = settings_retain(settings);
    waker_configure_relay(waker);
    pthread_mutex_unlock(&waker->lock);
    settings_release(outdated);
}

static void set_sleeping(struct wake_route *route, bool sleeping) {
    if (route->proxy && sleeping != route->sleeping) proxy_set_sleeping(route->proxy, sleeping);
    route->sleeping = sleeping;
}

static bool same_object(const struct record *a, const struct record *b) {
    return text_equal(a->uid, b->uid) && text_equal(a->name, b->name) && a->generation == b->generation;
}

void waker_request(struct waker *waker, const struct route_request *request) {
    pthread_mutex_lock(&waker->lock);
    struct wake_route *route = map_get(&waker->routes, request->policy->key);
    if (!route) {
        route = HEAP_NEW(struct wake_route);
        route->key = heap_copy(request->policy->key);
        map_put(&waker->routes, route->key, route);
    }
    const struct route_spec *known = &route->spec;
    bool rerouted = !known->policy || known->route != request->route || !text_equal(known->service, request->service);
    if (rerouted || !same_object(known->policy, request->policy) ||
        !same_object(&known->target->meta, &request->target->meta)) {
        if (rerouted) route->published = false;
        bool bypasses = ((const struct scale_policy *)request->policy)->wake_bypasses_network_policy;
        route_spec_copy(&route->spec, &(struct route_spec){.policy = request->policy,
                                                           .target = request->target,
                                                           .service = (char *)request->service,
                                                           .route = request->route,
                                                           .bypasses_network_policy = bypasses,
                                                           .revision = known->revision + rerouted});
        task_wake(waker->task);
    }
    set_sleeping(route, request->target->replicas == 0);
    pthread_mutex_unlock(&waker->lock);
}

void waker_forget(struct waker *waker, const char *policy_key) {
    pthread_mutex_lock(&waker->lock);
    struct wake_route *route = map_get(&waker->routes, policy_key);
    if (route && route->spec.policy) {
        route_spec_copy(&route->spec, &(struct route_spec){.revision = route->spec.revision + 1});
        route->published = false;
        route->problem[0] = 0;
        set_sleeping(route, false);
        task_wake(waker->task);
    }
    pthread_mutex_unlock(&waker->lock);
}

void waker_sweep(struct waker *waker) {
    waker->sweep_asked = true;
    task_wake(waker->task);
}

void waker_read(struct waker *waker, const char *policy_key, struct wake_state *state) {
    *state = (struct wake_state){0};
    pthread_mutex_lock(&waker->lock);
    const struct wake_route *route = map_get(&waker->routes, policy_key);
    if (route) {
        struct proxy_counts counts = route->proxy ? proxy_read(route->proxy) : (struct proxy_counts){0};
        *state = (struct wake_state){.published = route->published,
                                     .held = counts.held - counts.held_left,
                                     .relayed = counts.relayed - counts.relayed_left,
                                     .half_closed = counts.relayed_left,
                                     .accepted = counts.accepted,
                                     .last_cold_start = counts.last_cold_start};
        for (size_t why = 0; why < REFUSAL_COUNT; why++) state->refused += counts.refused[why];
        snprintf(state->problem, sizeof state->problem, "%s", route->problem);
    }
    pthread_mutex_unlock(&waker->lock);
}
