"""Prints histories that are easy to misread, one kind to a namespace, in the OpenMetrics format.

The argument is the uid of the live pod twins/db-0.
"""
import sys
import time
from collections import defaultdict

MINUTE, HOUR, MIB = 60, 3600, 2 ** 20
NOW = int(time.time())
START, KILL = NOW - 3 * HOUR, NOW - HOUR
POD = "-7d9f8b6c54-x2k4p"
STATE = "kube_pod_container_"
families = defaultdict(list)


def emit(metric, pod, value_at, start=START, end=NOW, every=MINUTE, **more):
    namespace, name = pod.split("/")
    labels = ",".join(f'{k}="{v}"' for k, v in dict(namespace=namespace, pod=name, container="app", **more).items())
    families[metric] += [f"{metric}{{{labels}}} {value_at(t)} {t}" for t in range(start, end + 1, every)]


def use(pod, cores, mebibytes, start=START, **rest):
    """Each amount is a number, or a function of the time. For CPU that gives the counter."""
    emit("container_cpu_usage_seconds_total", pod, cores if callable(cores) else lambda t: (t - start) * cores,
         start, **rest)
    emit("container_memory_working_set_bytes", pod,
         lambda t: (mebibytes(t) if callable(mebibytes) else mebibytes) * MIB, start, **rest)


def throttle(pod, throttled_at, start=START, **rest):
    emit("container_cpu_cfs_periods_total", pod, lambda t: (t - start) * 10, start, **rest)
    emit("container_cpu_cfs_throttled_periods_total", pod, lambda t: throttled_at(t - start), start, **rest)


for replica in "ab":
    use("clusters/web" + POD, 0.4, 400, site="here", prometheus_replica=replica)
use("clusters/web-66b6c48dd5-b8m5q", 4, 4000, site="there", prometheus_replica="a")
use("twins/db-0", 0.4, 400, origin="here", id=f"/kubepods/kubepods-pod{sys.argv[1].replace('-', '_')}.slice/a")
use("twins/db-0", 4, 4000, origin="there", id="/kubepods/pod00000000-1111-2222-3333-444444444444/b")
use("neighbours/web" + POD, 0.1, 100, cluster="one")
use("neighbours/new" + POD, 4, 4000, cluster="two")
use(f"neighbours/nightly-{START // MINUTE}-x2k4p", 0.4, 400, end=KILL, cluster="one")
use(f"neighbours/nightly-{START // MINUTE}-b8m5q", 4, 4000, end=KILL, cluster="two")
use("unclear/db-0", 0.4, 400, cluster="one")
use("unclear/db-0", 4, 4000, cluster="two")

for run in range(1, 9):
    began = NOW - run * 20 * MINUTE - run * 37
    for name, seconds, every in ("quick", 60, 15), ("sparse", 120, 120), ("blink", 0, 60):
        use(f"paces/{name}-{began // MINUTE}-x2k4p", 1, 300, began, end=began + seconds, every=every)
use("paces/slow" + POD, 0.5, 300, every=10 * MINUTE)

# A core for 150 seconds in every ten minutes.
use("signs/bursty" + POD, lambda t: (t - START) // 600 * 150 + min((t - START) % 600, 150), 100, every=15)
use("signs/latest" + POD, 0.1, lambda t: 1000 if t == NOW else 100)
use("signs/starter" + POD, 0.1, 20)
emit("container_memory_max_usage_bytes", "signs/starter" + POD, lambda t: 300 * MIB)
use("signs/young" + POD, 0.1, 100, NOW - 2 * MINUTE, every=5)
throttle("signs/young" + POD, lambda age: age * 5, NOW - 2 * MINUTE, every=5)
use("signs/settled" + POD, 0.1, 100)
throttle("signs/settled" + POD, lambda age: min(age, MINUTE) * 10)

ONCE = f"kills/once-{KILL // MINUTE}-x2k4p"
use(ONCE, 0.1, 100, KILL - 5 * MINUTE, end=KILL)
emit(STATE + "status_terminated_reason", ONCE, lambda t: 1, KILL, reason="OOMKilled")
emit(STATE + "resource_limits", ONCE, lambda t: 1000 * MIB, KILL - 5 * MINUTE, resource="memory")

# Its limit is raised while it waits for its restart.
RAISED = "kills/raised" + POD
use(RAISED, 0.1, 100)
emit(STATE + "status_restarts_total", RAISED, lambda t: int(t >= KILL + 3 * MINUTE))
emit(STATE + "status_last_terminated_reason", RAISED, lambda t: 1, KILL, reason="OOMKilled")
emit(STATE + "resource_limits", RAISED, lambda t: (500 if t <= KILL else 4000) * MIB, resource="memory")

# It was killed before the history began, and kube-state-metrics is redeployed.
OLD = "kills/old" + POD
use(OLD, 0.1, 100)
for span in dict(end=KILL, instance="first"), dict(start=KILL + 2 * MINUTE, instance="second"):
    emit(STATE + "status_restarts_total", OLD, lambda t: 3, **span)
    emit(STATE + "status_last_terminated_reason", OLD, lambda t: 1, reason="OOMKilled", **span)
    emit(STATE + "resource_limits", OLD, lambda t: 4000 * MIB, resource="memory", **span)

for family in families.values():
    print("\n".join(family))
print("# EOF")
