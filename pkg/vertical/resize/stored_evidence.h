/* The compact record of a VerticalPodAutoscalerCheckpoint: whose history it holds, how much, and what harm it warns of.
 */
#pragma once
#include "model/sizing/evidence.h"
#include "objects/vpa.h"

struct stored_evidence {
    struct record meta;
    const char *vpa, *container;
    struct usage_extent extent; /* Zero if the checkpoint cannot be read. */
    struct usage_evidence evidence;
    oom_kills kills;
};

struct cache_source stored_evidence_source(const char *namespace);
/* Goes by the spec, since names can clash: "a-b" with "c" and "a" with "b-c" are both a-b-c. NULL if there is none. */
const struct stored_evidence *stored_evidence_find(const struct snapshot *checkpoints, const struct vpa *vpa,
                                                   const char *container);
