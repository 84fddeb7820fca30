/* The one way to bring a workload up from zero when no count of load asks for it. */
#pragma once
#include "kube/client.h"
#include "objects/workload.h"

struct wake_up {
    const char *namespace;
    struct target_ref target;
    int64_t replicas; /* 1 if 0 */
    const char *why;  /* for the log; NULL logs nothing */
    bool retries;     /* a failure that may pass is retried for half a minute */
    bool unfenced;    /* see kube_fence_writes */
};
#define WAKE_UP_STRANDED "nothing else would wake it"

/* WAKE_UP_FAILED is false. With it and with WAKE_UP_NOT_FOUND, err says why. */
enum wake_up_result { WAKE_UP_FAILED, WAKE_UP_DONE, WAKE_UP_WAS_AWAKE, WAKE_UP_NOT_FOUND };
/* Writes only while the count is zero. */
enum wake_up_result wake_up(struct kube *kube, const struct wake_up *request, struct error *err);

static inline struct target_ref wake_up_target(const struct kube_resource *resource, const char *name) {
    return (struct target_ref){.api_version = resource->api_version, .kind = resource->kind, .name = name};
}
