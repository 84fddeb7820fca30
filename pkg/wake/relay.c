/* The relay's task, and what other threads ask of it. */
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "wake/relay_state.h"

static void ask_attention(struct relay *relay) {
    relay->needs_attention = true;
    task_wake(relay->task);
}

static void on_backend_change(void *context, UNUSED const void *before, UNUSED const void *after) {
    struct relay *relay = context;
    relay->backend_changes++;
    pthread_mutex_lock(&relay->lock);
    bool anyone_waits = relay->occupancy.total > 0;
    pthread_mutex_unlock(&relay->lock);
    if (anyone_waits) ask_attention(relay);
}

static void on_pod(void *context, const void *before, const void *after) {
    const struct pod *old = before, *pod = after;
    if ((!old && !pod) || (old && old->ready) || (pod && pod->ready)) on_backend_change(context, before, after);
}

static void remove_listener(struct wake_listener **place) {
    struct wake_listener *listener = *place;
    struct wake_proxy *proxy = listener->proxy;
    *place = listener->next;
    proxy->relay->occupancy.listeners--;
    proxy->relay->occupancy.services -= !proxy->listeners;
    proxy_listener_close(listener);
}

static int64_t attend_proxy(struct wake_proxy *proxy, int64_t now) {
    int64_t next = TIME_NEVER;
    for (struct wake_listener **place = &proxy->listeners, *listener; (listener = *place);) {
        int64_t due = proxy_listener_attend(listener, now);
        if (now >= listener->close_at && ring_is_empty(&listener->held) && ring_is_empty(&listener->left) &&
            ring_is_empty(&listener->dialing)) {
            remove_listener(place);
            proxy->events |= PROXY_EMPTIED;
            continue;
        }
        next = MIN(next, now < listener->close_at ? MIN(due, listener->close_at) : due);
        place = &listener->next;
    }
    proxy_metrics_update(proxy);
    return next;
}

struct proxy_notice {
    const char *key;
    unsigned events;
};

/* Returns when it is due again. */
static int64_t attend(struct relay *relay) {
    struct arena arena = {0};
    VEC(struct proxy_notice) notices = {0};
    int64_t now = clock_now(), next = TIME_NEVER;
    pthread_mutex_lock(&relay->lock);
    for (struct wake_proxy *proxy = relay->proxies; proxy; proxy = proxy->next) {
        int64_t due = attend_proxy(proxy, now);
        next = MIN(next, due);
        if (proxy->events)
            *VEC_PUSH(&arena, &notices) = (struct proxy_notice){arena_text(&arena, proxy->key), proxy->events};
        proxy->events = 0;
    }
    relay_free_closed_connections(relay);
    pthread_mutex_unlock(&relay->lock);
    VEC_EACH (notice, &notices) relay->callback(relay->context, notice->key, notice->events);
    arena_release(&arena);
    return next;
}

static void run(void *context) {
    struct relay *relay = context;
    for (int64_t due = TIME_NEVER; poller_run(relay->poller, due);)
        if (atomic_exchange(&relay->needs_attention, false) || clock_now() >= due) due = attend(relay);
}

struct relay *relay_start(struct cache *pods, const struct policy_caches *network_policies, relay_callback *callback,
                          void *context, struct error *err) {
    int64_t descriptors = socket_raise_descriptor_limit();
    struct os_poller *poller = os_poller_open();
    if (!poller) {
        error_set(err, ERROR_FAILED, "cannot wait for connections: %s", strerror(errno));
        return NULL;
    }
    struct relay *relay = HEAP_NEW(struct relay);
    *relay = (struct relay){.pods = pods,
                            .network_policies = network_policies,
                            .callback = callback,
                            .context = context,
                            .poller = poller,
                            .scratch = heap_resize(NULL, SPLICE_CHUNK_BYTES),
                            .backend_changes = 1,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .settings.limits.descriptors = descriptors};
    ring_init(&relay->relayed);
    ring_init(&relay->closed);
    relay->task = task_start("relay", run, relay);
    cache_subscribe(pods, on_pod, relay);
    for (size_t i = 0; i < network_policies->len; i++)
        cache_subscribe(network_policies->items[i], on_backend_change, relay);
    return relay;
}

void relay_configure(struct relay *relay, const struct relay_settings *settings) {
    pthread_mutex_lock(&relay->lock);
    int64_t descriptors = relay->settings.limits.descriptors;
    relay->settings = *settings;
    relay->settings.limits.descriptors = descriptors;
    pthread_mutex_unlock(&relay->lock);
    ask_attention(relay);
}

static void free_proxy(struct wake_proxy **place) {
    struct wake_proxy *proxy = *place;
    *place = proxy->next;
    proxy_metrics_forget(proxy);
    free(proxy->key);
    free(proxy->namespace);
    free(proxy);
}

void relay_finish(struct relay *relay) {
    if (!relay) return;
    cache_unsubscribe(relay->pods, relay);
    for (size_t i = 0; i < relay->network_policies->len; i++)
        cache_unsubscribe(relay->network_policies->items[i], relay);
    task_finish(relay->task);
    while (!ring_is_empty(&relay->relayed)) connection_close((struct wake_connection *)relay->relayed.next, true);
    while (relay->proxies) {
        while (relay->proxies->listeners) remove_listener(&relay->proxies->listeners);
        free_proxy(&relay->proxies);
    }
    relay_free_closed_connections(relay);
    os_poller_close(relay->poller);
    free(relay->scratch);
    free(relay);
}

void relay_keep_ports(struct relay *relay, const struct port_set *ports, int64_t quarantine) {
    int64_t close_at = clock_now() + quarantine;
    pthread_mutex_lock(&relay->lock);
    for (struct wake_proxy *proxy = relay->proxies; proxy; proxy = proxy->next)
        for (struct wake_listener *listener = proxy->listeners; listener; listener = listener->next)
            listener->close_at = port_set_has(ports, listener->port) ? TIME_NEVER : MIN(listener->close_at, close_at);
    pthread_mutex_unlock(&relay->lock);
    ask_attention(relay);
}

struct wake_proxy *proxy_open(struct relay *relay, const char *key) {
    struct wake_proxy *proxy = HEAP_NEW(struct wake_proxy);
    *proxy = (struct wake_proxy){.relay = relay, .key = heap_copy(key), .namespace = heap_copy(key)};
    size_t slash = strcspn(key, "/");
    proxy->namespace[slash] = 0;
    proxy->name = proxy->key + slash + 1;
    proxy_metrics_start(proxy);
    pthread_mutex_lock(&relay->lock);
    proxy->next = relay->proxies;
    relay->proxies = proxy;
    pthread_mutex_unlock(&relay->lock);
    return proxy;
}

bool proxy_close_if_idle(struct wake_proxy *proxy) {
    struct relay *relay = proxy->relay;
    pthread_mutex_lock(&relay->lock);
    bool idle = !proxy->listeners && !proxy->counts.held && !proxy->counts.relayed;
    struct wake_proxy **place = &relay->proxies;
    while (*place != proxy) place = &(*place)->next;
    if (idle) free_proxy(place);
    pthread_mutex_unlock(&relay->lock);
    return idle;
}

int proxy_find_listener(struct wake_proxy *proxy, const char *service, const char *port_name) {
    pthread_mutex_lock(&proxy->relay->lock);
    struct wake_listener *listener = proxy->listeners;
    while (listener && !(text_equal(listener->service_name, service) && text_equal(listener->port_name, port_name)))
        listener = listener->next;
    /* It must not close before the slice that is about to name it is written. */
    if (listener) listener->close_at = TIME_NEVER;
    int port = listener ? listener->port : 0;
    pthread_mutex_unlock(&proxy->relay->lock);
    return port;
}

static bool add_listener(struct wake_proxy *proxy, const struct service *service, const char *port_name, int port,
                         struct error *err) {
    struct relay *relay = proxy->relay;
    if (!admit_listener(&relay->settings.limits, relay->occupancy.listeners))
        return error_set(err, ERROR_FAILED, "the controller has too many ports open; raise its limit of open files");
    int fd = socket_listen("", port, err);
    if (fd < 0) return error_set(err, ERROR_EXISTS, "%s", err->message);
    struct wake_listener *listener = proxy_listener_open(proxy, fd);
    if (!listener) return error_set(err, ERROR_FAILED, "the kernel has no room to watch another port");
    listener->port = port;
    listener->service = record_retain(service);
    listener->service_name = heap_copy(service->meta.name);
    listener->port_name = heap_copy(port_name);
    relay->occupancy.listeners++;
    relay->occupancy.services += !proxy->listeners;
    listener->next = proxy->listeners;
    proxy->listeners = listener;
    return true;
}

bool proxy_add_listener(struct wake_proxy *proxy, const struct service *service, const char *port_name, int port,
                        struct error *err) {
    pthread_mutex_lock(&proxy->relay->lock);
    bool ok = add_listener(proxy, service, port_name, port, err);
    pthread_mutex_unlock(&proxy->relay->lock);
    return ok;
}

void proxy_follow(struct wake_proxy *proxy, struct cache *services) {
    pthread_mutex_lock(&proxy->relay->lock);
    for (struct wake_listener *listener = proxy->listeners; listener; listener = listener->next) {
        const struct service *known = listener->service;
        listener->service = cache_get(services, proxy->namespace, listener->service_name);
        if (listener->service != known) {
            listener->backends_as_of = 0;
            ask_attention(proxy->relay);
        }
        record_release(known);
    }
    pthread_mutex_unlock(&proxy->relay->lock);
}

void proxy_set_bypass(struct wake_proxy *proxy, bool bypasses_network_policy) {
    pthread_mutex_lock(&proxy->relay->lock);
    if (proxy->bypasses_network_policy != bypasses_network_policy) {
        proxy->bypasses_network_policy = bypasses_network_policy;
        proxy->relay->backend_changes++;
        ask_attention(proxy->relay);
    }
    pthread_mutex_unlock(&proxy->relay->lock);
}

struct proxy_counts proxy_read(struct wake_proxy *proxy) {
    pthread_mutex_lock(&proxy->relay->lock);
    struct proxy_counts counts = proxy->counts;
    pthread_mutex_unlock(&proxy->relay->lock);
    return counts;
}
