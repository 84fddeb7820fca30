"""kubelet_metrics.py ADDRESS: stands in for metrics-server, with the usage that a real kubelet measures.

Like the real one, it takes CPU from two readings of the counter, and so has nothing on a container that just started.
"""
import http.client
import re
import ssl
import sys
import time

import kube
import metrics_server

SAMPLE = re.compile(r'(?m)^container_(\w+)\{container="(.*)",namespace="(.*)",pod="(.*)"\} (\S+) (\d+)$')
usage = {}  # by (namespace, pod, container)


def scrape(link):
    """Returns {(namespace, pod, container): {metric: (value, time)}}."""
    link.request("GET", "/metrics/resource")
    containers = {}
    for metric, container, namespace, pod, value, millis in SAMPLE.findall(link.getresponse().read().decode()):
        containers.setdefault((namespace, pod, container), {})[metric] = float(value), int(millis) / 1000
    return {key: found for key, found in containers.items()
            if found.keys() >= {"cpu_usage_seconds_total", "memory_working_set_bytes"}}


def record(before, after):
    for key in usage.keys() - after.keys():
        del usage[key]
    for key in before.keys() & after.keys():
        (used_then, then), (used, now) = (each[key]["cpu_usage_seconds_total"] for each in (before, after))
        if used < used_then:
            usage.pop(key, None)
        elif now > then:
            usage[key] = {"cpu": f"{(used - used_then) / (now - then) * 1e9:.0f}n", "time": now,
                          "memory": f"{after[key]['memory_working_set_bytes'][0]:.0f}"}


def follow(address):
    tls = ssl.create_default_context(cafile=kube.LAB / "ca.crt")
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    tls.load_cert_chain(kube.LAB / "admin.crt", kube.LAB / "admin.key")
    link, before = http.client.HTTPSConnection(address, 10250, context=tls, timeout=30), {}
    while True:
        try:
            after = scrape(link)
            record(before, after)
            before = after
        except kube.LINK_ERRORS as error:
            print("scrape:", repr(error), file=sys.stderr)
            link.close()
        time.sleep(5)


def measured(pods):
    return {key: {**pod, "usage": {name: usage.get((*key, name), {"absent": "true"}) for name in pod["usage"]}}
            for key, pod in pods.items()}


if __name__ == "__main__":
    kube.in_background(follow, sys.argv[1])
    metrics_server.serve(measured)
