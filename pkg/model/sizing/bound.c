#include "model/sizing/resources.h"

static const struct {
    const char *name, *phrase;
} bounds[] = {
    [BOUND_NONE] = {"", ""},
    [BOUND_THRESHOLD] = {"threshold", "the change is too small to be worth making"},
    [BOUND_HPA] = {"hpa", "an HPA targets its utilisation"},
    [BOUND_THIN] = {"thin", "the history is too thin to shrink on"},
    [BOUND_OOM] = {"oom", "it must be above the level of a recent OOM kill"},
    [BOUND_IN_USE] = {"in-use", "the limit must stay above the memory in use"},
    [BOUND_PEAK] = {"peak", "the limit moves with it, and must stay above the highest use"},
    [BOUND_THROTTLED] = {"throttled", "it is held at its CPU limit, so its need is unknown"},
    [BOUND_HEAP] = {"heap", "it must stay above the heap size in its spec"},
    [BOUND_LEAK] = {"leak", "its use climbs steadily, which is likely a leak"},
    [BOUND_LIMIT] = {"limit", "it may not exceed the limit, which stays"},
    [BOUND_QOS] = {"qos", "the pod must keep its QoS class"},
    [BOUND_POLICY] = {"policy", "the maximum allowed"},
    [BOUND_RANGE_MIN] = {"limitrange-min", "the LimitRange's minimum"},
    [BOUND_RANGE_MAX] = {"limitrange-max", "the LimitRange's maximum"},
    [BOUND_RANGE_RATIO] = {"limitrange-ratio", "the LimitRange's ratio of limit to request"},
    [BOUND_QUOTA] = {"quota", "the room left in the ResourceQuota"},
    [BOUND_NODE] = {"node", "the pod must fit a node that it may use"},
    [BOUND_POD_LEVEL] = {"pod-level", "the pod sets it in spec.resources"},
    [BOUND_UNDONE] = {"undone", "a smaller size failed, and was undone"},
    [BOUND_STARTING] = {"starting", "the pod is not Ready, or may still be starting up"},
    [BOUND_FROZEN] = {"frozen", "the controller is frozen"},
    [BOUND_REFUSED] = {"refused", "less was refused, and will be tried again"},
    [BOUND_NO_ROOM] = {"no-room", "its node refused more"},
};

const char *bound_name(enum bound bound) { return bounds[bound].name; }

const char *bound_phrase(enum bound bound) { return bounds[bound].phrase; }
