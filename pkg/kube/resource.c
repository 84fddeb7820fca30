#include "kube/resource.h"

#include "net/url.h"

const struct kube_resource kube_pods = {"v1", "pods", "Pod"};
const struct kube_resource kube_nodes = {"v1", "nodes", "Node"};
const struct kube_resource kube_namespaces = {"v1", "namespaces", "Namespace"};
const struct kube_resource kube_services = {"v1", "services", "Service"};
const struct kube_resource kube_config_maps = {"v1", "configmaps", "ConfigMap"};
const struct kube_resource kube_events = {"v1", "events", "Event"};
const struct kube_resource kube_replication_controllers = {"v1", "replicationcontrollers", "ReplicationController"};
const struct kube_resource kube_deployments = {"apps/v1", "deployments", "Deployment"};
const struct kube_resource kube_replica_sets = {"apps/v1", "replicasets", "ReplicaSet"};
const struct kube_resource kube_stateful_sets = {"apps/v1", "statefulsets", "StatefulSet"};
const struct kube_resource kube_daemon_sets = {"apps/v1", "daemonsets", "DaemonSet"};
const struct kube_resource kube_jobs = {"batch/v1", "jobs", "Job"};
const struct kube_resource kube_cron_jobs = {"batch/v1", "cronjobs", "CronJob"};
const struct kube_resource kube_hpas = {"autoscaling/v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler"};
const struct kube_resource kube_leases = {"coordination.k8s.io/v1", "leases", "Lease"};
const struct kube_resource kube_crds = {"apiextensions.k8s.io/v1", "customresourcedefinitions",
                                        "CustomResourceDefinition"};
const struct kube_resource kube_pod_metrics = {"metrics.k8s.io/v1beta1", "pods", "PodMetrics"};
const struct kube_resource kube_vpas = {"autoscaling.k8s.io/v1", "verticalpodautoscalers", "VerticalPodAutoscaler"};
const struct kube_resource kube_checkpoints = {"autoscaling.k8s.io/v1", "verticalpodautoscalercheckpoints",
                                               "VerticalPodAutoscalerCheckpoint"};

struct str kube_group(const char *api_version) {
    struct str group, version;
    return str_cut(str_of(api_version), '/', &group, &version) ? group : str_of("");
}

/* No object is called . or .., and a proxy on the way would read those as steps along the path. */
static void add_segment(struct buf *path, const char *name) {
    buf_add_char(path, '/');
    if (text_equal(name, ".") || text_equal(name, "..")) buf_add_text(path, "%20");
    url_add_encoded(path, str_of(name));
}

static void add_collection(struct buf *path, const struct kube_resource *resource, const char *namespace) {
    buf_printf(path, "/%s/%s", strchr(resource->api_version, '/') ? "apis" : "api", resource->api_version);
    if (!text_empty(namespace)) {
        buf_add_text(path, "/namespaces");
        add_segment(path, namespace);
    }
    buf_printf(path, "/%s", resource->plural);
}

const char *kube_path(struct arena *arena, const struct kube_resource *resource, const char *namespace,
                      const char *name, const char *subresource) {
    struct buf path = {0};
    add_collection(&path, resource, namespace);
    if (!text_empty(name)) add_segment(&path, name);
    if (!text_empty(subresource)) buf_printf(&path, "/%s", subresource);
    return arena_take(arena, &path);
}

static void add_selector(struct buf *path, const char *name, const char *selector) {
    if (text_empty(selector)) return;
    buf_printf(path, "%s=", name);
    url_add_encoded(path, str_of(selector));
    buf_add_char(path, '&');
}

const char *kube_query_path(struct arena *arena, const struct kube_query *query) {
    struct buf path = {0};
    add_collection(&path, query->resource, query->namespace);
    buf_add_char(&path, '?');
    add_selector(&path, "labelSelector", query->label_selector);
    add_selector(&path, "fieldSelector", query->field_selector);
    return arena_take(arena, &path);
}
