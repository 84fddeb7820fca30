/* A hash map from text to pointers. Zero is an empty map. Keys are borrowed, usually from the value. */
#pragma once
#include "base/str.h"

struct map_entry {
    const char *key;
    void *value;
    uint64_t hash;
};

struct map {
    struct map_entry *slots;
    size_t len, cap;
};

uint64_t str_hash(struct str text);
void *map_find(const struct map *map, struct str key);
static inline void *map_get(const struct map *map, const char *key) { return map_find(map, str_of(key)); }
/* These return the value that the key had, or NULL. A stored value is never NULL. */
void *map_put(struct map *map, const char *key, void *value);
void *map_remove(struct map *map, const char *key);
/* Removes each entry for which `drop` returns true; it may free that value and key. */
void map_drop_if(struct map *map, bool (*drop)(void *value, void *context), void *context);
/* Frees the table, not the keys or values. */
void map_release(struct map *map);

/* Visits the entries in no particular order. The map must not change meanwhile. */
#define MAP_EACH(entry, map)                                                                                           \
    for (struct map_entry * (entry) = map_next(map, NULL); (entry); (entry) = map_next(map, entry))
struct map_entry *map_next(const struct map *map, struct map_entry *after);
