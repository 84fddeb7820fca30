"""Fills the cluster with Deployments app-NNNNN, 20 to a namespace fleet-NNN, each with a ReplicaSet and Running pods.

With two containers, a pod is about 6 KB of JSON. It needs no controller-manager or kubelet, and is best used without.
"""
import argparse
import hashlib
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor

import kube
import metrics_server

WORKLOADS_PER_NAMESPACE, NODES, THREADS = 20, 250, 8
WEEK = 7 * 24 * 3600
MANAGER = "kube-controller-manager"
api = kube.Api("fleet")


def digest(*parts):
    return hashlib.sha256("/".join(map(str, parts)).encode()).hexdigest()


def namespace_of(options, index):
    return options.namespace or f"fleet-{index // WORKLOADS_PER_NAMESPACE:03}"


def container(app, index):
    spec = {"name": f"sidecar-{index}" if index else "app", "image": f"images.example/{app}/c{index}:1.{index}.3",
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "1Gi"}},
            "env": [{"name": "SERVICE", "value": app}]}
    if index == 0:
        spec["env"].append({"name": "LOG_LEVEL", "value": "info"})
        spec.update(ports=[{"name": "http", "containerPort": 8080}],
                    readinessProbe={"httpGet": {"path": "/ready", "port": "http"}},
                    livenessProbe={"tcpSocket": {"port": "http"}},
                    volumeMounts=[{"name": "config", "mountPath": "/etc/app", "readOnly": True}])
    return spec


def running(pod, number):
    since, ip = kube.now(), f"10.244.{128 + (number >> 8) % 128}.{number & 255}"
    return {"phase": "Running", "startTime": since, "hostIP": "10.244.0.1", "podIP": ip,
            "conditions": [{"type": kind, "status": "True", "lastTransitionTime": since}
                           for kind in ("Initialized", "Ready", "ContainersReady", "PodScheduled")],
            "containerStatuses": [
                {"name": c["name"], "image": c["image"], "imageID": "sha256:" + digest(c["image"]), "ready": True,
                 "containerID": "containerd://" + digest(ip, c["name"]), "started": True, "restartCount": 0,
                 "state": {"running": {"startedAt": since}}} for c in pod["spec"]["containers"]]}


def owned_by(owner):
    return [{"apiVersion": "apps/v1", "kind": owner["kind"], "name": owner["metadata"]["name"], "controller": True,
             "blockOwnerDeletion": True, "uid": owner["metadata"]["uid"]}]


def add_owner(kind, metadata, count, spec, manager):
    path, labels = f"/apis/apps/v1/namespaces/{metadata['namespace']}/{kind.lower()}s", metadata["labels"]
    selector = {key: value for key, value in labels.items() if key != "team"}
    made = api.create(path, {"metadata": metadata, "spec": {
        "replicas": count, "selector": {"matchLabels": selector},
        "template": {"metadata": {"labels": labels}, "spec": spec}}}, manager)
    api.set_status(f"{path}/{metadata['name']}", {
        "observedGeneration": 1, "replicas": count, "readyReplicas": count, "availableReplicas": count}, MANAGER)
    return made


def add_pod(replica_set, name, number):
    path, template = f"/api/v1/namespaces/{replica_set['metadata']['namespace']}/pods", replica_set["spec"]["template"]
    pod = api.create(path, {
        "metadata": {"name": name, "labels": template["metadata"]["labels"], "ownerReferences": owned_by(replica_set)},
        "spec": {**template["spec"], "nodeName": f"node-{number % NODES}"}}, MANAGER)
    if pod["status"]["phase"] == "Pending":
        api.set_status(f"{path}/{name}", running(pod, number), "kubelet")


def histogram(usual, first_bucket, weight):
    """A bell over 25 of the recommender's buckets, which grow by 5% each."""
    middle = int(math.log(usual * 0.05 / first_bucket + 1, 1.05))
    return {"referenceTimestamp": kube.now(), "totalWeight": weight, "bucketWeights": {
        str(middle + step): round(10000 * math.exp(-step * step / 24)) for step in range(-min(12, middle), 13)}}


def add_checkpoint(namespace, app, name, pods):
    usage = metrics_server.default_usage({"namespace": namespace, "name": app, "labels": {}}, name)
    api.create(f"/apis/autoscaling.k8s.io/v1/namespaces/{namespace}/verticalpodautoscalercheckpoints", {
        "apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscalerCheckpoint",
        "metadata": {"name": f"{app}-{name}"}, "spec": {"vpaObjectName": app, "containerName": name},
        "status": {"version": "v3", "firstSampleStart": kube.timestamp(time.time() - WEEK),
                   "lastSampleStart": kube.now(), "lastUpdateTime": kube.now(), "totalSamplesCount": pods * WEEK // 60,
                   "cpuHistogram": histogram(kube.quantity(usage["cpu"]), 0.01, 200 * pods),
                   "memoryHistogram": histogram(kube.quantity(usage["memory"]), 1e7, 2 * pods)}})


def add_history(options, index):
    app = f"app-{index:05}"
    for number in range(options.containers):
        add_checkpoint(namespace_of(options, index), app, container(app, number)["name"], options.pods_per)


def add_policy(options, index):
    app, namespace = f"app-{index:05}", namespace_of(options, index)
    api.create(f"/apis/kubectl-autoscale.dev/v1alpha1/namespaces/{namespace}/scalepolicies", {
        "apiVersion": "kubectl-autoscale.dev/v1alpha1", "kind": "ScalePolicy", "metadata": {"name": app},
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": app},
                 "minReplicas": 1, "maxReplicas": 10,
                 "load": {"target": 10, **(options.source or {"query": f'sum(load{{app="{app}"}})'})}}})


def resize_in_place(options, index):
    path = f"/apis/autoscaling.k8s.io/v1/namespaces/{namespace_of(options, index)}/verticalpodautoscalers"
    api.merge(f"{path}/app-{index:05}", {"spec": {"updatePolicy": {"updateMode": "InPlace"}}})


def replace_pods(options, index):
    """Adds pods that have new names, and deletes the old ones."""
    app, namespace = f"app-{index:05}", namespace_of(options, index)
    owner = f"{app}-{digest(app)[:10]}"
    replica_set = api.call("GET", f"/apis/apps/v1/namespaces/{namespace}/replicasets/{owner}")
    names = [f"{owner}-{digest(time.time(), replica)[:5]}" for replica in range(options.pods_per)]
    for replica, name in enumerate(names):
        add_pod(replica_set, name, index * options.pods_per + replica)
    others = ",".join("metadata.name!%3D" + name for name in names)
    api.call("DELETE", f"/api/v1/namespaces/{namespace}/pods?labelSelector=app%3D{app}&fieldSelector={others}",
             {"gracePeriodSeconds": 0})


def add_workload(options, index):
    app, namespace, count = f"app-{index:05}", namespace_of(options, index), options.pods_per
    revision, labels = digest(app)[:10], {"app": app, "team": f"team-{index % 7}"}
    spec = {"containers": [container(app, i) for i in range(options.containers)],
            "volumes": [{"name": "config", "configMap": {"name": app}}]}
    deployment = add_owner("Deployment", {"name": app, "namespace": namespace, "labels": labels}, count, spec, "fleet")
    replica_set = add_owner("ReplicaSet", {
        "name": f"{app}-{revision}", "namespace": namespace, "labels": {**labels, "pod-template-hash": revision},
        "ownerReferences": owned_by(deployment)}, count, spec, MANAGER)
    for replica in range(count):
        add_pod(replica_set, f"{app}-{revision}-{replica:05}", index * count + replica)
    if options.vpas:
        api.create(f"/apis/autoscaling.k8s.io/v1/namespaces/{namespace}/verticalpodautoscalers", {
            "apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": app},
            "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": app},
                     "updatePolicy": {"updateMode": "Off"}}})


def main():
    steps = {"workloads": add_workload, "history": add_history, "policies": add_policy, "churn": replace_pods,
             "in-place": resize_in_place}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", nargs="?", choices=steps, default="workloads",
                        help="for workloads that exist: week-old checkpoints, load policies, new pods or in-place VPAs")
    for flag, default in ("--first", 0), ("--workloads", 10), ("--pods-per", 5), ("--containers", 2):
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--vpas", action="store_true", help="a VPA for each; install their CRDs first")
    parser.add_argument("--namespace", help="one for all of them")
    parser.add_argument("--source", type=json.loads, help="the policies' query or scrape, in place of a query each")
    options = parser.parse_args()
    indexes = range(options.first, options.first + options.workloads)
    for namespace in {namespace_of(options, index) for index in indexes}:
        api.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda index: steps[options.step](options, index), indexes))


if __name__ == "__main__":
    main()
