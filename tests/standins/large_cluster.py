"""Stands in front of the API server, and adds a cluster that is too large to store in it.

It serves what `fleet.py --resizable --vpas` would store, copied from the objects of one workload in a file:
ReplicaSets, pods, metrics, VPAs and, for every sixth workload, the load policy, with a node for 30 pods. These can be
listed, watched, read and written, together with the real workloads of other namespaces. All else goes to the real
server. Each list of them is printed.

GET /large/counts tells how many VPAs have a status. /large/churn starts to replace pods, /large/cut cuts watches, and
/large/age gives every container a checkpoint with a week of history.
"""
import argparse
import collections
import itertools
import json
import random
import re
import sys
import threading
import time
from urllib.parse import parse_qs, urlsplit

import fault_proxy
import fleet
import kube
import metrics_server

PORT, PODS_PER_WORKLOAD, PODS_PER_NODE, WORKLOADS_PER_POLICY = 6445, 5, 30, 6
CONTAINERS = "app", "sidecar-1"
EVENTS_KEPT, DAYS_KEPT = 100000, 8
MIRRORED = {"pods": "/api/v1", "deployments": "/apis/apps/v1", "replicasets": "/apis/apps/v1",
            "scalepolicies": "/apis/kubectl-autoscale.dev/v1alpha1"}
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
        self.listings, self.changed = {}, threading.Condition(lock)

    def put(self, key, text, event="MODIFIED"):
        with lock:
            self.version = next(versions)
            self.objects[key] = text = VERSION.sub(f'"resourceVersion":"{self.version}"', text, 1)
            if event == "DELETED":
                del self.objects[key]
            if event:
                self.events.append((self.version, f'{{"type":"{event}","object":{text}}}\n'))
                self.changed.notify_all()
        return text

    def mirror(self, path):
        """A real object keeps its version, so a bookmark brings the watch back to ours."""
        real = {}

        def keep(item):
            real[kube.key_of(item)] = item
            return item

        def announce(key):
            exists = mirror is None or key in mirror.objects
            with lock:
                self.version, self.objects[key] = next(versions), compact(real[key])
                bookmark = {"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": str(self.version)}}}
                event = {"type": "MODIFIED" if exists else "DELETED", "object": real[key]}
                self.events.append((self.version, f"{compact(event)}\n{compact(bookmark)}\n"))
                if not exists:
                    del self.objects[key]
                self.changed.notify_all()

        mirror = None
        mirror = kube.Mirror(path, announce, keep)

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
    def __init__(self, workloads, templates):
        self.kinds = collections.defaultdict(Collection)
        self.workloads, self.pod_names, self.recommended = workloads, {}, set()
        self.readings = collections.defaultdict(dict)
        self.templates = {item["kind"].lower().replace("policy", "policie") + "s": item for item in templates}
        self.texts = {plural: compact(item) for plural, item in self.templates.items()}
        self.kinds["verticalpodautoscalercheckpoints"] = Collection()
        for index in range(workloads):
            self.add_workload(index)
        for number in range(workloads * PODS_PER_WORKLOAD // PODS_PER_NODE):
            for item in fleet.node_objects(number):
                self.add(item)
        for plural, group in MIRRORED.items():
            self.kinds[plural].mirror(f"{group}/{plural}")

    def copy(self, plural, index):
        """Every uid of the template ends in the workload's number, so that owners still match."""
        namespace, app = f"fleet-{index // fleet.WORKLOADS_PER_NAMESPACE:03}", f"app-{index:05}"
        words = {"fleet-000": namespace, "app-00000": app, fleet.digest("app-00000")[:10]: fleet.digest(app)[:10]}
        text, name = self.texts[plural], self.templates[plural]["metadata"]["name"]
        for old, new in words.items():
            text, name = text.replace(old, new), name.replace(old, new)
        key = namespace, name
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
        suffix = f"{serial % 16**4:04x}x" if event else f"{number % PODS_PER_WORKLOAD:05}"
        key = self.pod_names[number] = namespace, f"{first[:-5]}{suffix}"
        node = number % (self.workloads * PODS_PER_WORKLOAD // PODS_PER_NODE)
        text = text.replace(first, key[1]).replace('"node-0"', f'"node-{node}"')
        text = text.replace(self.templates["pods"]["metadata"]["uid"][:24], f"{serial:024}")
        self.kinds["pods"].put(key, text, event)
        meta = {"namespace": namespace, "name": key[1], "labels": {"app": key[1][:len("app-00000")]}}
        containers = [{"name": name, "usage": metrics_server.default_usage(meta, name)} for name in CONTAINERS]
        self.readings[namespace][number] = compact(
            {"metadata": meta, "timestamp": "@NOW@", "window": "15s", "containers": containers})
        return key

    def add(self, item):
        meta, plural = item["metadata"], item["kind"].lower() + "s"
        meta.update(uid=f"{plural}-{meta['name']}", resourceVersion="0", creationTimestamp=kube.now())
        self.kinds[plural].put(kube.key_of(item), compact(item), None)

    def age(self):
        """The history is one that the pods' requests suit, as after a week of resizing."""
        today = int(time.time()) // 86400
        usage = {resource: kube.quantity(text) * 0.7 for resource, text in fleet.ROOMY["requests"].items()}
        cpu, memory = round(usage["cpu"] * 1000), round(usage["memory"] * 1.2)
        days = [{"day": today - ago, "cpu": cpu * 2, "memory": memory, "plateau": cpu}
                for ago in reversed(range(DAYS_KEPT))]
        for (namespace, app), name in itertools.product(self.kinds["verticalpodautoscalers"].objects, CONTAINERS):
            item = fleet.checkpoint(namespace, app, name, PODS_PER_WORKLOAD, usage)
            item["metadata"]["annotations"] = {"kubectl-autoscale.dev/daily-peaks": compact(
                {"saved": item["status"]["lastUpdateTime"], "days": days, "kills": []})}
            self.add(item)

    def replace_pods(self, per_second):
        """A pod makes four events in its life."""
        pods = self.kinds["pods"]
        for _ in fleet.paced(per_second):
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
    cluster, cuts, churn = None, 0, threading.Event()

    def serve(self):
        url = urlsplit(self.path)
        query, route = {key: values[0] for key, values in parse_qs(url.query).items()}, ROUTE.fullmatch(url.path)
        if url.path.startswith("/large/"):
            Front.cuts += url.path == "/large/cut"
            if url.path == "/large/churn":
                Front.churn.set()
            if url.path == "/large/age":
                self.cluster.age()
            return self.reply(200, {"recommended": len(self.cluster.recommended)})
        group, namespace, plural, name, part = route.groups() if route else [None] * 5
        is_ours = namespace.startswith("fleet-") if namespace else True
        is_narrow = "labelSelector" in query or re.search(r"(?<!phase)(?<!!)=", query.get("fieldSelector", ""))
        if namespace and is_ours and plural == "events" and self.command != "GET":
            return self.send_text(self.body().decode())
        if plural not in self.cluster.kinds or not is_ours or is_narrow:
            return super().serve()
        kind = self.cluster.kinds[plural]
        if group == metrics_server.GROUP:
            readings = ",".join(text for name, texts in self.cluster.readings.items() if namespace in (None, name)
                                for text in texts.values()).replace("@NOW@", kube.now())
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
        cuts = self.cuts
        while time.monotonic() < end:
            with lock:
                kind.changed.wait_for(lambda: kind.events and kind.events[-1][0] > version, 0.5)
                events = kind.since(version)
            if cuts != self.cuts:
                self.close_connection = True
                return
            for version, line in events:
                self.send_chunk(line.encode())
        self.send_chunk(b"")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", type=int, required=True)
    parser.add_argument("--replaced", type=float, required=True, help="pods a second")
    parser.add_argument("--templates", type=open, required=True, help="a List of one object of each kind")
    options = parser.parse_args()
    Front.cluster = Cluster(options.workloads, json.load(options.templates)["items"])
    # A wake-up passes through here, and must not wait long behind the threads that take writes.
    sys.setswitchinterval(0.0005)
    kube.Server(("127.0.0.1", PORT), Front, tls=True)
    kube.announce_ready()
    Front.churn.wait()
    Front.cluster.replace_pods(options.replaced)


if __name__ == "__main__":
    main()
