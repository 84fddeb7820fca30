/* What only resizing needs to know of a pod. */
#pragma once
#include "objects/resize_note.h"

/* Of the last resize that was asked for. */
enum resize_state { RESIZE_SETTLED, RESIZE_IN_PROGRESS, RESIZE_FAILING, RESIZE_DEFERRED, RESIZE_INFEASIBLE };

struct container_detail {
    struct sizes in_force;
    bool restarts_for[RESOURCE_COUNT];
};

struct resize_detail {
    struct container_detail *containers; /* in the order of the pod's */
    struct pod_extras extras;
    enum resize_state state;
    bool is_undated;                /* the state may concern an earlier spec: before 1.34 there is no telling */
    bool lacks[RESOURCE_COUNT];     /* what the message says that the node is short of */
    int64_t since;                  /* 0 until the kubelet has answered */
    const char *message;            /* the kubelet's */
    const char *unsupported;        /* why the pod can never be resized, or NULL */
    int64_t unready_since;          /* 0 if it is Ready */
    const struct resize_note *note; /* NULL unless we have resized it */
};

pod_detail_decoder resize_detail_decode;
/* NULL for a pod that was read before the engine started. */
static inline const struct resize_detail *resize_detail_of(const struct pod *pod) {
    return pod->details[POD_DETAIL_RESIZE];
}
