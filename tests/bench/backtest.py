"""backtest.py BINARY FOLDER STRATEGY HOURS: sizes each period of that many hours from all the samples before it.

The folder has a NAME.csv.gz for each workload, with the columns time (seconds from the start), cpu (millicores) and
memory (MiB). The first three days are only history. It prints the memory slack in percent, the workload-days over the
memory request, the CPU slack in percent, and the percentage of CPU samples over the request.
"""
import csv
import gzip
import itertools
import subprocess
import sys
from pathlib import Path

DAY = 86400
MONDAY = 20458 * DAY
TARGETS = {"cpu": ("cpu_target_millicores", 1), "memory": ("memory_target_bytes", 2 ** 20)}


def read_traces(folder):
    rows = []
    for path in Path(folder).glob("*.csv.gz"):
        with gzip.open(path, "rt") as file:
            rows += [(int(row["time"]), path.name.split(".")[0], row) for row in csv.DictReader(file)]
    return sorted(rows, key=lambda row: row[:2])


def advise(binary, strategy, lines):
    command = [binary, "recommend", "-f", "-", "--strategy", strategy, "-o", "csv"]
    table = subprocess.run(command, input="".join(lines), text=True, capture_output=True, check=True).stdout
    return {row["workload"]: row for row in csv.DictReader(table.splitlines())}


def main(binary, folder, strategy, hours):
    lines = ["time,workload,cpu,memory\n"]
    judged = {resource: [] for resource in TARGETS}
    for period, rows in itertools.groupby(read_traces(folder), lambda row: row[0] // (int(hours) * 3600)):
        advice = advise(binary, strategy, lines) if period * int(hours) >= 3 * 24 else None
        for time, name, row in rows:
            cpu, memory = row["cpu"] and row["cpu"] + "m", row["memory"] and row["memory"] + "Mi"
            lines.append(f"{MONDAY + time},{name},{cpu},{memory}\n")
            for resource, (column, unit) in TARGETS.items():
                if advice and row[resource]:
                    request = int(advice[name][column]) / unit
                    judged[resource].append(((name, time // DAY), float(row[resource]), request))
    slack = {resource: 100 * (1 - sum(each[1] for each in samples) / sum(each[2] for each in samples))
             for resource, samples in judged.items()}
    over = {resource: [day for day, use, request in samples if use > request] for resource, samples in judged.items()}
    print(slack["memory"], len(set(over["memory"])), slack["cpu"], 100 * len(over["cpu"]) / len(judged["cpu"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
