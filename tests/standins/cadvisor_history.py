"""Prints a week of cAdvisor's and kube-state-metrics' series for the namespace "shop", in the OpenMetrics format."""
import time

MINUTE, HOUR, DAY, MIB = 60, 3600, 86400, 2 ** 20
NOW = int(time.time())
SPIKE = NOW - 6 * DAY - 12 * HOUR - 2 * MINUTE
KILL = NOW - 6 * HOUR

# Pod, container, first and last day before now, cores, MiB, and further labels.
CONTAINERS = [
    ("web-7d9f8b6c54-x2k4p", "app", 7, 3, 0.5, 400, ""),
    ("web-66b6c48dd5-b8m5q", "app", 3, 0, 0.25, 400, ',job="one"'),
    ("web-66b6c48dd5-b8m5q", "app", 3, 0, 0.25, 400, ',job="two"'),
    ("web-66b6c48dd5-b8m5q", "proxy", 3, 0, 0.05, 200, ""),
    ("web-66b6c48dd5-b8m5q", "removed", 3, 0, 9, 9000, ""),
    ("web-66b6c48dd5-b8m5q", "POD", 3, 0, 9, 9000, ""),
    ("web-66b6c48dd5-b8m5q", "", 3, 0, 9, 9000, ""),
    ("web-canary-x2k4p", "app", 1, 0, 9, 9000, ""),
    ("db-0", "app", 7, 0, 1, 600, ""),
    ("leaky-7d9f8b6c54-x2k4p", "app", 2, 0, 0.1, 300, ""),
] + [(f"report-{(NOW - day * DAY) // MINUTE}-x2k4p", "app", day, day - 1 / 24, 0.2, 300, "") for day in range(1, 7)]


def emit(metric, labels, first_day, last_day, value_at):
    start, end = NOW - round(first_day * DAY), NOW - round(last_day * DAY)
    for moment in range(start, end + 1, MINUTE):
        print(f'{metric}{{namespace="shop",{labels}}} {value_at(moment)} {moment}')


for pod, container, first, last, cores, _, more in CONTAINERS:
    emit("container_cpu_usage_seconds_total", f'pod="{pod}",container="{container}"{more}', first, last,
         lambda moment: (moment - NOW + 7 * DAY) * cores)
for pod, container, first, last, _, mebibytes, more in CONTAINERS:
    emit("container_memory_working_set_bytes", f'pod="{pod}",container="{container}"{more}', first, last,
         lambda moment: (1000 if pod == "db-0" and moment == SPIKE else mebibytes) * MIB)

LEAKY = 'pod="leaky-7d9f8b6c54-x2k4p",container="app"'
emit("kube_pod_container_status_restarts_total", LEAKY, 2, 0, lambda moment: int(moment >= KILL))
emit("kube_pod_container_status_last_terminated_reason", LEAKY + ',reason="OOMKilled"', 1 / 4, 0, lambda moment: 1)
emit("kube_pod_container_resource_limits", LEAKY + ',resource="memory"', 2, 0, lambda moment: 1000 * MIB)
print("# EOF")
