"""`record -g` beside `--call-graph fp`, on programs as the distribution ships them."""
import json
import os
import shutil
import statistics
import subprocess
from typing import Sequence

from harness import WORD_INDEX, Bench, Command, Cost, Word

PYTHON = "import json\nfor i in range(60): json.loads(json.dumps([[i] * 20] * 3000))"


def recorder(bench: Bench, method: str, workload: Sequence[Word]) -> Command:
    return Command([bench.pmuscope, "record", "-N", "-e", "cpu-clock", "-o", f"{method}.data",
                    "--call-graph", method, "--", *workload])


def quality(bench: Bench) -> str:
    text = subprocess.check_output(
        [str(bench.pmuscope), "report", "-i", "unwind.data", "--sort", "dso", "--format", "json"],
        cwd=bench.work, stderr=subprocess.DEVNULL)
    report = json.loads(text)
    event = report["events"][0]
    cut = sum(row["children_samples"] for row in event["rows"] if row["dso"] == "[truncated]")
    size = (bench.work / "unwind.data").stat().st_size // event["samples"]
    return (f"{100 - 100 * cut / event['samples']:.1f}% whole, {size} bytes a sample, "
            f"{report['lost_samples']} lost")


def compare(bench: Bench, name: str, workload: Sequence[Word]) -> None:
    """Elapsed time, with the recorder's start and end."""
    commands = {"unwind": recorder(bench, "unwind", workload),
                "fp": recorder(bench, "fp", workload), "alone": Command(workload)}
    runs = [{key: bench.measure(command, wall=True).seconds for key, command in commands.items()}
            for _ in range(3 if bench.quick else 7)]
    costs = {key: Cost(statistics.median(run[key] for run in runs)) for key in commands}
    bench.show(f"record -g, {name} ({quality(bench)})", costs["unwind"],
               {"--call-graph fp": costs["fp"]}, costs["alone"])


def run(bench: Bench) -> None:
    xz: list[Word] = ["xz", "-c", "/bin/bash", "/bin/bash"]
    everywhere = f"for i in $(seq {len(os.sched_getaffinity(0))}); do \"$@\" & done; wait"
    workloads: dict[str, tuple[str, Sequence[Word]]] = {
        "xz": ("xz", xz),
        "xz on every CPU": ("xz", ["sh", "-c", everywhere, "sh", *xz]),
        "Python": ("/usr/bin/python3", ["/usr/bin/python3", "-c", PYTHON]),
        "g++": ("g++", ["g++", "-S", "-o", "-", WORD_INDEX]),
    }
    for name, (program, workload) in workloads.items():
        if shutil.which(program):
            compare(bench, name, workload)
        else:
            bench.skip(f"record -g, {name}", f"needs {program}")
    for method in "unwind", "fp":
        for suffix in "", ".old":
            (bench.work / f"{method}.data{suffix}").unlink(missing_ok=True)
