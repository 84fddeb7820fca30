"""Fills the cluster with Deployments app-NNNNN, 20 to a namespace fleet-NNN, each with a ReplicaSet and Running pods.

With two containers, a pod is about 6 KB of JSON. It needs no controller-manager or kubelet, and is best used without.
"""
import argparse
import hashlib
from concurrent.futures import ThreadPoolExecutor

import kube

WORKLOADS_PER_NAMESPACE, NODES, THREADS = 20, 250, 8
MANAGER = "kube-controller-manager"
api = kube.Api("fleet")


def digest(*parts):
    return hashlib.sha256("/".join(map(str, parts)).encode()).hexdigest()


def namespace_of(index):
    return f"fleet-{index // WORKLOADS_PER_NAMESPACE:03}"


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
    """Returns its path."""
    path, template = f"/api/v1/namespaces/{replica_set['metadata']['namespace']}/pods", replica_set["spec"]["template"]
    pod = api.create(path, {
        "metadata": {"name": name, "labels": template["metadata"]["labels"], "ownerReferences": owned_by(replica_set)},
        "spec": {**template["spec"], "nodeName": f"node-{number % NODES}"}}, MANAGER)
    if pod["status"]["phase"] == "Pending":
        api.set_status(f"{path}/{name}", running(pod, number), "kubelet")
    return f"{path}/{name}"


def add_workload(options, index):
    app, namespace, count = f"app-{index:05}", namespace_of(index), options.pods_per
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
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, default in ("--first", 0), ("--workloads", 10), ("--pods-per", 5), ("--containers", 2):
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--vpas", action="store_true", help="a VPA for each; install their CRDs first")
    options = parser.parse_args()
    indexes = range(options.first, options.first + options.workloads)
    for namespace in set(map(namespace_of, indexes)):
        api.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda index: add_workload(options, index), indexes))


if __name__ == "__main__":
    main()
