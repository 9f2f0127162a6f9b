"""The meter beside PAPI and the bare system call."""
import statistics
import subprocess

from harness import Bench, Cost

WORK = ["library: set-up of 4 events", "library: read", "library: start, stop and read"]


def run(bench: Bench) -> None:
    times: dict[str, list[list[float]]] = {}
    for _ in range(3 if bench.quick else 15):
        for name in ("pmuscope", "papi", "bare"):
            done = subprocess.run([bench.build / "bench/meter", name], capture_output=True)
            if done.returncode == 0:
                times.setdefault(name, []).append([float(x) for x in done.stdout.split()])
    for index, work in enumerate(WORK):
        costs = {name: Cost(statistics.median(run[index] for run in runs))
                 for name, runs in times.items()}
        peers = {"PAPI": costs["papi"]} if "papi" in costs else {}
        bench.show(work, costs["pmuscope"], peers, costs["bare"])
