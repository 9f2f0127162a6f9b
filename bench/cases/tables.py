"""Importing the kernel's tables, and what having them costs a start."""
import sys

from harness import Bench, Command, Word


def run(bench: Bench) -> None:
    tree = bench.kernel_tables
    if not bench.has_tables("tables add") or not tree:
        return
    added = bench.with_tables
    bare = {"XDG_DATA_HOME": str(bench.work / "no-tables")}
    floor = Command(["tar", "-cf", bench.work / "tables.tar", "-C", tree, "."])

    # perf converts its tables during its build, which must then compile and link them too.
    converter = tree.parent / "jevents.py"
    peers = {} if bench.quick or not converter.exists() else {"perf's jevents.py": Command(
        [sys.executable, "-B", converter, "all", "all", tree, "/dev/null"])}
    bench.compare("add the kernel's tables",
                  Command([bench.pmuscope, "tables", "add", tree], added),
                  peers, floor)
    bench.compare("lint the kernel's tables",
                  Command([bench.pmuscope, "tables", "lint", tree], bare, None), {}, floor)

    encode: list[Word] = [bench.pmuscope, "encode", "--machine", bench.machines / "spr",
                          "uops_issued.any"]
    bench.compare("encode an added event, spr", Command(encode, added), {},
                  bench.starting, 301)
    stat: list[Word] = [bench.pmuscope, "stat", "--", "true"]
    bench.compare("stat -- true with the kernel's tables; the floor is without",
                  Command(stat, added),
                  {}, Command(stat, bare), 301)
