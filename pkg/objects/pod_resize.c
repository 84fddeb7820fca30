#include "objects/pod_resize.h"

#include "kube/condition.h"
#include "json/json.h"

enum { LEAST_CPU_REQUEST = 2, LEAST_CPU_LIMIT = 10 };

static struct sizes decode_sizes(const struct json *resources) {
    struct sizes sizes;
    container_resources_decode(resources, sizes.requests, sizes.limits);
    return sizes;
}

static void decode_container(const struct json *spec, const struct json *status, bool is_answered,
                             struct container_detail *container, struct resize_detail *detail) {
    struct sizes asked = decode_sizes(json_get(spec, "resources"));
    const struct json *reported = json_get(status, "resources");
    bool runs = json_at(status, "state.running") != NULL;
    container->in_force = json_count(reported) && !is_answered ? decode_sizes(reported) : asked;
    if (runs && !reported) detail->unsupported = "its node does not support resizing in place";
    RESOURCE_EACH (r) {
        const struct json *policy = json_find(json_get(spec, "resizePolicy"), "resourceName", resource_name(r));
        container->restarts_for[r] = text_equal(json_text(policy, "restartPolicy"), "RestartContainer");
    }
    /* Runtimes report CPU as their cgroups hold it, so the least request shows as 2m and the least limit as 10m. */
    struct sizes *in_force = &container->in_force;
    if (asked.requests[RESOURCE_CPU] <= LEAST_CPU_REQUEST && in_force->requests[RESOURCE_CPU] <= LEAST_CPU_REQUEST)
        in_force->requests[RESOURCE_CPU] = asked.requests[RESOURCE_CPU];
    if (asked.limits[RESOURCE_CPU] <= LEAST_CPU_LIMIT && in_force->limits[RESOURCE_CPU] <= LEAST_CPU_LIMIT)
        in_force->limits[RESOURCE_CPU] = asked.limits[RESOURCE_CPU];
    bool lags = sizes_differ(&asked, in_force, RESOURCE_CPU) || sizes_differ(&asked, in_force, RESOURCE_MEMORY);
    if (lags && detail->state == RESIZE_SETTLED) detail->state = RESIZE_IN_PROGRESS;
}

static void decode_condition(struct arena *arena, const struct json *object, const char *type,
                             struct resize_detail *detail) {
    struct condition condition = condition_of(object, type);
    if (condition.status != CONDITION_TRUE) return;
    int64_t seen = json_int(json_find(json_at(object, "status.conditions"), "type", type), "observedGeneration",
                            json_int(object, "status.observedGeneration", 0));
    if (seen && seen < json_int(object, "metadata.generation", 0)) {
        detail->state = RESIZE_IN_PROGRESS;
        return;
    }
    detail->is_undated = !seen;
    RESOURCE_EACH (r) detail->lacks[r] = strstr(condition.message, short_printf(": %s,", resource_name(r)).text);
    detail->state = text_equal(condition.reason, "Infeasible") ? RESIZE_INFEASIBLE
                    : text_equal(condition.reason, "Deferred") ? RESIZE_DEFERRED
                    : text_equal(condition.reason, "Error")    ? RESIZE_FAILING
                                                               : RESIZE_IN_PROGRESS;
    detail->since = condition.since;
    detail->message = arena_text(arena, condition.message);
}

const void *resize_detail_decode(struct arena *arena, const struct json *object) {
    static const char *const lists[][2] = {{"initContainers", "initContainerStatuses"},
                                           {"containers", "containerStatuses"}};
    const struct json *spec = json_get(object, "spec"), *status = json_get(object, "status");
    struct resize_detail *detail = ARENA_NEW(arena, struct resize_detail);
    detail->message = "";
    decode_condition(arena, object, "PodResizeInProgress", detail);
    decode_condition(arena, object, "PodResizePending", detail);
    /* A kubelet that has seen the spec says in a condition whatever is still to do. */
    bool is_answered = detail->state == RESIZE_SETTLED &&
                       json_int(status, "observedGeneration", 0) >= json_int(object, "metadata.generation", INT64_MAX);
    size_t count = json_count(json_get(spec, lists[0][0])) + json_count(json_get(spec, lists[1][0]));
    struct container_detail *next = detail->containers = ARENA_ARRAY(arena, struct container_detail, count);
    for (size_t i = 0; i < COUNT(lists); i++)
        JSON_EACH (container, json_get(spec, lists[i][0]))
            decode_container(container, json_find(json_get(status, lists[i][1]), "name", json_text(container, "name")),
                             is_answered, next++, detail);
    struct condition ready = condition_of(object, "Ready");
    detail->unready_since = ready.status == CONDITION_TRUE ? 0 : ready.since;
    detail->note = resize_note_decode(arena, object);
    detail->extras = pod_resources_extras(arena, spec);
    if (detail->extras.pod_level[RESOURCE_CPU] || detail->extras.pod_level[RESOURCE_MEMORY])
        detail->unsupported = "it has pod-level resources, which cannot be resized in place";
    if (text_equal(json_text(spec, "os.name"), "windows"))
        detail->unsupported = "Windows pods cannot be resized in place";
    return detail;
}
