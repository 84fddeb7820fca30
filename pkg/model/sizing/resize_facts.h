/* What is known when a running pod's size is decided, and what comes of it. */
#pragma once
#include "model/sizing/resources.h"
#include "objects/pod_resize.h"
#include "objects/vpa.h"

/* What the pods of one workload have in common. */
struct resize_workload {
    recommendations recommended;
    oom_kills kills;     /* Of all its pods. */
    int64_t restored_at; /* When one of them last had a shrink undone, or 0. */
    bool returns;        /* Its VPA is Off, so pods go back to their first size. */
    bool follows;        /* Its strategy is `follow`. */
    bool is_frozen;
    const struct settings *settings;
    int64_t now;
};

struct container_use {
    int64_t amounts[RESOURCE_COUNT]; /* AMOUNT_UNSET if unknown. */
};

struct resize_facts {
    const struct resize_workload *workload;
    const struct pod *pod;
    struct size_goal *goals;         /* One for each container. */
    const struct container_use *use; /* Likewise; NULL until a decision needs it. */
    struct sizing_facts sizing;      /* Its containers and goals are ignored. */
    bool grows_only;
};

enum resize_outcome {
    OUTCOME_FITS,
    OUTCOME_RESIZE,
    OUTCOME_WAIT,    /* for something that time will bring */
    OUTCOME_BLOCKED, /* by something that needs a person */
};

enum resize_purpose {
    PURPOSE_FIT,      /* the recommendation */
    PURPOSE_CURE,     /* an OOM kill */
    PURPOSE_REPEAT,   /* a raise that may have missed the pod's cgroup */
    PURPOSE_RESTORE,  /* the size before a shrink that did harm */
    PURPOSE_WITHDRAW, /* what the kubelet has refused */
    PURPOSE_RETURN,   /* the first size */
};

struct resize_decision {
    enum resize_outcome outcome;
    enum resize_purpose purpose;
    const char *reason; /* NULL for a pod that fits. */
    struct sized sized; /* For a resize. */
    bool restarts, shrinks, lowers_memory_limit;
    bool needs_use;   /* It does not stand until it has been made again with the pod's present use. */
    bool is_deferred; /* The pod waits for room on its node. */
    /* What to store on the pod before any resize, whatever the outcome; NULL leaves what is there. */
    const struct resize_note *note;
    bool drops_note;
};

/* What the pod really has, which lags behind its spec during a resize. */
struct containers resize_in_force(struct arena *arena, const struct pod *pod);
/* Whether the spec asks for something that is not in force. */
bool resize_lags(const struct pod *pod);
/* Whether that includes a lower memory limit. */
bool resize_lowers_memory_limit(const struct pod *pod);
/* Whether the pod is in a resize that the kubelet has neither finished, nor refused, nor sat on for too long. */
bool resize_is_under_way(const struct pod *pod, int64_t now);
/* Whether going from the sizes in force to these restarts a container. */
bool resize_restarts(const struct pod *pod, const struct containers *wanted);
static inline bool sizes_fall(const struct sizes *from, const struct sizes *to, enum resource r) {
    return to->requests[r] < from->requests[r] || to->limits[r] < from->limits[r];
}
/* The memory at which a container is killed: its limit, else its request. */
int64_t resize_memory_level(const struct container *container);
/* Whether the container has been OOM-killed since that time with as much memory as it has now. */
bool resize_is_starved(const struct pod *pod, const struct container *container, int64_t since);

/* How long a kubelet may keep a resize waiting before that is a problem. */
#define RESIZE_PATIENCE (5 * TIME_MINUTE)
