/* What a container's history says of the harm that a smaller size would do. */
#pragma once
#include "model/sizing/history.h"

/* Zero knows of no harm. */
struct usage_evidence {
    int64_t peak[RESOURCE_COUNT];  /* The largest sample. */
    int64_t burst[RESOURCE_COUNT]; /* The same with what fell between samples. For memory that includes page cache. */
    int64_t busy_cpu;              /* One sample in a hundred is this high. */
    bool throttled, leaking;
};
struct usage_evidence evidence_of(const struct container_history *history);
