"""Makes a small company's cluster, with no controller's help, and writes its usage.csv and prices.csv into a folder."""
import math
import random
import sys
import time
from pathlib import Path

import kube

DAYS, STEP, ZONES = 8, 1800, ["eu-west-1a", "eu-west-1b", "eu-west-1c"]
# Group, instance type, nodes, cores and GiB.
GROUPS = [("general", "m6i.2xlarge", 15, 8, 32), ("data", "r6i.2xlarge", 6, 8, 64)]
PRICES = """instance-type,hourly,cpu,memory
m6i.2xlarge,0.428,8,32Gi
r6i.2xlarge,0.564,8,64Gi
c6i.2xlarge,0.365,8,16Gi
"""
# Namespace, name, group, replicas, requests in millicores and MiB, the most that a pod uses, and an HPA's bounds.
WORKLOADS = [
    ("shop", "web", "general", 12, 2000, 4096, 620, 1100, None),
    ("shop", "checkout", "general", 6, 1000, 2048, 1150, 1300, None),
    ("shop", "api", "general", 4, 1000, 1024, 700, 620, (3, 16)),
    ("shop", "images", "general", 10, 1000, 2048, 110, 700, (10, 30)),
    ("search", "query", "general", 6, 2000, 6144, 900, 2600, None),
    ("search", "indexer", "data", 6, 4000, 32768, 2700, 5200, None),
    ("analytics", "ingest", "data", 6, 2000, 8192, 1500, 2100, None),
    ("analytics", "dashboards", "general", 3, 1000, 2048, 190, 800, None),
    ("staging", "preview", "general", 4, 1000, 2048, 2, 900, None),
]
api, dice, now = kube.Api("sample-cluster"), random.Random(1), int(time.time()) // 86400 * 86400
free, rows = {}, []


def add(kind, namespace, name, spec, owner=None, labels=None):
    """Returns a reference to it as an owner."""
    version = {"Pod": "v1", "HorizontalPodAutoscaler": "autoscaling/v2"}.get(kind, "apps/v1")
    root = "api" if version == "v1" else "apis"
    made = api.call("POST", f"/{root}/{version}/namespaces/{namespace}/{kind.lower()}s", {
        "metadata": {"name": name, "labels": labels, "ownerReferences": [owner] if owner else []}, "spec": spec})
    return {"apiVersion": version, "kind": kind, "name": name, "uid": made["metadata"]["uid"], "controller": True}


def pod_spec(cpu, memory, **more):
    return {**more, "containers": [{"name": "app", "image": "images.example/app:1", "resources": {
        "requests": {"cpu": f"{cpu}m", "memory": f"{memory}Mi"}, "limits": {"memory": f"{memory}Mi"}}}]}


def workload_spec(name, spec, **more):
    return {**more, "selector": {"matchLabels": {"app": name}},
            "template": {"metadata": {"labels": {"app": name}}, "spec": spec}}


def add_nodes():
    agent = pod_spec(200, 256)
    owner = add("DaemonSet", "kube-system", "log-agent", workload_spec("log-agent", agent))
    add_usage("kube-system", "log-agent", 1, 40, 110, None)
    for group, instance_type, count, cores, gib in GROUPS:
        for i, name in enumerate(f"{group}-{i + 1}" for i in range(count)):
            size = {"cpu": str(cores), "memory": f"{gib}Gi", "pods": "58"}
            api.call("POST", "/api/v1/nodes", {
                "metadata": {"name": name, "labels": {
                    "kubernetes.io/hostname": name, "eks.amazonaws.com/nodegroup": group,
                    "node.kubernetes.io/instance-type": instance_type, "topology.kubernetes.io/zone": ZONES[i % 3]}},
                "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}})
            add("Pod", "kube-system", "log-agent-" + name, {**agent, "nodeName": name}, owner, {"app": "log-agent"})
            free[name] = cores * 1000


def add_usage(namespace, name, replicas, cpu, memory, bounds):
    """Load follows the day. Under an HPA that is free to move, so do the replicas."""
    for moment in range(now - DAYS * 86400, now, STEP):
        wave = 0.6 + 0.33 * math.sin(moment / 86400 * math.tau) + 0.07 * dice.random()
        moves = bounds and bounds[0] < replicas
        for pod in range(math.ceil(wave * (bounds[1] - 2)) if moves else min(replicas, 10 if bounds else 2)):
            used = cpu * (0.92 if moves else wave), memory * (0.8 + 0.15 * wave + 0.05 * dice.random())
            rows.append(f"{moment},{namespace},{name},{name}-{pod},{used[0]:.0f}m,{used[1]:.0f}Mi\n")


def add_deployment(namespace, name, group, replicas, cpu, memory, used_cpu, used_memory, bounds):
    api.create("/api/v1/namespaces", {"metadata": {"name": namespace, "labels": {
        "team": "retail" if namespace in ("shop", "staging") else "data"}}})
    pod = pod_spec(cpu, memory, nodeSelector={"eks.amazonaws.com/nodegroup": group})
    spec = workload_spec(name, pod, replicas=replicas)
    owner = add("ReplicaSet", namespace, name + "-7d9f8b6c54", spec, add("Deployment", namespace, name, spec))
    for i in range(replicas):
        node = max((node for node in free if node.startswith(group)), key=free.get)
        free[node] -= cpu
        add("Pod", namespace, f"{name}-7d9f8b6c54-{i:05}", {**pod, "nodeName": node}, owner, {"app": name})
    if bounds:
        add("HorizontalPodAutoscaler", namespace, name, {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "minReplicas": bounds[0], "maxReplicas": bounds[1], "metrics": [{"type": "Resource", "resource": {
                "name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}}]})
    add_usage(namespace, name, replicas, used_cpu, used_memory, bounds)


add_nodes()
for workload in WORKLOADS:
    add_deployment(*workload)
add("Pod", "analytics", "notebook", pod_spec(500, 4096, nodeName="general-15"))
Path(sys.argv[1], "usage.csv").write_text("time,namespace,workload,pod,cpu,memory\n" + "".join(rows))
Path(sys.argv[1], "prices.csv").write_text(PRICES)
