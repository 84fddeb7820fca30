/* The waker's task: each pass makes the slices and the listening ports agree with the engine's requests. */
#include "base/clock.h"
#include "base/task.h"
#include "net/socket.h"
#include "objects/scale_policy.h"
#include "wake/load_balancer.h"
#include "wake/routes.h"

#define REPORT_INTERVAL (10 * TIME_SECOND)

static void on_change(void *context, UNUSED const void *before, UNUSED const void *after) {
    struct waker *waker = context;
    pthread_mutex_lock(&waker->lock);
    task_wake(waker->task);
    pthread_mutex_unlock(&waker->lock);
}

static void on_guard_change(void *context, const void *before, const void *after) {
    ((struct waker *)context)->guard_changes++;
    on_change(context, before, after);
}

static bool may_have_balancer(const struct waker *waker, const struct service *service) {
    if (!service) return false;
    struct snapshot ingresses = cache_snapshot(waker->ingresses, service->meta.namespace);
    bool has_ingress = ingresses.len > 0;
    snapshot_release(&ingresses);
    return has_ingress || service->is_load_balancer || service->balancer_sign;
}

/* Most Services matter only to their own route, which sees their version. */
static void on_service_change(void *context, const void *before, const void *after) {
    struct waker *waker = context;
    if ((!before && !after) || may_have_balancer(waker, before) || may_have_balancer(waker, after))
        waker->guard_changes++;
    on_change(context, before, after);
}

static void on_proxy_events(void *context, const char *key, unsigned events) {
    struct waker *waker = context;
    if (events & PROXY_ARRIVAL) waker->callback(waker->context, key);
    pthread_mutex_lock(&waker->lock);
    struct wake_route *route = map_get(&waker->routes, key);
    bool may_be_over = route && !route->spec.policy && events & PROXY_EMPTIED;
    /* A flood must not keep this task busy, so it hears of refusals once for each report. */
    bool first_refusal = route && events & PROXY_REFUSAL && !route->report_due;
    if (first_refusal) route->report_due = true;
    if (may_be_over || first_refusal || waker->stopped) task_wake(waker->task);
    pthread_mutex_unlock(&waker->lock);
}

static void note_address(struct waker *waker, struct str ip) {
    struct address address;
    if (address_parse(ip, 0, &address))
        waker->addresses[address.any.sa_family == AF_INET ? IPV4 : IPV6] = address_text(&address);
}

/* POD_IP holds one family only; a dual-stack pod's other address is in its status. */
static void learn_addresses(struct sync_pass *pass) {
    struct waker *waker = pass->waker;
    const struct engine_env *env = waker->env;
    const char *given = pass->settings->advertise_address;
    struct str rest = str_of(text_or(given, env->pod_ip)), item;
    while (str_next(&rest, ',', &item)) note_address(waker, item);
    waker->addresses_known = true;
    if (*given || !*env->pod_name || !*env->pod_namespace) return;
    struct error err;
    const struct json *pod = kube_get(
        env->kube, &pass->arena, kube_path(&pass->arena, &kube_pods, env->pod_namespace, env->pod_name, NULL), &err);
    JSON_EACH (entry, json_at(pod, "status.podIPs")) note_address(waker, str_of(json_text(entry, "ip")));
    waker->addresses_known =
        json_at(pod, "status.podIPs") || (!pod && (err.kind == ERROR_FORBIDDEN || err.kind == ERROR_NOT_FOUND));
    if (!waker->addresses_known) sync_again_at(pass, pass->now + LONGEST_RETRY);
}

static struct cache *watch(struct waker *waker, struct cache_source source, cache_listener *listener) {
    struct cache *cache = caches_acquire(waker->env->caches, &source);
    cache_subscribe(cache, listener, waker);
    return cache;
}

static bool prepare(struct sync_pass *pass, struct error *err) {
    struct waker *waker = pass->waker;
    if (!waker->slices) {
        const char *namespace = waker->env->namespace;
        struct policy_caches *policies = &waker->network_policies;
        if (!policy_caches_open(policies, waker->env->kube, waker->env->caches, namespace, err)) return false;
        for (size_t i = 0; i < policies->len; i++) cache_subscribe(policies->items[i], on_guard_change, waker);
        waker->ingresses = watch(waker, ingress_source(namespace), on_guard_change);
        waker->services = watch(waker, service_source(namespace), on_service_change);
        waker->slices = watch(waker, slice_source(namespace), on_change);
        waker->ports = HEAP_NEW(struct port_history);
    }
    if (!waker->addresses_known) learn_addresses(pass);
    if (!waker->relay) {
        struct relay *relay = relay_start(waker->env->pods, &waker->network_policies, on_proxy_events, waker, err);
        if (!relay) return false;
        pthread_mutex_lock(&waker->lock);
        waker->relay = relay;
        waker_configure_relay(waker);
        pthread_mutex_unlock(&waker->lock);
    }
    /* Once listed, the last known state serves through an outage: the routes that are in place still work. */
    waker->listed = waker->listed || (cache_ready(waker->slices, err) && cache_ready(waker->services, err));
    return waker->listed;
}

static bool drop_if_over(void *value, UNUSED void *context) {
    struct wake_route *route = value;
    bool over = !route->spec.policy && (!route->proxy || proxy_close_if_idle(route->proxy));
    if (over) route_free(route);
    return over;
}

static void take_specs(struct sync_pass *pass) {
    struct waker *waker = pass->waker;
    pthread_mutex_lock(&waker->lock);
    pass->settings = settings_retain(waker->settings);
    map_drop_if(&waker->routes, drop_if_over, NULL);
    MAP_EACH (entry, &waker->routes) {
        struct wake_route *route = entry->value;
        if (route->followed.revision != route->spec.revision)
            route->retry_at = route->ready_check_at = route->ready_checks = 0;
        route_spec_copy(&route->followed, &route->spec);
        map_put(&pass->routes, route->key, route);
    }
    pthread_mutex_unlock(&waker->lock);
}

static void open_proxy(struct waker *waker, struct wake_route *route) {
    pthread_mutex_lock(&waker->lock);
    route->proxy = proxy_open(waker->relay, route->key);
    proxy_set_sleeping(route->proxy, route->sleeping);
    pthread_mutex_unlock(&waker->lock);
}

static void report_refusals(struct sync_pass *pass, struct wake_route *route) {
    static const char *const causes[REFUSAL_COUNT] = {
        "the Service is at its limit; raise wake-max-connections-per-service",
        "the controller is at its limit; raise wake-max-connections, or its limit of open files",
        "no pod took them in time; check why the pods are not ready, or raise wake-hold-timeout",
        "the Service is gone, or it or its pods lack that port",
        "a NetworkPolicy isolates the pods, and the policy does not set wakeBypassesNetworkPolicy",
        "their clients had stopped sending, and gave way to new ones at a limit"};
    struct waker *waker = pass->waker;
    bool too_soon = pass->now < route->report_at;
    pthread_mutex_lock(&waker->lock);
    bool due = route->report_due;
    route->report_due = due && too_soon;
    pthread_mutex_unlock(&waker->lock);
    if (due && too_soon) sync_again_at(pass, route->report_at);
    if (!due || too_soon || !route->followed.policy) return;
    route->report_at = pass->now + REPORT_INTERVAL;
    struct proxy_counts counts = proxy_read(route->proxy);
    for (size_t why = 0; why < REFUSAL_COUNT; why++) {
        if (counts.refused[why] > route->reported[why])
            events_post(waker->env->events, &kube_scale_policies, route->followed.policy, EVENT_WARNING,
                        "ConnectionsRefused", "closed connections to Service %s: %s", route->followed.service,
                        causes[why]);
        route->reported[why] = counts.refused[why];
    }
}

static void note_ports(struct sync_pass *pass) {
    port_history_age(pass->waker->ports, pass->now, pass->settings->wake_port_quarantine);
    SNAPSHOT_EACH (struct slice, slice, &pass->slices)
        for (size_t i = 0; i < slice->port_count; i++) sync_use_port(pass, slice->ports[i].number);
}

static bool follow_specs(struct sync_pass *pass, struct error *err) {
    struct waker *waker = pass->waker;
    if (!prepare(pass, err)) {
        MAP_EACH (entry, &pass->routes) route_announce(waker, entry->value, false, err->message);
        return false;
    }
    pass->guard_changes = waker->guard_changes;
    pass->slices = cache_snapshot(waker->slices, NULL);
    note_ports(pass);
    MAP_EACH (entry, &pass->routes) {
        struct wake_route *route = entry->value;
        if (!route->proxy) open_proxy(waker, route);
        proxy_follow(route->proxy, waker->services);
        if (route->followed.policy) proxy_set_bypass(route->proxy, route->followed.bypasses_network_policy);
        route_publish(pass, route);
        report_refusals(pass, route);
    }
    relay_keep_ports(waker->relay, &pass->ports_in_use, pass->settings->wake_port_quarantine);
    return withdraw_slices(pass, err);
}

/* While no policy wakes, one list is all that the waker costs. A role that may not list slices cannot have left any. */
static bool sweep_once(struct sync_pass *pass, struct error *err) {
    struct waker *waker = pass->waker;
    struct cache_source source = slice_source(waker->env->namespace);
    struct cache *slices = cache_list(waker->env->kube, &source);
    bool listed = cache_ready(slices, err);
    pass->slices = cache_snapshot(slices, NULL);
    cache_close(slices);
    return waker->swept =
               listed ? withdraw_slices(pass, err) : err->kind == ERROR_FORBIDDEN || err->kind == ERROR_NOT_FOUND;
}

static int64_t run_pass(struct waker *waker) {
    /* Read before the requests, so that all those made before the sweep was asked for are among them. */
    struct sync_pass pass = {.waker = waker, .may_sweep = waker->sweep_asked, .now = clock_now(), .next = TIME_NEVER};
    struct error err = {0};
    take_specs(&pass);
    bool ok = pass.routes.len || waker->slices ? follow_specs(&pass, &err)
                                               : !pass.may_sweep || waker->swept || sweep_once(&pass, &err);
    if (ok) {
        waker->failures = 0;
        once_clear(&waker->warning);
    } else if (!task_stopping()) {
        once_warn(&waker->warning, "%s", err.message);
        sync_again_at(&pass, clock_now() + backoff_delay(waker->failures++, FIRST_RETRY, LONGEST_RETRY));
    }
    snapshot_release(&pass.slices);
    map_release(&pass.routes);
    arena_release(&pass.arena);
    settings_release(pass.settings);
    return pass.next;
}

void waker_run(void *context) {
    for (int64_t next = TIME_NEVER; task_idle(next);) next = run_pass(context);
}
