"""Stands in for the kubelets of all nodes: runs, readies, resizes and removes pods, and serves their TCP ports.

Each pod gets an address in 10.244.0.0/16 and one in fd00::/64. Annotations steer it, also while it runs:

    standin/ready-after: SECONDS | never    from its start; its ports open only then
    standin/stop-after: SECONDS             how long it takes to terminate
    standin/resize: Deferred | Infeasible | InProgress    holds a resize in that state
    standin/ignore: "true"                  leaves the pod alone
"""
import argparse
import itertools
import os
import queue
import sys
import threading
import time

import kube
import pod_server

HOST_IP = "10.244.0.1"
FIRST_POD_NUMBER = 256
RESIZE_CONDITIONS = {"Deferred": "PodResizePending", "Infeasible": "PodResizePending",
                     "InProgress": "PodResizeInProgress"}


def note(pod, name, default=None):
    return pod["metadata"].get("annotations", {}).get("standin/" + name, default)


def container_status(spec, old, ready, hold_resize):
    resources = spec.get("resources", {})
    status = {"name": spec["name"], "image": spec["image"], "imageID": spec["image"], "restartCount": 0,
              "started": True, "state": {"running": {"startedAt": kube.now()}}, "resources": resources,
              **old, "ready": ready}
    if status["resources"] != resources and not hold_resize:
        restarting = [p["resourceName"] for p in spec.get("resizePolicy", []) if p["restartPolicy"] != "NotRequired"]
        if any(status["resources"].get(part, {}).get(name) != resources.get(part, {}).get(name)
               for name in restarting for part in ("requests", "limits")):
            status.update(restartCount=status["restartCount"] + 1, state={"running": {"startedAt": kube.now()}})
        status["resources"] = resources
    if requests := status["resources"].get("requests"):
        status["allocatedResources"] = requests
    return status


def wanted_status(pod, addresses, ready):
    old, hold = pod["status"], note(pod, "resize")
    status = {"phase": "Running", "startTime": old.get("startTime", kube.now()), "hostIP": old.get("hostIP", HOST_IP),
              "podIP": addresses[0], "podIPs": [{"ip": address} for address in addresses],
              "observedGeneration": pod["metadata"]["generation"]}
    resizing = False
    for specs, field in ("containers", "containerStatuses"), ("initContainers", "initContainerStatuses"):
        known = {s["name"]: s for s in old.get(field, [])}
        for spec in pod["spec"].get(specs, []):
            made = container_status(spec, known.get(spec["name"], {}), ready, hold)
            if specs == "initContainers" and spec.get("restartPolicy") != "Always":
                made.update(started=False, state={"terminated": {
                    "exitCode": 0, "reason": "Completed", "startedAt": None, "finishedAt": None}})
            resizing |= made["resources"] != spec.get("resources", {})
            status.setdefault(field, []).append(made)

    known = {c["type"]: c for c in old.get("conditions", [])}
    conditions = {kind: c for kind, c in known.items() if kind not in RESIZE_CONDITIONS.values()}
    wanted = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
    if resizing:
        wanted[RESIZE_CONDITIONS[hold]] = True
    for kind, value in wanted.items():
        unchanged = known.get(kind, {}).get("status") == str(value)
        conditions[kind] = known[kind] if unchanged else {
            "type": kind, "status": str(value), "lastTransitionTime": kube.now()}
    if resizing and hold != "InProgress":
        conditions["PodResizePending"] = {**conditions["PodResizePending"], "reason": hold,
                                          "message": "Node didn't have enough capacity"}
    return {**status, "conditions": list(conditions.values())}


class Kubelet:
    def __init__(self, options):
        self.options, self.api, self.due = options, kube.Api("kubelet"), queue.Queue()
        self.numbers = itertools.count(FIRST_POD_NUMBER)
        self.running = {}  # by key: a pod_server.Pod, for the pods that were started here
        self.pods = kube.Mirror("/api/v1/pods", self.due.put)

    def run(self):
        while True:
            key = self.due.get()
            try:
                self.sync(key, self.pods.objects.get(key))
            except kube.ApiError as error:
                if error.code not in (404, 409):
                    print(error, file=sys.stderr)
                    self.has_passed(key, time.monotonic() + 1)

    def has_passed(self, key, moment):
        """If not, the pod is looked at again then."""
        wait = moment - time.monotonic()
        if 0 < wait < float("inf"):
            threading.Timer(wait, self.due.put, [key]).start()
        return wait <= 0

    def sync(self, key, pod):
        if key in self.running and (not pod or pod["metadata"]["uid"] != self.running[key].uid):
            self.running.pop(key).listen(False)
        if not pod or note(pod, "ignore"):
            return
        path = "/api/v1/namespaces/%s/pods/%s" % key
        if "deletionTimestamp" in pod["metadata"]:
            self.terminate(key, pod, path)
        elif "nodeName" not in pod["spec"]:
            if self.options.bind:
                self.api.call("POST", path + "/binding", {
                    "metadata": {"name": key[1]}, "target": {"kind": "Node", "name": self.options.bind}})
        elif pod["status"]["phase"] in ("Pending", "Running"):
            self.keep_running(key, pod, path)

    def terminate(self, key, pod, path):
        if process := self.running.get(key):
            process.stopping = process.stopping or time.monotonic()
            if not self.has_passed(key, process.stopping + float(note(pod, "stop-after", 0))):
                return
            process.listen(False)
        self.api.call("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}})

    def keep_running(self, key, pod, path):
        if key not in self.running and pod["status"]["phase"] == "Pending":
            number = next(self.numbers)
            addresses = [f"10.244.{number >> 8}.{number & 255}"]
            addresses += [f"fd00::{number:x}"] if os.path.isdir("/proc/sys/net/ipv6") else []
            self.running[key] = pod_server.Pod(pod, addresses, self.running)
        if process := self.running.get(key):
            delay = float(note(pod, "ready-after", self.options.ready_after).replace("never", "inf"))
            addresses, ready = process.addresses, self.has_passed(key, process.started + delay)
            process.listen(ready)
        else:
            addresses = [entry["ip"] for entry in pod["status"].get("podIPs", [{"ip": HOST_IP}])]
            ready = kube.has_condition(pod, "Ready")
        status = wanted_status(pod, addresses, ready)
        if any(pod["status"].get(field) != value for field, value in status.items()):
            self.api.merge(path + "/status", {
                "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bind", metavar="NODE", help="bind every pod to this node, as a scheduler would")
    parser.add_argument("--ready-after", metavar="SECONDS", default="0", help="for pods with no annotation")
    kubelet = Kubelet(parser.parse_args())
    kube.announce_ready()
    kubelet.run()


if __name__ == "__main__":
    main()
