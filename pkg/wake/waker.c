/* The waker as the engine sees it. */
#include <stdio.h>

#include "base/task.h"
#include "wake/waker_state.h"

struct waker *waker_start(const struct engine_env *env, const struct settings *settings, waker_callback *callback,
                          void *context) {
    struct waker *waker = HEAP_NEW(struct waker);
    *waker = (struct waker){.env = env,
                            .callback_lock = PTHREAD_MUTEX_INITIALIZER,
                            .callback = callback,
                            .context = context,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .settings = settings_retain(settings)};
    waker->task = task_start("waker", waker_run, waker);
    return waker;
}

void waker_configure_relay(struct waker *waker) {
    const struct settings *settings = waker->settings;
    struct relay_settings chosen = {{settings->wake_max_per_service, settings->wake_max_connections},
                                    settings->wake_hold_timeout};
    if (waker->relay) relay_configure(waker->relay, &chosen);
}

void waker_configure(struct waker *waker, const struct settings *settings) {
    pthread_mutex_lock(&waker->lock);
    const struct settings *outdated = waker->settings;
    waker->settings = settings_retain(settings);
    waker_configure_relay(waker);
    pthread_mutex_unlock(&waker->lock);
    settings_release(outdated);
}

void waker_notify(struct waker *waker, const char *key) {
    pthread_mutex_lock(&waker->callback_lock);
    if (waker->callback) waker->callback(waker->context, key);
    pthread_mutex_unlock(&waker->callback_lock);
}

void wish_copy(struct size_goal *to, const struct size_goal *from) {
    struct size_goal outdated = *to;
    *to = *from;
    if (to->policy) {
        record_retain(to->policy);
        record_retain(to->target);
        to->service = heap_copy(to->service);
    }
    record_release(outdated.policy);
    record_release(outdated.target);
    free(outdated.service);
}

void route_free(struct route *route) {
    wish_copy(&route->size_goal, &(struct size_goal){0});
    wish_copy(&route->followed, &(struct size_goal){0});
    free(route->selection_problem);
    free(route->key);
    free(route);
}

static void set_sleeping(struct route *route, bool sleeping) {
    if (route->gate && sleeping != route->sleeping) gate_set_sleeping(route->gate, sleeping);
    route->sleeping = sleeping;
}

static bool same_object(const struct record *a, const struct record *b) {
    return text_equal(a->uid, b->uid) && text_equal(a->name, b->name) && a->generation == b->generation;
}

void waker_wish(struct waker *waker, const struct wake_wish *size_goal) {
    pthread_mutex_lock(&waker->lock);
    struct route *route = map_get(&waker->routes, size_goal->policy->key);
    if (!route) {
        route = HEAP_NEW(struct route);
        route->key = heap_copy(size_goal->policy->key);
        map_put(&waker->routes, route->key, route);
    }
    const struct size_goal *known = &route->size_goal;
    bool rerouted =
        !known->policy || known->route != size_goal->route || !text_equal(known->service, size_goal->service);
    if (rerouted || !same_object(known->policy, size_goal->policy) ||
        !same_object(&known->target->meta, &size_goal->target->meta)) {
        if (rerouted) route->published = false;
        wish_copy(&route->size_goal,
                  &(struct size_goal){size_goal->policy, size_goal->target, (char *)size_goal->service,
                                      size_goal->route, known->revision + rerouted});
        task_wake(waker->task);
    }
    set_sleeping(route, size_goal->target->replicas == 0);
    pthread_mutex_unlock(&waker->lock);
}

void waker_forget(struct waker *waker, const char *policy_key) {
    pthread_mutex_lock(&waker->lock);
    struct route *route = map_get(&waker->routes, policy_key);
    if (route && route->size_goal.policy) {
        wish_copy(&route->size_goal, &(struct size_goal){.revision = route->size_goal.revision + 1});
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
    const struct route *route = map_get(&waker->routes, policy_key);
    if (route) {
        struct gate_counts counts = route->gate ? gate_read(route->gate) : (struct gate_counts){0};
        *state = (struct wake_state){route->published, counts.held, counts.relayed, counts.accepted,
                                     .last_cold_start = counts.last_cold_start};
        for (size_t why = 0; why < REFUSAL_COUNT; why++) state->refused += counts.refused[why];
        snprintf(state->problem, sizeof state->problem, "%s", route->problem);
    }
    pthread_mutex_unlock(&waker->lock);
}
