"""`record`: its start-up, what it costs the workload, and what it loses."""
import re
import shutil
import statistics
import subprocess
from typing import Sequence

from harness import Bench, Command, Cost, Word

CLOCK = ("-e", "cpu-clock", "-o", "record.data")
LEAN = ("--no-bpf-event", "-B", "-N")
RATES: dict[str, Sequence[Word]] = {
    "4 kHz": (),
    "20 kHz, frame pointers": ("-F", 20000, "--call-graph", "fp"),
    "20 kHz, DWARF": ("-F", 20000, "--call-graph", "dwarf"),
}


def recorders(bench: Bench, *args: Word) -> tuple[Command, dict[str, Command]]:
    home = {"PERF_BUILDID_DIR": str(bench.work / "build-ids")}
    return (Command([bench.pmuscope, "record", *CLOCK, *args], home),
            bench.each_perf("record", *CLOCK, *LEAN, *args))


def observe(bench: Bench, command: Command) -> tuple[float, int]:
    """The workload's own elapsed time, which it prints, and the records that were lost."""
    done = subprocess.run([str(word) for word in command.argv], cwd=bench.work, check=True,
                          capture_output=True, text=True, env=command.env)
    header = subprocess.run([bench.pmuscope, "report", "-i", "record.data", "--sort", "pid",
                             "-g", "none", "--no-children"], cwd=bench.work, check=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    lost = re.search(r"([\d,]+) [a-z ]*lost|lost ([\d,]+)", header)
    return float(done.stdout.split()[1]), int((lost[1] or lost[2]).replace(",", "")) if lost else 0


def slowdown(bench: Bench, rate: str, workload: Sequence[Word]) -> None:
    ours, peers = recorders(bench, *RATES[rate], "--", bench.build / "bench/measure", *workload)
    commands = {"pmuscope": ours, **peers}
    runs = [{name: observe(bench, command) for name, command in commands.items()}
            for _ in range(3 if bench.quick else 5)]
    costs = {name: Cost(statistics.median(run[name][0] for run in runs)) for name in commands}
    losses = ", ".join(f"{name} {sum(run[name][1] for run in runs)}" for name in commands)
    bench.show(f"workload's time at {rate} (lost: {losses})", costs.pop("pmuscope"), costs,
               Cost(bench.measure(Command(workload), wall=True).seconds))


def run(bench: Bench) -> None:
    floor = Command([bench.build / "bench/stat_floor", "true"])
    for label, wall in (("wall", True), ("CPU", False)):
        bench.compare(f"record -- true, {label}", *recorders(bench, "--", "true"), floor, 21, wall)
    bench.compare("record -a -- true, wall", *recorders(bench, "-a", "--", "true"), floor,
                  wall=True)
    if not shutil.which("c++"):
        bench.skip("workload's time", "needs a C++ compiler")
        return
    for rate in RATES:
        slowdown(bench, rate, [bench.word_index(), 40 if bench.quick else 100])
    for name in ("record.data", "record.data.old"):
        (bench.work / name).unlink(missing_ok=True)
