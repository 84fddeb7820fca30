/* What a pod's claims demand of its node. */
#pragma once
#include "model/packing/cluster_snapshot.h"

/* A claim that several pods use. A node attaches it once for all of them. */
struct shared_claim {
    const struct volume_claim *claim;
    const char *driver;
};

struct volume_needs {
    VEC(const node_affinity *) affinities;
    struct resource_list attachments; /* a count for each CSI driver, among the others */
    VEC(struct shared_claim) shared;  /* these are not in that count */
    const char *unknown;              /* what cannot be foreseen, or NULL */
    const char *impossible;           /* why no node at all would help, or NULL */
    uint64_t id;
};

/* Counts the pods that use each claim, by id_of_name. */
struct id_map volume_users_count(struct arena *arena, const struct cluster_snapshot *snapshot);
struct volume_needs volume_needs_of(struct arena *arena, const struct cluster_snapshot *snapshot,
                                    const struct id_map *users, struct known_pod pod);
