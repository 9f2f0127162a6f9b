"""Listing and resolving events on the machine models, with all the kernel's tables added."""
import subprocess
from pathlib import Path

from harness import Bench, Command

CPU_IDS = {"spr": "GenuineIntel-6-8F-8", "zen4": "AuthenticAMD-25-11-1"}


def on_model(bench: Bench, model: str, home: dict[str, str]) -> None:
    root = bench.machines / model
    theirs = {"SYSFS_PATH": str(root / "sys"), "PERF_CPUID": CPU_IDS[model]}

    def ours(command: str, *args: str) -> Command:
        return Command([bench.pmuscope, command, "--machine", root, *args], home)

    def resolving(events: str) -> dict[str, Command]:
        # perf has no command that only resolves. Its opens fail at once on a model.
        return {name: Command([path, "stat", "-e", events, "true"], theirs, None)
                for name, path in bench.perfs.items()}

    floor = Command([bench.pmuscope, "--version"])
    bench.compare(f"list, {model}", ours("list"), bench.each_perf("list", env=theirs), floor, 15)
    bench.compare(f"list as JSON, {model}", ours("list", "--format", "json"),
                  {name: command for name, command
                   in bench.each_perf("list", "--json", env=theirs).items() if name != "perf 6.1"})
    listing = ours("list", "--raw-dump", "--unit", "cpu", "pmu", "*.*")
    names = subprocess.check_output([str(word) for word in listing.argv], env=home,
                                    text=True).split()
    for count in (1, 200):
        events = ",".join(names[:count]).lower()
        bench.compare(f"encode {count} core events, {model}", ours("encode", events),
                      {name: command for name, command in resolving(events).items()
                       if name != "perf 6.1"}, floor, 31)


def run(bench: Bench) -> None:
    if not bench.kernel_tables:
        bench.skip("list and encode", "PMUSCOPE_KERNEL_TABLES is not set")
        return
    home = {"XDG_DATA_HOME": str(bench.work / "event-tables")}
    subprocess.run([bench.pmuscope, "tables", "add", bench.kernel_tables], env=home, check=True,
                   capture_output=True)
    for model in CPU_IDS:
        on_model(bench, model, home)
    if Path("/sys/kernel/tracing/events/syscalls").is_dir():
        bench.compare("list tracepoints", Command([bench.pmuscope, "list", "tracepoint"]),
                      bench.each_perf("list", "tracepoint"))
