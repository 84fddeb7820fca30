/* Replicas, read and written through the /scale subresource. */
#pragma once
#include "kube/client.h"

struct scale_target {
    const struct kube_resource *resource;
    const char *namespace, *name;
};

struct scale {
    int64_t replicas;         /* of the spec */
    int64_t present_replicas; /* of the status */
    const char *version;      /* the object's resourceVersion, in the arena */
};
bool scale_read(struct kube *kube, struct arena *arena, const struct scale_target *target, struct scale *scale,
                struct error *err);

enum { SCALE_FROM_ANY = -1 };
struct scale_change {
    int64_t from, to;
    const char *version; /* a resourceVersion at which the count was `from`, which saves a read; or NULL */
    bool urgent;         /* bypasses the rate limit */
    bool unfenced;       /* see kube_fence_writes */
};
/* Fails with ERROR_CONFLICT unless the count is the one that the change starts from. */
bool scale_check_from(const struct scale *scale, const struct scale_change *change, struct error *err);
/* Writes only while the count is still `from`, and fails with ERROR_CONFLICT if it is not. A change to anything else in
 * the object is retried. SCALE_FROM_ANY makes a single request with no precondition. */
bool scale_write(struct kube *kube, const struct scale_target *target, const struct scale_change *change,
                 struct error *err);
/* Brings a workload at zero up to `replicas`, and leaves any other alone. One that is gone is no failure.
 * `raised` may be NULL. */
bool scale_up_from_zero(struct kube *kube, const struct scale_target *target, int64_t replicas, bool *raised,
                        struct error *err);

/* The field manager that last set the replicas of this whole object, or "" if it does not say, as after any
 * write of zero through /scale. */
const char *scale_manager(const struct json *object);
/* Whether that write went through /scale, or may have. */
bool scale_was_written(const struct json *object);
