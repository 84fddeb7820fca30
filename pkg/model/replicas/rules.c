#include "model/replicas/rules.h"

#include <math.h>

#include "base/str.h"

static const struct {
    const char *name, *meaning;
} limits[LIMIT_COUNT] = {
    [LIMIT_NONE] = {"Load", "the count follows the load"},
    [LIMIT_UP_RATE] = {"ScaleUpRate", "max-scale-up-rate limits growth to a multiple of the ready pods"},
    [LIMIT_DOWN_RATE] = {"ScaleDownRate", "max-scale-down-rate limits each step down"},
    [LIMIT_ACTIVATION_SCALE] = {"ActivationScale", "activation-scale is the least count while there is load"},
    [LIMIT_PANIC] = {"Panic", "nothing shrinks for a stable window after a burst or a fresh start"},
    [LIMIT_DELAY] = {"ScaleDownDelay", "scale-down-delay keeps the highest recent count"},
    [LIMIT_NO_DATA] = {"NoData", "the load is unknown, so the count holds"},
    [LIMIT_FALLBACK] = {"Fallback", "the load is unknown, so the fallback count applies"},
    [LIMIT_SHORT_HISTORY] = {"ShortHistory", "nothing shrinks before a full stable window of good readings"},
    [LIMIT_PODS_STARTING] = {"PodsStarting", "pods added for a burst are not ready yet"},
    [LIMIT_CONNECTION] = {"Connection", "a connection needs a pod"},
    [LIMIT_MIN] = {"MinReplicas", "the policy's minimum"},
    [LIMIT_MAX] = {"MaxReplicas", "the policy's maximum"},
    [LIMIT_ACTIVATING] = {"Activating", "the first pod is still starting"},
    [LIMIT_ACTIVATION_TIMEOUT] = {"ActivationTimeout", "no pod became ready within progress-deadline"},
    [LIMIT_RECENTLY_ACTIVE] = {"RecentlyActive", "one pod stays for a stable window after activation"},
    [LIMIT_GRACE] = {"GracePeriod", "the last pod waits out scale-to-zero-grace-period"},
    [LIMIT_RETENTION] = {"Retention", "the last pod waits out scale-to-zero-pod-retention-period"},
    [LIMIT_NO_ROUTE] = {"NoWakeRoute", "the last pod stays until the controller can take the Service's connections"},
    [LIMIT_CONTROLLED] = {"TargetControlled", "the target's owner sets its replicas"},
    [LIMIT_NO_TARGET] = {"TargetUnknown", "the target's replicas cannot be read"},
    [LIMIT_FROZEN] = {"Frozen", "nothing shrinks during a freeze"},
    [LIMIT_ASLEEP] = {"Asleep", "a schedule or an override has a maximum of 0"},
};

const char *limit_name(enum replica_limit limit) { return limits[limit].name; }
const char *limit_meaning(enum replica_limit limit) { return limits[limit].meaning; }

enum replica_limit limit_named(const char *name) {
    for (enum replica_limit limit = LIMIT_NONE; limit < LIMIT_COUNT; limit++)
        if (text_equal(limits[limit].name, name)) return limit;
    return LIMIT_NONE;
}

double rules_goal(const struct load_rules *rules) {
    return fmax(SMALLEST_TARGET, rules->target * (rules->utilization_percent / 100));
}

int64_t rules_panic_seconds(const struct load_rules *rules) {
    int64_t stable_seconds = rules->stable_window / TIME_SECOND;
    return (int64_t)fmax(1, round((double)stable_seconds * rules->panic_window_percent / 100));
}

int64_t rules_clamp(const struct load_rules *rules, int64_t replicas) {
    if (replicas < rules->min) return rules->min;
    return rules->max != 0 && replicas > rules->max ? rules->max : replicas;
}
