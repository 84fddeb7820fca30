"""What the kubelet stand-in's pods serve, on each TCP port that their containers declare.

A port whose name starts with "echo" speaks first, with the pod's name on a line, and then echoes until the client
half-closes. Any other speaks HTTP:

    GET /bytes/N      N bytes, the same as `yes 0123456789abcde | head -c N`
    GET /sleep/S      the pod's name, after S seconds
    GET /metrics...   the lines of `set_pod_metrics POD-PREFIX`; the longest prefix wins
    GET anything      the pod's name
    POST anything     the SHA-256 of the body

In those lines, share(N) becomes N divided among the ready pods with that prefix, and count(N) a counter that grows by
that share each second. A first line of `!status CODE [LOCATION]`, `!stall` or `!endless` misbehaves instead.
Every request is logged to $LAB/pod-requests as "NAMESPACE/POD PATH".
"""
import hashlib
import re
import socketserver
import threading
import time

import kube

BLOCK = b"0123456789abcde\n" * 4096
request_log = open(kube.LAB / "pod-requests", "a", buffering=1)


class Pod:
    def __init__(self, pod, addresses, neighbours):
        self.namespace, self.name = kube.key_of(pod)
        self.uid, self.addresses, self.neighbours = pod["metadata"]["uid"], addresses, neighbours
        self.ports = [port for container in pod["spec"]["containers"] for port in container.get("ports", [])
                      if port["protocol"] == "TCP"]
        self.started, self.stopping, self.ready = time.monotonic(), None, False
        self.servers, self.counters = [], {}

    def listen(self, ready):
        if ready and not self.ready:
            for port in self.ports:
                base = Echo if port.get("name", "").startswith("echo") else Web
                handler = type("Handler", (base,), {"pod": self})
                self.servers += [kube.Server((address, port["containerPort"]), handler) for address in self.addresses]
        while self.servers and not ready:
            self.servers.pop().close()
        self.ready = ready

    def metrics(self):
        pages = kube.settings_in("pod-metrics/" + self.namespace)
        prefix = max(filter(self.name.startswith, pages), key=len, default=None)
        if prefix is None:
            return ""
        sharing = sum(pod.namespace == self.namespace and pod.name.startswith(prefix) and pod.ready and not pod.stopping
                      for pod in self.neighbours.copy().values())

        def fill(found):
            series, function, value = found[1], found[2], float(found[3]) / max(sharing, 1)
            if function == "count":
                total, since = self.counters.get(series, (0, self.started))
                moment = time.monotonic()
                value = total + value * (moment - since)
                self.counters[series] = value, moment
            return f"{series}{value}"

        return re.sub(r"(?m)^(.*)(share|count)\(([\d.]+)\)", fill, pages[prefix])


class Echo(socketserver.BaseRequestHandler):
    def handle(self):
        self.request.sendall(f"{self.pod.name}\n".encode())
        while data := self.request.recv(len(BLOCK)):
            self.request.sendall(data)


class Web(kube.Handler):
    def do_GET(self):
        request_log.write(f"{self.pod.namespace}/{self.pod.name} {self.path}\n")
        route, _, argument = self.path[1:].partition("/")
        if route == "bytes":
            self.begin(200, {"Content-Length": argument})
            for left in range(int(argument), 0, -len(BLOCK)):
                self.wfile.write(BLOCK[:left])
        elif route.startswith("metrics"):
            self.send_metrics(self.pod.metrics())
        else:
            time.sleep(float(argument) if route == "sleep" else 0)
            self.reply(200, self.pod.name + "\n")

    def do_POST(self):
        self.reply(200, hashlib.sha256(self.body()).hexdigest() + "\n")

    def send_metrics(self, page):
        if page.startswith("!status"):
            _, code, *location = page.splitlines()[0].split()
            self.reply(int(code), "", {"Location": location[0]} if location else None)
        elif page.startswith("!stall"):
            threading.Event().wait()
        elif page.startswith("!endless"):
            self.begin(200, {"Connection": "close"})
            while True:
                self.wfile.write(b"# padding\n" * 4096)
        else:
            self.reply(200, page)
