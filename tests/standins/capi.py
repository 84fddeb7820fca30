"""Stands in for Cluster API and a provider: turns replicas into MachineSets, Machines and Ready Nodes, by their rules.

A set that has too many Machines sheds those that are being deleted, then the annotated, then those without a node,
then the oldest. Unlike the real one it does not drain, so that a wrong choice shows: each deleted Machine is logged to
$LAB/removed-machines as "NAME drained", or as "NAME LOST POD..." if its node still had pods or was not tainted.

The objects of a paused Cluster, and those annotated as paused, get the condition Paused and are left alone. A failure
is reported where the served version has it.

Nodes follow a group's capacity annotations, or its infrastructure template's status. More annotations steer it:

    standin/provision: never | fail | nothing    its Machines get no node, or fail, or are not even created
    standin/allocatable-cpu: QUANTITY            what its nodes can allocate, if less than their capacity
    standin/frozen: "true"                       nothing of the group is reconciled
    standin/machines: "true"                     a MachinePool has a Machine for each node
"""
import argparse
import itertools
import sys
import threading

import kube

CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"
DELETE_MARK = "cluster.x-k8s.io/delete-machine"
PAUSED = "cluster.x-k8s.io/paused"
REVISION = "machinedeployment.clusters.x-k8s.io/revision"
REMOVAL_TAINT = "ToBeDeletedByClusterAutoscaler"
FINALIZER = "machine.cluster.x-k8s.io/standin"
RESOURCES = {"cpu": "cpu", "memory": "memory", "ephemeral-disk": "ephemeral-storage", "maxPods": "pods"}


def notes(item):
    return item["metadata"].get("annotations", {})


def is_deleting(item):
    return "deletionTimestamp" in item["metadata"]


def owned_by(owner, items):
    return [item for item in items
            if any(ref["uid"] == owner["metadata"]["uid"] for ref in item["metadata"].get("ownerReferences", []))]


def shedding_order(machine):
    return (not is_deleting(machine), DELETE_MARK not in notes(machine), "nodeRef" in machine.get("status", {}),
            machine["metadata"]["creationTimestamp"], machine["metadata"]["name"])


def entries(text):
    return [entry for entry in text.split(",") if entry]


def taints_of(text):
    """An entry with no effect is no taint."""
    parts = [(pair.partition("="), effect) for pair, _, effect in (entry.partition(":") for entry in entries(text))]
    return [{"key": key, "value": value, "effect": effect} for (key, _, value), effect in parts if effect]


def must_be_drained(pod):
    return (pod["status"]["phase"] not in ("Succeeded", "Failed")
            and not any(ref["kind"] == "DaemonSet" for ref in pod["metadata"].get("ownerReferences", [])))


class Provider:
    def __init__(self, version):
        self.version, self.api = "cluster.x-k8s.io/" + version, kube.Api("capi")
        self.is_v1beta1, self.paused = version == "v1beta1", set()
        self.numbers, self.changed = itertools.count(1), threading.Event()
        self.removed = open(kube.LAB / "removed-machines", "a", buffering=1)
        for plural in "clusters", "machinedeployments", "machinesets", "machinepools", "machines":
            kube.Mirror(f"/apis/{self.version}/{plural}", lambda key: self.changed.set(), reduce=lambda item: None)

    def path(self, kind, namespace, name=""):
        return f"/apis/{self.version}/namespaces/{namespace}/{kind.lower()}s/{name}".rstrip("/")

    def path_of(self, item):
        return self.path(item["kind"], *kube.key_of(item))

    def list(self, plural):
        return self.api.call("GET", f"/apis/{self.version}/{plural}")["items"]

    def run(self):
        while True:
            self.changed.clear()
            try:
                self.reconcile()
            except kube.ApiError as error:
                print(error, file=sys.stderr)
                self.changed.wait(0.2)
            else:
                self.changed.wait()

    def reconcile(self):
        """Owners are read before their Machines, so a mark that was set before a change of size is always seen."""
        deployments, sets, pools = map(self.list, ("machinedeployments", "machinesets", "machinepools"))
        machines = self.list("machines")
        paused_clusters = {kube.key_of(cluster) for cluster in self.list("clusters") if cluster["spec"].get("paused")}
        self.paused = {item["metadata"]["uid"] for item in deployments + sets + pools + machines
                       if PAUSED in notes(item)
                       or (item["metadata"]["namespace"], item["spec"].get("clusterName")) in paused_clusters}
        for item in filter(self.is_paused, deployments + sets + pools):
            self.report(item, item.get("status", {}))
        groups = {}
        for deployment in deployments:
            groups.update({child["metadata"]["uid"]: deployment for child in owned_by(deployment, sets)})
            if "standin/frozen" not in notes(deployment) and not self.is_paused(deployment):
                self.sync_deployment(deployment, owned_by(deployment, sets))
        for machine_set in sets:
            group = groups.get(machine_set["metadata"]["uid"], machine_set)
            if "standin/frozen" not in notes(group) and not self.is_paused(machine_set):
                self.sync_set(machine_set, group, owned_by(machine_set, machines))
        for pool in itertools.filterfalse(self.is_paused, pools):
            if "standin/machines" in notes(pool):
                self.sync_pool_machines(pool, owned_by(pool, machines))
            else:
                self.sync_pool(pool)
        for machine in filter(is_deleting, itertools.filterfalse(self.is_paused, machines)):
            self.remove(machine)

    def is_paused(self, item):
        return item["metadata"]["uid"] in self.paused

    def observe(self, item, replicas):
        self.report(item, {"observedGeneration": item["metadata"]["generation"], "replicas": replicas})

    def report(self, item, status):
        conditions = {"conditions": [{"type": "Paused", "status": str(self.is_paused(item))}]}
        status = {**status, **({"v1beta2": conditions} if self.is_v1beta1 else conditions)}
        if item.get("status") != status:
            self.api.set_status(self.path_of(item), status)

    def create_child(self, owner, kind, name, spec, **metadata):
        reference = {"apiVersion": self.version, "kind": owner["kind"], "name": owner["metadata"]["name"],
                     "uid": owner["metadata"]["uid"], "controller": True}
        self.api.create(self.path(kind, owner["metadata"]["namespace"]), {
            "apiVersion": self.version, "kind": kind, "spec": spec,
            "metadata": {"name": name, "ownerReferences": [reference], **metadata}})

    def sync_deployment(self, deployment, sets):
        replicas = deployment["spec"]["replicas"]
        if not sets:
            self.create_child(deployment, "MachineSet", deployment["metadata"]["name"] + "-set", deployment["spec"],
                              annotations={REVISION: "1"})
            return
        newest = max(sets, key=lambda machine_set: int(notes(machine_set)[REVISION]))
        if newest["spec"]["replicas"] != replicas:
            self.api.merge(self.path_of(newest), {"spec": {"replicas": replicas}})
        self.observe(deployment, sum(machine_set.get("status", {}).get("replicas", 0) for machine_set in sets))

    def sync_set(self, machine_set, group, machines):
        surplus, mode = len(machines) - machine_set["spec"]["replicas"], notes(group).get("standin/provision")
        for _ in range(0 if mode == "nothing" else -surplus):
            self.create_child(machine_set, "Machine", f"{group['metadata']['name']}-{next(self.numbers)}",
                              {"clusterName": group["spec"]["clusterName"]}, finalizers=[FINALIZER])
        machines.sort(key=shedding_order)
        for machine in machines[:max(surplus, 0)]:
            self.api.call("DELETE", self.path_of(machine))
        for machine in machines[max(surplus, 0):]:
            if "status" not in machine and not is_deleting(machine):
                self.provision(machine, group, mode)
        self.observe(machine_set, len(machines))

    def sync_pool(self, pool):
        """A pool with no Machines, which can only grow."""
        instances = pool["spec"].get("providerIDList", [])
        missing = [self.add_node(f"{pool['metadata']['name']}-{next(self.numbers)}", pool)
                   for _ in range(pool["spec"]["replicas"] - len(instances))]
        if missing:
            self.api.merge(self.path_of(pool), {"spec": {"providerIDList": instances + missing}})
        else:
            self.observe(pool, len(instances))

    def sync_pool_machines(self, pool, machines):
        instances = sorted(machine["spec"]["providerID"] for machine in machines if "providerID" in machine["spec"])
        if instances != pool["spec"].get("providerIDList", []):
            self.api.merge(self.path_of(pool), {"spec": {"providerIDList": instances}})
        self.sync_set(pool, pool, machines)

    def provision(self, machine, group, mode):
        name, path = machine["metadata"]["name"], self.path_of(machine)
        if mode == "fail":
            failure = {"failureReason": "CreateError", "failureMessage": "no capacity"}
            self.api.set_status(path, {"phase": "Failed", **failure} if self.is_v1beta1
                                else {"phase": "Provisioning", "deprecated": {"v1beta1": failure}})
        elif mode != "never":
            self.api.merge(path, {"spec": {"providerID": f"standin:///{name}"}})
            self.add_node(name, group)
            self.api.set_status(path, {"phase": "Running", "nodeRef": {"name": name}})

    def template_capacity(self, group):
        reference = group["spec"].get("template", {}).get("spec", {}).get("infrastructureRef")
        if not reference:
            return {}
        return self.api.call("GET", "/apis/infrastructure.cluster.x-k8s.io/v1beta1/namespaces/%s/%ss/%s" % (
            group["metadata"]["namespace"], reference["kind"].lower(), reference["name"]))["status"]["capacity"]

    def add_node(self, name, group):
        described = {key.removeprefix(CAPACITY): value for key, value in notes(group).items() if value}
        capacity = {"cpu": "4", "memory": "16Gi", "pods": "110", **self.template_capacity(group),
                    **{resource: described[key] for key, resource in RESOURCES.items() if key in described}}
        if "gpu-count" in described and "dra-driver" not in described:
            capacity[described.get("gpu-type", "nvidia.com/gpu")] = described["gpu-count"]
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64",
                  **dict(entry.split("=") for entry in entries(described.get("labels", "")) if "=" in entry)}
        provider_id = f"standin://zone/{name}"
        self.api.create("/api/v1/nodes", {
            "metadata": {"name": name, "labels": labels},
            "spec": {"providerID": provider_id, "taints": taints_of(described.get("taints", ""))},
            "status": {"capacity": capacity, "conditions": [{"type": "Ready", "status": "True"}],
                       "allocatable": {**capacity, "cpu": described.get("standin/allocatable-cpu", capacity["cpu"])}}})
        return provider_id

    def remove(self, machine):
        name = machine["metadata"]["name"]
        node = self.api.call("GET", f"/api/v1/nodes/{name}", tolerate=[404])
        pods = self.api.call("GET", f"/api/v1/pods?fieldSelector=spec.nodeName%3D{name}")["items"]
        lost = [pod["metadata"]["name"] for pod in pods if must_be_drained(pod)]
        if node and not any(taint["key"] == REMOVAL_TAINT for taint in node["spec"].get("taints", [])):
            lost.append("(untainted)")
        print(name, *(["LOST", *lost] if lost else ["drained"]), file=self.removed)
        self.api.call("DELETE", f"/api/v1/nodes/{name}", tolerate=[404])
        for pod in pods:
            self.api.call("DELETE", "/api/v1/namespaces/%s/pods/%s" % kube.key_of(pod), {"gracePeriodSeconds": 0},
                          tolerate=[404])
        self.api.merge(self.path_of(machine), {"metadata": {"finalizers": None}}, tolerate=[404])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--version", default="v1beta1", help="of the API to use")
    provider = Provider(parser.parse_args().version)
    kube.announce_ready()
    provider.run()


if __name__ == "__main__":
    main()
