"""restore.py FILE: makes the objects that a file has on each line, with their field managers and their statuses.

Owners get new uids, which their dependents follow. Times move on by whole days, so that the newest is under a day old.
"""
import calendar
import json
import re
import sys
import time

import kube

DAY = 86400
DATE, MILLISECONDS = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"), re.compile(r"(?<=:)1\d{12}(?=:)")
api = kube.Api("restore")


def seconds_of(date):
    return calendar.timegm(time.strptime(date, "%Y-%m-%dT%H:%M:%SZ"))


def made_recent(text):
    shift = int(time.time() - max(map(seconds_of, DATE.findall(text)))) // DAY * DAY
    text = DATE.sub(lambda found: kube.timestamp(seconds_of(found[0]) + shift), text)
    return MILLISECONDS.sub(lambda found: str(int(found[0]) + shift * 1000), text)


def collection_of(item):
    version, namespace = item["apiVersion"], item["metadata"].get("namespace")
    plural = re.sub("y$", "ie", item["kind"].lower()) + "s"
    return f"/{'apis' if '/' in version else 'api'}/{version}{f'/namespaces/{namespace}' if namespace else ''}/{plural}"


def restore(item, uids):
    meta, path = item["metadata"], collection_of(item)
    if "namespace" in meta:
        api.create("/api/v1/namespaces", {"metadata": {"name": meta["namespace"]}})
    for owner in meta.get("ownerReferences", []):
        owner["uid"] = uids[owner["uid"]]
    former_uid = meta.pop("uid")
    # A kind is served a moment after its definition is stored.
    while not (made := api.call("POST", path, item, tolerate=[404])):
        time.sleep(0.1)
    uids[former_uid] = made["metadata"]["uid"]
    if "status" in item:
        api.set_status(f"{path}/{meta['name']}", item["status"], tolerate=[404])
    api.merge(f"{path}/{meta['name']}", {"metadata": {"managedFields": meta.get("managedFields")}})


if __name__ == "__main__":
    new_uids = {}
    with open(sys.argv[1]) as file:
        for line in made_recent(file.read()).splitlines():
            restore(json.loads(line), new_uids)
