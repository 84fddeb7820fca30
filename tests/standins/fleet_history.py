"""Writes four days of usage for fleet.py's pods, whose "NAMESPACE NAME" it reads, in the OpenMetrics format.

The argument names a JSON file that receives each workload's millicores by KRR's rule, worked out here from the samples.
"""
import json
import math
import random
import statistics
import sys
import time

SCRAPE, DAY, KRR_STEP, MIB = 30, 86400, 75, 2 ** 20
NOW = int(time.time()) // SCRAPE * SCRAPE - 7
TIMES = range(NOW - 4 * DAY, NOW + 1, SCRAPE)
pods = [line.split() for line in sys.stdin]
by_krr = {}


def cpu_counter(workload, pod):
    """A daily wave with noise. Two workloads in three also have bursts of a minute."""
    shape, noise = random.Random(workload), random.Random(pod).random
    base, chance, height = shape.uniform(0.05, 1), shape.choice((0, 0.03, 0.08)), shape.uniform(2, 6)
    total, burst_left, counter = 0, 0, []
    for moment in TIMES:
        burst_left = burst_left - 1 if burst_left else 2 * (noise() < chance)
        level = base * (1 + 0.4 * math.sin(moment / DAY * math.tau)) * (0.8 + 0.4 * noise())
        total += level * SCRAPE * (height if burst_left else 1)
        counter.append(round(total, 2))
    return counter


def busy_millicores(counter):
    rates = []
    for end in range(TIMES[0] - TIMES[0] % KRR_STEP + 2 * KRR_STEP, NOW, KRR_STEP):
        first, last = math.ceil((end - KRR_STEP - TIMES[0]) / SCRAPE), (end - TIMES[0]) // SCRAPE
        rates.append((counter[last] - counter[first]) / ((last - first) * SCRAPE))
    return 1000 * statistics.quantiles(rates, n=20, method="inclusive")[-1]


def emit(metric, namespace, pod, values, times):
    series = f'{metric}{{namespace="{namespace}",pod="{pod}",container="app"}}'
    sys.stdout.write("".join(f"{series} {value} {moment}\n" for value, moment in zip(values, times)))


for namespace, pod in pods:
    workload = pod.rsplit("-", 2)[0]
    counter = cpu_counter(workload, pod)
    by_krr[workload] = max(by_krr.get(workload, 0), busy_millicores(counter))
    emit("container_cpu_usage_seconds_total", namespace, pod, counter, TIMES)
# The other replies are as long at any scrape interval, so sparse samples serve.
SPARSE = TIMES[::10]
for namespace, pod in pods:
    noise = random.Random(pod)
    emit("container_memory_working_set_bytes", namespace, pod, (noise.randrange(300 * MIB, 400 * MIB) for _ in SPARSE),
         SPARSE)
for metric, per_hour in (("memory_max_usage_bytes", 0), ("cpu_cfs_periods_total", 36000),
                         ("cpu_cfs_throttled_periods_total", 360)):
    for namespace, pod in pods:
        emit("container_" + metric, namespace, pod, (450 * MIB + i * per_hour // 2 for i in range(len(TIMES))),
             TIMES[::60])
print("# EOF")
with open(sys.argv[1], "w") as file:
    json.dump(by_krr, file)
