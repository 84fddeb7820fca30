"""Stands in for metrics-server: serves metrics.k8s.io/v1beta1 for every Running pod, as an aggregated API.

A container's usage is a constant made from its names, unless words say otherwise. They come from the pod's annotations
`usage` and `usage.CONTAINER`, then from `set_usage POD-PREFIX[/CONTAINER]`, where the longest match wins:

    cpu=250m memory=300Mi    the usage of each container
    total-cpu=2              shared equally among the ready pods with that prefix; also total-memory
    age=600                  the reading is that many seconds old, or ahead if negative
    absent=true              no reading
"""
import re
import threading
import time
import zlib
from urllib.parse import parse_qs, urlsplit

import kube

GROUP, VERSION, PORT = "metrics.k8s.io", "v1beta1", 4443
API_VERSION = f"{GROUP}/{VERSION}"
DISCOVERY = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": API_VERSION, "resources": [
    {"name": "pods", "singularName": "", "namespaced": True, "kind": "PodMetrics", "verbs": ["get", "list"]}]}


def words(text):
    return dict(re.findall(r"([\w-]+)=([^,\s]+)", text))


def default_usage(meta, container):
    level = zlib.crc32(f"{meta['namespace']}/{meta['labels'].get('app', meta['name'])}/{container}".encode())
    percent = 90 + zlib.crc32(f"{meta['name']}/{container}".encode()) % 21
    return {"cpu": f"{(10 + level % 790) * percent * 10007}n",
            "memory": f"{(40 + level // 790 % 860) * percent * 10}Ki"}


def reduce(pod):
    meta = {key: pod["metadata"].get(key, {}) for key in ("name", "namespace", "labels")}
    notes = pod["metadata"].get("annotations", {})
    sidecars = [c for c in pod["spec"].get("initContainers", []) if c.get("restartPolicy") == "Always"]
    usage = {name: {**default_usage(meta, name), **words(notes.get("usage", "")),
                    **words(notes.get("usage." + name, ""))}
             for name in (c["name"] for c in pod["spec"]["containers"] + sidecars)}
    return {"metadata": meta, "usage": usage,
            "ready": kube.has_condition(pod, "Ready") and "deletionTimestamp" not in pod["metadata"]}


def rules_of(namespace, pods):
    """Yields (pod prefix, container or "", words), with totals turned into shares."""
    for name, text in kube.settings_in("usage/" + namespace).items():
        prefix, _, container = name.partition(":")
        rule = words(text)
        sharing = sum(key[0] == namespace and key[1].startswith(prefix) and pod["ready"] for key, pod in pods.items())
        for resource, scale, suffix in ("cpu", 1e9, "n"), ("memory", 1, ""):
            if total := rule.get("total-" + resource):
                rule[resource] = f"{round(kube.quantity(total) * scale / max(sharing, 1))}{suffix}"
        yield prefix, container, rule


def reading(pod, rules):
    containers, times = [], []
    for name, usage in pod["usage"].items():
        for prefix, container, rule in rules:
            if pod["metadata"]["name"].startswith(prefix) and container in ("", name):
                usage = {**usage, **rule}
        times.append(usage.get("time", time.time() - int(usage.get("age", 0))))
        if usage.get("absent") != "true":
            containers.append({"name": name, "usage": {"cpu": usage["cpu"], "memory": usage["memory"]}})
    # The HPA controller ignores CPU until a whole window has passed since the pod became ready.
    return containers and {"metadata": pod["metadata"], "window": "1s", "containers": containers,
                           "timestamp": kube.timestamp(min(times))}


def matcher(selector):
    term = r"(!?)([\w./-]+)(?:\s*(==?|!=|\bin\b|\bnotin\b)\s*(?:\(([^)]*)\)|([\w.-]*)))?"
    terms = [(key, {v.strip() for v in (values or value).split(",")} if op else None,
              bool(bang) or op in ("!=", "notin"))
             for bang, key, op, values, value in re.findall(term, selector)]
    return lambda labels: all((key in labels and (values is None or labels[key] in values)) != negate
                              for key, values, negate in terms)


def answer(pods, target):
    url = urlsplit(target)
    if url.path == "/apis/" + API_VERSION:
        return DISCOVERY
    route = re.fullmatch(f"/apis/{API_VERSION}(?:/namespaces/([^/]+))?/pods(?:/([^/]+))?", url.path)
    if not route:
        return None
    namespace, name = route.groups()
    matches = matcher(parse_qs(url.query).get("labelSelector", [""])[0])
    chosen = {key: pod for key, pod in pods.items()
              if namespace in (None, key[0]) and name in (None, key[1]) and matches(pod["metadata"]["labels"])}
    rules = {space: list(rules_of(space, pods)) for space in {key[0] for key in chosen}}
    items = [item for key, pod in sorted(chosen.items()) if (item := reading(pod, rules[key[0]]))]
    if name:
        return items and {"kind": "PodMetrics", "apiVersion": API_VERSION, **items[0]}
    return {"kind": "PodMetricsList", "apiVersion": API_VERSION, "metadata": {}, "items": items}


def register():
    api, services = kube.Api("standin"), "/apis/apiregistration.k8s.io/v1/apiservices"
    api.create("/api/v1/namespaces/kube-system/services", {
        "metadata": {"name": "metrics-server"}, "spec": {"type": "ExternalName", "externalName": "localhost"}})
    api.create(services, {"metadata": {"name": f"{VERSION}.{GROUP}"}, "spec": {
        "group": GROUP, "version": VERSION, "groupPriorityMinimum": 100, "versionPriority": 100,
        "insecureSkipTLSVerify": True,
        "service": {"namespace": "kube-system", "name": "metrics-server", "port": PORT}}})
    while not api.call("GET", "/apis/" + API_VERSION, tolerate=[404, 503]):
        time.sleep(0.1)


def serve(measured=lambda pods: pods):
    """`measured` may replace the usage of the running pods."""
    pods = kube.Mirror("/api/v1/pods?fieldSelector=status.phase%3DRunning", reduce=reduce)

    class Metrics(kube.Handler):
        def do_GET(self):
            found = answer(measured(pods.objects.copy()), self.path)
            self.reply(200 if found else 404, found or kube.failure(404, "NotFound", "not found"))

    kube.Server(("127.0.0.1", PORT), Metrics, tls=True)
    register()
    kube.announce_ready()
    threading.Event().wait()


if __name__ == "__main__":
    serve()
