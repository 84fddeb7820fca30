"""Fills the cluster with Deployments app-NNNNN, 20 to a namespace fleet-NNN, each with a ReplicaSet and Running pods.

With two containers, a pod is about 6 KB of JSON. It needs no controller-manager or kubelet, and is best used without.
"""
import argparse
import hashlib
import json
import math
import random
import time
from concurrent.futures import ThreadPoolExecutor

import kube
import metrics_server

WORKLOADS_PER_NAMESPACE, NODES_PER_SET, THREADS = 20, 100, 8
CAPI, MACHINE_NAMESPACE = "cluster.x-k8s.io", "fleet-machines"
ROOMY = {"requests": {"cpu": "2", "memory": "2Gi"}, "limits": {"memory": "4Gi"}}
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
                 "state": {"running": {"startedAt": since}},
                 **({"resources": ROOMY} if c["resources"] == ROOMY else {})} for c in pod["spec"]["containers"]]}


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


def add_pod(options, replica_set, name, number):
    path, template = f"/api/v1/namespaces/{replica_set['metadata']['namespace']}/pods", replica_set["spec"]["template"]
    pod = api.create(path, {
        "metadata": {"name": name, "labels": template["metadata"]["labels"], "ownerReferences": owned_by(replica_set)},
        "spec": {**template["spec"], "nodeName": f"node-{number % options.nodes}"}}, MANAGER)
    if pod["status"]["phase"] == "Pending":
        api.set_status(f"{path}/{name}", running(pod, number), "kubelet")


def histogram(usual, first_bucket, weight):
    """A bell over 25 of the recommender's buckets, which grow by 5% each."""
    middle = int(math.log(usual * 0.05 / first_bucket + 1, 1.05))
    return {"referenceTimestamp": kube.now(), "totalWeight": weight, "bucketWeights": {
        str(middle + step): round(10000 * math.exp(-step * step / 24)) for step in range(-min(12, middle), 13)}}


def checkpoint(namespace, app, name, pods, usage):
    """A week of history around that usage, in cores and bytes."""
    return {
        "apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscalerCheckpoint",
        "metadata": {"name": f"{app}-{name}", "namespace": namespace},
        "spec": {"vpaObjectName": app, "containerName": name},
        "status": {"version": "v3", "firstSampleStart": kube.timestamp(time.time() - WEEK),
                   "lastSampleStart": kube.now(), "lastUpdateTime": kube.now(), "totalSamplesCount": pods * WEEK // 60,
                   "cpuHistogram": histogram(usage["cpu"], 0.01, 200 * pods),
                   "memoryHistogram": histogram(usage["memory"], 1e7, 2 * pods)}}


def add_history(options, index):
    app, namespace = f"app-{index:05}", namespace_of(options, index)
    for number in range(options.containers):
        name = container(app, number)["name"]
        usage = metrics_server.default_usage({"namespace": namespace, "name": app, "labels": {}}, name)
        api.create(f"/apis/autoscaling.k8s.io/v1/namespaces/{namespace}/verticalpodautoscalercheckpoints", checkpoint(
            namespace, app, name, options.pods_per, {key: kube.quantity(text) for key, text in usage.items()}))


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
        add_pod(options, replica_set, name, index * options.pods_per + replica)
    others = ",".join("metadata.name!%3D" + name for name in names)
    api.call("DELETE", f"/api/v1/namespaces/{namespace}/pods?labelSelector=app%3D{app}&fieldSelector={others}",
             {"gracePeriodSeconds": 0})


def add_workload(options, index):
    app, namespace, count = f"app-{index:05}", namespace_of(options, index), options.pods_per
    revision, labels = digest(app)[:10], {"app": app, "team": f"team-{index % 7}"}
    spec = {"containers": [container(app, i) for i in range(options.containers)],
            "volumes": [{"name": "config", "configMap": {"name": app}}]}
    for each in spec["containers"] if options.resizable else ():
        each["resources"] = ROOMY
    deployment = add_owner("Deployment", {"name": app, "namespace": namespace, "labels": labels}, count, spec, "fleet")
    replica_set = add_owner("ReplicaSet", {
        "name": f"{app}-{revision}", "namespace": namespace, "labels": {**labels, "pod-template-hash": revision},
        "ownerReferences": owned_by(deployment)}, count, spec, MANAGER)
    for replica in range(count):
        add_pod(options, replica_set, f"{app}-{revision}-{replica:05}", index * count + replica)
    if options.vpas:
        api.create(f"/apis/autoscaling.k8s.io/v1/namespaces/{namespace}/verticalpodautoscalers", {
            "apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": app},
            "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": app},
                     "updatePolicy": {"updateMode": "InPlace" if options.resizable else "Off"}}})


def node_objects(number):
    """A node that 30 resizable pods nearly fill, its Machine, and its MachineSet as far as that has grown."""
    name, group = f"node-{number}", f"set-{number // NODES_PER_SET}"
    room = {"cpu": "128", "memory": "256Gi", "pods": "110"}
    labels = {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": f"zone-{number % 3}", "pool": group}
    owner = {"apiVersion": f"{CAPI}/v1beta1", "kind": "MachineSet", "name": group, "uid": group, "controller": True}
    bounds = {f"{CAPI}/cluster-api-autoscaler-node-group-{end}-size": size
              for end, size in (("min", "1"), ("max", "200"))}
    return [
        {"kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"providerID": f"test://{name}"},
         "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}},
        {"kind": "Machine", "metadata": {"name": name, "namespace": MACHINE_NAMESPACE, "ownerReferences": [owner]},
         "spec": {"clusterName": "test", "providerID": f"test://{name}"}, "status": {"nodeRef": {"name": name}}},
        {"kind": "MachineSet", "metadata": {"name": group, "namespace": MACHINE_NAMESPACE, "annotations": bounds},
         "spec": {"clusterName": "test", "replicas": number % NODES_PER_SET + 1}}]


def add_nodes(options):
    api.create("/api/v1/namespaces", {"metadata": {"name": MACHINE_NAMESPACE}})
    version = api.call("GET", f"/apis/{CAPI}")["preferredVersion"]["groupVersion"]
    latest = {(item["kind"], item["metadata"]["name"]): item
              for number in range(options.nodes) for item in node_objects(number)}
    for (kind, name), item in latest.items():
        path = "/api/v1/nodes" if kind == "Node" else f"/apis/{version}/namespaces/{MACHINE_NAMESPACE}/{kind.lower()}s"
        api.create(path, item if kind == "Node" else {**item, "apiVersion": version})
        if kind == "Machine":
            api.set_status(f"{path}/{name}", item["status"])
        if kind == "Node":
            api.merge(f"{path}/{name}", {"spec": {"taints": None}})


def paced(per_second):
    started, count = time.monotonic(), 0
    while True:
        time.sleep(max(0, started + count / per_second - time.monotonic()))
        count += 1
        yield


def main():
    steps = {"workloads": add_workload, "history": add_history, "policies": add_policy, "churn": replace_pods,
             "in-place": resize_in_place}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", nargs="?", choices=[*steps, "nodes"], default="workloads",
                        help="for workloads that exist: week-old checkpoints, load policies, new pods or in-place VPAs")
    for flag, default in ("--first", 0), ("--workloads", 10), ("--pods-per", 5), ("--containers", 2):
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--vpas", action="store_true", help="a VPA for each; install their CRDs first")
    parser.add_argument("--namespace", help="one for all of them")
    parser.add_argument("--source", type=json.loads, help="the policies' query or scrape, in place of a query each")
    parser.add_argument("--resizable", action="store_true", help="in-place VPAs, and pods that have no need to grow")
    parser.add_argument("--nodes", type=int, default=250, help="the pods are bound to so many; `nodes` makes them")
    parser.add_argument("--every", type=int, default=1, help="take only every Nth workload")
    parser.add_argument("--pace", type=float, help="go on for ever, with random workloads, at so many pods a second")
    options = parser.parse_args()
    if options.step == "nodes":
        return add_nodes(options)
    indexes = range(options.first, options.first + options.workloads, options.every)
    for _ in paced(options.pace / options.pods_per) if options.pace else ():
        steps[options.step](options, random.choice(indexes))
    for namespace in {namespace_of(options, index) for index in indexes}:
        api.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda index: steps[options.step](options, index), indexes))


if __name__ == "__main__":
    main()
