#include "model/packing/selector_index.h"

static uint64_t bucket_id(const char *namespace, const char *key, const char *value) {
    return id_mix_text(id_mix_text(id_mix_text(0, namespace), key), value);
}

static size_t bucket_size(const struct selector_index *index, uint64_t id) {
    const item_list *bucket = id_map_get(&index->buckets, id).value;
    return bucket ? bucket->len : 0;
}

/* No label has this value, so it can name the bucket of selectors that ask only for a key. */
#define ANY_VALUE "*"

/* The values of which a pod must have one to match. There are none if a pod can match without the label. */
static text_list required_values(const struct requirement *requirement) {
    static const char *any_value[] = {ANY_VALUE};
    if (requirement->op == SELECT_EXISTS) return (text_list){.items = any_value, .len = 1};
    return (text_list){.items = requirement->values,
                       .len = requirement->op == SELECT_IN ? requirement->value_count : 0};
}

static void file_under(struct arena *arena, struct selector_index *index, uint64_t id, void *item) {
    struct id_slot *slot = id_map_at(arena, &index->buckets, id);
    if (!slot->value) slot->value = ARENA_NEW(arena, item_list);
    item_list *bucket = slot->value;
    bool is_repeated_value = bucket->len && bucket->items[bucket->len - 1] == item;
    if (!is_repeated_value) *VEC_PUSH(arena, bucket) = item;
}

/* An item is filed under each value of one label that its selector insists on: the label under which the fewest others
 * are filed. A pod has one value for a key, so it finds the item once. */
void selector_index_add(struct arena *arena, struct selector_index *index, const char *namespace,
                        const struct selector *selector, void *item) {
    if (selector->matches_nothing) return;
    const struct requirement *best = NULL;
    size_t fewest = SIZE_MAX;
    VEC_EACH (requirement, selector) {
        text_list values = required_values(requirement);
        size_t size = 0;
        VEC_EACH (value, &values) size += bucket_size(index, bucket_id(namespace, requirement->key, *value));
        if (!values.len || size >= fewest) continue;
        best = requirement;
        fewest = size;
    }
    if (!best) {
        file_under(arena, index, bucket_id(namespace, "", ""), item);
        return;
    }
    index->has_key_buckets |= best->op == SELECT_EXISTS;
    text_list values = required_values(best);
    VEC_EACH (value, &values) file_under(arena, index, bucket_id(namespace, best->key, *value), item);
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
        VEC_EACH (label, labels) {
            collect(arena, index, bucket_id(scopes[i], label->key, label->value), found);
            if (index->has_key_buckets) collect(arena, index, bucket_id(scopes[i], label->key, ANY_VALUE), found);
        }
    }
}
