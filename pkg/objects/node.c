#include "objects/node.h"

#include "kube/cache.h"
#include "kube/condition.h"

/* A Ready condition that last changed this soon after the node registered has never been true. */
#define REGISTRATION_TIME (2 * TIME_MINUTE)

static bool taint_is_for_startup(const char *key) {
    return strstr(key, "/agent-not-ready") /* Cilium and several CSI drivers */ ||
           text_starts(key, "startup-taint." CLUSTER_AUTOSCALER_PREFIX) ||
           text_starts(key, "ignore-taint." CLUSTER_AUTOSCALER_PREFIX) ||
           list_contains("node.kubernetes.io/not-ready,node.kubernetes.io/network-unavailable,"
                         "node.cloudprovider.kubernetes.io/uninitialized,node.cluster.x-k8s.io/uninitialized",
                         key);
}

bool node_taint_is_transient(const char *key) {
    return taint_is_for_startup(key) || text_equal(key, NODE_REMOVAL_TAINT) ||
           text_starts(key, "node.kubernetes.io/") || text_starts(key, "node.cloudprovider.kubernetes.io/") ||
           text_starts(key, "status-taint." CLUSTER_AUTOSCALER_PREFIX);
}

bool node_decode(struct arena *arena, const struct json *object, void *record, UNUSED void *context) {
    struct node *node = record;
    struct condition ready = condition_of(object, "Ready");
    *node = (struct node){
        .meta = node->meta,
        .provider_id = json_copy(arena, object, "spec.providerID"),
        .machine = arena_printf(arena, "%s/%s", annotation_of(object, "cluster.x-k8s.io/cluster-namespace"),
                                annotation_of(object, "cluster.x-k8s.io/machine")),
        .taints = taints_decode(arena, json_at(object, "spec.taints")),
        .allocatable = resource_list_decode(arena, json_at(object, "status.allocatable")),
        .ready = ready.status == CONDITION_TRUE,
        .has_been_ready = ready.since > node->meta.created + REGISTRATION_TIME,
        .ready_since = MAX(ready.since, node->meta.created),
        .cordoned = json_bool(object, "spec.unschedulable"),
        .scale_down_disabled =
            text_equal(annotation_of(object, CLUSTER_AUTOSCALER_PREFIX "scale-down-disabled"), "true"),
        .removal = arena_text(arena, annotation_of(object, NODE_REMOVAL_ANNOTATION)),
    };
    node->max_pods = resource_list_other(&node->allocatable, "pods");
    node->leaving = node->meta.deleted || *node->removal;
    VEC_EACH (taint, &node->taints) {
        node->ready &= !taint_is_for_startup(taint->key);
        node->leaving |= text_equal(taint->key, NODE_REMOVAL_TAINT);
    }
    return true;
}

const struct cache_source node_source = {
    .query.resource = &kube_nodes, .record_size = sizeof(struct node), .decode = node_decode};

bool node_could_run(const struct node *node, const struct placement *placement, const struct resource_list *requests) {
    VEC_EACH (taint, &node->taints)
        if (!node_taint_is_transient(taint->key) && !placement_tolerates(placement, taint)) return false;
    return placement_selects(placement, node->meta.name, &node->meta.labels) &&
           !resource_list_lacking(requests, &node->allocatable, &(struct resource_list){0});
}
