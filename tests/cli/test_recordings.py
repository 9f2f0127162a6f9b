"""The reader, through `report` and `script`: formats, order, threads, maps and damage."""
import json
import os
import random
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import perfdata
from perfdata import KERNEL, PID, ROUND, USUAL, Event, Recording, record, words

CHILD = PID + 1


def rows(pmuscope, keys, *args, **options):
    """Samples by the keys' values, over all events."""
    counts = Counter()
    for event in pmuscope.json("report", "--no-children", "-s", keys, *args, **options)["events"]:
        for row in event["rows"]:
            counts[" ".join(str(row[key]) for key in keys.split(","))] += row["samples"]
    return counts


def script(pmuscope, fields, *args, **options):
    done = pmuscope("script", "-F", fields, *args, **options)
    return [" ".join(line.split()) for line in done.stdout.splitlines() if line]


def numbered(count, per_round=10, **options):
    """Sample N has the period N, from 1."""
    recording = Recording(**options)
    recording.comm("app")
    for i in range(1, count + 1):
        recording.sample(time=i, period=i)
        if i % per_round == 0:
            recording.add(ROUND)
    return recording


def periods(pmuscope, *args, **options):
    return [int(line) for line in script(pmuscope, "period", *args, **options)]


def test_recordings_of_others(pmuscope, corpus):
    answers = json.loads((corpus / "answers/recordings.json").read_text())
    assert set(answers) == {path.name for path in (corpus / "recordings").glob("*.data")}
    # The answers leave out samples after a thread's exit. `perf report` names those, as we do.
    answers["forkexit-3.8.data"]["top_comms"]["chown"] = 2097
    answers["pipe-tracepoints.data"]["top_comms"]["eventheader-tra"] = 256
    for name, answer in answers.items():
        counts = rows(pmuscope, "comm", "-f", "-i", corpus / "recordings" / name)
        assert answer["samples"] in (None, sum(counts.values())), name
        assert answer.get("top_comms", {}).items() <= counts.items(), name


@pytest.mark.parametrize("flags", [[], ["-z"], ["-o", "-"], ["-e", "{cpu-clock,page-faults}:S"]])
def test_agrees_with_perf(pmuscope, perf, flags):
    made = subprocess.run([perf, "record", "-q", "-N", "--no-bpf-event", "-F", "5000",
                           *(flags if "-e" in flags else ["-e", "cpu-clock", *flags]), "--", "sh",
                           "-c", "ls -R /usr/include | sort | cksum >&2"], capture_output=True)
    if made.returncode:
        pytest.skip("perf cannot record here")
    if made.stdout:
        Path("perf.data").write_bytes(made.stdout)
    fields = "comm,tid,time,period,event,ip"
    theirs = subprocess.check_output([perf, "script", "-i", "perf.data", "-F", fields], text=True)
    assert theirs
    assert sorted(script(pmuscope, fields, "-i", "perf.data")) == sorted(
        " ".join(line.split()) for line in theirs.splitlines())


@pytest.mark.parametrize("packing", [None, perfdata.COMPRESSED, perfdata.COMPRESSED2])
@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize("piped", [False, True])
def test_every_container_gives_the_same_samples(pmuscope, packing, pipe, piped):
    recording = numbered(12000, per_round=700)
    if packing:
        recording.compress(packing, piece=50001)
    recording.write(pipe=pipe)
    with subprocess.Popen(["cat", "perf.data" if piped else os.devnull],
                          stdout=subprocess.PIPE) as feeder:
        assert periods(pmuscope, stdin=feeder.stdout) == list(range(1, 12001))


@pytest.mark.parametrize("seed", range(4))
def test_time_order_across_cpus_and_rounds(pmuscope, seed):
    """Each CPU's buffer is copied at its own moment, so rounds overlap. Ties keep their order."""
    rng, recording, expected, names = random.Random(seed), Recording(), [], Counter()
    queues, name = [[] for _ in range(rng.randint(2, 9))], ""

    def copy_out(cpu):
        for time, period, new_name in queues[cpu]:
            if new_name:
                recording.comm(new_name, time=time)
            recording.sample(time=time, period=period, cpu=cpu)
        queues[cpu].clear()

    for step in range(1, 20001):
        renames = step == 1 or rng.random() < 0.01
        name = f"name{step}" if renames else name
        rng.choice(queues).append((step, step, renames and name))
        expected.append(f"{name} {step}")
        names[name] += 1
        if step % 100 == 0:
            cpu = step // 100 % len(queues)
            copy_out(cpu)
            recording.add(*[ROUND] * (cpu == len(queues) - 1 and seed > 0))
    for cpu in range(len(queues)):
        copy_out(cpu)
    recording.write()
    assert script(pmuscope, "comm,period") == expected
    assert rows(pmuscope, "comm") == names


def test_names_follow_forks_execs_and_exits(pmuscope):
    recording = Recording()
    recording.comm("shell")
    recording.fork((CHILD, CHILD), time=10)
    recording.comm("tool", (CHILD, CHILD), time=20, execs=True)
    recording.exit((CHILD, CHILD), time=30)
    recording.fork((CHILD, CHILD), time=40)
    for time in (15, 25, 35, 45):
        recording.sample(task=(CHILD, CHILD), time=time)
    recording.sample(task=(0, 0), time=50)
    recording.write()
    assert script(pmuscope, "comm") == ["shell", "tool", "tool", "shell", "swapper"]


def test_maps_are_replaced_split_and_inherited(pmuscope):
    recording = Recording()
    recording.mmap("/none/old", 0x1000, 0x3000)
    recording.fork((CHILD, CHILD), time=10)
    recording.mmap("/none/new", 0x2000, 0x1000, time=20)
    recording.mmap("/none/late", 0x8000, 0x1000, time=20)
    for time, pid in ((15, PID), (25, PID), (26, CHILD)):
        for ip in (0x1000, 0x2000, 0x3000, 0x8000):
            recording.sample(task=(pid, pid), time=time, ip=ip)
    recording.write()
    before = ["(/none/old)"] * 3 + ["([unknown])"]
    assert [line.split()[1] for line in script(pmuscope, "ip,dso")] == [
        *before, "(/none/old)", "(/none/new)", "(/none/old)", "(/none/late)", *before]


def test_maps_from_before_an_exec_last_until_replaced(pmuscope):
    recording = Recording()
    recording.mmap("/none/shell", 0x1000, 0x1000)
    recording.comm("tool", time=10, execs=True)
    recording.mmap("/none/tool", 0x1000, 0x1000, time=20)
    recording.sample(time=15, ip=0x1000)
    recording.sample(time=25, ip=0x1000)
    recording.write()
    assert script(pmuscope, "ip,dso") == ["1000 (/none/shell)", "1000 (/none/tool)"]


def test_kernel_modules_and_bpf_programs(pmuscope):
    text, recording = 0xffff_ffff_8100_0000, Recording()
    recording.mmap("[kernel.kallsyms]_text", text, 2**30, text, pid=-1, mode=KERNEL)
    recording.mmap("/none/ext4.ko", text + 0x5000, 0x1000, pid=-1, mode=KERNEL)
    recording.change(perfdata.KSYMBOL, struct.pack("<QIHH", text + 0x9000, 64, 1, 0)
                     + perfdata.name_bytes("bpf_prog_1"))
    for offset in (0, 0x5000, 0x9000):
        recording.sample(mode=KERNEL, ip=text + offset)
    recording.write()
    assert rows(pmuscope, "dso") == {"[kernel.kallsyms]": 1, "[ext4]": 1, "bpf_prog_1": 1}
    assert rows(pmuscope, "sym")["bpf_prog_1"] == 1


def test_group_members_get_what_they_counted(pmuscope):
    fields, layout = (*USUAL, "counts"), perfdata.READ_GROUP | perfdata.READ_ID
    recording = Recording([Event(name, fields, read_format=layout) for name in ("lead", "member")])
    for time, counts in enumerate([(100, 7), (250, 7), (300, 10)], 1):
        recording.sample(time=time, counts=[(counts[0], 1), (counts[1], 2)])
    recording.write()
    assert script(pmuscope, "period,event") == [
        "100 lead:", "7 member:", "150 lead:", "50 lead:", "3 member:"]


def test_lbr_call_stack_follows_unaligned_raw_data(pmuscope):
    recording = Recording([Event(fields=(*USUAL, "chain", "raw", "branches"),
                                 branch_type=perfdata.CALL_STACK)])
    recording.sample(mode=KERNEL, ip=0xa, raw=b"odd", branches=[(0xc, 0x1, 0), (0xd, 0x2, 0)],
                     chain=[perfdata.CONTEXT_KERNEL, 0xa, perfdata.CONTEXT_USER, 0xb, 0xbad])
    recording.write()
    assert script(pmuscope, "ip") == ["a", "b", "c", "d"]


@pytest.mark.parametrize("attr_size", [64, 200])
@pytest.mark.parametrize("pipe", [False, True])
def test_older_and_newer_writers(pmuscope, attr_size, pipe):
    recording = numbered(20, events=[Event(fields=(*USUAL, "future"), attr_size=attr_size)])
    recording.records[5:5] = [record(40, bytes(24)), record(200, b"abc", align=1)]
    recording.write(pipe=pipe)
    assert periods(pmuscope) == list(range(1, 21))
    assert "skipped 2 records" in pmuscope("report").stderr


def test_losses_throttling_and_trace_data_are_told(pmuscope):
    recording = numbered(3)
    recording.change(perfdata.LOST, words(1, 40))
    recording.change(perfdata.THROTTLE, words(0, 1, 1))
    recording.add(record(perfdata.AUXTRACE, words(600_000, 0, 0, 0, 0)) + b"\xff" * 600_000)
    recording.sample(time=4, period=4)
    recording.write()
    assert periods(pmuscope) == [1, 2, 3, 4]
    notes = pmuscope("report").stderr
    assert "40 samples were lost" in notes and "throttled sampling 1 time," in notes
    assert "600000 bytes of AUX trace" in notes
    assert pmuscope("report", "-q").stderr == ""


def test_unfinished_file_opens(pmuscope):
    numbered(25).write(finished=False)
    assert periods(pmuscope) == list(range(1, 26))
    assert "unfinished" in pmuscope("report").stderr


def test_round_begun_after_the_last_header_is_read(pmuscope):
    recording = numbered(15)
    start = recording.file_start(recording.offset(12) - recording.offset(0))
    no_features = start[:72] + bytes(32) + start[104:]
    Path("perf.data").write_bytes(no_features + b"".join(recording.records)[:-5])
    assert periods(pmuscope) == list(range(1, 15))
    assert "unfinished" in pmuscope("report").stderr


@pytest.mark.parametrize("finished", [True, False])
def test_cut_file_gives_its_start_and_the_offset(pmuscope, finished):
    recording = numbered(8)
    cut = recording.offset(6)
    Path("perf.data").write_bytes(recording.contents(finished=finished)[:cut + 20])
    assert periods(pmuscope, status=1) == [1, 2, 3, 4, 5]
    assert f"damaged at offset {cut} ({cut:#x})" in pmuscope("report", "-q", status=1).stderr


def test_no_cut_of_a_finished_file_passes_for_whole(pmuscope):
    contents = numbered(4).contents()
    for size in range(0, len(contents), 13):
        Path("perf.data").write_bytes(contents[:size])
        assert "perf.data" in pmuscope("report", status=1).stderr, size


@pytest.mark.parametrize("broken, kept", [
    (bytes(56), [1, 2, *range(11, 21)]),
    (record(perfdata.SAMPLE, words(1, 0)), [1, 2, *range(4, 21)]),
    (record(perfdata.SAMPLE, words(77, 0, 0, 3, 0, 3)), [1, 2, *range(4, 21)]),
    (record(perfdata.MMAP2, bytes(16)), [1, 2, *range(4, 21)]),
], ids=["zeros", "short sample", "unknown event", "short map"])
def test_reading_goes_on_after_damage(pmuscope, broken, kept):
    recording = numbered(20, events=[Event(), Event("other")])
    recording.records[3] = broken
    recording.write()
    assert periods(pmuscope, status=1) == kept
    assert f"offset {recording.offset(3)} " in pmuscope("report", status=1).stderr


def test_late_event_is_not_taken_for_the_first(pmuscope):
    recording = numbered(4)
    recording.records.insert(3, record(perfdata.ATTR, Event(config=2).attr() + words(2)))
    recording.write(pipe=True)
    assert periods(pmuscope, status=1) == [1, 2]


def test_corrupt_compressed_data(pmuscope):
    recording = numbered(100)
    recording.compress(perfdata.COMPRESSED, piece=6 + 3 * 1003)
    recording.records[1] = record(perfdata.COMPRESSED, b"\xff" * 64)
    recording.write()
    assert periods(pmuscope, status=1) == list(range(1, 52))
    assert f"offset {recording.offset(1)} " in pmuscope("report", status=1).stderr


@pytest.mark.parametrize("contents, words_said", [
    (b"", "is empty"), (b"#!/bin/sh\necho not a recording\n", "is not a recording"),
    (b"2ELIFREP" + bytes(200), "big-endian"), (b"PERFILE2" + words(16), "no event is described"),
])
def test_other_files_are_refused(pmuscope, contents, words_said):
    Path("perf.data").write_bytes(contents)
    assert words_said in pmuscope("report", status=1).stderr


def test_file_of_another_user_needs_force(pmuscope, privileged):
    os.chown(numbered(2).write(), 12345, 12345)
    assert "-f reads it" in pmuscope("report", status=1).stderr
    assert periods(pmuscope, "-f") == [1, 2]


@pytest.mark.parametrize("flags, kept", [
    (["--time", "0.000000002,0.000000004"], [2, 3, 4]),
    (["--time", ",.000000001 .000000006,"], [1, 6]),
    (["--time", "0%-40%"], [1, 2]), (["--time", "20%/3,20%/5"], [3, 5, 6]),
    (["-C", "1-2"], [1, 2, 4, 5]), (["--tid", str(CHILD)], [1, 3, 5]), (["--pid", "1"], []),
    (["--comms", "nothing, even"], [2, 4, 6]), (["--comms", "file://list"], [1, 3, 5]),
    (["--dsos", "lib.so"], [4, 5, 6]), (["--dsos", "/none/lib.so"], [4, 5, 6]),
])
def test_filters(pmuscope, flags, kept):
    recording = Recording(span=(1, 6))
    recording.comm("even")
    recording.comm("odd", (PID, CHILD))
    recording.mmap("/none/lib.so", 4, 100)
    for i in range(1, 7):
        recording.sample(time=i, period=i, ip=i, cpu=i % 3, task=(PID, PID + i % 2))
    recording.write()
    Path("list").write_bytes(b"\xef\xbb\xbfodd\r\n\r\nother\r\n")
    assert periods(pmuscope, *flags) == kept


@pytest.mark.parametrize("flags", [["--time", "2,1"], ["--time", "soon"], ["--tid", "x"]])
def test_bad_filters_are_named(pmuscope, flags):
    numbered(1).write()
    assert f"'{flags[1]}'" in pmuscope("report", *flags, status=1).stderr
