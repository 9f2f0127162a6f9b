"""Planning top-down on the Sapphire Rapids model beside perf's set-up, and compare's own cost."""
from harness import Bench, Command

RUNS = 200


def top_down(bench: Bench) -> None:
    for levels in (3, 6):
        metrics = ",".join(f"TopdownL{level + 1}" for level in range(levels))
        ours = Command([bench.pmuscope, "plan", "--machine", bench.machines / "spr", "-M", metrics],
                       bench.with_tables)
        bench.compare(f"plan top-down levels 1-{levels}, Sapphire Rapids", ours,
                      bench.each_perf_on("spr", "stat", "-M", metrics, "true"), bench.starting)


def comparing(bench: Bench) -> None:
    """Starting the commands is nearly all of it, for any tool."""
    perfs = bench.each_perf("stat", "-r", 2 * RUNS, "true")
    floor = Command([bench.build / "bench/stat_floor", "-r", 2 * RUNS, "true"])
    bench.compare(f"compare, {RUNS} runs each of two empty commands",
                  Command([bench.pmuscope, "compare", "-r", RUNS, "-w", 0, "true", "true"]), perfs,
                  floor)
    bench.compare(f"`stat -r {2 * RUNS} true`",
                  Command([bench.pmuscope, "stat", "-r", 2 * RUNS, "true"]), perfs, floor)


def run(bench: Bench) -> None:
    if bench.has_tables("plan top-down"):
        top_down(bench)
    comparing(bench)
