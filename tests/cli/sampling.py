"""Helpers for the tests that make real recordings."""
import collections
import contextlib
import re
import shutil
import subprocess

import pytest

CLOCK = ("-e", "cpu-clock")


@pytest.fixture(scope="session")
def sampler(pmuscope, tmp_path_factory):
    """The command, where this user may sample."""
    output = tmp_path_factory.mktemp("probe") / "perf.data"
    done = pmuscope("record", *CLOCK, "-N", "-o", output, "true", status=None)
    if done.returncode:
        assert re.search("paranoid|seccomp|permitted|privilege", done.stderr), done.stderr
        pytest.skip("this user may not sample")
    return pmuscope


@pytest.fixture(params=["perf", "perf-6.12"])
def each_perf(request):
    path = shutil.which(request.param)
    if not path or subprocess.run([path, "--version"], capture_output=True).returncode:
        pytest.skip(f"{request.param} is not installed")
    return path


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def counts(pmuscope, key, *options):
    """Samples by one sort key, over all events."""
    found = collections.Counter()
    report = pmuscope.json("report", "--no-children", "-g", "none", "--sort", key, *options)
    for event in report["events"]:
        for row in event["rows"]:
            found[row[key]] += row["samples"]
    return found


def busiest(pmuscope, key="sym", *options):
    return counts(pmuscope, key, *options).most_common(1)[0][0]


def samples_by_event(pmuscope, *options):
    report = pmuscope.json("report", *options)
    return {event["event"]: event["samples"] for event in report["events"]}


def written(done):
    """The number of samples in the summary of `record`."""
    return int(re.search(r"wrote (\d+) sample", done.stderr)[1])


@contextlib.contextmanager
def running(*argv, **options):
    process = subprocess.Popen(list(map(str, argv)), stdout=subprocess.PIPE, text=True, **options)
    with process:
        try:
            yield process
        finally:
            process.kill()
