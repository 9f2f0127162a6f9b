"""report, script and folded stacks beside perf, on a deep call tree and on real programs."""
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from typing import Sequence

from harness import ROOT, Bench, Command, Word

TREE_SAMPLES = 2_000_000
REPEATS = 10
PERIOD_NS = 20_000
DWARF_PERIOD_NS = 250_000
WORD_INDEX = ROOT / "tests/workloads/word_index.cc"
PYTHON_WORK = """
import ast, glob, io, json, os, sys, tokenize
for path in sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py"))[::int(sys.argv[1])] * 2:
    source = open(path, errors="replace").read()
    json.loads(json.dumps(ast.dump(ast.parse(source)).split()))
    list(tokenize.generate_tokens(io.StringIO(source).readline))
"""


def build_workloads(bench: Bench) -> None:
    flags = ["-g", "-fno-omit-frame-pointer"]
    if not (bench.work / "tree").exists():
        source = subprocess.check_output([sys.executable, bench.fixtures / "make_call_tree.py"])
        (bench.work / "tree.c").write_bytes(source)
        subprocess.run(["cc", "-O1", *flags, "tree.c", "-o", "tree"], cwd=bench.work, check=True)
    if not (bench.work / "word_index").exists():
        subprocess.run(["c++", "-O2", *flags, "-pthread", str(WORD_INDEX), "-o", "word_index"],
                       cwd=bench.work, check=True)


def record(bench: Bench, name: str, flags: Sequence[Word], workload: Sequence[Word]) -> Path:
    """perf records, so that both tools read a file that was not made for pmuscope."""
    path = bench.work / f"{name}{'-quick' if bench.quick else ''}.data"
    if not path.exists():
        perf = next(iter(bench.perfs.values()))
        argv = [perf, "record", "-q", "--no-bpf-event", "-N", "-m", "512", "-e", "cpu-clock",
                "-o", path.with_suffix(".part"), *flags, "--", *workload]
        # The call tree runs until its limit of CPU time kills it.
        subprocess.run([str(word) for word in argv], cwd=bench.work, stdout=subprocess.DEVNULL)
        os.rename(path.with_suffix(".part"), path)
    return path


def tree_for(samples: int) -> list[Word]:
    return ["prlimit", f"--cpu={samples * PERIOD_NS // 10**9}", "./tree", 10**12]


def size_of(bench: Bench, path: Path) -> str:
    argv = [str(bench.pmuscope), "report", "-q", "-i", str(path), "-s", "comm", "--format", "json"]
    return f"{json.loads(subprocess.check_output(argv))['events'][0]['samples'] / 1e6:.2f}M"


def versus(bench: Bench, work: str, *args: Word) -> None:
    bench.compare(work, Command([bench.pmuscope, *args]), bench.each_perf(*args))


def compare_views(bench: Bench, label: str, name: str, workload: Sequence[Word],
                  unwinding: str = "fp") -> None:
    flat = record(bench, name, ["-c", PERIOD_NS], workload)
    chains = record(bench, f"{name}-chains", ["-c", PERIOD_NS, "--call-graph", unwinding],
                    workload)
    size = size_of(bench, flat)
    versus(bench, f"flat report, {label}, {size} samples", "report", "--stdio", "-i", flat)
    versus(bench, f"script, {label}, {size} samples", "script", "-i", flat)
    label += f", {size_of(bench, chains)} samples"
    versus(bench, f"call-graph report, {label}", "report", "--stdio", "-i", chains)
    bench.compare(f"folded stacks, {label}",
                  Command([bench.pmuscope, "flamegraph", "--folded", "-i", chains]),
                  bench.each_perf("report", "--stdio", "--no-children", "-g", "folded,0,caller",
                                  "-i", chains))
    versus(bench, f"script with call chains, {label}", "script", "-i", chains)


def show_scaling(bench: Bench) -> None:
    """The call tree's records ten times over. perf is left out: it would take minutes."""
    whole = (bench.work / "tree-chains.data").read_bytes()
    start, size = struct.unpack_from("<QQ", whole, 40)
    path = bench.work / "tree-repeated.data"
    with path.open("wb") as file:
        # The data's new size, and no sections after it.
        file.write(whole[:48] + struct.pack("<Q48x", REPEATS * size) + whole[104:start])
        file.writelines([whole[start:start + size]] * REPEATS)
    label = f"call tree repeated, {size_of(bench, path)} samples"
    for work, args in {"flat report": ["report", "--no-children", "-g", "none"],
                       "call-graph report": ["report"],
                       "folded stacks": ["flamegraph", "--folded"],
                       "script with call chains": ["script"]}.items():
        bench.compare(f"{work}, {label}", Command([bench.pmuscope, *args, "-i", path]), {}, runs=1)
    path.unlink()


def run(bench: Bench) -> None:
    if not bench.perfs or not shutil.which("c++"):
        bench.skip("report, script and flame graphs", "needs perf and a C++ compiler")
        return
    build_workloads(bench)
    part = 20 if bench.quick else 1
    threads: list[Word] = ["./word_index", 1500 // part]
    compare_views(bench, "call tree", "tree", tree_for(TREE_SAMPLES // part))
    compare_views(bench, "threaded C++", "threads", threads)
    # Without frame pointers Python leaves long false chains, for which perf would need 16 GiB.
    compare_views(bench, "Python", "python", [sys.executable, "-c", PYTHON_WORK, part], "fp,24")
    compare_views(bench, "compiler", "compiler",
                  ["c++", "-fsyntax-only" if bench.quick else "-O2", "-c", WORD_INDEX, "-o",
                   os.devnull])
    unwound = record(bench, "threads-dwarf", ["-c", DWARF_PERIOD_NS, "--call-graph", "dwarf"],
                     ["./word_index", 500 // part])
    versus(bench, "DWARF unwinding and source lines, threaded C++", "report", "--stdio", "--sort",
           "sym,srcline", "-i", unwound)
    if not bench.quick:
        show_scaling(bench)
