#include "base/map.h"

#include <stdlib.h>

uint64_t str_hash(struct str text) {
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < text.len; i++) hash = (hash ^ (unsigned char)text.ptr[i]) * 0x100000001b3;
    return hash ^ hash >> 32;
}

/* The key's slot, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, struct str key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        struct map_entry *slot = &map->slots[i & (map->cap - 1)];
        if (!slot->value || (slot->hash == hash && str_is(key, slot->key))) return slot;
    }
}

void *map_find(const struct map *map, struct str key) {
    return map->len ? probe(map, key, str_hash(key))->value : NULL;
}

static void rebuild(struct map *map, size_t cap) {
    struct map fresh = {.slots = heap_alloc(cap * sizeof *fresh.slots), .len = map->len, .cap = cap};
    MAP_EACH (entry, map) *probe(&fresh, str_of(entry->key), entry->hash) = *entry;
    free(map->slots);
    *map = fresh;
}

void *map_put(struct map *map, const char *key, void *value) {
    if (map->len * 4 >= map->cap * 3) rebuild(map, map->cap ? map->cap * 2 : 8);
    uint64_t hash = str_hash(str_of(key));
    struct map_entry *slot = probe(map, str_of(key), hash);
    void *previous = slot->value;
    map->len += !previous;
    *slot = (struct map_entry){.key = key, .value = value, .hash = hash};
    return previous;
}

void *map_remove(struct map *map, const char *key) {
    if (!map->len) return NULL;
    struct map_entry *slot = probe(map, str_of(key), str_hash(str_of(key)));
    void *value = slot->value;
    if (!value) return NULL;
    /* Later entries of the run move back into the hole, so no tombstones pile up under churn. */
    size_t mask = map->cap - 1, hole = (size_t)(slot - map->slots);
    for (size_t i = (hole + 1) & mask; map->slots[i].value; i = (i + 1) & mask) {
        if (((i - map->slots[i].hash) & mask) < ((i - hole) & mask)) continue;
        map->slots[hole] = map->slots[i];
        hole = i;
    }
    map->slots[hole] = (struct map_entry){0};
    map->len--;
    return value;
}

void map_drop_if(struct map *map, bool (*drop)(void *value, void *context), void *context) {
    size_t before = map->len;
    MAP_EACH (entry, map) {
        if (!drop(entry->value, context)) continue;
        *entry = (struct map_entry){0};
        map->len--;
    }
    if (map->len != before) rebuild(map, map->cap);
}

void map_release(struct map *map) {
    free(map->slots);
    *map = (struct map){0};
}

struct map_entry *map_next(const struct map *map, struct map_entry *after) {
    for (size_t i = after ? (size_t)(after - map->slots) + 1 : 0; i < map->cap; i++)
        if (map->slots[i].value) return &map->slots[i];
    return NULL;
}
