"""Carries out `plan` on seeded random clusters, and lets the real scheduler judge every placement.

The scheduler first lays out a cluster. Then all pods and the nodes that the plan drops are deleted, and the pods come
back at their new sizes, in the plan's order. Each is confined to its planned node by a host port that is taken on all
others, which unlike a node selector leaves its spread constraints as they are.
"""
import argparse
import collections
import copy
import json
import os
import subprocess
import sys
import time

import kube
from fit_oracle import FIRST_PORT, HOSTNAME, NAMESPACES, Dice, add_volumes, api, create, delete, outcome

NODES, WORKLOADS, SPARE_SEEDS = 14, 26, 8
EVERYWHERE = [{"operator": "Exists"}]


def add_workload(kind, name, pod):
    """Returns the owner reference for its pods."""
    namespace, labels = pod["metadata"]["namespace"], {**pod["metadata"]["labels"], "workload": name}
    pod["metadata"]["labels"] = labels
    made = api.call("POST", f"/apis/apps/v1/namespaces/{namespace}/{kind.lower()}s", {
        "metadata": {"name": name},
        "spec": {"selector": {"matchLabels": labels},
                 "template": {"metadata": {"labels": labels}, "spec": pod["spec"]}}})
    return {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": made["metadata"]["uid"], "controller": True}


def replica(template, owner, name):
    pod = copy.deepcopy(template)
    pod["metadata"].update(name=name, ownerReferences=[owner])
    return pod


def populate(dice, seed):
    """Returns the nodes and the running pods by name, and rows of usage."""
    nodes = {name: dice.node(name) for name in (f"node-{seed}-{i}" for i in range(NODES))}
    agent = {"metadata": {"namespace": NAMESPACES[0], "labels": {}}, "spec": {"tolerations": EVERYWHERE, "containers": [
        {"name": "app", "image": "app", "resources": {"requests": {"cpu": "200m", "memory": "200Mi"}}}]}}
    owner, pods, usage = add_workload("DaemonSet", "agent", agent), {}, [(NAMESPACES[0], "agent", 60, 90)]
    for name, node in nodes.items():
        api.call("POST", "/api/v1/nodes", node)
    for name in nodes:
        pods["agent-" + name] = pod = replica(agent, owner, "agent-" + name)
        pod["spec"]["nodeSelector"] = {HOSTNAME: name}
        outcome(create(pod), insist=True)
    for name in (f"set{i}" for i in range(WORKLOADS)):
        template = dice.pod(name)
        owner = add_workload("StatefulSet", name, template)
        usage.append((template["metadata"]["namespace"], name, dice.randint(10, 500), dice.randint(50, 900)))
        for pod in (replica(template, owner, f"{name}-{i}") for i in range(dice.randint(1, 5))):
            path = create(pod)
            if not outcome(path)[0]:
                delete(path)
                break
            pods[pod["metadata"]["name"]] = pod
    return nodes, pods, usage


def make_plan(usage):
    now = int(time.time())
    rows = [f"{now - hour * 3600},{namespace},{name},app,{cpu}m,{memory}Mi\n"
            for namespace, name, cpu, memory in usage for hour in range(48)]
    return json.loads(subprocess.run(
        [os.environ["BINARY"], "plan", "-A", "-f", "-", "-o", "json"], check=True, text=True, stdout=subprocess.PIPE,
        input="time,namespace,workload,container,cpu,memory\n" + "".join(rows)).stdout)


def clear():
    for namespace in NAMESPACES:
        delete(f"/api/v1/namespaces/{namespace}/pods")
    delete("/api/v1/nodes")


def add_kept_nodes(plan, nodes):
    """Each gets one more slot, for the pod that takes its ports."""
    for kept in plan["keptNodes"]:
        node = copy.deepcopy(nodes[kept.get("like", kept["name"])])
        node["metadata"]["name"] = node["metadata"]["labels"][HOSTNAME] = kept["name"]
        node["status"]["allocatable"]["pods"] = str(int(node["status"]["allocatable"]["pods"]) + 1)
        api.call("POST", "/api/v1/nodes", node)
    for name in (kept["name"] for kept in plan["keptNodes"]):
        ports = [{"containerPort": port, "hostPort": port}
                 for port, placement in enumerate(plan["placements"], FIRST_PORT) if placement["node"] != name]
        outcome(create({"metadata": {"name": name, "namespace": NAMESPACES[0]}, "spec": {
            "nodeSelector": {HOSTNAME: name}, "tolerations": EVERYWHERE,
            "containers": [{"name": "app", "image": "app", "ports": ports}]}}), insist=True)


def carry_out(seed, plan, pods, tally):
    sizes = {item["name"]: {each["name"]: each["after"] for each in item["containers"]} for item in plan["items"]}
    for port, placement in enumerate(plan["placements"], FIRST_PORT):
        pod = pods.pop(placement["pod"])
        spec = pod["spec"]
        for container in spec["containers"]:
            requests = sizes[pod["metadata"]["ownerReferences"][0]["name"]][container["name"]]["requests"]
            tally["resized"] += requests != container["resources"]["requests"]
            container["resources"]["requests"] = requests
        if "initContainers" not in spec and any(
                kube.quantity(placement[name]) != kube.quantity(requests[name]) for name in ("cpu", "memory")):
            sys.exit(f"seed {seed}: {placement} is not of the advised size {requests}")
        if "stays" in placement:
            spec["nodeName"] = placement["node"]
            create(pod)
            tally["stayed"] += not placement["pod"].startswith("agent")
            continue
        spec["containers"][0]["ports"].append({"containerPort": port, "hostPort": port})
        placed, words = outcome(create(pod))
        if (placed, words) != (True, placement["node"]):
            sys.exit(f"seed {seed}: the plan has {placement}; the scheduler says {words}\n{json.dumps(pod)}")
        tally["accepted"] += 1
    outgrown = {each["pod"] for each in plan["unplaced"] if "no room for its new size" in each["reason"]}
    lost = {name for name in pods if not name.startswith("agent")} - outgrown
    if lost:
        sys.exit(f"seed {seed}: the plan has lost {lost}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=2, help="clusters to make at least")
    options, tally = parser.parse_args(), collections.Counter()
    add_volumes()
    for seed in range(options.seeds + SPARE_SEEDS):
        # The scheduler breaks ties at random, so a cluster may turn out to have little that can move.
        if seed >= options.seeds and tally["accepted"] >= 40 and tally["nodesAfter"] < tally["nodesBefore"]:
            break
        nodes, pods, usage = populate(Dice(seed), seed)
        plan = make_plan(usage)
        clear()
        add_kept_nodes(plan, nodes)
        carry_out(seed, plan, pods, tally)
        tally.update(nodesBefore=NODES, nodesAfter=plan["nodes"]["after"], unplaced=len(plan["unplaced"]))
        clear()
        for namespace in NAMESPACES:
            for kind in "statefulsets", "daemonsets":
                delete(f"/apis/apps/v1/namespaces/{namespace}/{kind}")
    print(json.dumps(tally))


if __name__ == "__main__":
    main()
