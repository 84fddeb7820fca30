/* Leading a Service to this process. */
#include <stdio.h>

#include "base/clock.h"
#include "base/task.h"
#include "horizontal/policy.h"
#include "wake/waker_state.h"

/* Past this many, the cause is not that the ports are taken. */
enum { MAX_FAILED_BINDS = 200 };

void route_announce(struct waker *waker, struct route *route, bool published, const char *problem) {
    char text[sizeof route->problem];
    snprintf(text, sizeof text, "%s", problem);
    pthread_mutex_lock(&waker->lock);
    bool changed = route->size_goal.policy && route->size_goal.revision == route->followed.revision &&
                   !task_stopping() && (route->published != published || !text_equal(route->problem, text));
    if (changed) {
        route->published = published;
        memcpy(route->problem, text, sizeof text);
    }
    pthread_mutex_unlock(&waker->lock);
    if (!changed) return;
    waker_notify(waker, route->key);
    if (*problem)
        events_post(waker->env->events, &kube_scale_policies, route->followed.policy, EVENT_WARNING, "NoWakeRoute",
                    "%s", problem);
}

void round_use_port(struct round *round, int port) {
    port_set_add(&round->ports_in_use, port);
    port_set_add(&round->waker->ports->recent, port);
}

/* Asks again only when the Service or the target has changed. While the answer is unknown, the last one stands. */
static bool check_selection(struct round *round, struct route *route, const struct service *service,
                            struct error *err) {
    const struct workload *target = route->followed.target;
    uint64_t inputs =
        str_hash(str_of(arena_printf(&round->arena, "%s %s %s %ld %d", service->meta.version, target->meta.uid,
                                     target->meta.name, target->meta.generation, route->followed.route)));
    if (inputs != route->selection_checked) {
        bool selects = service_check_selects(round->waker->env->kube, service, target, err);
        bool answered = selects || err->kind == ERROR_INVALID;
        if (!answered && err->kind != ERROR_NOT_FOUND && !route->selection_checked) return false;
        if (answered || err->kind == ERROR_NOT_FOUND)
            route->selection_checked = inputs;
        else
            round_again_at(round, round->now + LONGEST_RETRY);
        if (answered) {
            free(route->selection_problem);
            route->selection_problem = selects ? NULL : heap_copy(err->message);
        }
    }
    return !route->selection_problem || error_set(err, ERROR_INVALID, "%s", route->selection_problem);
}

static bool check_addresses(const struct waker *waker, const struct service *service, struct error *err) {
    for (enum family family = IPV4; family < FAMILY_COUNT; family++)
        if (service->families[family] && !*waker->addresses[family].text)
            return error_set(
                err, ERROR_INVALID,
                "the controller has no %s address for Service %s to lead to; run it in a pod that has one, "
                "or give it --advertise-address",
                family_name(family), service->meta.name);
    return true;
}

/* The port that an earlier process used for this port of this Service, unless another Service claims it too. */
static int inherited_port(const struct round *round, const struct slice *wanted, const char *port_name) {
    int port = slice_port(snapshot_find(&round->slices, wanted->meta.namespace, wanted->meta.name), port_name);
    SNAPSHOT_EACH (struct slice, other, &round->slices) {
        if (text_equal(other->meta.namespace, wanted->meta.namespace) && text_equal(other->service, wanted->service))
            continue;
        for (size_t i = 0; port && i < other->port_count; i++)
            if (other->ports[i].number == port) return 0;
    }
    return port;
}

/* Returns the door's port, or 0. The search starts at random, so that a new process seldom takes a port which the last
 * one gave up just before it ended. */
static int open_door(struct round *round, struct route *route, const struct service *service,
                     const struct slice *wanted, const char *port_name, struct error *err) {
    int first = (int)round->settings->wake_first_port,
        count = (int)MIN(round->settings->wake_port_count, UINT16_MAX + 1 - first);
    int port = inherited_port(round, wanted, port_name), start = (int)random_below((uint64_t)count), failures = 0;
    if (port >= first && port < first + count && gate_add_door(route->gate, service, port_name, port, err)) return port;
    error_set(err, ERROR_FAILED, "no port from %d to %d is free; raise --wake-port-count", first, first + count - 1);
    for (int i = 0; i < count && failures < MAX_FAILED_BINDS; i++) {
        port = first + (start + i) % count;
        if (port_history_has(round->waker->ports, port)) continue;
        struct error failure;
        if (gate_add_door(route->gate, service, port_name, port, &failure)) return port;
        failures = failure.kind == ERROR_EXISTS ? failures + 1 : MAX_FAILED_BINDS;
        if (failures == MAX_FAILED_BINDS) *err = failure;
    }
    return 0;
}

static bool publish_family(struct round *round, struct route *route, const struct service *service, enum family family,
                           struct error *err) {
    struct waker *waker = round->waker;
    const struct size_goal *size_goal = &route->followed;
    struct slice wanted = {
        .meta = {.namespace = service->meta.namespace,
                 .name = slice_name(&round->arena, size_goal->service, size_goal->policy->name, family)},
        .service = size_goal->service,
        .service_uid = service->meta.uid,
        .policy = size_goal->policy->name,
        .target = {size_goal->target->resource->api_version, size_goal->target->resource->kind,
                   size_goal->target->meta.name},
        .address = waker->addresses[family].text,
        .node = waker->env->node_name,
        .ports = ARENA_ARRAY(&round->arena, struct named_port, service->port_count)};
    for (size_t i = 0; i < service->port_count; i++) {
        const char *name = service->ports[i].name;
        int port = gate_find_door(route->gate, size_goal->service, name);
        if (!port) port = open_door(round, route, service, &wanted, name, err);
        if (!port) return false;
        round_use_port(round, port);
        wanted.ports[wanted.port_count++] = (struct named_port){name, port};
    }
    const struct slice *present = snapshot_find(&round->slices, wanted.meta.namespace, wanted.meta.name);
    return (present && !route->must_write && slice_equal(&wanted, present)) ||
           slice_apply(waker->env->kube, waker->slices, &wanted, err) ||
           error_wrap(err, "cannot lead Service %s to the controller", size_goal->service);
}

static bool publish(struct round *round, struct route *route, const struct service *service, struct error *err) {
    bool usable = service_check(service, route->followed.service, err) && check_addresses(round->waker, service, err) &&
                  check_selection(round, route, service, err);
    for (enum family family = IPV4; family < FAMILY_COUNT; family++)
        route->families[family] = (usable || err->kind != ERROR_INVALID) && service && service->families[family];
    if (!usable || !route->followed.route) return usable;
    for (enum family family = IPV4; family < FAMILY_COUNT; family++)
        if (route->families[family] && !publish_family(round, route, service, family, err)) return false;
    route->must_write = false;
    return true;
}

void route_publish(struct round *round, struct route *route) {
    const struct size_goal *size_goal = &route->followed;
    if (!size_goal->policy) return;
    if (round->now >= route->retry_at) {
        const struct service *service =
            cache_get(round->waker->services, size_goal->policy->namespace, size_goal->service);
        struct error err = {0};
        bool ok = publish(round, route, service, &err);
        /* A Service that is wrong stays so until it changes, and that starts a round. */
        bool waits_for_change = !route->families[IPV4] && !route->families[IPV6];
        route->failures = ok || waits_for_change ? 0 : route->failures + 1;
        route->retry_at =
            route->failures ? clock_now() + backoff_delay(route->failures - 1, FIRST_RETRY, LONGEST_RETRY) : 0;
        route_announce(round->waker, route, ok && size_goal->route, ok ? "" : err.message);
        record_release(service);
    }
    if (route->retry_at) round_again_at(round, route->retry_at);
}
