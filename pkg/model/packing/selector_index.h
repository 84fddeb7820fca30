/* Finds, among many selectors, the few that a pod's labels might match. Zero is an empty index. */
#pragma once
#include "base/id_map.h"
#include "kube/selector.h"

struct selector_index {
    struct id_map buckets;
    bool has_key_buckets;
};

typedef VEC(void *) item_list;

/* `namespace` is the only one whose pods can match, or "" for any. */
void selector_index_add(struct arena *arena, struct selector_index *index, const char *namespace,
                        const struct selector *selector, void *item);
/* Replaces the content of `found`. The caller still has to test each item's selector. */
void selector_index_find(struct arena *arena, const struct selector_index *index, const char *namespace,
                         const struct labels *labels, item_list *found);
