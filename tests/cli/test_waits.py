"""Wall time of real programs: `record --off-cpu`, and the views that weigh by it."""
import collections
import contextlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from time import sleep

import pytest

import sampling
from sampling import run, running

sampler, each_perf = sampling.sampler, sampling.each_perf
NOBODY = 65534


@pytest.fixture(scope="session")
def waiting(workload):
    return workload("waiting.c")


def record(command, *arguments):
    """Gives the nanoseconds that the program's own timers give its functions."""
    done = command("record", "--off-cpu", "-N", *arguments)
    return {name: time * 1000 for name, time in json.loads(done.stdout).items()}


@pytest.fixture(scope="module")
def server(sampler, privileged, waiting, tmp_path_factory):
    path = tmp_path_factory.mktemp("server") / "perf.data"
    return path, record(sampler, "-o", path, waiting, "server")


@pytest.fixture
def as_user(sampler, privileged):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() != "2":
        pytest.skip("needs kernel.perf_event_paranoid=2")
    os.chmod(".", 0o777)
    shutil.copy(sampler.path.with_name("pmuscope-sample"), ".")
    return lambda *arguments: subprocess.run(["./pmuscope-sample", *map(str, arguments)],
                                             user=NOBODY, capture_output=True, text=True,
                                             check=True)


@contextlib.contextmanager
def stuck(waiting):
    """Its first thread stays in read_pipe."""
    with running(waiting, "stuck") as process:
        process.stdout.readline()
        while "pipe" not in Path(f"/proc/{process.pid}/wchan").read_text():
            sleep(0.001)
        yield process


def wall(pmuscope, *options, event=0):
    """Each function's time by state, with what it called."""
    times = collections.defaultdict(collections.Counter)
    report = pmuscope.json("report", "-f", "--wall", "--sort", "sym,state", *options)
    for row in report["events"][event]["rows"]:
        times[row["sym"]][row["state"]] += row["children_period"]
    return times


def folded(pmuscope, *options):
    lines = pmuscope("flamegraph", "-f", "--wall", "--folded", *options).stdout.splitlines()
    return {tuple(stack.split(";")): int(time)
            for stack, time in (line.rsplit(" ", 1) for line in lines)}


def totals(times, names):
    return {name: sum(times[name].values()) for name in names}


def record_until_seen(command, sampler, *arguments):
    """A loaded machine may keep the recorder from looking for as long as a wait lasts."""
    for _ in range(4):
        done = command("record", "--off-cpu", "-N", *arguments)
        own = {name: time * 1000 for name, time in json.loads(done.stdout).items()}
        times = wall(sampler)
        if all(sum(times[name].values()) > 0.95 * own[name] for name in set(own) - {"ask_backend"}):
            break
    return done, own, times


def blocked_state(times):
    return max(set(times) - {"running", "runnable"}, key=times.get)


def test_each_function_has_the_time_of_the_programs_own_timer(sampler, server):
    path, own = server
    times = wall(sampler, "-i", path)
    assert totals(times, own) == pytest.approx(own, rel=0.05, abs=10e6)
    assert [blocked_state(times[name]) for name in ("take_lock", "ask_backend", "main")] == [
        "lock", "sleep", "child"]
    # It may also wait for a page.
    assert times["compute"]["running"] + times["compute"]["runnable"] > 0.8 * own["compute"]


def test_folded_stacks_are_in_microseconds_and_can_be_split_by_thread(sampler, server):
    path, own = server
    stacks = folded(sampler, "--threads", path)
    asking = {stack[0] for stack in stacks if "ask_backend" in stack}
    assert len({stack[0] for stack in stacks}) == 4 and len(asking) == 3
    assert sum(time for stack, time in stacks.items() if "ask_backend" in stack) == pytest.approx(
        own["ask_backend"] / 1000, rel=0.05)
    assert {stack[0] for stack in folded(sampler, path)} == {"waiting"}


def test_the_page_knows_the_state_of_each_wait(sampler, server):
    page = sampler("flamegraph", "--wall", server[0]).stdout
    data = json.loads(page.partition('id="data">')[2].partition("</script>")[0])
    kinds = {label["name"]: label["kind"] for label in data["labels"]}
    assert (kinds["[lock]"], kinds["[sleep]"], kinds["[child]"]) == ("lock", "sleep", "child")


def test_the_thread_and_stack_that_end_a_lock_wait_are_named(sampler, server):
    if "sched_waking" not in sampler("evlist", "-i", server[0]).stdout:
        pytest.skip("needs tracefs with system call tracepoints")
    report = sampler.json("report", "--wall", "-i", server[0])
    wakers = [each for each in report["wakers"] if each["waiter"] == "take_lock"]
    assert wakers and all("release_lock" in each["stack"] for each in wakers)
    assert sum(each["period"] for each in wakers) == pytest.approx(report["states"]["lock"],
                                                                   rel=0.05)
    rows = sampler.json("report", "-i", server[0], "-s", "tid,waker")["events"][0]["rows"]
    pairs = [(row["tid"], int(row["waker"].partition(":")[0])) for row in rows if row["waker"]]
    assert {waker for _, waker in pairs} >= set(wakers[0]["tids"])
    assert all(waiter != waker for waiter, waker in pairs)
    assert "release_lock < serve" in sampler("report", "--wall", "-i", server[0]).stdout


def test_other_views_show_only_the_running_samples_and_say_so(sampler, server):
    done = sampler("report", "-i", server[0], "--format", "json")
    assert [event["event"] for event in json.loads(done.stdout)["events"] if event["samples"]] == [
        "cpu-clock"]
    assert "--wall" in done.stderr


def test_an_archive_keeps_the_names_of_the_waits(sampler, server):
    sampler("archive", "-i", server[0], "-o", "archive")
    assert wall(sampler, "-i", "archive") == wall(sampler, "-i", server[0])


def test_perf_reads_the_recording(sampler, server, each_perf):
    theirs = run(each_perf, "script", "-i", server[0], "-G", "-F", "event").split()
    assert sorted(theirs) == sorted(
        sampler("script", "-i", server[0], "-G", "-F", "event").stdout.split())
    assert "take_lock" in run(each_perf, "report", "--stdio", "-i", server[0])


STATES = {"read_pipe": "io", "read_socket": "network", "await_child": "child",
          "ask_backend": "sleep"}


def test_each_kind_of_wait_has_its_state(sampler, privileged, waiting):
    own = record(sampler, waiting, "states")
    times = wall(sampler)
    assert {name: blocked_state(times[name]) for name in own} == STATES


def test_a_join_is_known_without_the_c_librarys_debug_package(sampler, privileged, waiting):
    libc = re.search(r"/\S+/libc\.so\.6", subprocess.check_output(["ldd", waiting], text=True))[0]
    build_id = re.search(r"ID: (\w+)", subprocess.check_output(["readelf", "-n", libc], text=True))
    Path("libc.so.6").write_bytes(Path(libc).read_bytes().replace(bytes.fromhex(build_id[1]),
                                                                  bytes.fromhex(build_id[1][::-1])))
    record(sampler, "env", "LD_LIBRARY_PATH=.", waiting, "server")
    times = wall(sampler)
    assert not [name for name in times if "join" in name]
    assert [blocked_state(times[name]) for name in ("take_lock", "main")] == ["lock", "child"]


@pytest.mark.parametrize("user", ["sampler", "as_user"])
def test_a_poll_has_the_state_of_what_it_polls(request, sampler, privileged, waiting, user):
    shutil.copy(waiting, ".")
    _, own, times = record_until_seen(request.getfixturevalue(user), sampler, "./waiting", "polls")
    assert {name: blocked_state(times[name]) for name in own} == {
        "poll_pipe": "io", "select_socket": "network", "poll_nothing": "sleep", "epoll_pipe": "io"}


def test_a_folder_that_cannot_be_written_gets_a_remedy(as_user):
    os.mkdir("closed", 0o755)
    with pytest.raises(subprocess.CalledProcessError) as failed:
        as_user("record", "-o", "closed/perf.data", "true")
    assert "Permission denied; choose another place with -o" in failed.value.stderr


@pytest.mark.parametrize("flags", [(), ("-fno-omit-frame-pointer", "-O0")])
def test_an_ordinary_user_gets_long_waits_and_is_told_of_the_rest(sampler, as_user, workload,
                                                                  flags):
    shutil.copy(workload("waiting.c", *flags), ".")
    done, own, times = record_until_seen(as_user, sampler, "./waiting", "states")
    assert "perf_event_paranoid=1" in done.stderr
    del own["ask_backend"]  # too short to be sure of a look
    assert totals(times, own) == pytest.approx(own, rel=0.05, abs=10e6)
    assert all(blocked_state(times[name]) == STATES[name] for name in own)
    assert all(times["main"][STATES[name]] >= times[name][STATES[name]] for name in own)


def test_a_kernel_that_hides_its_names_leaves_the_states(sampler, as_user, waiting):
    """As through the proxy of scripts/run, which opens events for an ordinary user."""
    shutil.copy(waiting, ".")
    own = json.loads(run("setpriv", "--reuid", NOBODY, "--inh-caps", "+perfmon", "--ambient-caps",
                         "+perfmon", "./pmuscope-sample", "record", "--off-cpu", "-N", "./waiting",
                         "states"))
    times = wall(sampler)
    states = {name: blocked_state(times[name]) for name in own}
    # Only a look tells a socket from a pipe, and a loaded machine may allow none in time.
    assert states in (STATES, {**STATES, "read_socket": "io"})


def clock_periods(sampler):
    rows = map(str.split, sampler("script", "-G", "-F", "event,period").stdout.splitlines())
    return {int(period) for period, event in rows if event == "cpu-clock:"}


def test_fast_switches_thin_the_stacks_and_keep_the_totals(sampler, privileged, waiting):
    for _ in range(4):  # the first sleeps need a look, for which a loaded machine may leave no time
        own = record(sampler, "taskset", "-c", min(os.sched_getaffinity(0)), waiting, "switches",
                     30000, 1)
        asking = sum(wall(sampler)["ask_backend"].values())
        if asking > 0.95 * own["ask_backend"] and 12.5e6 in clock_periods(sampler):
            break
    events = collections.Counter(sampler("script", "-G", "-F", "event").stdout.split())
    assert events["context-switches/off-cpu,period=31/:"] > 0
    assert events["context-switches/off-cpu/:"] < 20000
    assert clock_periods(sampler) - {1e6} == {12.5e6}
    [main] = sampling.counts(sampler, "pid")
    report = sampler.json("report", "--wall", "--tid", main, "--comms", "waiting")
    assert sum(report["states"].values()) == pytest.approx(sum(own.values()), rel=0.05, abs=30e6)
    # A turn that a busy machine drags out to the length of a sleep borrows the sleep's stack.
    assert 0.95 < asking / own["ask_backend"] < 1.3


def test_fast_switches_in_an_attach_still_have_wakers_and_names(sampler, tracepoints, waiting):
    with running("taskset", "-c", str(min(os.sched_getaffinity(0))), waiting, "switches",
                 "100000000", "20") as process:
        sampler("record", "--off-cpu", "-N", "-p", process.pid, "sleep", 1.5)
    events = collections.Counter(sampler("script", "-G", "-F", "event").stdout.split())
    assert events["sched:sched_waking/off-cpu,period=19/:"] > 0
    assert events["context-switches/off-cpu/:"] < 100
    assert clock_periods(sampler) - {1e6} == {12.5e6}
    assert blocked_state(wall(sampler)["await_answer"]) == "io"


def test_an_attach_samples_a_thread_that_never_leaves_its_cpu(sampler, privileged, waiting):
    with running(waiting, "requests", "1", "400000000") as process:
        sampler("record", "--off-cpu", "-N", "-p", process.pid, "sleep", 0.5)
    times = wall(sampler)
    assert times["parse_request"]["running"] > 10 * times["[no stack]"]["running"]
    assert 1e6 in clock_periods(sampler)


def test_fast_switches_leave_a_chosen_frequency_alone(sampler, privileged, waiting):
    record(sampler, "-F", 1000, "taskset", "-c", min(os.sched_getaffinity(0)), waiting, "switches",
           10000, 1)
    assert clock_periods(sampler) == {1e6}


@pytest.mark.parametrize("user", ["sampler", "as_user"])
@pytest.mark.parametrize("microseconds, tolerance", [(400, 0.5), (1600, 0.15)])
def test_a_thread_for_each_request_has_its_functions(request, sampler, privileged, waiting, user,
                                                     microseconds, tolerance):
    shutil.copy(waiting, ".")
    count = 500_000 // microseconds
    record(request.getfixturevalue(user), "./waiting", "requests", count, microseconds)
    times = wall(sampler)
    shares = {"parse_request": 0.25, "run_query": 0.5, "write_answer": 0.25}
    ran = times["serve_request"]["running"]
    assert ran > 0.9 * count * microseconds * 1000
    assert {name: times[name]["running"] / ran for name in shares} == pytest.approx(shares,
                                                                                    rel=tolerance)


def test_a_parent_on_its_childrens_cpu_keeps_its_stacks(sampler, privileged, waiting):
    record(sampler, "taskset", "-c", min(os.sched_getaffinity(0)), waiting, "requests", 5000, 100)
    [main] = sampling.counts(sampler, "pid")
    times = wall(sampler, "--tid", main)
    assert times["main"]["running"] > 3 * times["[no stack]"]["running"]
    assert times["main"]["child"] > 10 * times["[no stack]"]["other"]
    assert not [stack for stack in folded(sampler) if stack[1:3] == ("[truncated]", "clone3")]


def test_the_waits_of_brief_threads_have_stacks_while_switches_come_fast(sampler, privileged,
                                                                         waiting):
    own = record(sampler, "taskset", "-c", min(os.sched_getaffinity(0)), waiting, "naps", 3000, 200)
    assert sum(wall(sampler)["take_nap"].values()) == pytest.approx(own["take_nap"], rel=0.15)


def test_a_plain_recording_says_that_it_misses_brief_threads(sampler, waiting):
    for count, microseconds, missed in (1000, 100, True), (100, 5000, False):
        done = sampler("record", "-e", "cpu-clock", "-N", waiting, "requests", count, microseconds)
        assert ("so the samples miss much of their work" in done.stderr) == missed


def test_threads_that_are_not_followed_do_not_seem_to_wait(sampler, waiting):
    with running(waiting, "naps", "100000", "1000") as process:
        sampler("record", "--off-cpu", "-N", "-t", process.pid, "sleep", 0.2)
    assert {row["tid"] for event in sampler.json("report", "--wall", "-s", "tid")["events"]
            for row in event["rows"]} == {process.pid}


def test_long_threads_need_no_early_clock(sampler, server):
    assert "cpu-clock/off-cpu/" not in sampler("script", "-i", server[0], "-G", "-F",
                                               "event").stdout


def test_an_idle_pool_is_set_apart(sampler, privileged, waiting):
    record(sampler, waiting, "pool")
    report = sampler.json("report", "--wall")
    assert [event["event"] for event in report["events"]] == ["wall-time", "idle-threads"]
    assert report["idle_threads"] > 150
    assert "read_pipe" in wall(sampler, event=1) and "ask_backend" not in wall(sampler, event=1)
    stacks = folded(sampler)
    assert max(stacks, key=stacks.get)[0] == "[idle threads]"


@pytest.mark.parametrize("chains", ["unwind", "fp"])
def test_a_thread_that_is_blocked_throughout_an_attach_counts(sampler, waiting, chains):
    with stuck(waiting) as process:
        sampler("record", "--off-cpu", "--call-graph", chains, "-N", "-p", process.pid, "sleep",
                0.3)
    report = sampler.json("report", "--wall")
    working, idle = (event["period"] for event in report["events"])
    assert idle >= 0.3e9 and working == pytest.approx(idle, abs=1e3)
    assert wall(sampler, event=1)["read_pipe"] == {"io": idle}


@pytest.mark.parametrize("options", [["-D", 20], ["-e", "page-faults,cpu-clock"]])
def test_a_delay_and_other_events(sampler, privileged, waiting, options):
    for _ in range(4):  # a loaded machine may end the delay only after the wait
        record(sampler, *options, waiting, "states")
        if times := wall(sampler)["read_socket"]:
            break
    assert blocked_state(times) == "network"


def test_the_whole_machine(sampler, privileged, waiting):
    with stuck(waiting) as process:
        sampler("record", "--off-cpu", "-N", "-a", "sleep", 0.1)
    assert blocked_state(wall(sampler, "--tid", process.pid, event=1)["read_pipe"]) == "io"


def test_a_cgroup_has_all_its_own_threads_and_no_others(sampler, cgroups, waiting):
    name, folder = cgroups("waits")
    with running(waiting, "stuck") as process:
        process.stdout.readline()
        (folder / "cgroup.procs").write_text(str(process.pid))
        threads = set(map(int, os.listdir(f"/proc/{process.pid}/task")))
        sampler("record", "--off-cpu", "-N", "-G", name, "sh", "-c", "sleep 0.3; true")
    events = sampler.json("report", "--wall", "-s", "tid")["events"]
    times = collections.Counter()
    for row in (row for event in events for row in event["rows"]):
        times[row["tid"]] += row["period"]
    assert set(times) == threads and min(times.values()) >= 0.3e9


def test_several_cgroups_are_refused(sampler, cgroups):
    names = ",".join(cgroups(suffix)[0] for suffix in "ab")
    assert "one cgroup at a time" in sampler("record", "--off-cpu", "--for-each-cgroup", names,
                                             "true", status=1).stderr


def test_a_namespace_of_process_ids_changes_nothing(sampler, privileged, waiting):
    own = json.loads(run("unshare", "-pf", "--mount-proc", sampler.path, "record", "--off-cpu",
                         "-N", waiting, "states"))
    times = wall(sampler)
    assert {name: blocked_state(times[name]) for name in own} == STATES


def test_some_cpus_cannot_tell_a_wait(pmuscope):
    assert "leave out -C" in pmuscope("record", "--off-cpu", "-C", 0, "true", status=2).stderr


@pytest.mark.parametrize("flag, advice", [("--wall", "--off-cpu"), ("--latency", "--latency")])
def test_a_recording_without_switches_is_refused(sampler, flag, advice):
    sampler("record", "-e", "cpu-clock", "-N", "true")
    assert f"record it with {advice}" in sampler("report", flag, status=1).stderr


def test_latency_can_be_recorded(sampler, waiting):
    sampler("record", "--latency", "-e", "cpu-clock", "-g", "-N", waiting, "phases")
    rows = sampler.json("report", "--sort", "sym,parallelism")["events"][0]["rows"]
    alone = [row for row in rows if row["sym"] == "work_alone"]
    assert {row["parallelism"] for row in alone} == {1}
    assert sum(row["children_period"] for row in alone) > 0.09e9
