"""The examples in the README and the docs run, and their links lead somewhere."""
import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import BUILD, ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
# Whole CPUs, cgroups, tracepoints and the kernel's side of a program.
NEEDS_ROOT = re.compile(r"\bsudo\b|pmuscope (?:stat|topdown|serve|(?:\w+ )?record)\b[^\n]*"
                        r"(?: -[aACG]\b|--all-cpus|cgroup|\b[a-z]+:[a-z]+_\w+|:k\b)|pmuscope serve")


def blocks(language, containing=""):
    for page in PAGES:
        text = page.read_text()
        for fence in FENCE.finditer(text):
            if fence[2] == language and containing in fence[3]:
                line = text.count("\n", 0, fence.start()) + 1
                yield pytest.param(re.sub(f"(?m)^{fence[1]}", "", fence[3]),
                                   id=f"{page.name}:{line}")


@pytest.mark.parametrize("script", blocks("sh"))
def test_shell_examples_succeed(script, machines):
    if os.geteuid() != 0 and NEEDS_ROOT.search(script):
        pytest.skip("needs root")
    Path("bin").mkdir()
    Path("bin/pmuscope").symlink_to(BUILD / "pmuscope")
    Path("empty").mkdir()
    environment = {**os.environ, "MACHINES": str(machines),
                   "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-exc", script], cwd="empty", env=environment, timeout=120,
                          stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("source", blocks("c", "main("))
def test_c_examples_compile_and_link(source):
    # A sanitized library leaves the sanitizers' symbols to the program.
    subprocess.run(["cc", "-Wall", "-Wextra", "-Werror", "-pthread", f"-I{ROOT}/include",
                    "-xc", "-", f"-L{BUILD}", "-lpmuscope", "-Wl,--allow-shlib-undefined"],
                   input=source, text=True, check=True)


def prose(page):
    return FENCE.sub("", page.read_text())


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken
