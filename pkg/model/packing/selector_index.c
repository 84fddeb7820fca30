#include "model/packing/selector_index.h"

static uint64_t bucket_id(const char *namespace, const char *key, const char *value) {
    return id_mix_text(id_mix_text(id_mix_text(0, namespace), key), value);
}

static size_t bucket_size(const struct selector_index *index, uint64_t id) {
    const item_list *bucket = id_map_get(&index->buckets, id).value;
    return bucket ? bucket->len : 0;
}

/* An item is filed under one label that its selector insists on: the one that the fewest others are filed under. */
void selector_index_add(struct arena *arena, struct selector_index *index, const char *namespace,
                        const struct selector *selector, void *item) {
    uint64_t best = bucket_id(namespace, "", "");
    size_t fewest = SIZE_MAX;
    VEC_EACH (requirement, selector) {
        if (!requirement_is_exact(requirement)) continue;
        uint64_t id = bucket_id(namespace, requirement->key, requirement->values[0]);
        size_t size = bucket_size(index, id);
        if (size >= fewest) continue;
        best = id;
        fewest = size;
    }
    struct id_slot *slot = id_map_at(arena, &index->buckets, best);
    if (!slot->value) slot->value = ARENA_NEW(arena, item_list);
    item_list *bucket = slot->value;
    *VEC_PUSH(arena, bucket) = item;
}

static void collect(struct arena *arena, const struct selector_index *index, uint64_t id, item_list *found) {
    const item_list *bucket = id_map_get(&index->buckets, id).value;
    if (!bucket) return;
    VEC_EACH (item, bucket) *VEC_PUSH(arena, found) = *item;
}

void selector_index_find(struct arena *arena, const struct selector_index *index, const char *namespace,
                         const struct labels *labels, item_list *found) {
    found->len = 0;
    if (!index->buckets.len) return;
    const char *scopes[] = {namespace, ""};
    for (size_t i = 0; i < COUNT(scopes); i++) {
        collect(arena, index, bucket_id(scopes[i], "", ""), found);
        VEC_EACH (label, labels) collect(arena, index, bucket_id(scopes[i], label->key, label->value), found);
    }
}
