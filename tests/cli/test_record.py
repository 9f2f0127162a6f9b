"""`record` on this machine's software events, read back by us and by perf."""
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import sampling
from sampling import CLOCK, busiest, counts, run, running, samples_by_event, written

sampler, each_perf = sampling.sampler, sampling.each_perf
FAULTS = ("-e", "page-faults:u")


@pytest.fixture
def sampled(workload):
    return workload("sampled.c", "-fno-omit-frame-pointer")


def perf_samples(perf, *options):
    return len(run(perf, "script", "-F", "tid", "-G", *options).split())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def size_of(path):
    return os.path.getsize(path) if os.path.exists(path) else 0


@pytest.mark.parametrize("period", [1, 10])
def test_a_period_gives_the_exact_number_of_samples(sampler, sampled, period):
    cpu = min(os.sched_getaffinity(0))
    sampler("record", *FAULTS, "-c", period, sampled, "touch", 3000,
            preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    assert counts(sampler, "sym")["touch"] == pytest.approx(3000 / period, abs=1)


@pytest.mark.parametrize("options", [
    CLOCK, (*CLOCK, "-g"), (*CLOCK, "--call-graph", "dwarf,1024"), (*CLOCK, "-z"),
    (*CLOCK, *FAULTS, "-d", "-W"), ("-e", "{cpu-clock,page-faults}", "-F", "1000"),
    (*CLOCK, "-D", "1", "--switch-events", "-m", "64K"),
], ids=" ".join)
@pytest.mark.parametrize("piped", [False, True], ids=["file", "pipe"])
def test_perf_reads_every_sample(sampler, sampled, each_perf, options, piped):
    with open("piped.data", "w") as output:
        done = sampler("record", *options, "-o", "-" if piped else "perf.data", sampled, "threads",
                       30, capture_output=False, stdout=output, stderr=subprocess.PIPE)
    path = "piped.data" if piped else "perf.data"
    assert written(done) > 10
    assert perf_samples(each_perf, "-i", path) == written(done)
    assert sum(samples_by_event(sampler, "-i", path).values()) == written(done)
    assert "spin" in run(each_perf, "script", "-i", path, "-F", "ip,sym")


def test_the_header_describes_the_machine_and_the_builds(sampler, sampled, each_perf):
    sampler("record", *CLOCK, sampled, "spin", 20)
    header = run(each_perf, "report", "--header-only", "-I")
    for fact in (f"os release : {os.uname().release}", f"arch : {os.uname().machine}",
                 f"nrcpus online : {os.cpu_count()}", "name = cpu-clock", "sibling threads",
                 "CPU 0: Core ID", "software = 1", f"pmuscope record -e cpu-clock {sampled}"):
        assert fact in header
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", sampled))[1]
    assert f"{build_id} {sampled}" in run(each_perf, "buildid-list")


def test_the_file_is_private_and_the_last_one_is_kept(sampler):
    Path("perf.data").write_text("earlier")
    sampler("record", *CLOCK, "true", umask=0)
    assert os.stat("perf.data").st_mode & 0o777 == 0o600
    assert Path("perf.data.old").read_text() == "earlier"


@pytest.mark.parametrize("arguments, status, words", [
    ((*CLOCK, "./missing"), 127, "cannot run ./missing"),
    (("-e", "cpu-clok", "true"), 1, "cpu-clock"),
    ((*CLOCK, "-b", "true"), 1, "branches"),
    ((*CLOCK, "--call-graph", "lbr", "true"), 1, "branches"),
    ((*CLOCK, "-p", "4194303"), 1, "4194303"),
    (("-e", "duration_time", "true"), 1, "cannot be sampled"),
    ((*CLOCK, "-F", "2000000000", "--strict-freq", "true"), 1, "max_sample_rate"),
    (("-F", "10", "-c", "10", "true"), 2, "either"),
    (("--call-graph", "dwarf,70000", "true"), 2, "65528"),
    (("-m", "3x", "true"), 2, "pages"),
    (("--overwrite", "true"), 2, "option of perf"),
])
def test_a_failure_to_start_leaves_the_files_alone(sampler, arguments, status, words):
    files = {"perf.data": "last", "perf.data.old": "older"}
    for name, text in files.items():
        Path(name).write_text(text)
    assert words in sampler("record", *arguments, status=status).stderr
    assert {path.name: path.read_text() for path in Path().iterdir()} == files


def test_cycles_are_never_swapped_for_the_clock_in_silence(sampler):
    default = sampler("record", "sh", "-c", ":")
    if sampler("record", "-e", "cycles", "-o", "named.data", "true", status=None).returncode:
        assert "sampling the clock" in default.stderr
        assert not os.path.exists("named.data")
    else:
        assert "clock" not in default.stderr


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -SEGV $$", 139)])
def test_the_status_is_the_commands(sampler, script, status):
    sampler("record", *CLOCK, "sh", "-c", script, status=status)
    sampler("report")


def test_children_are_followed_unless_told_not_to(sampler, sampled):
    command = ("sh", "-c", f"{sampled} touch 500; :")
    sampler("record", *FAULTS, "-c", 1, *command)
    assert counts(sampler, "sym")["touch"] == 500
    sampler("record", *FAULTS, "-c", 1, "-i", *command)
    assert "touch" not in counts(sampler, "sym")


def test_a_delay_leaves_out_the_start(sampler, sampled):
    assert written(sampler("record", *FAULTS, "-D", 60000, sampled, "touch", 500)) == 0


def test_leader_sampling_reads_the_group(sampler, sampled, each_perf):
    cpu = min(os.sched_getaffinity(0))
    sampler("record", "-e", "{page-faults,minor-faults}:uS", "-c", 100, sampled, "touch", 3000,
            preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    lines = [line.split() for line in run(each_perf, "script", "-F", "event,period").splitlines()]
    minor = sum(int(period) for period, event in lines if event.startswith("minor"))
    assert 2900 < minor < 3300
    assert sampler.json("report")["events"][1]["period"] == minor


@pytest.mark.parametrize("flag, threads", [("-p", 2), ("-t", 1)])
def test_a_running_task_is_sampled_until_it_ends(sampler, sampled, flag, threads):
    with running(sampled, "threads", 10**6) as process:
        process.stdout.readline()
        with running(sampler.path, "record", *CLOCK, flag, process.pid) as recorder:
            wait_until(lambda: size_of("perf.data") > 40000)
            process.kill()
            assert recorder.wait(60) == 0
    assert len(counts(sampler, "tid")) == threads
    assert (busiest(sampler), busiest(sampler, "comm")) == ("spin", "sampled")


def test_the_whole_machine_includes_what_already_ran(sampler, sampled, privileged, each_perf):
    with running(sampled, "threads", 10**6) as process:
        process.stdout.readline()
        done = sampler("record", *CLOCK, "-a", "-N", sampled, "spin", 100)
    assert perf_samples(each_perf) == written(done)
    lines = run(each_perf, "script", "-F", "comm,pid,ip,sym").splitlines()
    if not any(re.match(rf" *sampled +{process.pid} ", line) for line in lines):
        pytest.skip("the scheduler gave the workload no time")
    assert any(re.match(rf" *sampled +{process.pid} .* spin$", line) for line in lines)


def test_chosen_cpus_are_the_only_ones_sampled(sampler, sampled, privileged):
    cpu = max(os.sched_getaffinity(0))
    sampler("record", *CLOCK, "-C", cpu, "-N", "taskset", "-c", cpu, sampled, "spin", 30)
    assert [int(each) for each in counts(sampler, "cpu")] == [cpu]
    assert counts(sampler, "sym")["spin"] > 10


def test_only_the_chosen_cgroup_is_sampled(sampler, sampled, privileged):
    roots = [Path("/sys/fs/cgroup", name) for name in ("perf_event", "unified", "")]
    root = next((root for root in roots if (root / "cgroup.procs").exists()), None)
    if not root or not os.access(root, os.W_OK):
        pytest.skip("needs a writable cgroup hierarchy")
    cgroup = root / f"pmuscope-record-{os.getpid()}"
    cgroup.mkdir()
    try:
        sampler("record", *FAULTS, "-c", 1, "-N", "-G", cgroup.name, "sh", "-c",
                f"{sampled} touch 300; echo $$ >{cgroup}/cgroup.procs; exec {sampled} touch 500")
    finally:
        cgroup.rmdir()
    assert counts(sampler, "sym")["touch"] == 500


@pytest.mark.parametrize("event", ["syscalls:sys_enter_write", "syscalls:sys_enter_writ[e]"])
def test_tracepoints_carry_their_formats(sampler, tracepoints, each_perf, event):
    sampler("record", "-e", event, "dd", "if=/dev/zero", "of=/dev/null", "bs=77", "count=25",
            "status=none")
    for reader in (each_perf, sampler.path):
        assert len(re.findall(r"count(: 0x0000004d|=77)", run(reader, "script"))) == 25


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_recording_that_is_cut_short_opens(sampler, sampled, each_perf, ending):
    with running(sampled, "spin", 10**6) as process:
        with running(sampler.path, "record", *CLOCK, "-p", process.pid) as recorder:
            wait_until(lambda: size_of("perf.data") > 20000)
            recorder.send_signal(ending)
            assert recorder.wait(60) == (-ending if ending == signal.SIGKILL else 0)
    assert sum(samples_by_event(sampler).values()) >= perf_samples(each_perf) > 0
    assert busiest(sampler) == "spin"


def test_a_signal_also_ends_the_command(sampler):
    with running(sampler.path, "record", *CLOCK, "sh", "-c", "echo $$; exec sleep 600") as recorder:
        pid = int(recorder.stdout.readline())
        recorder.terminate()
        assert recorder.wait(60) == 128 + signal.SIGTERM
    assert not os.path.exists(f"/proc/{pid}")


@pytest.mark.parametrize("options", [(), ("-z",)], ids=["plain", "zstd"])
def test_a_full_disk_keeps_what_was_written(sampler, sampled, each_perf, options):
    sampler("record", *CLOCK, "-o", "empty.data", "true")
    limit = size_of("empty.data") + 20001
    done = sampler("record", *CLOCK, *options, sampled, "spin", 10**6, status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "cannot write perf.data" in done.stderr
    kept = sum(samples_by_event(sampler).values())
    assert kept == perf_samples(each_perf) > 350


def test_lost_samples_are_reported(sampler, sampled):
    stop_the_recorder = f"kill -STOP $PPID; {sampled} touch 5000; kill -CONT $PPID; sleep .3"
    done = sampler("record", *FAULTS, "-c", 1, "-m", 1, "sh", "-c", stop_the_recorder)
    lost = int(re.search(r"lost (\d+) records", done.stderr)[1])
    assert 5000 <= lost + written(done) < 6000
    report = sampler("report")
    assert "lost" in report.stdout + report.stderr


def test_an_ordinary_user_samples_user_space(sampler, sampled, privileged):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs kernel.perf_event_paranoid=2")
    os.chmod(".", 0o777)
    for program in (sampler.path.with_name("pmuscope-record"), sampled):
        shutil.copy(program, ".")
    done = subprocess.run(["./pmuscope-record", "record", *CLOCK, "--call-graph", "dwarf",
                           "./sampled", "spin", "20"], user=65534, capture_output=True, text=True)
    assert "only user space" in done.stderr
    assert samples_by_event(sampler, "-f") == {"cpu-clock:u": written(done)}
