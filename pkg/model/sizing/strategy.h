/* The rules that turn a container's history into a target and its bounds. */
#pragma once
#include "model/sizing/history.h"

struct estimate_range {
    int64_t lower, target, upper;
};

struct strategy {
    const char *name;
    /* The history has samples of that resource. */
    struct estimate_range (*estimate)(const struct container_history *history, enum resource resource,
                                      const struct settings *settings);
    /* Appends the reason for the target, as a phrase. */
    void (*explain)(const struct container_history *history, enum resource resource, const struct settings *settings,
                    struct buf *out);
    /* The least for each container, unless a floor for the pod is set; 0 always takes the pod's. */
    int64_t floors[RESOURCE_COUNT];
    /* Its targets are another program's, so only those who apply them may hold them back from harm. */
    bool is_exact;
    bool follows; /* Its CPU target is for the coming hour, and needs the history to keep a forecast. */
};

/* NULL if there is none of that name. */
const struct strategy *strategy_named(const char *name);
/* The VPA's choice, else that of the settings. The VPA may be NULL. */
const struct strategy *strategy_for(const struct vpa *vpa, const struct settings *settings);
