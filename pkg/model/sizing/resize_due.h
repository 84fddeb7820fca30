/* What may be asked for a running pod, and whether it is due for that. Pure. */
#pragma once
#include "model/sizing/resize_facts.h"

/* Narrows the goals by what has happened to the workload: kills that raising did not end, an undone shrink, a freeze.
 */
void resize_restrain(const struct resize_facts *facts);
/* Whether the container has been killed at so many sizes that its memory is raised no further. */
bool resize_raising_is_futile(const struct resize_workload *workload, const char *container);
enum { RESIZE_MAX_RAISES = 4 };

/* Whether the container is too early in its run to be shrunk. */
bool resize_is_starting(const struct resize_facts *facts, size_t index);
/* Whether that depends on its present use. */
bool resize_is_young(const struct resize_facts *facts, size_t index);

struct resize_urgency {
    const char *reason; /* NULL if the pod is not due. */
    bool grows;
    bool is_starved;
    bool is_cpu_only; /* It is due only because its CPU follows the day. */
    double distance;  /* From its targets, summed over both resources. */
};
/* Resources without a target in their goal, or held by an HPA, play no part. */
struct resize_urgency resize_urgency(const struct resize_facts *facts);

/* For history of unknown length: what the width of the recommendation's bounds says of it. */
bool bounds_suggest_thin(const struct recommendation *recommendation, const struct container *container);
/* Whether it is as wide as in the first hour of history. */
bool upper_bound_is_vague(const struct recommendation *recommendation, enum resource r);
