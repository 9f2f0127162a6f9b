"""Start-up and intervals of `stat`."""
import os

from harness import Bench, Command, Word

SOFTWARE = ["page-faults", "context-switches", "cpu-migrations", "minor-faults", "major-faults"]


def run(bench: Bench) -> None:
    floor = bench.build / "bench/stat_floor"
    bench.compare("`stat -- true`", Command([bench.pmuscope, "stat", "--", "true"]),
                  bench.each_perf("stat", "--", "true"), Command([floor, "true"]), runs=200)
    if os.geteuid() != 0:
        bench.skip("`stat -a -I 10`", "needs root")
        return
    ticks = 50 if bench.quick else 300
    for events in (8, 200):
        names = ",".join(SOFTWARE[i % len(SOFTWARE)] for i in range(events))
        args: list[Word] = ["stat", "-a", "-I", 10, "--interval-count", ticks, "-e", names]
        bench.compare(f"`stat -a -I 10`, {events} events, {ticks} ticks",
                      Command([bench.pmuscope, *args]), bench.each_perf(*args),
                      Command([floor, "-I", events, ticks]), runs=5)
