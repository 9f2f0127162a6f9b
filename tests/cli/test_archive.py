"""An archive answers as its recording did, once the binaries are gone."""
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import sampling
from conftest import ROOT
from planted_memory import Planted
from sampling import CLOCK, run

sampler = sampling.sampler
VIEWS = ["report --stdio", "report -s sym,srcline --no-children --format json",
         "report --no-demangle -g none", "script -F +srcline,+symoff", "script --no-demangle",
         "script --header", "flamegraph --folded"]


def outputs(pmuscope, views, path, *options):
    return [pmuscope(*view.split(), "-i", path, *options).stdout for view in views]


def assert_same_without_binaries(pmuscope, views):
    expected = outputs(pmuscope, views, "perf.data")
    pmuscope("archive")
    os.unlink("app")
    os.replace("perf.data.pmuscope", "perf.data")
    assert outputs(pmuscope, views, "perf.data", "--symfs", "nowhere") == expected
    return expected


@pytest.mark.parametrize("stacks", ["-g", "--call-graph=dwarf", "--call-graph=fp -z"])
def test_every_view_is_the_same(sampler, workload, stacks):
    shutil.copy(workload("word_index.cc"), "app")
    sampler("record", *CLOCK, "-F", 2000, "-N", *stacks.split(), "./app", 3)
    report, lines, *_ = assert_same_without_binaries(sampler, VIEWS)
    assert "std::" in report and re.search(r"\.(cc|h):[1-9]", lines)


def test_stripped_code_and_the_kernel(sampler, workload, privileged):
    run("strip", workload("sampled.c"), "-o", "app")
    sampler("record", "-e", "cpu-clock", "-F", 2000, "-N", "-g", "./app", "mix", 60)
    assert "app+0x" in assert_same_without_binaries(sampler, VIEWS)[0]
    files = {row["path"]: row for row in sampler.json("archive", "--list")["files"]}
    assert files["[kernel.kallsyms]"]["symbols"] > 0 and files[os.path.abspath("app")]["bytes"] > 0


@pytest.fixture
def planted(workload):
    shutil.copy(workload("shared_lines.c", "-no-pie"), "app")
    return Planted(os.path.abspath("app")).random_round(random.Random(1), 400).write()


def test_variables_and_their_members(pmuscope, planted):
    sharing, _ = assert_same_without_binaries(pmuscope, ["c2c report", "mem report --format json"])
    assert "false_shared" in sharing


def test_source_is_packed_only_when_asked(pmuscope, planted):
    source = ROOT / "tests/workloads/shared_lines.c"
    for flags, expected in ([], []), (["--source"], [(str(source), source.stat().st_size)]):
        pmuscope("archive", "-o", "packed", *flags)
        assert [(row["path"], row["bytes"]) for row in pmuscope.json("archive", "--list", "packed")[
            "files"] if row["kind"] == "source" and "workloads" in row["path"]] == expected
        contents = subprocess.check_output(["zstd", "-d"], input=Path("packed").read_bytes()[16:])
        assert (source.read_bytes() in contents) == bool(flags)


def test_it_is_read_from_a_pipe_and_stays_private(pmuscope, planted):
    os.chmod("perf.data", 0o600)
    pmuscope("archive", "-o", "packed")
    assert os.stat("packed").st_mode & 0o777 == 0o600
    piped = pmuscope("script", "-i", "-", input=Path("packed").read_bytes(), text=False).stdout
    assert piped.decode() == pmuscope("script").stdout


@pytest.mark.parametrize("spoil, complaint", [
    (lambda packed: packed[:-3], "is cut short"),
    (lambda packed: packed[:-2] + bytes([packed[-2] ^ 1]) + packed[-1:], "is damaged"),
    (lambda packed: packed[:8] + struct.pack("<Q", 2) + packed[16:], "needs a newer pmuscope"),
])
def test_a_spoilt_archive_is_refused(pmuscope, planted, spoil, complaint):
    Path("bad").write_bytes(spoil(pmuscope("archive", "-o", "-", text=False).stdout))
    assert complaint in pmuscope("report", "-i", "bad", status=1).stderr


def test_mistakes_lose_nothing(pmuscope, planted):
    pmuscope("archive", "-o", "packed")
    assert "an archive already" in pmuscope("archive", "packed", status=1).stderr
    assert "would replace" in pmuscope("archive", "-o", "perf.data", status=1).stderr
    assert "would replace" in pmuscope("report", "-o", "packed", status=1).stderr
    assert "not an archive" in pmuscope("archive", "--list", status=1).stderr
    assert sorted(os.listdir()) == ["app", "packed", "perf.data"]


def test_changed_contents_never_crash(pmuscope, planted):
    packed = pmuscope("archive", "-o", "-", text=False).stdout
    contents = subprocess.check_output(["zstd", "-d"], input=packed[16:])
    digest_size, = struct.unpack_from("<Q", contents)
    rng = random.Random(7)
    for _ in range(40):
        changed = bytearray(contents)
        for _ in range(3):
            changed[rng.randrange(24 + digest_size)] = rng.choice([0, 1, 0x80, 0xff])
        Path("bad").write_bytes(packed[:16] + subprocess.check_output(["zstd"], input=changed))
        assert pmuscope("c2c", "report", "-i", "bad", status=None, errors="replace").returncode in (
            0, 1)
