"""Stands in front of the API server, and adds a cluster that is too large to store in it.

It serves copies of the one real workload of `fleet.py` as app-NNNNN in namespaces large-NNNN, with their ReplicaSets,
pods, metrics, VPAs and, for every sixth, the load policy. There is a node for 30 pods, in MachineSets of 100. These
can be listed, watched, read and written; all else goes to the real server. Each list of them is printed.

GET /large/counts tells how many VPAs have a status, and GET /large/restart cuts every watch, as a restart would.
"""
import argparse
import collections
import itertools
import json
import random
import re
import threading
import time
from urllib.parse import parse_qs, urlsplit

import fault_proxy
import fleet
import kube
import metrics_server

PORT, PODS_PER_WORKLOAD, PODS_PER_NODE, NODES_PER_SET, WORKLOADS_PER_POLICY = 6445, 5, 30, 100, 6
EVENTS_KEPT = 100000
CAPI = "cluster.x-k8s.io"
ROUTE = re.compile(r"/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/([^/]+))?/([a-z]+)(?:/([^/]+))?(?:/([a-z]+))?")
VERSION = re.compile(r'"resourceVersion":"\d+"')
lock = threading.Lock()
versions = itertools.count(10**9)


def compact(item):
    return json.dumps(item, separators=(",", ":"))


class Collection:
    """Objects as text, by (namespace, name), and their latest changes."""

    def __init__(self):
        self.objects, self.events, self.version = {}, collections.deque(maxlen=EVENTS_KEPT), next(versions)
        self.listings = {}

    def put(self, key, text, event="MODIFIED"):
        with lock:
            self.version = next(versions)
            self.objects[key] = text = VERSION.sub(f'"resourceVersion":"{self.version}"', text, 1)
            if event == "DELETED":
                del self.objects[key]
            if event:
                self.events.append((self.version, f'{{"type":"{event}","object":{text}}}\n'))
        return text

    def since(self, version):
        return list(itertools.takewhile(lambda event: event[0] > version, reversed(self.events)))[::-1]

    def page(self, namespace, limit, token):
        with lock:
            if not token:
                token = f"{next(versions)}-0"
                self.listings[token[:-2]] = [self.objects[key] for key in sorted(self.objects)
                                             if namespace in (None, key[0])]
        version, start = token.split("-")
        items, end = self.listings[version], int(start) + limit
        metadata = {"resourceVersion": version, "continue": f"{version}-{end}" if end < len(items) else ""}
        if end >= len(items):
            del self.listings[version]
        return f'{{"kind":"List","metadata":{compact(metadata)},"items":[{",".join(items[int(start):end])}]}}'


class Cluster:
    def __init__(self, workloads):
        self.kinds = collections.defaultdict(Collection)
        self.workloads, self.readings, self.pod_names, self.recommended = workloads, {}, {}, set()
        self.templates = {plural: fleet.api.call("GET", f"/{group}/namespaces/fleet-000/{plural}")["items"][0]
                          for group, plural in (("api/v1", "pods"), ("apis/apps/v1", "deployments"),
                                                ("apis/apps/v1", "replicasets"),
                                                ("apis/autoscaling.k8s.io/v1", "verticalpodautoscalers"),
                                                ("apis/kubectl-autoscale.dev/v1alpha1", "scalepolicies"))}
        self.texts = {plural: compact(item) for plural, item in self.templates.items()}
        self.kinds["verticalpodautoscalercheckpoints"] = Collection()
        for index in range(workloads):
            self.add_workload(index)
        for number in range(workloads * PODS_PER_WORKLOAD // PODS_PER_NODE):
            self.add_node(number)

    def copy(self, plural, index):
        """Every uid of the template ends in the workload's number, so that owners still match."""
        namespace, app = f"large-{index // fleet.WORKLOADS_PER_NAMESPACE:04}", f"app-{index:05}"
        text = self.texts[plural].replace("fleet-000", namespace).replace("app-00000", app)
        key = namespace, self.templates[plural]["metadata"]["name"].replace("app-00000", app)
        return key, re.sub(r'("uid":"[^"]{24})[^"]{12}', rf"\g<1>{index:012}", text)

    def add_workload(self, index):
        for plural in self.texts.keys() - {"pods"}:
            if plural != "scalepolicies" or index % WORKLOADS_PER_POLICY == 0:
                self.kinds[plural].put(*self.copy(plural, index), None)
        for replica in range(PODS_PER_WORKLOAD):
            self.add_pod(index * PODS_PER_WORKLOAD + replica, None)

    def add_pod(self, number, event):
        (namespace, first), text = self.copy("pods", number // PODS_PER_WORKLOAD)
        serial = next(versions)
        key = self.pod_names[number] = namespace, f"{first[:-5]}{serial % 16**5:05x}"
        node = number % (self.workloads * PODS_PER_WORKLOAD // PODS_PER_NODE)
        text = text.replace(first, key[1]).replace('"node-0"', f'"node-{node}"')
        text = text.replace(self.templates["pods"]["metadata"]["uid"][:24], f"{serial:024}")
        self.kinds["pods"].put(key, text, event)
        meta = {"namespace": namespace, "name": key[1], "labels": {"app": key[1][:len("app-00000")]}}
        self.readings[number] = compact({"metadata": meta, "timestamp": "@NOW@", "window": "15s", "containers": [
            {"name": name, "usage": metrics_server.default_usage(meta, name)} for name in ("app", "sidecar-1")]})
        return key

    def add(self, plural, namespace, name, meta, **fields):
        meta = {"name": name, "namespace": namespace, "uid": f"{plural}-{name}", "resourceVersion": "0",
                "creationTimestamp": kube.timestamp(time.time() - fleet.WEEK), **meta}
        self.kinds[plural].put((namespace, name), compact({"metadata": meta, **fields}), None)

    def add_node(self, number):
        name, group = f"node-{number}", f"set-{number // NODES_PER_SET}"
        room = {"cpu": "8", "memory": "32Gi", "pods": "110"}
        labels = {"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": f"zone-{number % 3}", "pool": group}
        self.add("nodes", "", name, {"labels": labels}, spec={"providerID": f"test://{name}"},
                 status={"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]})
        self.add("machines", "large-nodes", name, {"ownerReferences": [{"kind": "MachineSet", "name": group}]},
                 spec={"clusterName": "test", "providerID": f"test://{name}"}, status={"nodeRef": {"name": name}})
        bounds = {f"{CAPI}/cluster-api-autoscaler-node-group-{end}-size": size
                  for end, size in (("min", "1"), ("max", "200"))}
        self.add("machinesets", "large-nodes", group, {"annotations": bounds},
                 spec={"clusterName": "test", "replicas": number % NODES_PER_SET + 1})

    def replace_pods(self, per_second):
        """A pod makes four events in its life."""
        pods, started = self.kinds["pods"], time.monotonic()
        for count in itertools.count():
            time.sleep(max(0, started + count / per_second - time.monotonic()))
            number = random.randrange(len(self.pod_names))
            old, new = self.pod_names[number], self.add_pod(number, "ADDED")
            for key, event in (new, "MODIFIED"), (old, "MODIFIED"), (old, "DELETED"):
                pods.put(key, pods.objects[key], event)


def patched(item, patch):
    if isinstance(patch, list):
        for step in patch:
            *parents, last = [part.replace("~1", "/") for part in step["path"].split("/")[1:]]
            holder = item
            for part in parents:
                holder = holder[part]
            holder[last] = step["value"]
        return item
    for key, value in patch.items():
        item[key] = patched(item.get(key) or {}, value) if isinstance(value, dict) else value
    return {key: value for key, value in item.items() if value is not None}


class Front(fault_proxy.Proxy):
    cluster, restarts = None, 0

    def serve(self):
        url = urlsplit(self.path)
        query, route = {key: values[0] for key, values in parse_qs(url.query).items()}, ROUTE.fullmatch(url.path)
        if url.path.startswith("/large/"):
            Front.restarts += url.path == "/large/restart"
            return self.reply(200, {"recommended": len(self.cluster.recommended)})
        group, namespace, plural, name, part = route.groups() if route else [None] * 5
        is_ours = namespace.startswith("large-") if namespace else True
        is_narrow = "labelSelector" in query or re.search(r"(?<!phase)(?<!!)=", query.get("fieldSelector", ""))
        if namespace and is_ours and plural == "events" and self.command != "GET":
            return self.send_text(self.body().decode())
        if plural not in self.cluster.kinds or not is_ours or is_narrow:
            return super().serve()
        kind = self.cluster.kinds[plural]
        if group == metrics_server.GROUP:
            readings = ",".join(list(self.cluster.readings.values())).replace("@NOW@", kube.now())
            return self.send_text(f'{{"kind":"PodMetricsList","metadata":{{}},"items":[{readings}]}}')
        if "watch" in query:
            return self.watch(kind, int(query["resourceVersion"]), time.monotonic() + int(query["timeoutSeconds"]))
        if self.command == "GET" and not name:
            if "continue" not in query:
                print("list", plural)
            return self.send_text(kind.page(namespace, int(query.get("limit", 10**9)), query.get("continue")))
        self.serve_object(plural, (namespace or "", name), part)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def serve_object(self, plural, key, part):
        kind, body = self.cluster.kinds[plural], json.loads(self.body() or "{}")
        if self.command == "POST":
            body["metadata"].update(namespace=key[0], uid=str(next(versions)), resourceVersion="0")
            return self.send_text(kind.put((key[0], body["metadata"]["name"]), compact(body), "ADDED"))
        if key not in kind.objects:
            return self.reply(404, kube.failure(404, "NotFound", "not found"))
        if self.command == "GET" and not part:
            return self.send_text(kind.objects[key])
        if part not in (None, "status") or self.command == "DELETE":
            print("unexpected", self.command, self.path)
            return self.reply(405, kube.failure(405, "MethodNotAllowed", "the large cluster does not change size"))
        if plural == "verticalpodautoscalers":
            self.cluster.recommended.add(key)
        self.send_text(kind.put(key, compact(patched(json.loads(kind.objects[key]), body))))

    def send_text(self, text):
        self.begin(200, {"Content-Type": "application/json", "Content-Length": len(text)})
        self.wfile.write(text.encode())

    def watch(self, kind, version, end):
        self.begin(200, {"Content-Type": "application/json", "Transfer-Encoding": "chunked"})
        restarts = self.restarts
        while time.monotonic() < end:
            with lock:
                events = kind.since(version)
            if restarts != self.restarts:
                self.close_connection = True
                return
            for version, line in events:
                self.send_chunk(line.encode())
            time.sleep(0.01 if kind.events else 0.5)
        self.send_chunk(b"")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, required=True)
    parser.add_argument("--replaced", type=float, required=True, help="pods a second")
    options = parser.parse_args()
    Front.cluster = Cluster(options.workloads)
    kube.Server(("127.0.0.1", PORT), Front, tls=True)
    kube.announce_ready()
    Front.cluster.replace_pods(options.replaced)


if __name__ == "__main__":
    main()
