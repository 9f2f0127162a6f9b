"""usage: scripts/bench [--quick] [AREA...]     Prints each feature's cost as a Markdown table."""
import importlib
import sys
from pathlib import Path

from harness import Bench


def main(arguments: list[str]) -> None:
    known = sorted(path.stem for path in Path(__file__).with_name("cases").glob("*.py"))
    areas = [word for word in arguments if word != "--quick"] or known
    if not set(areas) <= set(known):
        sys.exit(f"{__doc__}\nareas: {' '.join(known)}")
    bench = Bench(quick="--quick" in arguments)
    print("| Work | pmuscope | Peers | Floor | Ratio |\n|---|---|---|---|---|")
    for area in areas:
        importlib.import_module(f"cases.{area}").run(bench)


if __name__ == "__main__":
    main(sys.argv[1:])
