/* A hash map in an arena, from 64-bit identities to a pointer or a count. Zero is an empty map. */
#pragma once
#include "base/arena.h"

struct id_slot {
    uint64_t id;
    union {
        void *value;
        int64_t count;
    };
};

struct id_map {
    struct id_slot *slots;
    size_t len, cap;
};

/* The slot of an id, zeroed if it is new. The next call may move it. */
struct id_slot *id_map_at(struct arena *arena, struct id_map *map, uint64_t id);
/* An absent id gives a zeroed slot. */
struct id_slot id_map_get(const struct id_map *map, uint64_t id);

/* These fold one more part into an identity. The order of parts matters. */
uint64_t id_mix(uint64_t id, uint64_t part);
uint64_t id_mix_text(uint64_t id, const char *text);

/* For maps of objects by name. An object without a namespace has "". */
static inline uint64_t id_of_name(const char *namespace, const char *name) {
    return id_mix_text(id_mix_text(0, namespace), name);
}
static inline void *id_map_find(const struct id_map *map, const char *namespace, const char *name) {
    return id_map_get(map, id_of_name(namespace, name)).value;
}
