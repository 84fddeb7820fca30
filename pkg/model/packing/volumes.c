#include "model/packing/volumes.h"

static void require(struct arena *arena, struct volume_needs *needs, const struct volume_topology *topology) {
    if (!topology->nodes.len) return;
    *VEC_PUSH(arena, &needs->affinities) = &topology->nodes;
    needs->id = id_mix(needs->id, topology->id);
}

static void add_bound(struct arena *arena, struct volume_needs *needs, const struct persistent_volume *volume) {
    require(arena, needs, &volume->topology);
    if (!*volume->driver) return;
    ++*resource_list_at(arena, &needs->attachments, volume->driver);
    needs->id = id_mix_text(needs->id, volume->driver);
}

struct volume_needs volume_needs_of(struct arena *arena, const struct cluster_snapshot *snapshot,
                                    struct known_pod pod) {
    struct volume_needs needs = {0};
    VEC_EACH (name, &pod.facts->rules->claims) {
        const struct volume_claim *claim = id_map_find(&snapshot->claims, pod.meta->namespace, *name);
        if (!claim) {
            needs.impossible = arena_printf(arena, "claim %s does not exist", *name);
            continue;
        }
        const struct persistent_volume *volume = id_map_find(&snapshot->volumes, "", claim->volume);
        const struct storage_class *class = id_map_find(&snapshot->storage_classes, "", claim->storage_class);
        if (volume) {
            add_bound(arena, &needs, volume);
        } else if (!*claim->volume && class && class->waits_for_pod) {
            require(arena, &needs, &class->topology);
            needs.unknown = arena_printf(arena, "the provisioning of claim %s", *name);
        } else {
            needs.impossible = arena_printf(arena, "claim %s has no volume", *name);
        }
    }
    return needs;
}
