/* What a workload remembers of a change that failed and was undone, since the pods that could tell of it will go. */
#pragma once
#include "vertical/change/patch.h"

/* For each container, the least that may be proposed, as {"app":{"memory":"384Mi"}}. */
#define LEAST_ANNOTATION "kubectl-autoscale.dev/least-requests"

/* The annotation, parsed; NULL if it is absent or damaged. */
const struct json *lessons_read(struct arena *arena, const struct json *object);
/* Appends the members of a patch's annotations: the pods' OOM kills and, where a container failed at a size that was
 * lowered, a least request halfway back. `undoing` leads from the failed sizes to the earlier ones. */
void lessons_write(struct arena *arena, const struct json *object, const struct resource_change *undoing,
                   const struct snapshot *pods, struct buf *out);
/* Whether the pod has the values that the change starts from, as far as it changes them. */
bool change_starts_from(const struct resource_change *change, const struct pod *pod);
