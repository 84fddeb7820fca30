/* Bringing up the workloads that sleep, when what would have woken them goes away. */
#pragma once
#include "kube/scale.h"

/* Gives the target one replica if it has none, and logs that. */
bool try_raising_sleeper(struct kube *kube, const struct scale_target *target, struct error *err);
/* The same, where a passing failure is retried a few times. */
bool raise_sleeper(struct kube *kube, const struct scale_target *target, struct error *err);
/* The same for each target that a policy's status shows asleep. One failure does not stop the rest. */
bool raise_all_sleepers(struct kube *kube, struct error *err);
