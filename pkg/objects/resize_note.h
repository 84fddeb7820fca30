/* What the resize engine has to remember of a pod. It is kept on the pod, in an annotation. */
#pragma once
#include "objects/pod_resources.h"

#define RESIZE_ANNOTATION "kubectl-autoscale.dev/resized"

/* The container was down; or it was down but, as the resize before had ended its back-off, about to start. */
enum { RAISED_WHILE_DOWN = -1, RAISED_WHILE_STARTING = -2 };

/* A higher memory limit that may not have reached the pod's cgroup. A kubelet moves that only for a container that
 * runs, though the status shows the new limit either way. */
struct memory_raise {
    int64_t from, to; /* `from` is 0 if no raise is in doubt. */
    int32_t run;      /* The container's restart count when `to` was asked for, or one of the values above. */
    int32_t tries;
};

struct container_note {
    struct sizes original; /* Before the first resize. */
    struct sizes before;   /* Before the last shrink. */
    struct memory_raise raise;
};

/* What is not to be asked for again just yet. */
struct resize_refusal {
    int64_t fall_until, rise_until;
    int64_t request; /* The pod's total that found no room, or 0 if any rise failed. */
};

struct resize_note {
    struct container_note *containers; /* In the order of the pod's. */
    int64_t asked_at, shrunk_at, restored_at;
    struct resize_refusal refusals[RESOURCE_COUNT];
    const char *refusal; /* The last one, in words; "" if there was none. */
};

/* NULL if the pod has none. */
const struct resize_note *resize_note_decode(struct arena *arena, const struct json *pod);
/* The memory limit that is really in force for a container whose status shows this one. */
int64_t resize_note_limit_in_force(const struct json *pod, const char *container, int64_t shown);
/* The annotation's value. */
const char *resize_note_text(struct arena *arena, const struct resize_note *note, const struct containers *containers);
