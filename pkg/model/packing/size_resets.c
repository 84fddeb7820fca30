#include "model/packing/size_resets.h"

void size_resets_note_write(struct node_timers *timers, const char *group_id, int64_t size, int64_t now) {
    struct group_timers *known = timers_of_group(timers, group_id);
    known->is_resized = true;
    known->known_size = size;
    scale_guard_note_write(&known->guard, now);
}

void size_resets_detect(struct arena *arena, struct node_timers *timers, struct cluster_snapshot *snapshot,
                        int64_t now) {
    VEC_EACH (group, &snapshot->groups) {
        struct group_timers *known = map_get(&timers->groups, group->id);
        if (!known || !known->is_resized) continue;
        if (group->size != known->known_size) scale_guard_note_reset(&known->guard, group->manager, now);
        known->known_size = group->size;
        if (group->skipped || scale_guard_allows(&known->guard, now)) continue;
        group->skipped = arena_printf(arena, "%s keeps resetting its replicas; leave spec.replicas out there",
                                      known->guard.manager.text);
        *VEC_PUSH(arena, &snapshot->problems) =
            arena_printf(arena, "group %s is skipped: %s", group->id, group->skipped);
    }
}
