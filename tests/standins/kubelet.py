"""Stands in for the kubelets of all nodes: runs, readies, resizes and removes pods, and serves their TCP ports.

Each pod gets an address in 10.244.0.0/16 and one in fd00::/64. Annotations steer it, also while it runs:

    standin/ready-after: SECONDS | never    from each start of a container; the pod's ports open only then
    standin/stop-after: SECONDS             how long it takes to terminate
    standin/exit-after: SECONDS             its containers complete, as a Job's do
    standin/resize: Deferred | Infeasible | InProgress    holds a resize in that state
    standin/needs-memory[.CONTAINER]: QUANTITY            under a lower limit, it is OOM-killed after each start
    standin/page-cache[.CONTAINER]: QUANTITY              what it holds beyond that need
    standin/killed-after: SECONDS           how long such a start lasts (1)
    standin/back-off: SECONDS               from a container's end to its restart, or else to the pod's end (2)
    standin/ignore: "true"                  leaves the pod alone

As on a real node, a resize is refused whole if a memory limit would fall to the need plus the page cache, and that
error still shows for a second after a new patch. A container that is resized while it is down reports its new size at
once, but the pod's cgroup keeps the old memory limit until memory is resized while the container runs. Such a resize
also ends a back-off other than `inf`: the container runs a second later, and a patch in that second finds it running.
"""
import argparse
import copy
import itertools
import os
import queue
import sys
import threading
import time

import kube
import pod_server
from pod_status import HOST_IP, Life, note

FIRST_POD_NUMBER = 256


class Kubelet:
    def __init__(self, options):
        self.options, self.api, self.due = options, kube.Api("kubelet"), queue.Queue()
        self.numbers = itertools.count(FIRST_POD_NUMBER)
        self.running = {}  # by key: a pod_server.Pod, for the pods that were started here
        self.lives = {}  # by key
        self.alarms = set()  # so that looks at a pod do not multiply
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
        if 0 < wait < float("inf") and (key, moment) not in self.alarms:
            self.alarms.add((key, moment))
            threading.Timer(wait, self.ring, [key, moment]).start()
        return wait <= 0

    def ring(self, key, moment):
        self.alarms.discard((key, moment))
        self.due.put(key)

    def sync(self, key, pod):
        if key in self.running and (not pod or pod["metadata"]["uid"] != self.running[key].uid):
            self.running.pop(key).listen(False)
        if key in self.lives and (not pod or pod["metadata"]["uid"] != self.lives[key].uid):
            del self.lives[key]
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
            addresses = process.addresses
            delay = float(note(pod, "ready-after", self.options.ready_after).replace("never", "inf"))
        else:
            addresses = [entry["ip"] for entry in pod["status"].get("podIPs", [{"ip": HOST_IP}])]
            delay = 0 if kube.has_condition(pod, "Ready") or note(pod, "needs-memory") else float("inf")
        # A copy, so that a write that conflicts leaves no trace.
        life = copy.deepcopy(self.lives.get(key)) or Life(pod["metadata"]["uid"], lambda at: self.has_passed(key, at))
        status = life.status(pod, addresses, delay)
        if process:
            process.listen(kube.has_condition({"status": status}, "Ready"))
        if any(pod["status"].get(field) != value for field, value in status.items()):
            self.api.merge(path + "/status", {
                "metadata": {"resourceVersion": pod["metadata"]["resourceVersion"]}, "status": status})
        self.lives[key] = life


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--bind", metavar="NODE", help="bind every pod to this node, as a scheduler would")
    parser.add_argument("--ready-after", metavar="SECONDS", default="0", help="for pods with no annotation")
    kubelet = Kubelet(parser.parse_args())
    kube.announce_ready()
    kubelet.run()


if __name__ == "__main__":
    main()
