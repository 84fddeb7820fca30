#include "objects/pod.h"

#include "kube/cache.h"
#include "kube/condition.h"
#include "objects/heap_size.h"
#include "json/json.h"

static bool is_named_tcp(const struct json *port) {
    return *json_text(port, "name") && text_equal(text_or(json_text(port, "protocol"), "TCP"), "TCP");
}

static void decode_ports(struct arena *arena, const struct json *ports, struct container *container) {
    size_t count = 0;
    JSON_EACH (port, ports) count += is_named_tcp(port);
    struct named_port *named = ARENA_ARRAY(arena, struct named_port, count);
    container->ports = named;
    JSON_EACH (port, ports)
        if (is_named_tcp(port))
            named[container->port_count++] = (struct named_port){.name = json_intern(arena, port, "name"),
                                                                 .number = (int)json_int(port, "containerPort", 0)};
}

void container_resources_decode(const struct json *resources, int64_t requests[RESOURCE_COUNT],
                                int64_t limits[RESOURCE_COUNT]) {
    RESOURCE_EACH (r) {
        requests[r] = json_amount(json_get(resources, "requests"), r);
        limits[r] = json_amount(json_get(resources, "limits"), r);
    }
}

static void decode_container(struct arena *arena, const struct json *spec, enum container_role role,
                             struct container *container) {
    container->name = json_intern(arena, spec, "name");
    container->role = role;
    container->heap_mib = heap_size_decode(spec);
    container_resources_decode(json_get(spec, "resources"), container->requests, container->limits);
    RESOURCE_EACH (r) container->granted[r] = container->requests[r];
    decode_ports(arena, json_get(spec, "ports"), container);
}

bool init_container_is_sidecar(const struct json *container) {
    return text_equal(json_text(container, "restartPolicy"), "Always");
}

struct containers containers_decode(struct arena *arena, const struct json *pod_spec) {
    const struct json *inits = json_get(pod_spec, "initContainers"), *mains = json_get(pod_spec, "containers");
    struct containers all = {.items = ARENA_ARRAY(arena, struct container, json_count(inits) + json_count(mains))};
    JSON_EACH (spec, inits) {
        bool is_sidecar = init_container_is_sidecar(spec);
        decode_container(arena, spec, is_sidecar ? CONTAINER_SIDECAR : CONTAINER_INIT, &all.items[all.len++]);
    }
    JSON_EACH (spec, mains) decode_container(arena, spec, CONTAINER_MAIN, &all.items[all.len++]);
    return all;
}

const struct container *containers_find(const struct containers *containers, const char *name) {
    VEC_EACH (container, containers)
        if (text_equal(container->name, name)) return container;
    return NULL;
}

/* A limit alone stands for the request only where no container has one. */
void pod_own_requests_decode(const struct json *pod_spec, const struct containers *containers,
                             int64_t requests[RESOURCE_COUNT]) {
    int64_t limits[RESOURCE_COUNT];
    container_resources_decode(json_get(pod_spec, "resources"), requests, limits);
    RESOURCE_EACH (r) {
        if (requests[r] >= 0) continue;
        requests[r] = 0;
        if (limits[r] < 0) continue;
        VEC_EACH (container, containers)
            if (container->role != CONTAINER_INIT)
                requests[r] += MIN(MAX(container->requests[r], 0), limits[r] - requests[r]);
        if (requests[r] == 0) requests[r] = limits[r];
    }
}

static void decode_container_status(const struct json *status, struct container *container) {
    const struct json *termination = json_at(status, "state.terminated");
    container->running = json_at(status, "state.running") != NULL;
    container->terminated = termination != NULL;
    if (!termination) termination = json_at(status, "lastState.terminated");
    container->oom_killed = text_equal(json_text(termination, "reason"), "OOMKilled");
    container->run_started = json_time(termination, "startedAt");
    container->run_ended = json_time(termination, "finishedAt");
    container->restarts = json_int(status, "restartCount", 0);
    const struct json *requests = json_at(status, "resources.requests");
    if (requests)
        RESOURCE_EACH (r) container->granted[r] = json_amount(requests, r);
}

static enum pod_phase phase_of(const char *text) {
    static const char *const names[] = {
        [POD_PENDING] = "Pending", [POD_RUNNING] = "Running", [POD_SUCCEEDED] = "Succeeded", [POD_FAILED] = "Failed"};
    enum pod_phase phase = POD_PENDING;
    while (phase < POD_UNKNOWN && !text_equal(names[phase], text_or(text, "Pending"))) phase++;
    return phase;
}

static bool has_balancer_gate(const struct json *spec) {
    JSON_EACH (gate, json_get(spec, "readinessGates")) {
        const char *type = json_text(gate, "conditionType");
        /* AWS begins the names of its gates so, under several domains. */
        if (text_starts(type, "target-health.") || text_equal(type, "cloud.google.com/load-balancer-neg-ready"))
            return true;
    }
    return false;
}

static const struct json *status_of(const struct json *object, const struct container *container) {
    const char *list = container->role == CONTAINER_MAIN ? "status.containerStatuses" : "status.initContainerStatuses";
    return json_find(json_at(object, list), "name", container->name);
}

static void decode_shared(struct arena *arena, const struct json *object, void *record, void *context) {
    struct pod *pod = record;
    const struct json *spec = json_get(object, "spec");
    pod->has_balancer_gate = has_balancer_gate(spec);
    pod->containers = containers_decode(arena, spec);
    pod_own_requests_decode(spec, &pod->containers, pod->own_requests);
    VEC_EACH (container, &pod->containers) decode_container_status(status_of(object, container), container);

    struct pod_decoders *decoders = context;
    for (size_t i = 0; decoders && i < POD_DETAIL_COUNT; i++) {
        pod_detail_decoder *decode = decoders->details[i];
        if (decode) pod->details[i] = decode(arena, object);
    }
}

static bool decode_own(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct pod *pod = record;
    const struct json *status = json_get(object, "status");
    pod->phase = phase_of(json_text(status, "phase"));
    struct condition ready = condition_of(object, "Ready");
    pod->ready = pod->phase == POD_RUNNING && !pod->meta.deleted && ready.status == CONDITION_TRUE;
    pod->ready_changed = ready.since;
    pod->started = json_time(status, "startTime");
    pod->node = json_intern(arena, object, "spec.nodeName");
    const struct json *first_ip = json_first(json_get(status, "podIPs"));
    pod->ips[0] = json_copy(arena, status, "podIP");
    pod->ips[1] = json_copy(arena, first_ip ? first_ip->next : NULL, "ip");
    pod->kills = oom_kills_decode(arena, object);
    if (!pod->details[POD_DETAIL_RESIZE]) return true;
    int64_t *since = ARENA_ARRAY(arena, int64_t, pod->containers.len);
    pod->running_since = since;
    VEC_EACH (container, &pod->containers)
        *since++ = json_time(status_of(object, container), "state.running.startedAt");
    return true;
}

struct cache_source pod_source(const char *namespace, struct pod_decoders *decoders) {
    return (struct cache_source){.query = {.resource = &kube_pods, .namespace = namespace},
                                 .record_size = sizeof(struct pod),
                                 .decode = decode_own,
                                 .decode_shared = decode_shared,
                                 .context = decoders};
}

/* The kubelet stamps the start and the first Ready condition together, to the second. */
bool pod_is_starting(const struct pod *pod) {
    return !pod->ready && pod->ready_changed && pod->ready_changed <= pod->started + TIME_SECOND;
}

int pod_port(const struct pod *pod, const char *number_or_name) {
    int64_t number;
    if (str_to_int(str_of(number_or_name), &number)) return number > 0 && number <= UINT16_MAX ? (int)number : 0;
    VEC_EACH (container, &pod->containers)
        for (size_t i = 0; container->role != CONTAINER_INIT && i < container->port_count; i++)
            if (text_equal(container->ports[i].name, number_or_name)) return container->ports[i].number;
    return 0;
}
