"""What `record --off-cpu` costs a program that often switches or starts a thread, and what
`profile` takes beyond the run."""
import json
import os
import statistics
import subprocess
import time
from typing import Callable, Sequence

from cases.unwind import median_with_bounds
from harness import Bench, Cost, Word

THREADS_START_SECONDS = 0.01


def switching(bench: Bench, seconds: float, rate: int, cpus: int = 1) -> list[Word]:
    """Two threads take turns, so the time of each switch adds to that of the run."""
    return ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[-cpus:])),
            bench.work / "waiting", "switches", int(seconds * rate), 1_000_000 // rate - 4]


def seconds_in(output: str, steps: Sequence[str]) -> float:
    times = json.loads(output.splitlines()[0])
    return float(sum(times[step] for step in steps)) / 1e6


def own_seconds(bench: Bench, argv: Sequence[Word], steps: Sequence[str]) -> float:
    return seconds_in(subprocess.check_output([str(word) for word in argv], cwd=bench.work,
                                              text=True, stderr=subprocess.DEVNULL), steps)


def recorder(bench: Bench) -> list[str]:
    return [str(bench.pmuscope), "record", "--off-cpu", "-q", "-N", "-o", "waits.data"]


def recorded_seconds(bench: Bench, workload: Sequence[Word], attaches: bool) -> float:
    if not attaches:
        return own_seconds(bench, [*recorder(bench), "--", *workload], ["take_turns"])
    with subprocess.Popen([str(word) for word in workload], stdout=subprocess.PIPE,
                          text=True) as program:
        time.sleep(THREADS_START_SECONDS)
        subprocess.run([*recorder(bench), "-p", str(program.pid)], cwd=bench.work, check=True)
        return seconds_in(program.communicate()[0], ["take_turns"])


def compare(bench: Bench, title: str, time_pair: Callable[[], tuple[float, float]]) -> None:
    """A pair has the seconds of a recorded run, and of one alone."""
    pairs = [time_pair() for _ in range(3 if bench.quick else 9)]
    change = median_with_bounds([recorded / alone for recorded, alone in pairs])
    bench.show(f"{title} ({change})", Cost(statistics.median(pair[0] for pair in pairs)), {},
               Cost(statistics.median(pair[1] for pair in pairs)))


def slowdown(bench: Bench, rate: int, cpus: int, attaches: bool) -> None:
    workload = switching(bench, 1 if bench.quick else 3, rate, cpus)
    compare(bench,
            f"record --off-cpu{' -p' * attaches} at {rate:,} switches a second, {cpus} CPU(s)",
            lambda: (recorded_seconds(bench, workload, attaches),
                     own_seconds(bench, workload, ["take_turns"])))


def brief_threads(bench: Bench, microseconds: int) -> None:
    """One thread follows another, so the cost of each start adds to the time of the run."""
    count = (500_000 if bench.quick else 2_000_000) // microseconds
    workload: list[Word] = [bench.work / "waiting", "requests", count, microseconds]
    compare(bench, f"record --off-cpu of a thread for each {microseconds:,} us", lambda: (
        own_seconds(bench, [*recorder(bench), "--", *workload], ["serve_requests"]),
        own_seconds(bench, workload, ["serve_requests"])))


def beyond_the_run(bench: Bench) -> float:
    start = time.monotonic()
    own = own_seconds(bench, [bench.pmuscope, "profile", "-o", "waits.data", "--",
                              *switching(bench, 2 if bench.quick else 10, 10_000)],
                      ["take_turns", "ask_backend"])
    return time.monotonic() - start - own


def run(bench: Bench) -> None:
    subprocess.run(["cc", "-D_GNU_SOURCE", "-O1", "-g", "-pthread",
                    bench.fixtures.parent / "workloads/waiting.c", "-o",
                    bench.work / "waiting"], check=True)
    for rate, cpus, attaches in [(2_000, 1, False), (10_000, 1, False), (10_000, 2, False),
                                 (10_000, 2, True), (10_000, 1, True)]:
        slowdown(bench, rate, cpus, attaches)
    for microseconds in (400, 4_000):
        brief_threads(bench, microseconds)
    bench.show("profile, beyond the run", Cost(beyond_the_run(bench)), {})
    for name in ("waits.data", "waits.data.old", "profile.html"):
        (bench.work / name).unlink(missing_ok=True)
