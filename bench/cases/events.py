"""Listing and resolving events on the machine models, with all the kernel's tables added."""
import subprocess
from pathlib import Path

from harness import CPU_IDS, Bench, Command, Word


def on_model(bench: Bench, model: str) -> None:
    def ours(command: str, *args: str) -> Command:
        return Command([bench.pmuscope, command, "--machine", bench.machines / model, *args],
                       bench.with_tables)

    def recent_perfs(*args: Word) -> dict[str, Command]:
        return {name: command for name, command in bench.each_perf_on(model, *args).items()
                if name != "perf 6.1"}

    bench.compare(f"list, {model}", ours("list"), bench.each_perf_on(model, "list"),
                  bench.starting, 15)
    bench.compare(f"list as JSON, {model}", ours("list", "--format", "json"),
                  recent_perfs("list", "--json"), bench.starting)
    listing = ours("list", "--raw-dump", "--unit", "cpu", "pmu", "*.*")
    names = subprocess.check_output([str(word) for word in listing.argv], env=listing.env,
                                    text=True).split()
    for count in (1, 200):
        events = ",".join(names[:count]).lower()
        # perf has no command that only resolves.
        bench.compare(f"encode {count} core events, {model}", ours("encode", events),
                      recent_perfs("stat", "-e", events, "true"), bench.starting, 31)


def run(bench: Bench) -> None:
    if bench.has_tables("list and encode"):
        for model in CPU_IDS:
            on_model(bench, model)
    if Path("/sys/kernel/tracing/events/syscalls").is_dir():
        bench.compare("list tracepoints", Command([bench.pmuscope, "list", "tracepoint"]),
                      bench.each_perf("list", "tracepoint"),
                      Command(["ls", "-U", *Path("/sys/kernel/tracing/events").glob("*/")]))
