#include "wake/wake_up.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "kube/discovery.h"
#include "kube/scale.h"

enum { MAX_RETRIES = 5 };

static bool may_pass(enum error_kind kind) {
    return kind == ERROR_BUSY || kind == ERROR_UNAVAILABLE || kind == ERROR_NETWORK || kind == ERROR_TIMEOUT;
}

static bool write_count(struct kube *kube, const struct wake_up *request, int64_t replicas, struct error *err) {
    const struct target_ref *target = &request->target;
    const struct kube_resource *resource = workload_builtin(target->api_version, target->kind);
    const struct kube_api *api = resource ? NULL : kube_find_kind(kube, target->api_version, target->kind, err);
    if (api) resource = &api->resource;
    const struct scale_target scale = {.resource = resource, .namespace = request->namespace, .name = target->name};
    const struct scale_change change = {.from = 0, .to = replicas, .urgent = true, .unfenced = request->unfenced};
    return resource && scale_write(kube, &scale, &change, err);
}

enum wake_up_result wake_up(struct kube *kube, const struct wake_up *request, struct error *err) {
    const struct target_ref *target = &request->target;
    int64_t replicas = MAX(request->replicas, 1);
    for (int attempt = 0; !write_count(kube, request, replicas, err); attempt++) {
        if (err->kind == ERROR_CONFLICT) return WAKE_UP_WAS_AWAKE;
        if (err->kind == ERROR_NOT_FOUND) return WAKE_UP_NOT_FOUND;
        if (!request->retries) return WAKE_UP_FAILED;
        if (attempt < MAX_RETRIES && may_pass(err->kind) &&
            task_sleep(backoff_delay(attempt, TIME_SECOND, TIME_MINUTE)))
            continue;
        error_prefix(err, "%s %s/%s may be left at zero replicas", target->kind, request->namespace, target->name);
        return WAKE_UP_FAILED;
    }
    if (request->why)
        log_info("scaled %s %s/%s from 0 to %ld: %s", target->kind, request->namespace, target->name, replicas,
                 request->why);
    return WAKE_UP_DONE;
}
