/* OOM kills, each with the memory that the container had. A pod's status does not say how much that was, so whoever
 * changes the memory first notes it in an annotation, on the pod or on its workload. */
#pragma once
#include "base/arena.h"

struct json;

#define OOM_ANNOTATION "kubectl-autoscale.dev/oom-kills"

struct oom_kill {
    const char *container;
    int64_t time, level; /* the limit really in force, else the request, else 0 */
    bool is_noted;       /* it comes from the annotation */
};
typedef VEC(struct oom_kill) oom_kills;

/* Those in an object's annotation and, for a pod, in its status. NULL if there are none. */
const oom_kills *oom_kills_decode(struct arena *arena, const struct json *object);
/* Appends `more`, which may be NULL. The names are borrowed. */
void oom_kills_append(struct arena *arena, oom_kills *kills, const oom_kills *more);
/* The container's kill at the highest level since that time; zero if it had none, or `kills` is NULL. */
struct oom_kill oom_kills_worst(const oom_kills *kills, const char *container, int64_t since);
/* Of what oom_kills_decode returned: whether the status reports one that the annotation lacks. */
bool oom_kills_any_unnoted(const oom_kills *kills);
/* Only the last at each level, so that a crash loop does not fill the annotation. */
oom_kills oom_kills_without_repeats(struct arena *arena, const oom_kills *kills);
/* The annotation's value. */
const char *oom_kills_text(struct arena *arena, const oom_kills *kills);
