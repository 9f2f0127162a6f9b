"""Planning top-down on the Sapphire Rapids model beside perf's set-up, and compare's own cost."""
import shutil
import subprocess

from harness import Bench, Command

RUNS = 200


def top_down(bench: Bench) -> None:
    """perf's time ends at its first open, which fails since the model's PMUs do not exist."""
    if not bench.kernel_tables:
        bench.skip("plan top-down", "PMUSCOPE_KERNEL_TABLES is not set")
        return
    home = {"XDG_DATA_HOME": str(bench.work / "plan-tables")}
    subprocess.run([bench.pmuscope, "tables", "add", bench.kernel_tables], env=home, check=True,
                   capture_output=True)
    model = bench.machines / "spr"
    as_model = {"SYSFS_PATH": str(model / "sys"), "PERF_CPUID": "GenuineIntel-6-8F-8"}
    for levels in (3, 6):
        metrics = ",".join(f"TopdownL{level + 1}" for level in range(levels))
        perfs = {name: Command([path, "stat", "-M", metrics, "true"], as_model, status=None)
                 for name, path in bench.perfs.items()}
        bench.compare(f"plan top-down levels 1-{levels}, Sapphire Rapids",
                      Command([bench.pmuscope, "plan", "--machine", model, "-M", metrics], home),
                      perfs)


def comparing(bench: Bench) -> None:
    peers = bench.each_perf("stat", "-r", 2 * RUNS, "true")
    if shutil.which("hyperfine"):
        peers["hyperfine, which counts no events"] = Command(
            ["hyperfine", "-N", "--style=none", "-r", RUNS, "true", "true"])
    bench.compare(f"compare, {RUNS} runs each of two empty commands",
                  Command([bench.pmuscope, "compare", "-r", RUNS, "-w", 0, "true", "true"]), peers)


def run(bench: Bench) -> None:
    top_down(bench)
    comparing(bench)
