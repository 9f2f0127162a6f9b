"""What a release stored opens whole. A folder is named for the commit that wrote it."""
import json
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from conftest import ROOT

RELEASED = ROOT / "tests/fixtures/released"


def counts_of(document):
    return [(row["scope"], row["event"], row["value"], row["unit"]) for row in document["counts"]]


def documents(text):
    return [json.loads(line) for line in text.splitlines()]


def check_csv(pmuscope, path):
    assert counts_of(pmuscope.json("eval", "-i", path)) == [
        ("all", "task-clock", pytest.approx(1.08, abs=0.005), "msec"),
        ("all", "page-faults", 99, "")]


def check_json(pmuscope, path):
    saved = documents(path.read_text())
    read = documents(pmuscope("eval", "-i", path, "--format", "json").stdout)
    assert list(map(counts_of, read)) == list(map(counts_of, saved))
    for key in ("time", "elapsed", "runs"):
        assert [one.get(key) for one in read] == [one.get(key) for one in saved]


def check_runs(pmuscope, path):
    check_json(pmuscope, path)
    assert "page-faults" in pmuscope("compare", path, path).stdout


def check_recording(pmuscope, path):
    event, = pmuscope.json("report", "-i", path, "--no-children", "-s", "comm,dso")["events"]
    assert [(row["comm"], row["dso"], row["samples"]) for row in event["rows"]] == [
        ("waits", "waits", 13)]
    assert pmuscope("script", "-i", path).stdout.count("cpu-clock:u") == 13
    folded = pmuscope("flamegraph", "-i", path, "--folded").stdout
    assert all(line.startswith("waits;") for line in folded.splitlines()) and folded


def unpack(path, folder):
    with tarfile.open(path) as archive:
        archive.extractall(folder)


def encodings(pmuscope, machine, event):
    return pmuscope.json("encode", "--machine", machine, "-e", event)["events"][0]["opens"]


def check_snapshot(pmuscope, path):
    unpack(path, ".")
    encoding, = encodings(pmuscope, "snap", "msr/tsc/")
    stored = Path("snap/sys/bus/event_source/devices/msr/type").read_text()
    assert (encoding["pmu"], encoding["type"]) == ("msr", int(stored))


def check_tables(pmuscope, path):
    unpack(path, os.environ["XDG_DATA_HOME"])
    machine = ["--machine", pmuscope.path.parent / "tests/machines/spr"]
    encoding, = encodings(pmuscope, machine[1], "MY_EVENT")
    assert encoding["config"] == "0x412e"
    assert "my_rate" in pmuscope("list", *machine, "metric").stdout
    pmuscope("tables", "lint", "mine", *machine)


CHECKS = {"278de8f/counts.csv": check_csv, "278de8f/intervals.json": check_json,
          "278de8f/runs.json": check_runs, "278de8f/chains.data": check_recording,
          "278de8f/snapshot.tar.gz": check_snapshot, "278de8f/added-tables.tar.gz": check_tables}


def files_under(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.glob("*/*"))


@pytest.mark.parametrize("name", files_under(RELEASED))
def test_a_released_file_opens_whole(pmuscope, name):
    CHECKS[name](pmuscope, Path(shutil.copy(RELEASED / name, ".")).resolve())


def test_our_copies_are_all_the_released_files(corpus):
    originals = corpus / "released"
    assert files_under(RELEASED) == files_under(originals)
    for name in files_under(originals):
        assert (RELEASED / name).read_bytes() == (originals / name).read_bytes()
