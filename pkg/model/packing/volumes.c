#include "model/packing/volumes.h"

static void require(struct arena *arena, struct volume_needs *needs, const struct volume_topology *topology) {
    if (!topology->nodes.len) return;
    *VEC_PUSH(arena, &needs->affinities) = &topology->nodes;
    needs->id = id_mix(needs->id, topology->id);
}

static void attach(struct arena *arena, struct volume_needs *needs, const struct id_map *users,
                   const struct volume_claim *claim, const char *driver) {
    if (!*driver) return;
    uint64_t claim_id = id_of_name(claim->meta.namespace, claim->meta.name);
    if (id_map_get(users, claim_id).count <= 1) {
        ++*resource_list_at(arena, &needs->attachments, driver);
        needs->id = id_mix_text(needs->id, driver);
        return;
    }
    VEC_EACH (known, &needs->shared)
        if (known->claim == claim) return;
    *VEC_PUSH(arena, &needs->shared) = (struct shared_claim){.claim = claim, .driver = driver};
    needs->id = id_mix(needs->id, claim_id);
}

struct id_map volume_users_count(struct arena *arena, const struct cluster_snapshot *snapshot) {
    struct id_map users = {0};
    VEC_EACH (pod, &snapshot->pods)
        VEC_EACH (name, &pod->facts->rules->claims)
            id_map_at(arena, &users, id_of_name(pod->meta->namespace, *name))->count++;
    return users;
}

struct volume_needs volume_needs_of(struct arena *arena, const struct cluster_snapshot *snapshot,
                                    const struct id_map *users, struct known_pod pod) {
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
            require(arena, &needs, &volume->topology);
            attach(arena, &needs, users, claim, volume->driver);
        } else if (!*claim->volume && class && class->waits_for_pod) {
            require(arena, &needs, &class->topology);
            attach(arena, &needs, users, claim, class->driver);
            needs.unknown = arena_printf(arena, "the provisioning of claim %s", *name);
        } else {
            needs.impossible = arena_printf(arena, "claim %s has no volume", *name);
        }
    }
    return needs;
}
