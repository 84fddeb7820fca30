/* Finds the records that a selector matches without trying them all, for when there are thousands of both. */
#pragma once
#include "kube/cache.h"

struct label_index {
    struct snapshot records; /* borrowed */
    uint32_t *starts;        /* for each bucket of (namespace, key, value), where its positions begin */
    uint32_t *positions;
    size_t bucket_count;
};

struct label_index label_index_build(struct arena *arena, const struct snapshot *records);
/* In the snapshot's order. The result borrows from the snapshot, and its array lives in the arena. */
struct snapshot label_index_select(const struct label_index *index, struct arena *arena, const char *namespace,
                                   const struct selector *selector);
