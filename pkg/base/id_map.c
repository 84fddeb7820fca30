#include "base/id_map.h"

#include "base/map.h"

enum { FIRST_CAPACITY = 8 };

uint64_t id_mix(uint64_t id, uint64_t part) {
    uint64_t mixed = id * 0x9e3779b97f4a7c15 + part + 1; /* then SplitMix64's finaliser */
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

uint64_t id_mix_text(uint64_t id, const char *text) { return id_mix(id, str_hash(str_of(text))); }

/* Slots hold id + 1, so that 0 can mean free. */
static struct id_slot *probe(const struct id_map *map, uint64_t stored) {
    for (size_t i = stored;; i++) {
        struct id_slot *slot = &map->slots[i & (map->cap - 1)];
        if (slot->id == stored || !slot->id) return slot;
    }
}

static void grow(struct arena *arena, struct id_map *map) {
    struct id_map larger = {.len = map->len, .cap = map->cap ? map->cap * 2 : FIRST_CAPACITY};
    larger.slots = ARENA_ARRAY(arena, struct id_slot, larger.cap);
    for (size_t i = 0; i < map->cap; i++)
        if (map->slots[i].id) *probe(&larger, map->slots[i].id) = map->slots[i];
    *map = larger;
}

struct id_slot *id_map_at(struct arena *arena, struct id_map *map, uint64_t id) {
    if (map->len * 4 >= map->cap * 3) grow(arena, map);
    struct id_slot *slot = probe(map, id + 1);
    map->len += !slot->id;
    slot->id = id + 1;
    return slot;
}

struct id_slot id_map_get(const struct id_map *map, uint64_t id) {
    return map->len ? *probe(map, id + 1) : (struct id_slot){0};
}
