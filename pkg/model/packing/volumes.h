/* What a pod's claims demand of its node. */
#pragma once
#include "model/packing/cluster_snapshot.h"

struct volume_needs {
    VEC(const node_affinity *) affinities;
    struct resource_list attachments; /* a count for each CSI driver, among the others */
    const char *unknown;              /* what cannot be foreseen, or NULL */
    const char *impossible;           /* why no node at all would help, or NULL */
    uint64_t id;
};

struct volume_needs volume_needs_of(struct arena *arena, const struct cluster_snapshot *snapshot, struct known_pod pod);
