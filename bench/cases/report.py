"""report, script and folded stacks beside perf, and exports, on a call tree and real programs."""
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from typing import Sequence

from harness import WORD_INDEX, Bench, Command, Word, reading

TREE_SAMPLES = 2_000_000
REPEATS = 10
PERIOD_NS = 20_000
DWARF_PERIOD_NS = 250_000
PYTHON_WORK = """
import ast, glob, io, json, os, sys, tokenize
for path in sorted(glob.glob(os.path.dirname(os.__file__) + "/*.py"))[::int(sys.argv[1])] * 2:
    source = open(path, errors="replace").read()
    json.loads(json.dumps(ast.dump(ast.parse(source)).split()))
    list(tokenize.generate_tokens(io.StringIO(source).readline))
"""


def build_tree(bench: Bench) -> None:
    source = bench.work / "tree.c"
    source.write_bytes(subprocess.check_output([sys.executable,
                                                bench.fixtures / "make_call_tree.py"]))
    bench.program(source, "-O1", "-fno-omit-frame-pointer")


def record(bench: Bench, name: str, flags: Sequence[Word], workload: Sequence[Word]) -> Path:
    """perf records, so that both tools read a file that was not made for pmuscope."""
    path = bench.work / f"{name}.data"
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
    return f"{json.loads(subprocess.check_output(argv))['events'][0]['samples']:,}"


def versus(bench: Bench, work: str, path: Path, ours: Sequence[Word],
           theirs: Sequence[Word] = ()) -> None:
    bench.compare(f"{work}, {size_of(bench, path)} samples",
                  Command([bench.pmuscope, *ours, "-i", path]),
                  bench.each_perf(*(theirs or ours), "-i", path), reading(path))


def compare_views(bench: Bench, label: str, name: str, suffix: str, workload: Sequence[Word],
                  unwinding: str = "fp") -> None:
    flat = record(bench, name + suffix, ["-c", PERIOD_NS], workload)
    chains = record(bench, f"{name}-chains{suffix}", ["-c", PERIOD_NS, "--call-graph", unwinding],
                    workload)
    versus(bench, f"flat report, {label}", flat, ["report", "--stdio"])
    versus(bench, f"script, {label}", flat, ["script"])
    versus(bench, f"call-graph report, {label}", chains, ["report", "--stdio"])
    versus(bench, f"folded stacks, {label}", chains, ["flamegraph", "--folded"],
           ["report", "--stdio", "--no-children", "-g", "folded,0,caller"])
    bench.compare(f"diff, {label}, {size_of(bench, chains)} samples twice",
                  Command([bench.pmuscope, "diff", chains, chains]),
                  bench.each_perf("diff", chains, chains))
    versus(bench, f"script with call chains, {label}", chains, ["script"])
    bench.compare(f"export to pprof, {label}, {size_of(bench, chains)} samples",
                  Command([bench.pmuscope, "export", "--to", "pprof", "-i", chains,
                           "-o", bench.work / "exported.gz"]), {}, reading(chains))


def compare_programs(bench: Bench, small: bool) -> None:
    part, suffix = (20, "-quick") if small else (1, "")
    word_index = bench.word_index()
    compare_views(bench, "call tree", "tree", suffix, tree_for(TREE_SAMPLES // part))
    compare_views(bench, "threaded C++", "threads", suffix, [word_index, 1500 // part])
    # Without frame pointers Python leaves long false chains, for which perf would need 16 GiB.
    compare_views(bench, "Python", "python", suffix, [sys.executable, "-c", PYTHON_WORK, part],
                  "fp,24")
    compare_views(bench, "compiler", "compiler", suffix,
                  ["c++", "-fsyntax-only" if small else "-O2", "-c", WORD_INDEX, "-o", os.devnull])
    unwound = record(bench, "threads-dwarf" + suffix,
                     ["-c", DWARF_PERIOD_NS, "--call-graph", "dwarf"], [word_index, 500 // part])
    versus(bench, "DWARF unwinding and source lines, threaded C++", unwound,
           ["report", "--stdio", "--sort", "sym,srcline"])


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
        bench.compare(f"{work}, {label}", Command([bench.pmuscope, *args, "-i", path]), {},
                      reading(path), runs=1)
    path.unlink()


def run(bench: Bench) -> None:
    if not bench.perfs or not shutil.which("c++"):
        bench.skip("report, script and flame graphs", "needs perf and a C++ compiler")
        return
    build_tree(bench)
    compare_programs(bench, small=True)
    if not bench.quick:
        compare_programs(bench, small=False)
        show_scaling(bench)
