/* What a node's labels tell of the machine behind it, and of the pool that made it. */
#pragma once
#include "kube/selector.h"

/* Absent text is "". */
struct node_kind {
    const char *instance_type, *zone;
    const char *capacity_type; /* As node_capacity_type gives it; "on-demand" if no label says otherwise. */
};
struct node_kind node_kind_of(const struct labels *labels);

/* "on-demand", "spot" or "reserved" for any cloud's spelling of these, and NULL for other words. */
const char *node_capacity_type(struct str word);

/* The group of a node that Cluster API does not know: its pool in EKS, eksctl, GKE, AKS, Karpenter or kOps, else its
 * instance type and zone, else "nodes". */
const char *node_group_name(struct arena *arena, const struct labels *labels);
