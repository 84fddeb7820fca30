/* The record of the workloads that are at zero by a policy's doing, or about to be. Whoever is in it is woken when the
 * policy goes or lets go, or when the engine is turned off. It is published as the engine's memory, so that this holds
 * for a policy that is deleted while no controller runs. For one task only. */
#pragma once
#include "base/map.h"
#include "engine/engine.h"
#include "engine/workqueue.h"
#include "objects/scale_policy.h"

/* A zeroed one is empty. */
struct asleep {
    struct map sleepers;
    bool changed; /* since it was last published */
    struct buf memory;
    int64_t publish_at, wake_at;
    size_t jobs_out;
};

/* Takes in a predecessor's memory, for one namespace or (NULL) all. Its entries are abandoned until they are claimed.
 */
void asleep_decode(struct asleep *asleep, const char *memory, const char *namespace);
/* The text lasts until the next call. */
const char *asleep_encode(struct asleep *asleep);
/* For a policy seen for the first time. Its status says whether a predecessor put the target to sleep. */
void asleep_claim(struct asleep *asleep, const struct scale_policy *policy);
/* `target` is the workload as last seen if it sleeps, and NULL if it does not. */
void asleep_set(struct asleep *asleep, const struct scale_policy *policy, const struct workload *target);
bool asleep_has(const struct asleep *asleep, const struct scale_policy *policy);
/* The policy is gone. */
void asleep_abandon(struct asleep *asleep, const struct scale_policy *policy);

/* Adds a job to that queue for each abandoned workload, and again after a failure. Returns when it is due again. */
int64_t asleep_wake_abandoned(struct asleep *asleep, const struct engine_env *env, struct workqueue *workqueue,
                              size_t queue);
/* Sets the pass's memory, at most once a second. */
void asleep_publish(struct asleep *asleep, struct pass *pass);
/* Wakes all that asleep_has knows of, and waits. One failure does not stop the rest: all but the last are logged. */
bool asleep_wake_all(const struct asleep *asleep, struct kube *kube, struct error *err);
void asleep_release(struct asleep *asleep);
