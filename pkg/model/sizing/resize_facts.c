#include "model/sizing/resize_facts.h"

/* A kubelet keeps an old Error for a sync or two after a new request. That, and an undated condition, is taken to
 * concern the last request once that is this old. */
#define ANSWER_TIME (10 * TIME_SECOND)

struct containers resize_in_force(struct arena *arena, const struct pod *pod) {
    struct containers containers = pod_resources_copy(arena, &pod->containers);
    for (size_t i = 0; i < containers.len; i++) {
        const struct sizes *sizes = &resize_detail_of(pod)->containers[i].in_force;
        memcpy(containers.items[i].requests, sizes->requests, sizeof sizes->requests);
        memcpy(containers.items[i].limits, sizes->limits, sizeof sizes->limits);
    }
    return containers;
}

bool resize_lags(const struct pod *pod) {
    for (size_t i = 0; i < pod->containers.len; i++) {
        struct sizes asked = sizes_of(&pod->containers.items[i]);
        RESOURCE_EACH (r)
            if (sizes_differ(&asked, &resize_detail_of(pod)->containers[i].in_force, r)) return true;
    }
    return false;
}

bool resize_lowers_memory_limit(const struct pod *pod) {
    for (size_t i = 0; i < pod->containers.len; i++)
        if (pod->containers.items[i].limits[RESOURCE_MEMORY] <
            resize_detail_of(pod)->containers[i].in_force.limits[RESOURCE_MEMORY])
            return true;
    return false;
}

/* A runtime cannot update a container that has just died. That error passes at its next start, and taking the raise
 * back would only have it killed again. */
static bool raise_met_a_death(const struct pod *pod, int64_t asked_at) {
    const struct resize_detail *detail = resize_detail_of(pod);
    if (detail->state != RESIZE_FAILING || resize_lowers_memory_limit(pod)) return false;
    for (size_t i = 0; i < pod->containers.len; i++) {
        const struct container *container = &pod->containers.items[i];
        bool has_died = !container->running || container->run_ended > asked_at - TIME_MINUTE;
        if (has_died && container->limits[RESOURCE_MEMORY] > detail->containers[i].in_force.limits[RESOURCE_MEMORY])
            return true;
    }
    return false;
}

bool resize_is_under_way(const struct pod *pod, int64_t now) {
    const struct resize_detail *detail = resize_detail_of(pod);
    if (!resize_lags(pod)) return false;
    int64_t asked_at = detail->note ? detail->note->asked_at : 0, since = MAX(asked_at, detail->since);
    bool refuses_limit = detail->state == RESIZE_FAILING && strstr(detail->message, "cannot decrease memory limits");
    if (refuses_limit && resize_lowers_memory_limit(pod)) return false;
    if (detail->state == RESIZE_IN_PROGRESS || refuses_limit || raise_met_a_death(pod, asked_at))
        return !since || now - since < RESIZE_PATIENCE;
    return (detail->is_undated || detail->state == RESIZE_FAILING) && now - asked_at < ANSWER_TIME;
}

bool resize_restarts(const struct pod *pod, const struct containers *wanted) {
    for (size_t i = 0; i < wanted->len; i++) {
        const struct container_detail *present = &resize_detail_of(pod)->containers[i];
        struct sizes after = sizes_of(&wanted->items[i]);
        RESOURCE_EACH (r)
            if (present->restarts_for[r] && sizes_differ(&present->in_force, &after, r)) return true;
    }
    return false;
}

int64_t resize_memory_level(const struct container *container) {
    int64_t limit = container->limits[RESOURCE_MEMORY];
    return limit > 0 ? limit : container->requests[RESOURCE_MEMORY];
}

bool resize_is_starved(const struct pod *pod, const struct container *container, int64_t since) {
    int64_t level = oom_kills_worst(pod->kills, container->name, since).level;
    return container->role != CONTAINER_INIT && level > 0 && level >= resize_memory_level(container);
}
