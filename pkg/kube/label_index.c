#include "kube/label_index.h"

#include "base/map.h"

static size_t bucket_of(const struct label_index *index, const char *namespace, const char *key, const char *value) {
    uint64_t hash = str_hash(str_of(namespace)) + 3 * str_hash(str_of(key)) + 5 * str_hash(str_of(value));
    return hash % index->bucket_count;
}

/* A counting sort: count each bucket's labels, turn the counts into ends, then fill each bucket from its end. */
struct label_index label_index_build(struct arena *arena, const struct snapshot *records) {
    struct label_index index = {.records = *records, .bucket_count = 2 * records->len + 1};
    index.starts = ARENA_ARRAY(arena, uint32_t, index.bucket_count + 1);
    SNAPSHOT_EACH (struct record, record, records)
        VEC_EACH (label, &record->labels)
            index.starts[bucket_of(&index, record->namespace, label->key, label->value)]++;
    for (size_t bucket = 1; bucket <= index.bucket_count; bucket++) index.starts[bucket] += index.starts[bucket - 1];
    index.positions = ARENA_ARRAY(arena, uint32_t, index.starts[index.bucket_count]);
    for (size_t at = records->len; at-- > 0;) {
        const struct record *record = records->items[at];
        VEC_EACH (label, &record->labels)
            index.positions[--index.starts[bucket_of(&index, record->namespace, label->key, label->value)]] =
                (uint32_t)at;
    }
    return index;
}

struct snapshot label_index_select(const struct label_index *index, struct arena *arena, const char *namespace,
                                   const struct selector *selector) {
    struct snapshot in_namespace = snapshot_namespace(&index->records, namespace);
    size_t count = in_namespace.len;
    const uint32_t *candidates = NULL;
    VEC_EACH (requirement, selector) {
        if (!requirement_is_exact(requirement)) continue;
        const uint32_t *start = &index->starts[bucket_of(index, namespace, requirement->key, requirement->values[0])];
        if (start[1] - start[0] >= count) continue;
        candidates = &index->positions[start[0]];
        count = start[1] - start[0];
    }

    VEC(const struct record *) matches = {0};
    for (size_t i = 0; i < count; i++) {
        /* Two labels of one record can share a bucket. */
        if (candidates && i > 0 && candidates[i] == candidates[i - 1]) continue;
        const struct record *record = candidates ? index->records.items[candidates[i]] : in_namespace.items[i];
        if (text_equal(record->namespace, namespace) && selector_matches(selector, &record->labels))
            *VEC_PUSH(arena, &matches) = record;
    }
    return (struct snapshot){.items = matches.items, .len = matches.len};
}
