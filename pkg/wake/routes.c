#include "wake/routes.h"

#include <stdio.h>

#include "base/task.h"
#include "objects/scale_policy.h"

void waker_configure_relay(struct waker *waker) {
    const struct settings *settings = waker->settings;
    struct relay_settings chosen = {
        .limits = {.per_service = settings->wake_max_per_service, .total = settings->wake_max_connections},
        .hold_timeout = settings->wake_hold_timeout};
    if (waker->relay) relay_configure(waker->relay, &chosen);
}

void route_spec_copy(struct route_spec *to, const struct route_spec *from) {
    struct route_spec outdated = *to;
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

void route_free(struct wake_route *route) {
    route_spec_copy(&route->spec, &(struct route_spec){0});
    route_spec_copy(&route->followed, &(struct route_spec){0});
    free(route->selection_problem);
    free(route->guards.problem);
    arena_release(&route->guards.arena);
    free(route->key);
    free(route);
}

void route_announce(struct waker *waker, struct wake_route *route, bool published, const char *problem) {
    char text[sizeof route->problem];
    snprintf(text, sizeof text, "%s", problem);
    pthread_mutex_lock(&waker->lock);
    bool changed = route->spec.policy && route->spec.revision == route->followed.revision && !task_stopping() &&
                   (route->published != published || !text_equal(route->problem, text));
    if (changed) {
        route->published = published;
        memcpy(route->problem, text, sizeof text);
    }
    pthread_mutex_unlock(&waker->lock);
    if (!changed) return;
    waker->callback(waker->context, route->key);
    if (*problem)
        events_post(waker->env->events, &kube_scale_policies, route->followed.policy, EVENT_WARNING, "NoWakeRoute",
                    "%s", problem);
}
