"""A pod's life on the kubelet stand-in, and its status as a real one writes it. kubelet.py lists the annotations."""
import math
import time

import kube

HOST_IP = "10.244.0.1"
SYNC_SECONDS = 1
RESIZE_CONDITIONS = ("PodResizePending", "PodResizeInProgress")


def note(pod, name, default=None):
    return pod["metadata"].get("annotations", {}).get("standin/" + name, default)


def memory_limit(resources):
    limit = resources.get("limits", {}).get("memory")
    return kube.quantity(limit) if limit else math.inf


def changed(before, after):
    """The names of the resources whose request or limit differs."""
    return {name for name in ("cpu", "memory") for part in ("requests", "limits")
            if before.get(part, {}).get(name) != after.get(part, {}).get(name)}


def termination(status, reason, code):
    return {"terminated": {"reason": reason, "exitCode": code, "finishedAt": kube.now(),
                           "startedAt": status["state"]["running"]["startedAt"]}}


class Container:
    """One container during one look at its pod. Its status is changed in place."""

    def __init__(self, pod, spec, old):
        self.name, self.wanted = spec["name"], spec.get("resources", {})
        self.restarts_for = {policy["resourceName"] for policy in spec.get("resizePolicy", [])
                             if policy["restartPolicy"] != "NotRequired"}
        self.status = {"name": self.name, "image": spec["image"], "imageID": spec["image"], "restartCount": 0,
                       "state": {"running": {"startedAt": kube.now()}}, "resources": self.wanted, **old}
        self.needed, self.cached = (kube.quantity(note(pod, f"{name}.{self.name}", note(pod, name, "0")))
                                    for name in ("needs-memory", "page-cache"))

    def is_running(self):
        return "running" in self.status["state"]

    def limit(self):
        return memory_limit(self.status["resources"])

    def changes(self):
        return changed(self.status["resources"], self.wanted)

    def refusal(self):
        limit, usage = memory_limit(self.wanted), self.needed + self.cached
        if self.is_running() and "memory" not in self.restarts_for and limit < self.limit() and limit <= usage:
            return (f'attempting to set container "{self.name}" memory limit ({limit:.0f}) '
                    f"below current usage ({usage:.0f})")
        return None


class Life:
    """What a kubelet knows of a pod beyond its status. `has_passed(moment)` asks for another look then, if not."""

    def __init__(self, uid, has_passed):
        self.uid, self.has_passed = uid, has_passed
        self.since = {}  # by container: when it last started or ended
        self.starting = {}  # by container whose back-off a resize has ended: when it will run
        self.cgroup_limit = None
        self.error, self.error_ends = None, None  # a refusal outlasts the patch that withdraws its cause

    def has_lasted(self, container, seconds):
        return self.has_passed(self.since.setdefault(container.name, time.monotonic()) + float(seconds))

    def enter(self, container, state):
        container.status["state"] = state
        self.since[container.name] = time.monotonic()

    def restart(self, container):
        if "terminated" in container.status["state"]:
            container.status["lastState"] = container.status["state"]
        container.status["restartCount"] += 1
        self.starting.pop(container.name, None)
        self.enter(container, {"running": {"startedAt": kube.now()}})

    def resize(self, pod, containers):
        """Returns the condition of a resize that stays undone, or None."""
        due, hold = [c for c in containers if c.status["resources"] != c.wanted], note(pod, "resize")
        if due and hold in ("Deferred", "Infeasible"):
            return {"type": "PodResizePending", "reason": hold, "message": "Node didn't have enough capacity"}
        for container in containers:
            if requests := container.wanted.get("requests"):
                container.status["allocatedResources"] = requests
            if container not in due or container.is_running():
                continue
            if container.name in self.starting:
                self.restart(container)
            else:
                container.status["resources"] = container.wanted
                if note(pod, "back-off") != "inf":
                    self.starting[container.name] = time.monotonic() + SYNC_SECONDS
        due = [c for c in due if c.is_running()]
        if due and hold == "InProgress":
            return {"type": "PodResizeInProgress"}
        if refusals := [refusal for c in due if (refusal := c.refusal())]:
            self.error, self.error_ends = {"type": "PodResizeInProgress", "reason": "Error",
                                           "message": "cannot decrease memory limits: " + ", ".join(refusals)}, None
            return self.error
        if self.error and due:
            self.error_ends = self.error_ends or time.monotonic() + SYNC_SECONDS
            if not self.has_passed(self.error_ends):
                return self.error
        self.error = None
        moves_cgroup = any("memory" in c.changes() for c in due)
        for container in due:
            if container.changes() & container.restarts_for:
                self.enter(container, termination(container.status, "Completed", 0))
                self.restart(container)
            container.status["resources"] = container.wanted
        if moves_cgroup:
            self.cgroup_limit = sum(c.limit() for c in containers)
        return None

    def end_if_due(self, pod, container, containers):
        starved = container.needed > container.limit() or (
            container.needed and sum(c.needed for c in containers) > self.cgroup_limit)
        if starved and self.has_lasted(container, note(pod, "killed-after", 1)):
            self.enter(container, termination(container.status, "OOMKilled", 137))
        elif self.has_lasted(container, note(pod, "exit-after", "inf")):
            self.enter(container, termination(container.status, "Completed", 0))

    def back_off(self, pod, container):
        seconds = float(note(pod, "back-off", 2))
        if self.has_passed(self.starting.get(container.name, math.inf)) or self.has_lasted(container, seconds):
            self.restart(container)
        elif "terminated" in container.status["state"] and self.has_lasted(container, seconds / 2):
            container.status.update(lastState=container.status["state"], state={"waiting": {
                "reason": "CrashLoopBackOff", "message": f"back-off {seconds:g}s restarting failed container"}})

    def advance(self, pod, containers):
        """Ends and restarts the containers that are due, and returns the pod's phase."""
        codes = []
        for container in containers:
            if container.is_running():
                self.end_if_due(pod, container, containers)
            if container.is_running():
                continue
            code = container.status["state"].get("terminated", {"exitCode": 1})["exitCode"]
            if pod["spec"]["restartPolicy"] == "Always" or (pod["spec"]["restartPolicy"] == "OnFailure" and code):
                self.back_off(pod, container)
            elif self.has_lasted(container, note(pod, "back-off", 2)):
                codes.append(code)
        return "Running" if len(codes) < len(containers) else "Failed" if any(codes) else "Succeeded"

    def status(self, pod, addresses, ready_after):
        """The pod's next status, if its containers take `ready_after` seconds from each start."""
        old = pod["status"]
        status = {"startTime": old.get("startTime", kube.now()), "hostIP": old.get("hostIP", HOST_IP),
                  "podIP": addresses[0], "podIPs": [{"ip": address} for address in addresses],
                  "observedGeneration": pod["metadata"].get("generation")}
        containers = []
        for specs, field in ("containers", "containerStatuses"), ("initContainers", "initContainerStatuses"):
            known = {s["name"]: s for s in old.get(field, [])}
            for spec in pod["spec"].get(specs, []):
                container = Container(pod, spec, known.get(spec["name"], {}))
                status.setdefault(field, []).append(container.status)
                if specs == "containers" or spec.get("restartPolicy") == "Always":
                    containers.append(container)
                else:
                    container.status.update(started=False, ready=True, state={"terminated": {
                        "exitCode": 0, "reason": "Completed", "startedAt": None, "finishedAt": None}})
        self.cgroup_limit = self.cgroup_limit or sum(c.limit() for c in containers)

        undone = self.resize(pod, containers)
        status["phase"] = self.advance(pod, containers)
        for container in containers:
            running = container.is_running()
            container.status.update(started=running, ready=running and self.has_lasted(container, ready_after))
            if requests := container.status["resources"].get("requests"):
                container.status.setdefault("allocatedResources", requests)
        return {**status, "conditions": conditions(pod, all(c.status["ready"] for c in containers), undone)}


def conditions(pod, ready, undone):
    known = {c["type"]: c for c in pod["status"].get("conditions", [])}
    result = {kind: c for kind, c in known.items() if kind not in RESIZE_CONDITIONS}
    readiness = {"status": "True"} if ready else {"status": "False", "reason": "ContainersNotReady"}
    wanted = [{"type": "PodScheduled"}, {"type": "Initialized"}, {"type": "ContainersReady", **readiness},
              {"type": "Ready", **readiness}] + ([undone] if undone else [])
    for condition in wanted:
        condition, before = {"status": "True", **condition}, known.get(condition["type"], {})
        since = before.get("status") == condition["status"] and before.get("lastTransitionTime")
        result[condition["type"]] = {**condition, "observedGeneration": pod["metadata"].get("generation"),
                                     "lastProbeTime": None, "lastTransitionTime": since or kube.now()}
    return list(result.values())
