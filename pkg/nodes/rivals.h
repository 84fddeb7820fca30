/* The signs that another node autoscaler is at work. */
#pragma once
#include "kube/cache.h"

#define UPSTREAM_LEASE "cluster-autoscaler"
#define UPSTREAM_STATUS "cluster-autoscaler-status"
#define KARPENTER_LEASE "karpenter-leader-election"

struct rival_record {
    struct record meta;
    const char *description;
    int64_t active_until;
};
/* For those Leases, and for the ConfigMap that Cluster Autoscaler rewrites on each pass even with no leader election.
 */
record_decoder rival_decode;
