/* Names of API resources, and the paths that lead to them. */
#pragma once
#include "base/arena.h"

/* Our name in labels and events. */
#define KUBE_COMPONENT "kubectl-autoscale"
/* Flux takes over and prunes the fields of any manager whose name begins with kubectl, as our former one did. */
#define KUBE_FIELD_MANAGER "autoscale"
#define KUBE_FORMER_FIELD_MANAGER "kubectl-autoscale"

struct kube_resource {
    const char *api_version; /* "v1", "apps/v1" */
    const char *plural;      /* "deployments" */
    const char *kind;        /* "Deployment" */
};

/* A collection to list or watch. NULL or "" leaves a filter out; with no namespace it spans the cluster. */
struct kube_query {
    const struct kube_resource *resource;
    const char *namespace, *label_selector, *field_selector;
};

extern const struct kube_resource kube_pods, kube_nodes, kube_namespaces, kube_services, kube_config_maps, kube_events,
    kube_replication_controllers, kube_deployments, kube_replica_sets, kube_stateful_sets, kube_daemon_sets, kube_jobs,
    kube_cron_jobs, kube_hpas, kube_leases, kube_crds, kube_pod_metrics, kube_vpas, kube_checkpoints;

/* /apis/apps/v1/namespaces/NAMESPACE/deployments/NAME/SUBRESOURCE, without the parts that are NULL or "". The namespace
 * and the name are percent-encoded. */
const char *kube_path(struct arena *arena, const struct kube_resource *resource, const char *namespace,
                      const char *name, const char *subresource);
/* The collection's path with its selectors. It ends in ? or &, ready for more parameters. */
const char *kube_query_path(struct arena *arena, const struct kube_query *query);
/* "apps" for "apps/v1"; empty for "v1". */
struct str kube_group(const char *api_version);
