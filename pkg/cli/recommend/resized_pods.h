/* The part of `recommend --undo` that returns pods which were resized in place to their template's size. */
#pragma once
#include "cli/recommend/phrases.h"

struct resized_pod {
    const struct workload_report *workload;
    const struct pod *pod;
    struct containers template; /* As admitted. */
};
typedef VEC(struct resized_pod) resized_pods;

/* Pods that the undoing of an --apply will replace are left out. */
resized_pods resized_pods_find(struct arena *arena, const struct report *report);
/* A pod that fails is reported, and sets the exit status. */
void resized_pods_restore(struct invocation *call, const resized_pods *pods);
