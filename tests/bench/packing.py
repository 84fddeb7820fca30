"""Compares the packing of `plan` with a solver's: packing.py PROGRAM [OPENB-FOLDER].

Prints a line for each family of clusters: its name, the mean and the worst excess cost in percent, and the number of
clusters whose excess is both over 3% and over one node. Where pods come in few sizes, CBC finds the optimum over all
ways to fill a node. Elsewhere it finds a lower bound: the cheapest whole nodes whose sums hold the pods' sums,
also when counted in whole multiples of any pod's size.
"""
import collections
import csv
import gzip
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

Size = tuple[int, int, int, int]  # Millicores, MiB, GPUs and pods.
Cluster = tuple[list[Size], list[Size]]  # Nodes and pods.
SHARE, SEEDS = 0.85, 8
GENERAL, COMPUTE = (16000, 65536, 0, 110), (16000, 32768, 0, 110)
MEMORY, SMALL = (8000, 65536, 0, 58), (4000, 16384, 0, 29)


def price(node: Size) -> float:
    return node[0] * 0.032 / 1000 + node[1] * 0.004 / 1024 + node[2] * 0.95


def room(node: Size) -> list[float]:
    return [node[0] * SHARE, node[1] * SHARE, node[2], node[3]]


def solve(costs: list[float], rows: list[tuple[list[float], str, float]]) -> float:
    """The least cost of whole numbers that meet the rows or, if that is not soon proved, of fractions."""
    def total(factors: list[float]) -> str:
        return "\n + ".join(f"{factor} x{i}" for i, factor in enumerate(factors) if factor)

    lines = ["Minimize", "cost: " + total(costs), "Subject To"]
    lines += [f"r{i}: {total(factors)} {sign} {bound}" for i, (factors, sign, bound) in enumerate(rows) if any(factors)]
    lines += ["General", *(f"x{i}" for i in range(len(costs))), "End"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.lp").write_text("\n".join(lines) + "\n")
        for method in "solve", "initialSolve":
            subprocess.run(["cbc", "in.lp", "maxNodes", "300", "seconds", "1", method, "solution", "out"], cwd=folder,
                           check=True, stdout=subprocess.DEVNULL)
            verdict = Path(folder, "out").read_text().splitlines()[0]
            if verdict.startswith("Optimal"):
                return float(verdict.split()[-1])
    sys.exit(f"the solver says: {verdict}")


def lower_bound(nodes: list[Size], pods: list[Size]) -> float:
    stock = collections.Counter(nodes)
    rows = [([room(node)[d] for node in stock], ">=", sum(pod[d] for pod in pods)) for d in range(4)]
    rows += [([room(node)[d] // size for node in stock], ">=", sum(pod[d] // size for pod in pods))
             for d in range(3) for size in sorted({pod[d] for pod in pods} - {0})[-30:]]
    rows += [([float(node == other) for other in stock], "<=", count) for node, count in stock.items()]
    return solve([price(node) for node in stock], rows)


def fillings(free: list[float], sizes: list[Size]) -> Iterator[list[int]]:
    most = int(min(left // amount for left, amount in zip(free, sizes[0]) if amount))
    if len(sizes) == 1:
        yield [most]
        return
    for count in range(most + 1):
        for rest in fillings([left - count * amount for left, amount in zip(free, sizes[0])], sizes[1:]):
            yield [count, *rest]


def optimum(nodes: list[Size], pods: list[Size]) -> float:
    stock, wanted = collections.Counter(nodes), collections.Counter(pods)
    ways = [(node, filling) for node in stock for filling in fillings(room(node), list(wanted))]
    rows = [([filling[i] for _, filling in ways], ">=", count) for i, count in enumerate(wanted.values())]
    rows += [([float(node == other) for other, _ in ways], "<=", count) for node, count in stock.items()]
    return solve([price(node) for node, _ in ways], rows)


def services(dice: random.Random, count: int, cpus: list[int], mibs: list[int]) -> list[Size]:
    """Deployments of 1 to 20 replicas."""
    return [pod for _ in range(count) for pod in [(dice.choice(cpus), dice.choice(mibs), 0, 1)] * dice.randint(1, 20)]


def few_sizes(dice: random.Random) -> list[Size]:
    sizes = [(dice.randrange(1000, 7000, 100), dice.randrange(2048, 28000, 256), 0, 1) for _ in range(6)]
    return [size for size in sizes for _ in range(dice.randint(10, 80))]


USUAL = [50, 100, 100, 250, 250, 500, 1000, 2000], [64, 128, 256, 512, 1024, 2048, 4096, 8192]
TINY = [10, 10, 20, 50, 100, 500], [64, 128, 256, 1024]
FAMILIES: dict[str, tuple[Callable[[random.Random], Cluster], Callable[[list[Size], list[Size]], float]]] = {
    "one type of node, 2,000 pods, over the lower bound":
        (lambda dice: ([GENERAL] * 300, services(dice, 200, *USUAL)), lower_bound),
    "small nodes, 300 pods, over the lower bound":
        (lambda dice: ([SMALL] * 200, services(dice, 30, *USUAL)), lower_bound),
    "four types of node, 3,000 pods, over the lower bound":
        (lambda dice: ([GENERAL, COMPUTE, MEMORY, SMALL] * 80, services(dice, 300, *USUAL)), lower_bound),
    "nodes that run out of pod slots, 2,000 pods, over the lower bound":
        (lambda dice: ([SMALL] * 300, services(dice, 200, *TINY)), lower_bound),
    "large pods in six sizes, over the optimum": (lambda dice: ([GENERAL] * 400, few_sizes(dice)), optimum),
    "large pods in six sizes on three types of node, over the optimum":
        (lambda dice: ([GENERAL, COMPUTE, MEMORY] * 200, few_sizes(dice)), optimum),
}


def openb(folder: Path) -> Iterator[Cluster]:
    """With shares of a GPU counted as whole ones, the trace's pods do not all fit at once, so it is taken in parts."""
    def rows(name: str) -> list[dict[str, str]]:
        with gzip.open(folder / name, "rt") as file:
            return list(csv.DictReader(file))

    nodes = [(int(row["cpu_milli"]), int(row["memory_mib"]), int(row["gpu"]), 110)
             for row in rows("openb_node_list_all_node.csv.gz")]
    trace = rows("openb_pod_list_default.csv.gz")
    running = [row for row in trace if row["pod_phase"] == "Running"]
    for part in running, trace[::2], trace[1::2], trace[::4], trace[:1000]:
        pods = [(int(row["cpu_milli"]), int(row["memory_mib"]), int(row["num_gpu"]), 1) for row in part]
        rooms = [room(node) for node in set(nodes)]
        yield nodes, [pod for pod in pods if any(all(a <= b for a, b in zip(pod, free)) for free in rooms)]


def compare(name: str, clusters: Iterator[Cluster], best: Callable[[list[Size], list[Size]], float]) -> None:
    excesses, misses = [], 0
    for nodes, pods in clusters:
        text = "".join(f"{kind} {' '.join(map(str, size))}\n" for kind, sizes in [("node", nodes), ("pod", pods)]
                       for size in sizes)
        ours = subprocess.run([sys.argv[1], "pack", str(SHARE)], input=text, text=True, check=True, capture_output=True)
        count, cost, unplaced = map(float, ours.stdout.split())
        least = best(nodes, pods)
        if unplaced or cost < least - 1e-3:
            sys.exit(f"{name}: {unplaced} pods are left out, at a cost of {cost} against {least}")
        excesses.append((cost / least - 1) * 100)
        misses += excesses[-1] > 3 and cost - least > cost / count + 1e-3
        print(f"  {len(pods)} pods on {count:.0f} nodes: {excesses[-1]:.2f}%", file=sys.stderr)
    print(f"{name}\t{sum(excesses) / len(excesses):.2f}\t{max(excesses):.2f}\t{misses}", flush=True)


def main() -> None:
    for name, (make, best) in FAMILIES.items():
        compare(name, (make(random.Random(seed)) for seed in range(SEEDS)), best)
    if len(sys.argv) > 2:
        compare("openb, over the lower bound", openb(Path(sys.argv[2])), lower_bound)


if __name__ == "__main__":
    main()
