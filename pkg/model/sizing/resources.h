/* The one pure function that turns recommendations into new requests and limits, for patches, --apply, --check and
 * in-place resizing. Where its rules conflict, a value stays as it is. Given its own result, it changes nothing. */
#pragma once
#include "model/sizing/evidence.h"
#include "objects/pod_resources.h"

/* What kept a request from its target. */
enum bound {
    BOUND_NONE,
    BOUND_THRESHOLD,
    BOUND_HPA,
    BOUND_THIN,
    BOUND_OOM,
    BOUND_IN_USE,
    BOUND_PEAK,
    BOUND_THROTTLED,
    BOUND_HEAP,
    BOUND_LEAK,
    BOUND_LIMIT,
    BOUND_QOS,
    BOUND_POLICY,
    BOUND_RANGE_MIN,
    BOUND_RANGE_MAX,
    BOUND_RANGE_RATIO,
    BOUND_QUOTA,
    BOUND_NODE,
    BOUND_POD_LEVEL,
    BOUND_UNDONE,
    BOUND_STARTING,
    BOUND_FROZEN,
    BOUND_REFUSED,
    BOUND_NO_ROOM,
};
/* A word for scripts, and a phrase for people. */
const char *bound_name(enum bound bound);
const char *bound_phrase(enum bound bound);

/* What is wanted for one container. Zero wants nothing. */
struct size_goal {
    int64_t target[RESOURCE_COUNT]; /* 0 leaves the resource alone */
    int64_t most[RESOURCE_COUNT];   /* the policy's maximum, which rounding must not pass; 0 if none */
    bool held_by_hpa[RESOURCE_COUNT];
    bool requests_only;    /* limits never change */
    bool keeps_ratio;      /* limits follow their requests; with neither, a limit only rises, and only if it must */
    bool thin;             /* too little history to shrink on */
    int64_t oom_level;     /* the memory with which it was recently OOM-killed, or 0 */
    int64_t oom_bump;      /* the memory to go to after that kill, as far as other rules allow */
    int64_t memory_in_use; /* a memory limit is not lowered to this or beneath it */
    struct usage_evidence evidence;
    enum bound no_fall[RESOURCE_COUNT], no_rise[RESOURCE_COUNT]; /* why the request may not move that way just now */
    bool follows_cpu; /* the strategy has judged its CPU step worth making, whatever the threshold */
};

struct node_size {
    int64_t allocatable[RESOURCE_COUNT];
};

struct sizing_facts {
    struct containers containers;  /* as admitted */
    const struct size_goal *goals; /* one for each container */
    struct pod_extras extras;

    struct size_range container_range[RESOURCE_COUNT], pod_range[RESOURCE_COUNT];
    const struct sizes *quota;     /* the most that one pod may take in all, AMOUNT_UNSET where untracked; or NULL */
    const struct node_size *nodes; /* those that it may use; with none, any size goes */
    size_t node_count;

    double threshold; /* the least change worth making, as a fraction of the present request */
    bool keep_qos;    /* as a running pod must */
};

struct sized {
    struct containers containers;
    enum bound (*bounds)[RESOURCE_COUNT]; /* for each container */
    bool changed;
};

struct sized sizing_decide(struct arena *arena, const struct sizing_facts *sizing);
