/* The pod that each DaemonSet would run on a new node. */
#pragma once
#include "model/packing/cluster_snapshot.h"

/* LimitRanges, webhooks, a RuntimeClass and a VPA all change a pod as it is admitted. So where a set has pods, the
 * requests are those of the middle one by size, and not those of its template. */
known_pods daemon_pods_expected(struct arena *arena, const struct cluster_snapshot *snapshot);
