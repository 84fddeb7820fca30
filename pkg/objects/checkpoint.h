/* The compact record of a VerticalPodAutoscalerCheckpoint: whose history it holds, and how much. */
#pragma once
#include "objects/vpa.h"

struct checkpoint {
    struct record meta;
    const char *vpa, *container;
    int64_t first, last, samples;
};

struct cache_source checkpoint_source(const char *namespace);
/* Goes by the spec, since names can clash: "a-b" with "c" and "a" with "b-c" are both a-b-c. NULL if there is none. */
const struct checkpoint *checkpoint_find(const struct snapshot *checkpoints, const struct vpa *vpa,
                                         const char *container);
