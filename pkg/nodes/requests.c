#include "kube/condition.h"
#include "nodes/decode.h"
#include "objects/pod.h"

bool resources_set(struct arena *arena, struct resources *resources, const char *name, const char *quantity) {
    int64_t amount;
    bool is_cpu = text_equal(name, resource_name(RESOURCE_CPU));
    if (!(is_cpu ? quantity_parse_milli : quantity_parse_whole)(str_of(quantity), &amount) || amount < 0) return false;
    bool is_common = is_cpu || text_equal(name, resource_name(RESOURCE_MEMORY));
    *resources_at(arena, resources, is_common ? name : arena_text(arena, name)) = MIN(amount, LARGEST_AMOUNT);
    return true;
}

struct resources resources_decode(struct arena *arena, const struct json *list) {
    struct resources resources = {0};
    JSON_EACH (entry, list) resources_set(arena, &resources, entry->key, entry->text);
    return resources;
}

static void raise_to(struct arena *arena, struct resources *resources, const struct resources *least) {
    RESOURCE_EACH (r) resources->of[r] = MAX(resources->of[r], least->of[r]);
    VEC_EACH (other, &least->others) {
        int64_t *amount = resources_at(arena, resources, other->name);
        *amount = MAX(*amount, other->amount);
    }
}

/* In a template, a limit stands for a request that is left out: the API server fills that in only for pods. */
static struct resources declared_requests(struct arena *arena, const struct json *resources) {
    struct resources requests = resources_decode(arena, json_get(resources, "requests"));
    JSON_EACH (limit, json_get(resources, "limits"))
        if (!json_get(json_get(resources, "requests"), limit->key))
            resources_set(arena, &requests, limit->key, limit->text);
    return requests;
}

/* During a resize in place, the larger of the old and the new is reserved. */
static struct resources container_requests(struct arena *arena, const struct json *pod, const struct json *container,
                                           const char *statuses) {
    const struct json *status = json_find(json_at(pod, statuses), "name", json_text(container, "name"));

    if (!json_get(status, "resources")) return declared_requests(arena, json_get(container, "resources"));
    struct resources requests = resources_decode(arena, json_at(status, "resources.requests"));
    struct resources other = resources_decode(arena, json_get(status, "allocatedResources"));
    raise_to(arena, &requests, &other);
    if (text_equal(condition_of(pod, "PodResizePending").reason, "Infeasible")) return requests;
    other = declared_requests(arena, json_get(container, "resources"));
    raise_to(arena, &requests, &other);
    return requests;
}

static struct resources requests_of_containers(struct arena *arena, const struct json *pod) {
    struct resources running = {0}, starting = {0};
    JSON_EACH (container, json_at(pod, "spec.initContainers")) {
        struct resources own = container_requests(arena, pod, container, "status.initContainerStatuses");
        if (init_container_is_sidecar(container)) {
            resources_add(arena, &running, &own, 1);
        } else {
            resources_add(arena, &own, &running, 1);
            raise_to(arena, &starting, &own);
        }
    }
    JSON_EACH (container, json_at(pod, "spec.containers")) {
        struct resources own = container_requests(arena, pod, container, "status.containerStatuses");
        resources_add(arena, &running, &own, 1);
    }
    raise_to(arena, &running, &starting);
    return running;
}

struct resources effective_requests(struct arena *arena, const struct json *pod) {
    struct arena scratch = {0};
    struct resources sum = requests_of_containers(&scratch, pod);
    JSON_EACH (request, json_at(pod, "spec.resources.requests"))
        resources_set(&scratch, &sum, request->key, request->text);
    struct resources overhead = resources_decode(&scratch, json_at(pod, "spec.overhead")), kept = {0};
    resources_add(&scratch, &sum, &overhead, 1);
    RESOURCE_EACH (r) kept.of[r] = MIN(sum.of[r], LARGEST_AMOUNT);
    VEC_EACH (other, &sum.others)
        *VEC_PUSH(arena, &kept.others) =
            (struct named_amount){arena_text(arena, other->name), MIN(other->amount, LARGEST_AMOUNT)};
    arena_release(&scratch);
    return kept;
}
