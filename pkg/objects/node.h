/* The record of a node that all engines share. Absent text is "". */
#pragma once
#include "kube/record.h"
#include "objects/placement.h"
#include "objects/resource_list.h"

/* Cluster Autoscaler's taint, which kube-proxy and load balancer controllers know, and our own marks beside it. */
#define NODE_REMOVAL_TAINT "ToBeDeletedByClusterAutoscaler"
#define NODE_REMOVAL_ANNOTATION "kubectl-autoscale.dev/removing"
#define NODE_CORDON_ANNOTATION "kubectl-autoscale.dev/cordoned"
#define NODE_HOSTNAME_LABEL "kubernetes.io/hostname"
#define CLUSTER_AUTOSCALER_PREFIX "cluster-autoscaler.kubernetes.io/"

struct node {
    struct record meta;
    const char *provider_id;
    const char *machine; /* NAMESPACE/NAME, by Cluster API's annotations */
    taint_list taints;
    struct resource_list allocatable;
    int64_t max_pods;
    bool ready;          /* and rid of startup taints */
    bool has_been_ready; /* as far as its Ready condition tells */
    int64_t ready_since; /* its creation, or the last change of its Ready condition */
    bool cordoned, scale_down_disabled;
    bool leaving;        /* being deleted, or tainted for removal by anyone */
    const char *removal; /* the machine that our annotation names */
};

/* A record_decoder, and the source of a cache of all nodes. */
bool node_decode(struct arena *arena, const struct json *object, void *record, void *context);
extern const struct cache_source node_source;

/* Whether such a pod could run there if the node were empty and healthy. Transient taints and a cordon do not count. */
bool node_could_run(const struct node *node, const struct placement *placement, const struct resource_list *requests);
/* Whether a taint tells of one node's present state, so that it will pass and a new node will not have it. */
bool node_taint_is_transient(const char *key);
