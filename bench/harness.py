"""Times commands beside their peers, in turn and in one run.

A module under cases/ defines `run(bench: Bench) -> None` and calls `bench.compare` or `bench.show`.
"""
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Mapping, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("PMUSCOPE_BUILD", ROOT / "build")).resolve()
Word = Union[str, int, Path]


@dataclass
class Command:
    argv: Sequence[Word]
    env: Mapping[str, str] = field(default_factory=dict)
    status: Optional[int] = 0  # None accepts any


@dataclass
class Cost:
    seconds: float
    mebibytes: Optional[float] = None


def show_time(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def show_cost(cost: Cost) -> str:
    return show_time(cost.seconds) + (f", {cost.mebibytes:.3g} MiB" if cost.mebibytes else "")


class Bench:
    """`quick` asks for the small inputs only. Generated inputs are kept in `work`."""

    def __init__(self, quick: bool) -> None:
        self.quick = quick
        self.pmuscope = BUILD / "pmuscope"
        self.build = BUILD
        self.machines = BUILD / "tests/machines"
        self.fixtures = ROOT / "tests/fixtures"
        self.work = Path(os.environ.get("PMUSCOPE_BENCH_INPUTS", BUILD / "bench/inputs"))
        self.work.mkdir(parents=True, exist_ok=True)
        tables = os.environ.get("PMUSCOPE_KERNEL_TABLES")
        self.kernel_tables = Path(tables) if tables else None
        self.perfs: dict[str, str] = {}  # "perf 6.12": its path
        for name in os.environ.get("PMUSCOPE_PERFS", "perf perf-6.12").split():
            path = shutil.which(name)
            if path:
                version = subprocess.check_output([path, "--version"], text=True).split()[-1]
                self.perfs["perf " + ".".join(version.split(".")[:2])] = path

    def each_perf(self, *args: Word, env: Optional[Mapping[str, str]] = None) -> dict[str, Command]:
        return {name: Command([path, *args], env or {}) for name, path in self.perfs.items()}

    def measure(self, command: Command, wall: bool = False) -> Cost:
        """One run, started by a tiny program so that Python's own memory is not charged to it."""
        argv = [str(word) for word in command.argv]
        line = subprocess.check_output([str(BUILD / "bench/measure"), *argv], cwd=self.work,
                                       env={**os.environ, **command.env}, text=True)
        status, elapsed, cpu, kibibytes = line.split()
        if command.status is not None and int(status) != command.status:
            sys.exit(f"exit status {status}: {' '.join(argv)}")
        return Cost(float(elapsed if wall else cpu), int(kibibytes) / 1024)

    def compare(self, work: str, ours: Command, peers: Mapping[str, Command],
                floor: Optional[Command] = None, runs: int = 5, wall: bool = False) -> None:
        """Medians of CPU time, or of `wall` time. What takes over two seconds runs once."""
        commands = {"pmuscope": ours, **peers, **({"floor": floor} if floor else {})}
        samples: dict[str, list[Cost]] = {name: [] for name in commands}
        for _ in range(runs):
            for name, command in commands.items():
                if not samples[name] or samples[name][0].seconds < 2:
                    samples[name].append(self.measure(command, wall))
        costs = {name: Cost(statistics.median(cost.seconds for cost in taken),
                            statistics.median(cost.mebibytes or 0 for cost in taken))
                 for name, taken in samples.items()}
        self.show(work, costs.pop("pmuscope"), {name: costs[name] for name in peers},
                  costs.get("floor"))

    def show(self, work: str, ours: Cost, peers: Mapping[str, Cost],
             floor: Optional[Cost] = None) -> None:
        """One row of the table, with the ratio to the fastest peer."""
        others = "; ".join(f"{name}: {show_cost(cost)}" for name, cost in peers.items())
        best = min((cost.seconds for cost in peers.values()), default=None)
        ratio = f"{best / ours.seconds:.1f}x" if best else ""
        print(f"| {work} | {show_cost(ours)} | {others} | {show_cost(floor) if floor else ''} "
              f"| {ratio} |", flush=True)

    def skip(self, work: str, why: str) -> None:
        print(f"| {work} | skipped: {why} | | | |", flush=True)
