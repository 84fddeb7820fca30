/* The relay's task, and what other threads ask of it. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/task.h"
#include "wake/relay_state.h"

static void ask_attention(struct relay *relay) {
    relay->needs_attention = true;
    task_wake(relay->task);
}

static void on_pod(void *context, const void *before, const void *after) {
    const struct pod *old = before, *pod = after;
    struct relay *relay = context;
    if ((old || pod) && !(old && old->ready) && !(pod && pod->ready)) return;
    relay->pod_changes++;
    pthread_mutex_lock(&relay->lock);
    bool anyone_waits = relay->occupancy.total > 0;
    pthread_mutex_unlock(&relay->lock);
    if (anyone_waits) ask_attention(relay);
}

static void remove_door(struct door **place) {
    struct door *door = *place;
    struct gate *gate = door->gate;
    *place = door->next;
    gate->relay->occupancy.listeners--;
    gate->relay->occupancy.services -= !gate->doors;
    door_close(door);
}

static int64_t attend_gate(struct gate *gate, int64_t now) {
    int64_t next = TIME_NEVER;
    for (struct door **place = &gate->doors, *door; (door = *place);) {
        int64_t due = door_attend(door, now);
        if (now >= door->close_at && ring_is_empty(&door->held) && ring_is_empty(&door->dialing)) {
            remove_door(place);
            gate->news |= GATE_EMPTIED;
            continue;
        }
        next = MIN(next, now < door->close_at ? MIN(due, door->close_at) : due);
        place = &door->next;
    }
    gate_metrics_update(gate);
    return next;
}

struct bulletin {
    const char *key;
    unsigned news;
};

/* Returns when it is due again. */
static int64_t attend(struct relay *relay) {
    struct arena arena = {0};
    VEC(struct bulletin) bulletins = {0};
    int64_t now = clock_now(), next = TIME_NEVER;
    pthread_mutex_lock(&relay->lock);
    for (struct gate *gate = relay->gates; gate; gate = gate->next) {
        int64_t due = attend_gate(gate, now);
        next = MIN(next, due);
        if (gate->news) *VEC_PUSH(&arena, &bulletins) = (struct bulletin){arena_text(&arena, gate->key), gate->news};
        gate->news = 0;
    }
    relay_free_closed_links(relay);
    pthread_mutex_unlock(&relay->lock);
    VEC_EACH (bulletin, &bulletins) relay->listener(relay->context, bulletin->key, bulletin->news);
    arena_release(&arena);
    return next;
}

static void run(void *context) {
    struct relay *relay = context;
    for (int64_t due = TIME_NEVER; poller_run(relay->poller, due);)
        if (atomic_exchange(&relay->needs_attention, false) || clock_now() >= due) due = attend(relay);
}

static int64_t raise_descriptor_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return (int64_t)MIN(setrlimit(RLIMIT_NOFILE, &raised) == 0 ? limit.rlim_max : limit.rlim_cur, (rlim_t)INT32_MAX);
}

struct relay *relay_start(struct cache *pods, relay_listener *listener, void *context, struct error *err) {
    int64_t descriptors = raise_descriptor_limit();
    int poller = poller_open();
    if (poller < 0) {
        error_set(err, ERROR_FAILED, "cannot wait for connections: %s", strerror(errno));
        return NULL;
    }
    struct relay *relay = HEAP_NEW(struct relay);
    *relay = (struct relay){.pods = pods,
                            .listener = listener,
                            .context = context,
                            .poller = poller,
                            .scratch = heap_resize(NULL, BRIDGE_CHUNK_BYTES),
                            .pod_changes = 1,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .settings.limits.descriptors = descriptors};
    ring_init(&relay->relayed);
    ring_init(&relay->closed);
    relay->task = task_start("relay", run, relay);
    cache_subscribe(pods, on_pod, relay);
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

static void free_gate(struct gate **place) {
    struct gate *gate = *place;
    *place = gate->next;
    gate_metrics_forget(gate);
    free(gate->key);
    free(gate->namespace);
    free(gate);
}

void relay_finish(struct relay *relay) {
    if (!relay) return;
    cache_unsubscribe(relay->pods, relay);
    task_finish(relay->task);
    while (!ring_is_empty(&relay->relayed)) link_close((struct link *)relay->relayed.next, true);
    while (relay->gates) {
        while (relay->gates->doors) remove_door(&relay->gates->doors);
        free_gate(&relay->gates);
    }
    relay_free_closed_links(relay);
    close(relay->poller);
    free(relay->scratch);
    free(relay);
}

void relay_keep_ports(struct relay *relay, const struct port_set *ports, int64_t quarantine) {
    int64_t close_at = clock_now() + quarantine;
    pthread_mutex_lock(&relay->lock);
    for (struct gate *gate = relay->gates; gate; gate = gate->next)
        for (struct door *door = gate->doors; door; door = door->next)
            door->close_at = port_set_has(ports, door->port) ? TIME_NEVER : MIN(door->close_at, close_at);
    pthread_mutex_unlock(&relay->lock);
    ask_attention(relay);
}

struct gate *gate_open(struct relay *relay, const char *key) {
    struct gate *gate = HEAP_NEW(struct gate);
    *gate = (struct gate){.relay = relay, .key = heap_copy(key), .namespace = heap_copy(key)};
    size_t slash = strcspn(key, "/");
    gate->namespace[slash] = 0;
    gate->name = gate->key + slash + 1;
    gate_metrics_start(gate);
    pthread_mutex_lock(&relay->lock);
    gate->next = relay->gates;
    relay->gates = gate;
    pthread_mutex_unlock(&relay->lock);
    return gate;
}

bool gate_close_if_idle(struct gate *gate) {
    struct relay *relay = gate->relay;
    pthread_mutex_lock(&relay->lock);
    bool idle = !gate->doors && !gate->counts.held && !gate->counts.relayed;
    struct gate **place = &relay->gates;
    while (*place != gate) place = &(*place)->next;
    if (idle) free_gate(place);
    pthread_mutex_unlock(&relay->lock);
    return idle;
}

int gate_find_door(struct gate *gate, const char *service, const char *port_name) {
    pthread_mutex_lock(&gate->relay->lock);
    struct door *door = gate->doors;
    while (door && !(text_equal(door->service_name, service) && text_equal(door->port_name, port_name)))
        door = door->next;
    /* It must not close before the slice that is about to name it is written. */
    if (door) door->close_at = TIME_NEVER;
    int port = door ? door->port : 0;
    pthread_mutex_unlock(&gate->relay->lock);
    return port;
}

static bool add_door(struct gate *gate, const struct service *service, const char *port_name, int port,
                     struct error *err) {
    struct relay *relay = gate->relay;
    if (!admit_listener(&relay->settings.limits, relay->occupancy.listeners))
        return error_set(err, ERROR_FAILED, "the controller has too many ports open; raise its limit of open files");
    int fd = socket_listen("", port, err);
    if (fd < 0) return error_set(err, ERROR_EXISTS, "%s", err->message);
    struct door *door = door_open(gate, fd);
    if (!door) return error_set(err, ERROR_FAILED, "the kernel has no room to watch another port");
    door->port = port;
    door->service = record_retain(service);
    door->service_name = heap_copy(service->meta.name);
    door->port_name = heap_copy(port_name);
    relay->occupancy.listeners++;
    relay->occupancy.services += !gate->doors;
    door->next = gate->doors;
    gate->doors = door;
    return true;
}

bool gate_add_door(struct gate *gate, const struct service *service, const char *port_name, int port,
                   struct error *err) {
    pthread_mutex_lock(&gate->relay->lock);
    bool ok = add_door(gate, service, port_name, port, err);
    pthread_mutex_unlock(&gate->relay->lock);
    return ok;
}

void gate_follow(struct gate *gate, struct cache *services) {
    pthread_mutex_lock(&gate->relay->lock);
    for (struct door *door = gate->doors; door; door = door->next) {
        const struct service *known = door->service;
        door->service = cache_get(services, gate->namespace, door->service_name);
        if (door->service != known) {
            door->backends_as_of = 0;
            ask_attention(gate->relay);
        }
        record_release(known);
    }
    pthread_mutex_unlock(&gate->relay->lock);
}

struct gate_counts gate_read(struct gate *gate) {
    pthread_mutex_lock(&gate->relay->lock);
    struct gate_counts counts = gate->counts;
    pthread_mutex_unlock(&gate->relay->lock);
    return counts;
}
