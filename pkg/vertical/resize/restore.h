/* Patches for pods/NAME/resize. They are strategic, and hold only while the pod is at the version that they name. */
#pragma once
#include "objects/pod.h"

const char *resize_patch(struct arena *arena, const struct pod *pod, const char *version,
                         const struct containers *wanted);
/* Returns the pod to its template's size, but for a memory limit at which it has been OOM-killed. NULL if there is
 * nothing that can change. The pod needs no details. */
const char *resize_restore_patch(struct arena *arena, const struct pod *pod,
                                 const struct containers *admitted_template);
