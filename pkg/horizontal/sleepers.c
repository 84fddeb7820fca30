#include "horizontal/sleepers.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/task.h"
#include "horizontal/policy.h"
#include "kube/discovery.h"

enum { MAX_RETRIES = 5 };

static bool may_pass(enum error_kind kind) {
    return kind == ERROR_BUSY || kind == ERROR_UNAVAILABLE || kind == ERROR_NETWORK || kind == ERROR_TIMEOUT;
}

bool try_raising_sleeper(struct kube *kube, const struct scale_target *target, struct error *err) {
    bool raised = false, ok = scale_up_from_zero(kube, target, 1, &raised, err);
    if (raised)
        log_info("scaled %s %s/%s from 0 to 1: nothing else would wake it", target->resource->kind, target->namespace,
                 target->name);
    return ok;
}

bool raise_sleeper(struct kube *kube, const struct scale_target *target, struct error *err) {
    for (int attempt = 0; !try_raising_sleeper(kube, target, err); attempt++)
        if (attempt == MAX_RETRIES || !may_pass(err->kind) ||
            !task_sleep(backoff_delay(attempt, TIME_SECOND, TIME_MINUTE)))
            return error_wrap(err, "%s %s/%s may be left at zero replicas", target->resource->kind, target->namespace,
                              target->name);
    return true;
}

static bool raise_target(struct kube *kube, const struct policy *policy, struct error *err) {
    const struct kube_api *api = kube_find_kind(kube, policy->target.api_version, policy->target.kind, err);
    if (!api) return err->kind == ERROR_NOT_FOUND;
    return raise_sleeper(kube, &(struct scale_target){&api->resource, policy->meta.namespace, policy->target.name},
                         err);
}

bool raise_all_sleepers(struct kube *kube, struct error *err) {
    const struct cache_source source = policy_source(NULL);
    struct cache *cache = cache_list(kube, &source);
    bool ok = cache_ready(cache, err) || err->kind == ERROR_NOT_FOUND;
    struct snapshot policies = cache_snapshot(cache, NULL);
    SNAPSHOT_EACH (struct policy, policy, &policies) {
        struct error failure;
        if (!policy_status_is_asleep(&policy->status) || raise_target(kube, policy, &failure)) continue;
        if (!ok) log_error("%s", err->message);
        *err = failure;
        ok = false;
    }
    snapshot_release(&policies);
    cache_close(cache);
    return ok;
}
