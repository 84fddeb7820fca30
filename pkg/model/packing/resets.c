#include "model/packing/resets.h"

void resets_note_write(struct node_memory *memory, const char *group_id, int64_t size, int64_t now) {
    struct group_memory *known = memory_group(memory, group_id);
    known->is_resized = true;
    known->known_size = size;
    scale_guard_note_write(&known->guard, now);
}

void resets_review(struct arena *arena, struct node_memory *memory, struct world *world, int64_t now) {
    VEC_EACH (group, &world->groups) {
        struct group_memory *known = map_get(&memory->groups, group->id);
        if (!known || !known->is_resized) continue;
        if (group->size != known->known_size) scale_guard_note_reset(&known->guard, group->manager, now);
        known->known_size = group->size;
        if (group->skipped || scale_guard_allows(&known->guard, now)) continue;
        group->skipped = arena_printf(arena, "%s keeps resetting its replicas; leave spec.replicas out there",
                                      known->guard.manager.text);
        *VEC_PUSH(arena, &world->problems) = arena_printf(arena, "group %s is skipped: %s", group->id, group->skipped);
    }
}
