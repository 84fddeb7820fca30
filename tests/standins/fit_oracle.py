"""Compares the product's fit check with the real scheduler, on seeded random nodes and pods.

Each pod is first created for a scheduler that does not exist and marked unschedulable, so that `status nodes` judges
it; then it is created for the real scheduler. Those that are placed stay, and constrain the next. Most pods are
confined to one random node, by a host port that is taken on all others, so that the two must agree about that very one.
"""
import argparse
import collections
import json
import os
import random
import re
import subprocess
import sys
import time

import kube

NODES, FIRST_PORT = 8, 20000
NAMESPACES, APPS, ZONES = ["fit-a", "fit-b"], ["web", "db", "mq", "job"], ["east", "west", "north"]
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
HOSTNAME = "kubernetes.io/hostname"
api = kube.Api("fit-oracle")


class Dice(random.Random):
    def one_in(self, sides):
        return self.randrange(sides) == 0

    def some(self, make, most=2):
        return [make() for _ in range(self.randint(1, most))]

    def node(self, name):
        labels = {HOSTNAME: name, "rank": str(self.randint(1, 12))}
        if not self.one_in(8):
            labels["zone"] = self.choice(ZONES)
        size = {"cpu": str(self.choice([2, 4, 8])), "memory": self.choice(["4Gi", "8Gi", "16Gi"]),
                "pods": str(self.choice([8, 40])), "example.com/gpu": str(self.choice([0, 2]))}
        taints = [{"key": "team", "value": self.choice("ab"),
                   "effect": self.choice(["NoSchedule", "NoExecute", "PreferNoSchedule"])}] if self.one_in(3) else []
        return {"metadata": {"name": name, "labels": labels},
                "spec": {"taints": taints, "unschedulable": self.one_in(12)},
                "status": {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}}

    def container(self, name):
        resources = {"requests": {"cpu": self.choice(["0", "50m", "200m", "500m", "1500m"]),
                                  "memory": self.choice(["0", "100Mi", "500Mi", "3Gi"])}}
        if self.one_in(12):
            resources["limits"] = {"example.com/gpu": "1"}
        return {"name": name, "image": "app", "resources": resources, "ports": []}

    def node_term(self):
        return {"matchExpressions": self.some(lambda: self.choice([
            {"key": "zone", "operator": self.choice(["In", "NotIn"]), "values": self.sample(ZONES, 2)},
            {"key": "zone", "operator": self.choice(["Exists", "Exists", "DoesNotExist"])},
            {"key": "rank", "operator": self.choice(["Gt", "Lt"]), "values": [str(self.randint(2, 11))]}]))}

    def counted(self, app):
        selector = self.choice([
            {"matchLabels": {"app": app}}, {"matchLabels": {"app": app}}, {"matchLabels": {"app": self.choice(APPS)}},
            {"matchExpressions": [{"key": "app", "operator": "In", "values": self.sample(APPS, 2)}]}])
        return {"labelSelector": selector, **({"matchLabelKeys": ["release"]} if self.one_in(4) else {})}

    def pod_term(self, app):
        scope = self.choice([{}, {}, {}, {"namespaces": NAMESPACES}, {"namespaceSelector": {}},
                             {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "fit-b"}}}])
        return {**self.counted(app), **scope, "topologyKey": self.choice([HOSTNAME, HOSTNAME, "zone"])}

    def spread(self, app, key):
        return {**self.counted(app), "topologyKey": key, "maxSkew": self.choice([1, 1, 2]),
                "whenUnsatisfiable": "DoNotSchedule", "minDomains": self.choice([1, 1, 4]),
                "nodeAffinityPolicy": self.choice(["Honor", "Ignore"]),
                "nodeTaintsPolicy": self.choice(["Honor", "Ignore"])}

    def pod(self, name):
        app = self.choice(APPS)
        spec = {"containers": [self.container("app")], "affinity": {}}
        if self.one_in(5):
            spec["initContainers"] = [{**self.container(f"init-{i}"), "restartPolicy": self.choice([None, "Always"])}
                                      for i in range(2)]
        if self.one_in(6):
            spec["containers"][0]["ports"].append({
                "containerPort": 80, "hostPort": 80, "protocol": self.choice(["TCP", "UDP"]),
                "hostIP": self.choice(["", "10.0.0.1", "10.0.0.2"])})
        spec["tolerations"] = self.choice([[], [{"operator": "Exists"}], [{"key": "team", "value": "a"}],
                                           [{"key": "team", "operator": "Exists", "effect": "NoSchedule"}]])
        if self.one_in(10):
            spec["nodeSelector"] = {"zone": self.choice(ZONES)}
        if self.one_in(5):
            spec["affinity"]["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": self.some(self.node_term)}}
        for kind, sides in ("podAffinity", 5), ("podAntiAffinity", 6):
            if self.one_in(sides):
                spec["affinity"][kind] = {REQUIRED: self.some(lambda: self.pod_term(app))}
        if self.one_in(3):
            keys = self.sample([HOSTNAME, "zone"], self.choice([1, 1, 2]))
            spec["topologySpreadConstraints"] = [self.spread(app, key) for key in keys]
        if self.one_in(10):
            spec["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": self.choice(ZONES)}}]
        labels = {"app": app, "release": self.choice("12")}
        return {"metadata": {"name": name, "namespace": self.choice(NAMESPACES), "labels": labels}, "spec": spec}


def add_volumes():
    storage = {"accessModes": ["ReadWriteMany"], "storageClassName": ""}
    for namespace in NAMESPACES:
        api.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
        for zone in ZONES:
            term = {"matchExpressions": [{"key": "zone", "operator": "In", "values": [zone]}]}
            api.create("/api/v1/persistentvolumes", {"metadata": {"name": f"{namespace}-{zone}"}, "spec": {
                **storage, "capacity": {"storage": "1Gi"}, "local": {"path": "/data"},
                "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}})
            api.create(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims", {
                "metadata": {"name": zone, "annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
                "spec": {**storage, "volumeName": f"{namespace}-{zone}",
                         "resources": {"requests": {"storage": "1Gi"}}}})


def create(pod):
    pods = "/api/v1/namespaces/%s/pods" % pod["metadata"]["namespace"]
    return pods + "/" + api.call("POST", pods, pod)["metadata"]["name"]


def delete(path):
    api.call("DELETE", path + "?gracePeriodSeconds=0")


def outcome(path, insist=False):
    """Waits for the scheduler. Returns whether it placed the pod, and its words."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        pod = api.call("GET", path)
        if "nodeName" in pod["spec"]:
            return True, pod["spec"]["nodeName"]
        for condition in [] if insist else pod["status"].get("conditions", []):
            if condition.get("reason") == "Unschedulable":
                return False, condition["message"]
        time.sleep(0.003)
    sys.exit(f"the scheduler has not decided about {path}")


def our_verdict(pod):
    path = create({**pod, "spec": {**pod["spec"], "schedulerName": "nobody"}})
    api.set_status(path, {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]})
    report = subprocess.run([os.environ["BINARY"], "status", "nodes", "-o", "json"], check=True, stdout=subprocess.PIPE)
    delete(path)
    [verdict] = json.loads(report.stdout)["pendingPods"]
    return verdict


def add_nodes(dice, names, targets):
    """The pods that take the ports go through the scheduler, which shows that it knows their nodes."""
    for name in names:
        api.call("POST", "/api/v1/nodes", dice.node(name))
    for name in names:
        ports = [{"containerPort": port, "hostPort": port} for port, target in targets.items() if target != name]
        outcome(create({"metadata": {"name": name, "namespace": NAMESPACES[0]}, "spec": {
            "nodeSelector": {HOSTNAME: name}, "tolerations": [{"operator": "Exists"}],
            "containers": [{"name": "app", "image": "app", "ports": ports}]}}), insist=True)


def compare(seed, count, tally):
    dice, names = Dice(seed), [f"node-{seed}-{i}" for i in range(NODES)]
    targets = {FIRST_PORT + i: dice.choice(names) for i in range(count) if not dice.one_in(4)}
    add_nodes(dice, names, targets)
    for port in range(FIRST_PORT, FIRST_PORT + count):
        pod = dice.pod(f"pod-{seed}-{port}")
        if port in targets:
            pod["spec"]["containers"][0]["ports"].append({"containerPort": port, "hostPort": port})
        ours, path = our_verdict(pod), create(pod)
        placed, words = outcome(path)
        if placed != (ours["state"] == "Fits"):
            sys.exit(f"seed {seed}: we say {ours['reason']}; the scheduler says {words}\n{json.dumps(pod)}")
        tally["placed" if placed else "refused"] += 1
        if not placed:
            tally.update(re.findall(r"(?:\(|, )([^,(]+) on \d+ node", ours["reason"]))
            delete(path)
    for namespace in NAMESPACES:
        delete(f"/api/v1/namespaces/{namespace}/pods")
    delete("/api/v1/nodes")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=1, help="clusters to make")
    parser.add_argument("--pods", type=int, default=80, help="for each cluster")
    options, tally = parser.parse_args(), collections.Counter()
    add_volumes()
    for seed in range(options.seeds):
        compare(seed, options.pods, tally)
    print(json.dumps(tally))


if __name__ == "__main__":
    main()
