"""The term cpu=, which limits one event to some CPUs."""
import os

import pytest
from counting import stat, values


@pytest.fixture
def two_cpus():
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    return cpus[:2]


def test_a_task_is_counted_only_on_those_cpus(pmuscope, two_cpus):
    here, there = two_cpus
    events = (f"faults/name=all/,faults/cpu={here},name=here/,faults/cpu={there},name=there/,"
              f"faults/cpu={here},cpu={there},name=both/")
    moves = f"taskset -c {there} ls; ls; ls"
    document = stat(pmuscope, "-e", events, "sh", "-c", moves,
                    preexec_fn=lambda: os.sched_setaffinity(0, {here}))
    counts = values(document)
    assert counts["here"] > counts["there"] > 0
    assert counts["here"] + counts["there"] == counts["both"] == counts["all"]
    assert {count["coverage"] for count in document["counts"]} == {1}


def test_whole_cpus(pmuscope, privileged, two_cpus):
    document = stat(pmuscope, "-a", "-A", "-e", f"cpu-clock/cpu={two_cpus[1]}/", "true")
    assert [count["scope"] for count in document["counts"]] == [f"CPU{two_cpus[1]}"]


def test_no_ratio_mixes_different_cpus(pmuscope, two_cpus):
    text = pmuscope("stat", "-e", f"task-clock/cpu={two_cpus[0]}/,faults", "true",
                    preexec_fn=lambda: os.sched_setaffinity(0, {two_cpus[0]})).stderr
    assert "faults" in text and "/sec" not in text


def test_samples_come_only_from_those_cpus(pmuscope, two_cpus):
    moves = "; ".join(f"taskset -c {cpu} ls" for cpu in two_cpus)
    pmuscope("record", "-e", f"faults/cpu={two_cpus[1]}/", "-c", 1, "--sample-cpu", "sh", "-c",
             moves)
    (event,) = pmuscope.json("report", "--sort", "cpu")["events"]
    assert [int(row["cpu"]) for row in event["rows"]] == [two_cpus[1]]


def test_a_pmu_stands_for_its_cpus(pmuscope, machines):
    def spelled(event, **options):
        return pmuscope("encode", "--machine", machines / "adl", event, **options)
    atoms = (machines / "adl/sys/bus/event_source/devices/cpu_atom/cpus").read_text().strip()
    assert f"cpu={atoms}" in spelled("msr/tsc,cpu=cpu_atom/").stdout
    assert "cpu=1-2,cpu=5" in spelled("msr/tsc,cpu=5,cpu=1-2/").stdout
    for value, words in (("cpu=cpu_big", "or a PMU of this machine"), ("cpu", "takes a CPU"),
                         ("cpu=999", "no CPU of 999 is online")):
        done = spelled(f"msr/tsc,{value}/", status=1)
        assert words in done.stdout + done.stderr
