/* The records that decide which nodes can mount a pod's volumes. Absent text is "". */
#pragma once
#include "kube/record.h"
#include "objects/placement.h"
#include "objects/resource_list.h"

struct volume_claim {
    struct record meta;
    const char *volume, *storage_class;
};

struct volume_topology {
    node_affinity nodes;
    uint64_t id; /* equal for equal affinities */
};

struct persistent_volume {
    struct record meta;
    struct volume_topology topology;
    const char *driver; /* the CSI driver that attaches it, if any */
};

struct storage_class {
    struct record meta;
    struct volume_topology topology;
    const char *driver; /* that of the volumes which it provisions */
    bool waits_for_pod;
};

/* Only the CSINodes that have a limit are kept. */
struct csi_node {
    struct record meta;
    VEC(struct named_amount) drivers; /* how many volumes each can attach; one that is not listed has no limit */
};

extern const struct cache_source volume_claim_source, persistent_volume_source, storage_class_source, csi_node_source;
