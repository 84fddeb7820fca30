/* Leading a Service to this process. */
#include "base/clock.h"
#include "wake/routes.h"
#include "wake/wake_up.h"

/* Past this many, the cause is not that the ports are taken. */
enum { MAX_FAILED_BINDS = 200 };

void sync_use_port(struct sync_pass *pass, int port) {
    port_set_add(&pass->ports_in_use, port);
    port_set_add(&pass->waker->ports->recent, port);
}

/* Asks again only when the Service or the target has changed. While the answer is unknown, the last one stands. */
static bool check_selection(struct sync_pass *pass, struct wake_route *route, const struct service *service,
                            struct error *err) {
    const struct workload *target = route->followed.target;
    uint64_t inputs =
        str_hash(str_of(arena_printf(&pass->arena, "%s %s %s %ld %d", service->meta.version, target->meta.uid,
                                     target->meta.name, target->meta.generation, route->followed.route)));
    if (inputs != route->selection_checked) {
        bool selects = service_check_selects(pass->waker->env->kube, service, target, err);
        bool answered = selects || err->kind == ERROR_INVALID;
        if (!answered && err->kind != ERROR_NOT_FOUND && !route->selection_checked) return false;
        if (answered || err->kind == ERROR_NOT_FOUND)
            route->selection_checked = inputs;
        else
            sync_again_at(pass, pass->now + LONGEST_RETRY);
        if (answered) {
            free(route->selection_problem);
            route->selection_problem = selects ? NULL : heap_copy(err->message);
        }
    }
    return !route->selection_problem || error_set(err, ERROR_INVALID, "%s", route->selection_problem);
}

static bool check_addresses(const struct waker *waker, const struct service *service, struct error *err) {
    for (enum ip_family family = IPV4; family < FAMILY_COUNT; family++)
        if (service->families[family] && !*waker->addresses[family].text)
            return error_set(
                err, ERROR_INVALID,
                "the controller has no %s address for Service %s to lead to; run it in a pod that has one, "
                "or give it --advertise-address",
                family_name(family), service->meta.name);
    return true;
}

/* The port that an earlier process used for this port of this Service, unless another Service claims it too. */
static int inherited_port(const struct sync_pass *pass, const struct slice *wanted, const char *port_name) {
    int port = slice_port(snapshot_find(&pass->slices, wanted->meta.namespace, wanted->meta.name), port_name);
    SNAPSHOT_EACH (struct slice, other, &pass->slices) {
        if (text_equal(other->meta.namespace, wanted->meta.namespace) && text_equal(other->service, wanted->service))
            continue;
        for (size_t i = 0; port && i < other->port_count; i++)
            if (other->ports[i].number == port) return 0;
    }
    return port;
}

/* Returns the listener's port, or 0. The search starts at random, so that a new process seldom takes a port which the
 * last one gave up just before it ended. */
static int open_listener(struct sync_pass *pass, struct wake_route *route, const struct service *service,
                         const struct slice *wanted, const char *port_name, struct error *err) {
    int first = (int)pass->settings->wake_first_port,
        count = (int)MIN(pass->settings->wake_port_count, UINT16_MAX + 1 - first);
    int port = inherited_port(pass, wanted, port_name), start = (int)random_below((uint64_t)count), failures = 0;
    if (port >= first && port < first + count && proxy_add_listener(route->proxy, service, port_name, port, err))
        return port;
    error_set(err, ERROR_FAILED, "no port from %d to %d is free; raise --wake-port-count", first, first + count - 1);
    for (int i = 0; i < count && failures < MAX_FAILED_BINDS; i++) {
        port = first + (start + i) % count;
        if (port_history_has(pass->waker->ports, port)) continue;
        struct error failure;
        if (proxy_add_listener(route->proxy, service, port_name, port, &failure)) return port;
        failures = failure.kind == ERROR_EXISTS ? failures + 1 : MAX_FAILED_BINDS;
        if (failures == MAX_FAILED_BINDS) *err = failure;
    }
    return 0;
}

static bool publish_family(struct sync_pass *pass, struct wake_route *route, const struct service *service,
                           enum ip_family family, struct error *err) {
    struct waker *waker = pass->waker;
    const struct route_spec *spec = &route->followed;
    struct slice wanted = {.meta = {.namespace = service->meta.namespace,
                                    .name = slice_name(&pass->arena, spec->service, spec->policy->name, family)},
                           .service = spec->service,
                           .service_uid = service->meta.uid,
                           .policy = spec->policy->name,
                           .target = wake_up_target(spec->target->resource, spec->target->meta.name),
                           .address = waker->addresses[family].text,
                           .node = waker->env->node_name,
                           .ports = ARENA_ARRAY(&pass->arena, struct named_port, service->port_count)};
    for (size_t i = 0; i < service->port_count; i++) {
        const char *name = service->ports[i].name;
        int port = proxy_find_listener(route->proxy, spec->service, name);
        if (!port) port = open_listener(pass, route, service, &wanted, name, err);
        if (!port) return false;
        sync_use_port(pass, port);
        wanted.ports[wanted.port_count++] = (struct named_port){name, port};
    }
    const struct slice *present = snapshot_find(&pass->slices, wanted.meta.namespace, wanted.meta.name);
    return (present && !route->must_write && slice_equal(&wanted, present)) ||
           slice_apply(waker->env->kube, waker->slices, &wanted, err) ||
           error_wrap(err, "cannot lead Service %s to the controller", spec->service);
}

static bool publish(struct sync_pass *pass, struct wake_route *route, const struct service *service,
                    struct error *err) {
    bool usable = service_check(service, route->followed.service, err) && check_addresses(pass->waker, service, err) &&
                  check_selection(pass, route, service, err) && route_check_guards(pass, route, service, err);
    for (enum ip_family family = IPV4; family < FAMILY_COUNT; family++)
        route->families[family] = (usable || err->kind != ERROR_INVALID) && service && service->families[family];
    if (!usable || !route->followed.route) return usable;
    for (enum ip_family family = IPV4; family < FAMILY_COUNT; family++)
        if (route->families[family] && !publish_family(pass, route, service, family, err)) return false;
    route->must_write = false;
    return true;
}

void route_publish(struct sync_pass *pass, struct wake_route *route) {
    const struct route_spec *spec = &route->followed;
    if (!spec->policy) return;
    if (pass->now >= route->retry_at) {
        const struct service *service = cache_get(pass->waker->services, spec->policy->namespace, spec->service);
        struct error err = {0};
        bool ok = publish(pass, route, service, &err);
        /* A Service that is wrong stays so until it changes, and that starts a pass. */
        bool waits_for_change = !route->families[IPV4] && !route->families[IPV6];
        route->failures = ok || waits_for_change ? 0 : route->failures + 1;
        route->retry_at =
            route->failures ? clock_now() + backoff_delay(route->failures - 1, FIRST_RETRY, LONGEST_RETRY) : 0;
        route_announce(pass->waker, route, ok && spec->route, ok ? "" : err.message);
        record_release(service);
    }
    if (route->retry_at) sync_again_at(pass, route->retry_at);
}
