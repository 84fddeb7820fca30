#include "model/packing/volumes.h"

static void require(struct arena *arena, struct volume_needs *needs, const struct volume_reach *reach) {
    if (!reach->nodes.len) return;
    *VEC_PUSH(arena, &needs->affinities) = &reach->nodes;
    needs->id = id_mix(needs->id, reach->id);
}

static void add_bound(struct arena *arena, struct volume_needs *needs, const struct volume *volume) {
    require(arena, needs, &volume->reach);
    if (!*volume->driver) return;
    ++*resource_list_at(arena, &needs->attachments, volume->driver);
    needs->id = id_mix_text(needs->id, volume->driver);
}

struct volume_needs volume_needs_of(struct arena *arena, const struct world *world, struct known_pod pod) {
    struct volume_needs needs = {0};
    VEC_EACH (name, &pod.facts->rules->claims) {
        const struct claim *claim = world_find(&world->claims, pod.meta->namespace, *name);
        if (!claim) {
            needs.impossible = arena_printf(arena, "claim %s does not exist", *name);
            continue;
        }
        const struct volume *volume = world_find(&world->volumes, "", claim->volume);
        const struct storage_class *class = world_find(&world->storage_classes, "", claim->storage_class);
        if (volume) {
            add_bound(arena, &needs, volume);
        } else if (!*claim->volume && class && class->waits_for_pod) {
            require(arena, &needs, &class->reach);
            needs.unknown = arena_printf(arena, "the provisioning of claim %s", *name);
        } else {
            needs.impossible = arena_printf(arena, "claim %s has no volume", *name);
        }
    }
    return needs;
}
