/* The waker's task: each round makes the slices and the listening ports agree with the engine's wishes. */
#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "horizontal/policy.h"
#include "net/socket.h"
#include "wake/waker_state.h"

#define REPORT_INTERVAL (10 * TIME_SECOND)

static void on_change(void *context, UNUSED const void *before, UNUSED const void *after) {
    struct waker *waker = context;
    pthread_mutex_lock(&waker->lock);
    task_wake(waker->task);
    pthread_mutex_unlock(&waker->lock);
}

static void on_gate_news(void *context, const char *key, unsigned news) {
    struct waker *waker = context;
    if (news & GATE_ARRIVAL) waker_notify(waker, key);
    pthread_mutex_lock(&waker->lock);
    struct route *route = map_get(&waker->routes, key);
    bool may_be_over = route && !route->size_goal.policy && news & GATE_EMPTIED;
    /* A flood must not keep this task busy, so it hears of refusals once for each report. */
    bool first_refusal = route && news & GATE_REFUSAL && !route->report_due;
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
static void learn_addresses(struct round *round) {
    struct waker *waker = round->waker;
    const struct engine_env *env = waker->env;
    const char *given = round->settings->advertise_address;
    struct str rest = str_of(text_or(given, env->pod_ip)), item;
    while (str_next(&rest, ',', &item)) note_address(waker, item);
    waker->addresses_known = true;
    if (*given || !*env->pod_name || !*env->pod_namespace) return;
    struct error err;
    const struct json *pod = kube_get(
        env->kube, &round->arena, kube_path(&round->arena, &kube_pods, env->pod_namespace, env->pod_name, NULL), &err);
    JSON_EACH (entry, json_at(pod, "status.podIPs")) note_address(waker, str_of(json_text(entry, "ip")));
    waker->addresses_known =
        json_at(pod, "status.podIPs") || (!pod && (err.kind == ERROR_FORBIDDEN || err.kind == ERROR_NOT_FOUND));
    if (!waker->addresses_known) round_again_at(round, round->now + LONGEST_RETRY);
}

static struct cache *watch(struct waker *waker, struct cache_source source) {
    struct cache *cache = cache_open(waker->env->kube, &source, true);
    cache_subscribe(cache, on_change, waker);
    return cache;
}

static bool prepare(struct round *round, struct error *err) {
    struct waker *waker = round->waker;
    if (!waker->slices) {
        waker->services = watch(waker, service_source(waker->env->namespace));
        waker->slices = watch(waker, slice_source(waker->env->namespace));
        waker->ports = HEAP_NEW(struct port_history);
    }
    if (!waker->addresses_known) learn_addresses(round);
    if (!waker->relay) {
        struct relay *relay = relay_start(waker->env->pods, on_gate_news, waker, err);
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
    struct route *route = value;
    bool over = !route->size_goal.policy && (!route->gate || gate_close_if_idle(route->gate));
    if (over) route_free(route);
    return over;
}

static void take_wishes(struct round *round) {
    struct waker *waker = round->waker;
    pthread_mutex_lock(&waker->lock);
    round->settings = settings_retain(waker->settings);
    map_drop_if(&waker->routes, drop_if_over, NULL);
    MAP_EACH (entry, &waker->routes) {
        struct route *route = entry->value;
        if (route->followed.revision != route->size_goal.revision)
            route->retry_at = route->relief_check_at = route->relief_checks = 0;
        wish_copy(&route->followed, &route->size_goal);
        map_put(&round->routes, route->key, route);
    }
    pthread_mutex_unlock(&waker->lock);
}

static void open_gate(struct waker *waker, struct route *route) {
    pthread_mutex_lock(&waker->lock);
    route->gate = gate_open(waker->relay, route->key);
    gate_set_sleeping(route->gate, route->sleeping);
    pthread_mutex_unlock(&waker->lock);
}

static void report_refusals(struct round *round, struct route *route) {
    static const char *const causes[REFUSAL_COUNT] = {
        "the Service is at its limit; raise wake-max-connections-per-service",
        "the controller is at its limit; raise wake-max-connections, or its limit of open files",
        "no pod took them in time; check why the pods are not ready, or raise wake-hold-timeout",
        "the Service is gone, or it or its pods lack that port"};
    struct waker *waker = round->waker;
    bool too_soon = round->now < route->report_at;
    pthread_mutex_lock(&waker->lock);
    bool due = route->report_due;
    route->report_due = due && too_soon;
    pthread_mutex_unlock(&waker->lock);
    if (due && too_soon) round_again_at(round, route->report_at);
    if (!due || too_soon || !route->followed.policy) return;
    route->report_at = round->now + REPORT_INTERVAL;
    struct gate_counts counts = gate_read(route->gate);
    for (size_t why = 0; why < REFUSAL_COUNT; why++) {
        if (counts.refused[why] > route->reported[why])
            events_post(waker->env->events, &kube_scale_policies, route->followed.policy, EVENT_WARNING,
                        "ConnectionsRefused", "closed connections to Service %s: %s", route->followed.service,
                        causes[why]);
        route->reported[why] = counts.refused[why];
    }
}

static void note_ports(struct round *round) {
    port_history_age(round->waker->ports, round->now, round->settings->wake_port_quarantine);
    SNAPSHOT_EACH (struct slice, slice, &round->slices)
        for (size_t i = 0; i < slice->port_count; i++) round_use_port(round, slice->ports[i].number);
}

static bool follow_wishes(struct round *round, struct error *err) {
    struct waker *waker = round->waker;
    if (!prepare(round, err)) {
        MAP_EACH (entry, &round->routes) route_announce(waker, entry->value, false, err->message);
        return false;
    }
    round->slices = cache_snapshot(waker->slices, NULL);
    note_ports(round);
    MAP_EACH (entry, &round->routes) {
        struct route *route = entry->value;
        if (!route->gate) open_gate(waker, route);
        gate_follow(route->gate, waker->services);
        route_publish(round, route);
        report_refusals(round, route);
    }
    relay_keep_ports(waker->relay, &round->ports_in_use, round->settings->wake_port_quarantine);
    return round_withdraw(round, err);
}

/* While no policy wakes, one list is all that the waker costs. A role that may not list slices cannot have left any. */
static bool sweep_once(struct round *round, struct error *err) {
    struct waker *waker = round->waker;
    struct cache_source source = slice_source(waker->env->namespace);
    struct cache *slices = cache_list(waker->env->kube, &source);
    bool listed = cache_ready(slices, err);
    round->slices = cache_snapshot(slices, NULL);
    cache_close(slices);
    return waker->swept =
               listed ? round_withdraw(round, err) : err->kind == ERROR_FORBIDDEN || err->kind == ERROR_NOT_FOUND;
}

static int64_t run_round(struct waker *waker) {
    /* Read before the wishes, so that all those made before the sweep was asked for are among them. */
    struct round round = {.waker = waker, .may_sweep = waker->sweep_asked, .now = clock_now(), .next = TIME_NEVER};
    struct error err = {0};
    take_wishes(&round);
    bool ok = round.routes.len || waker->slices ? follow_wishes(&round, &err)
                                                : !round.may_sweep || waker->swept || sweep_once(&round, &err);
    if (ok) {
        waker->failures = 0;
        waker->last_warning = 0;
    } else if (!task_stopping()) {
        log_once(&waker->last_warning, "%s", err.message);
        round_again_at(&round, clock_now() + backoff_delay(waker->failures++, FIRST_RETRY, LONGEST_RETRY));
    }
    snapshot_release(&round.slices);
    map_release(&round.routes);
    arena_release(&round.arena);
    settings_release(round.settings);
    return round.next;
}

void waker_run(void *context) {
    for (int64_t next = TIME_NEVER; task_idle(next);) next = run_round(context);
}
