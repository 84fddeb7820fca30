#include "objects/pod_resources.h"

#include "kube/condition.h"
#include "json/json.h"

struct sizes sizes_of(const struct container *container) {
    return (struct sizes){{container->requests[RESOURCE_CPU], container->requests[RESOURCE_MEMORY]},
                          {container->limits[RESOURCE_CPU], container->limits[RESOURCE_MEMORY]}};
}

/* Containers are added in the order of the spec. The arena is needed only for resources other than CPU and memory. */
struct container_sum {
    struct arena *arena;
    struct resource_list running, starting;
};

/* An init container runs alone, but for the sidecars that are listed before it. */
static void sum_add(struct container_sum *sum, enum container_role role, struct resource_list amounts) {
    if (role == CONTAINER_INIT) {
        resource_list_add(sum->arena, &amounts, &sum->running, 1);
        resource_list_raise(sum->arena, &sum->starting, &amounts);
    } else {
        resource_list_add(sum->arena, &sum->running, &amounts, 1);
        RESOURCE_EACH (r) sum->running.of[r] = MIN(sum->running.of[r], POD_RESOURCES_MAX);
    }
}

static struct resource_list sum_end(struct container_sum *sum) {
    resource_list_raise(sum->arena, &sum->running, &sum->starting);
    return sum->running;
}

static int64_t countable(int64_t amount) { return MIN(MAX(amount, 0), POD_RESOURCES_MAX); }

static struct resource_list list_of(const int64_t amounts[RESOURCE_COUNT]) {
    return (struct resource_list){.of = {countable(amounts[RESOURCE_CPU]), countable(amounts[RESOURCE_MEMORY])}};
}

/* A pod-level request replaces the containers' sum. Where only a pod-level limit is given, the API server makes the
 * request that sum, or the limit if no container requests any. */
static int64_t pod_request(int64_t of_containers, int64_t own_request, int64_t own_limit) {
    return own_request >= 0 ? countable(own_request) : of_containers ? of_containers : countable(own_limit);
}

struct pod_extras pod_resources_extras(struct arena *arena, const struct json *pod_spec) {
    struct pod_extras extras = {.has_deadline = json_get(pod_spec, "activeDeadlineSeconds") != NULL,
                                .priority_class = json_copy(arena, pod_spec, "priorityClassName")};
    struct sizes own;
    container_resources_decode(json_get(pod_spec, "resources"), own.requests, own.limits);
    RESOURCE_EACH (r) {
        extras.overhead[r] = countable(json_amount(json_get(pod_spec, "overhead"), r));
        extras.pod_level[r] = own.requests[r] >= 0 || own.limits[r] >= 0;
    }
    if (extras.pod_level[RESOURCE_CPU] || extras.pod_level[RESOURCE_MEMORY])
        extras.pod_sizes = memcpy(ARENA_NEW(arena, struct sizes), &own, sizeof own);
    return extras;
}

struct sizes pod_resources_total(const struct containers *containers, const struct pod_extras *extras) {
    struct container_sum requests = {0}, limits = {0};
    VEC_EACH (container, containers) {
        sum_add(&requests, container->role, list_of(container->requests));
        sum_add(&limits, container->role, list_of(container->limits));
    }
    struct sizes total;
    memcpy(total.requests, sum_end(&requests).of, sizeof total.requests);
    memcpy(total.limits, sum_end(&limits).of, sizeof total.limits);
    if (!extras) return total;
    RESOURCE_EACH (r) {
        const struct sizes *own = extras->pod_sizes;
        if (own) total.requests[r] = pod_request(total.requests[r], own->requests[r], own->limits[r]);
        if (own && own->limits[r] >= 0) total.limits[r] = countable(own->limits[r]);
        total.requests[r] += extras->overhead[r];
        if (total.limits[r]) total.limits[r] += extras->overhead[r]; /* a pod with no limit still has none */
    }
    return total;
}

/* In a template, a limit stands for a request that is left out: the API server fills that in only for pods. */
static struct resource_list declared_requests(struct arena *arena, const struct json *container) {
    struct resource_list requests = resource_list_decode(arena, json_at(container, "resources.limits"));
    JSON_EACH (request, json_at(container, "resources.requests"))
        resource_list_set(arena, &requests, request->key, request->text);
    return requests;
}

static struct resource_list requests_in_force(struct arena *arena, const struct json *pod, const struct json *container,
                                              const char *statuses) {
    const struct json *status = json_find(json_at(pod, statuses), "name", json_text(container, "name"));
    struct resource_list declared = declared_requests(arena, container);
    if (!json_get(status, "resources")) return declared;
    struct resource_list requests = resource_list_decode(arena, json_at(status, "resources.requests"));
    struct resource_list allocated = resource_list_decode(arena, json_get(status, "allocatedResources"));
    resource_list_raise(arena, &requests, &allocated);
    if (!text_equal(condition_of(pod, "PodResizePending").reason, "Infeasible"))
        resource_list_raise(arena, &requests, &declared);
    return requests;
}

static void apply_pod_level(struct arena *arena, const struct json *resources, struct resource_list *total) {
    struct resource_list limits = resource_list_decode(arena, json_get(resources, "limits"));
    JSON_EACH (limit, json_get(resources, "limits")) {
        int64_t *amount = resource_list_at(arena, total, limit->key);
        *amount = pod_request(*amount, AMOUNT_UNSET, *resource_list_at(arena, &limits, limit->key));
    }
    JSON_EACH (request, json_get(resources, "requests")) resource_list_set(arena, total, request->key, request->text);
}

struct resource_list pod_resources_requests(struct arena *arena, const struct json *pod) {
    struct arena scratch = {0};
    struct container_sum sum = {.arena = &scratch};
    JSON_EACH (container, json_at(pod, "spec.initContainers"))
        sum_add(&sum, init_container_is_sidecar(container) ? CONTAINER_SIDECAR : CONTAINER_INIT,
                requests_in_force(&scratch, pod, container, "status.initContainerStatuses"));
    JSON_EACH (container, json_at(pod, "spec.containers"))
        sum_add(&sum, CONTAINER_MAIN, requests_in_force(&scratch, pod, container, "status.containerStatuses"));
    struct resource_list total = sum_end(&sum), kept = {0};
    struct resource_list overhead = resource_list_decode(&scratch, json_at(pod, "spec.overhead"));
    apply_pod_level(&scratch, json_at(pod, "spec.resources"), &total);
    resource_list_add(&scratch, &total, &overhead, 1);
    RESOURCE_EACH (r) kept.of[r] = MIN(total.of[r], RESOURCE_LIST_MAX);
    VEC_EACH (other, &total.others)
        *VEC_PUSH(arena, &kept.others) = (struct named_amount){.name = arena_text(arena, other->name),
                                                               .amount = MIN(other->amount, RESOURCE_LIST_MAX)};
    arena_release(&scratch);
    return kept;
}

enum qos_class pod_resources_qos(const struct containers *containers) {
    bool any = false, all_equal = true;
    VEC_EACH (container, containers) {
        RESOURCE_EACH (r) {
            any |= container->requests[r] > 0 || container->limits[r] > 0;
            all_equal &= container->limits[r] > 0 && container->requests[r] == container->limits[r];
        }
    }
    return !any ? QOS_BEST_EFFORT : all_equal ? QOS_GUARANTEED : QOS_BURSTABLE;
}

struct containers pod_resources_copy(struct arena *arena, const struct containers *containers) {
    struct containers copy = {ARENA_ARRAY(arena, struct container, containers->len), containers->len};
    for (size_t i = 0; i < copy.len; i++) copy.items[i] = containers->items[i];
    return copy;
}

static void fill_defaults(struct container *container, enum resource r, const struct size_range *range) {
    if (container->requests[r] == AMOUNT_UNSET) container->requests[r] = container->limits[r];
    if (container->requests[r] == AMOUNT_UNSET && range->default_request)
        container->requests[r] = range->default_request;
    if (container->limits[r] == AMOUNT_UNSET && range->default_limit) container->limits[r] = range->default_limit;
}

struct containers pod_resources_admitted(struct arena *arena, const struct containers *template,
                                         const struct size_range ranges[RESOURCE_COUNT]) {
    struct containers admitted = pod_resources_copy(arena, template);
    VEC_EACH (container, &admitted) {
        fill_defaults(container, RESOURCE_CPU, &ranges[RESOURCE_CPU]);
        fill_defaults(container, RESOURCE_MEMORY, &ranges[RESOURCE_MEMORY]);
    }
    return admitted;
}

int64_t fraction_down(int64_t amount, int64_t numerator, int64_t denominator) {
    __int128 scaled = (__int128)amount * numerator / denominator;
    return (int64_t)MIN(scaled, POD_RESOURCES_MAX);
}

int64_t fraction_up(int64_t amount, int64_t numerator, int64_t denominator) {
    __int128 scaled = ((__int128)amount * numerator + denominator - 1) / denominator;
    return (int64_t)MIN(scaled, POD_RESOURCES_MAX);
}

int64_t whole_down(enum resource r, int64_t amount) {
    return MIN(amount, POD_RESOURCES_MAX) / whole_unit(r) * whole_unit(r);
}

int64_t whole_up(enum resource r, int64_t amount) {
    return whole_down(r, MIN(amount, POD_RESOURCES_MAX) + whole_unit(r) - 1);
}
