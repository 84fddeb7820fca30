/* Tells which pods are a workload's. A pod belongs to its controller, and to that one's controller in turn, by uid. A
 * selector alone claims only an orphan. Where an object on the way is not known, its name and the selector decide. */
#pragma once
#include "engine/workloads.h"

/* An index for one pass and one thread. It borrows the snapshot, and reads only the kinds that its answers need. */
struct owners;
struct owners *owners_open(struct workloads *workloads, const struct snapshot *pods);
/* Frees what it has worked out, but not its answers. Call it when done with a namespace. */
void owners_trim(struct owners *owners);
/* Ignores NULL. */
void owners_close(struct owners *owners);

/* Sorted by key, with the finished ones. A Deployment also has the pods of a Rollout that runs its template. The result
 * lives as long as the index. */
struct snapshot owners_pods(struct owners *owners, const struct workload *workload);
