"""Setting up metrics, and computing them from saved counts.

perf cannot compute metrics from its own printed output, so `eval` has no peer. Its floor is a
pass over the file, and a script in Python stands in for what people write instead.
"""
import json
import random
import sys
from pathlib import Path

from harness import Bench, Command

EVENTS = ["slots", "INT_MISC.UOP_DROPPING", *(f"topdown-{name}" for name in (
    "retiring", "bad-spec", "fe-bound", "be-bound", "heavy-ops", "br-mispredict", "fetch-lat",
    "mem-bound"))]
CPUS = 224
SCRIPT = """
import collections, csv, json, sys
counts = collections.defaultdict(dict)
with open(sys.argv[1]) as file:
    if sys.argv[1].endswith(".csv"):
        for row in csv.reader(file):
            counts[row[0], row[1]][row[4]] = float(row[2])
    else:
        for row in map(json.loads, file):
            counts[row["interval"], row["cpu"]][row["event"]] = float(row["counter-value"])
for (time, cpu), count in counts.items():
    print(time, cpu, count["topdown-retiring"] / count["slots"], sep=",")
"""


def write_counts(path: Path, intervals: int) -> Path:
    """What `perf stat -a -A -I 1000` prints, with -x, or with -j."""
    if path.exists():
        return path
    numbers = random.Random(intervals)
    with path.open("w") as file:
        for time in range(1, intervals + 1):
            for event in EVENTS:
                for cpu in range(CPUS):
                    count = numbers.randrange(10 ** 9, 2 * 10 ** 9)
                    row = {"interval": time, "cpu": str(cpu), "counter-value": f"{count:f}",
                           "unit": "", "event": event, "event-runtime": 10 ** 9,
                           "pcnt-running": 100.0, "metric-value": "0.000000", "metric-unit": ""}
                    print(f"{time:.9f},CPU{cpu},{count},,{event},1000000000,100.00,,"
                          if path.suffix == ".csv" else json.dumps(row), file=file)
    return path


def time_set_up(bench: Bench) -> None:
    work = "choose and compile top-down levels 1-6, Sapphire Rapids"
    if not bench.has_tables(work):
        return
    one_row = bench.work / "one-row.csv"
    one_row.write_text("1,,slots\n")
    groups = ",".join(f"TopdownL{level}" for level in range(1, 7))
    ours = Command([bench.pmuscope, "eval", "-i", one_row, "--machine", bench.machines / "spr",
                    "--topdown", "-l", 6], bench.with_tables)
    bench.compare(work, ours, bench.each_perf_on("spr", "stat", "-M", groups, "true"),
                  bench.starting)


def run(bench: Bench) -> None:
    time_set_up(bench)
    for intervals in (1,) if bench.quick else (1, 300):
        for suffix in ("csv", "json"):
            path = write_counts(bench.work / f"counts-{intervals}.{suffix}", intervals)
            ours = Command([bench.pmuscope, "eval", "-i", path, "--machine", bench.machines / "spr",
                            "--metric-only", "-x,", "--metric", "useful=topdown-retiring/slots"])
            bench.compare(f"eval, {intervals * CPUS * len(EVENTS):,} rows of perf's {suffix}",
                          ours, {"Python": Command([sys.executable, "-c", SCRIPT, path])},
                          floor=Command(["wc", "-l", path]))
