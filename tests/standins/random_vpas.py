"""random_vpas.py SEED COUNT: prints a List of random Deployments, each with an in-place VPA and a checkpoint."""
import json
import random
import sys
import time

DAY = 86400


def stamp(moment):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def histogram(rng, now):
    buckets = rng.sample(range(12, 40), rng.randint(1, 6))
    return {"referenceTimestamp": stamp(now // DAY * DAY), "totalWeight": 1000,
            "bucketWeights": {str(bucket): rng.randint(1, 10000) for bucket in buckets}}


def workload(rng, name, now):
    """Requests are so small that every resource has to move."""
    labels = {"app": name}
    names = ["app", "proxy"][:rng.randint(1, 2)]
    containers = [{"name": each, "image": "i", "resources": {"requests": {"cpu": "1m", "memory": "1Mi"}}}
                  for each in names]
    yield {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}}}}
    policy = rng.choice([{}, {"minAllowed": {"cpu": "700m"}}, {"maxAllowed": {"cpu": "300m"}}, {"oomBumpUpRatio": "3"}])
    whole_cores = {"vpa-post-processor.kubernetes.io/app_integerCPU": rng.choice(["true", "false"])}
    yield {"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler",
           "metadata": {"name": name, "annotations": whole_cores}, "spec": {
               "targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
               "updatePolicy": {"updateMode": "InPlace", "minReplicas": 1},
               "resourcePolicy": {"containerPolicies": [{"containerName": "*", **policy}]}}}
    for each in names:
        yield {"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscalerCheckpoint",
               "metadata": {"name": f"{name}-{each}"},
               "spec": {"vpaObjectName": name, "containerName": each}, "status": {
                   "version": "v3", "firstSampleStart": stamp(now - 7 * DAY), "lastSampleStart": stamp(now),
                   "totalSamplesCount": 10000,
                   "cpuHistogram": histogram(rng, now), "memoryHistogram": histogram(rng, now)}}


if __name__ == "__main__":
    source, present = random.Random(int(sys.argv[1])), int(time.time())
    items = [item for n in range(int(sys.argv[2])) for item in workload(source, f"w{n}", present)]
    json.dump({"apiVersion": "v1", "kind": "List", "items": items}, sys.stdout)
