"""The arithmetic of wall time, on recordings whose every switch is planted."""
import collections
import random
import struct

import pytest

from perfdata import CONTEXT_KERNEL, CONTEXT_USER, KERNEL, PID, USER, USUAL, Event, words
from planted_waits import (CHAINED, CLOCK, FUNCTIONS, MS, OUT, PREEMPTED, STACKS, START, Timeline,
                           address, one_thread)
from sampling import run


@pytest.fixture
def planted(tmp_path):
    (tmp_path / "root/tmp").mkdir(parents=True)
    (tmp_path / f"root/tmp/perf-{PID}.map").write_text(
        "".join(f"{address(name) - 8:x} 100 {name}\n" for name in FUNCTIONS))
    return Timeline()


def times(pmuscope, *options, keys="sym,state", event=0):
    report = pmuscope.json("report", "--symfs", "root", "--no-children", "-s", keys, *options)
    return {tuple(row[key] for key in keys.split(",")): row["period"] / MS
            for row in report["events"][event]["rows"]}


def test_a_life_is_cut_into_running_and_waiting(pmuscope, planted):
    one_thread(planted).write()
    assert times(pmuscope) == {
        ("compute", "running"): 10, ("nanosleep", "sleep"): 30, ("compute", "runnable"): 5,
        ("link", "running"): 6, ("epoll_wait", "network"): 100}


def test_one_sample_never_stands_for_a_long_pause(pmuscope, planted):
    planted.begin(0, 0)
    for time, function in (1, "compute"), (101, "link"), (103, "compute"):
        planted.stack(CLOCK, 0, time, function)
    planted.end(0, 153)
    planted.write()
    assert times(pmuscope, "--wall", keys="sym") == {("compute",): 4, ("link",): 1,
                                                     ("[no stack]",): 148}
    assert "97% of the running time has no stack" in pmuscope("report", "--wall").stderr


def test_a_span_of_time_takes_its_part_of_each_wait(pmuscope, planted):
    one_thread(planted).write()
    assert times(pmuscope, "--time", "1.02,1.03 1.1,1.11 1.14,") == {
        ("nanosleep", "sleep"): 10, ("epoll_wait", "network"): 20, ("link", "running"): 1}


def test_a_wait_without_a_stack_takes_that_of_one_as_long(pmuscope, planted):
    planted.begin(0, 0)
    for start, end, function in [(0, 1, None), (1, 2, "__lll_lock_wait"), (2, 22, "nanosleep"),
                                 (22, 23, None), (23, 43, None), (43, 543, None)]:
        planted.wait(0, start, end, function)
    planted.end(0, 543)
    planted.write()
    assert times(pmuscope) == {("__lll_lock_wait", "lock"): 3, ("nanosleep", "sleep"): 40,
                               ("[no stack]", "other"): 500}
    notes = pmuscope("report", "--wall").stderr
    assert "4% of the waiting time has the stack of another" in notes
    assert "92% of the waiting time has no stack" in notes


def test_a_preempted_thread_is_placed_by_its_like_and_not_by_its_last_sample(pmuscope, planted):
    planted.begin(0, 0)
    planted.wait(0, 0, 10, "link", preempted=True)
    planted.stack(CLOCK, 0, 11, "compute")
    planted.wait(0, 11, 21, preempted=True)
    planted.end(0, 21)
    planted.write()
    assert times(pmuscope) == {("link", "runnable"): 20, ("compute", "running"): 1}


def test_a_wait_never_takes_the_stack_of_a_much_shorter_one(pmuscope, planted):
    planted.begin(0, 0)
    planted.wait(0, 0, 10, "nanosleep")
    planted.wait(0, 10, 40)
    planted.end(0, 40)
    planted.write()
    assert times(pmuscope) == {("nanosleep", "sleep"): 10, ("[no stack]", "other"): 30}


@pytest.mark.parametrize("seen, unseen", [
    (["sem_wait"] * 4, ("sem_wait", "lock")),
    (["sem_wait"] * 3, ("[no stack]", "other")),
    (["nanosleep"] + ["sem_wait"] * 7, ("sem_wait", "lock")),
    (["__lll_lock_wait"] + ["sem_wait"] * 4, ("[no stack]", "lock")),
    (["nanosleep"] + ["sem_wait"] * 4, ("[no stack]", "other"))])
def test_a_wait_that_no_look_saw_needs_many_looks_or_agreement(pmuscope, planted, seen, unseen):
    length = 2
    planted.use_looks()
    planted.begin(0, 0)
    for turn, function in enumerate([*seen, None]):
        planted.switch(0, turn * length, OUT)
        if function:
            planted.look(0, turn * length + 1, function)
        planted.switch(0, (turn + 1) * length, 0)
    planted.end(0, (len(seen) + 1) * length)
    planted.write()
    expected = collections.Counter(
        [unseen, *((name, "sleep" if name == "nanosleep" else "lock") for name in seen)])
    assert times(pmuscope) == {key: count * length for key, count in expected.items()}


def test_a_look_that_finds_a_thread_awake_tells_of_a_wait_for_a_cpu(pmuscope, planted):
    planted.use_looks()
    planted.begin(0, 0)
    planted.switch(0, 0, OUT)
    planted.look(0, 10, "nanosleep")
    planted.look(0, 30, None)
    planted.switch(0, 35, 0)
    planted.switch(0, 35, OUT)
    planted.look(0, 40, None)
    planted.switch(0, 42, 0)
    planted.end(0, 42)
    planted.write()
    assert times(pmuscope) == {("nanosleep", "sleep"): 30, ("nanosleep", "runnable"): 5,
                               ("[no stack]", "runnable"): 7}


def test_threads_that_take_turns_to_poll_share_what_a_look_found(pmuscope, planted):
    planted.use_looks()
    planted.events.append(Event("context-switches", CHAINED, config=3))
    planted.begin(0, 0)
    planted.begin(1, 0)
    for thread in (0, 1):
        planted.stack(2, thread, 10 * thread + 1, "epoll_wait", 1)
        planted.switch(thread, 10 * thread + 1, OUT)
        if not thread:
            planted.look(0, 5, "epoll_wait", kind=3)
        planted.switch(thread, 10 * thread + 10, 0)
    planted.write()
    assert times(pmuscope)["epoll_wait", "io"] == 18


@pytest.mark.parametrize("age, placed", [(0, 30), (2000, 10)])
def test_young_threads_of_one_name_share_their_stacks(pmuscope, planted, age, placed):
    planted.begin(0, 0)
    for thread, function in enumerate([None, "nanosleep", None], 1):
        birth = thread * 3000
        planted.begin(thread, birth)
        planted.wait(thread, birth + age, birth + age + 10, function)
        planted.end(thread, birth + age + 10)
    planted.write()
    assert times(pmuscope)["nanosleep", "sleep"] == placed


def test_young_threads_borrow_from_all_the_waits_of_a_spell(pmuscope, planted):
    planted.begin(0, 0)
    for thread in range(1, 401):
        birth = thread * 20
        planted.begin(thread, birth)
        planted.wait(thread, birth, birth + 5, "nanosleep" if thread % 100 < 10 else None)
        planted.wait(thread, birth + 5, birth + 13, "epoll_wait" if thread % 100 < 10 else None)
        planted.end(thread, birth + 13)
    planted.write()
    assert times(pmuscope) == pytest.approx(
        {("nanosleep", "sleep"): 2000, ("epoll_wait", "network"): 3200,
         ("[no stack]", "running"): 8013}, rel=0.03)


def test_a_new_thread_that_is_not_followed_has_no_time(pmuscope, planted):
    planted.begin(0, 0)
    planted.fork((PID, PID + 1), time=START + MS)
    planted.fork((PID, PID + 2), time=START + MS)
    planted.switch(2, 3, 0)
    planted.end(2, 3)
    planted.stack(CLOCK, 0, 10, "compute")
    planted.write()
    assert times(pmuscope) == {("compute", "running"): 10, ("[new thread]", "runnable"): 2}


def test_a_kernel_without_names_does_not_hide_the_state(pmuscope, planted):
    planted.begin(0, 0)
    kernel = [0xffffffff81000000 + 64 * frame for frame in range(12)]
    planted.sample(STACKS, ip=kernel[0], mode=KERNEL, task=(PID, PID), time=START, period=1,
                   chain=[CONTEXT_KERNEL, *kernel, CONTEXT_USER, address("nanosleep")])
    planted.wait(0, 0, 10)
    planted.end(0, 10)
    planted.write()
    assert times(pmuscope) == {("nanosleep", "sleep"): 10}


@pytest.mark.parametrize("function, caller, idle", [
    ("uv_cond_wait", "worker", 1), ("sem_wait", "worker", 0), ("uv_cond_wait", "main", 0),
    ("pthread_join", "CallJavaMainInNewThread", 1), ("pthread_join", "main", 0)])
def test_a_runtimes_pool_and_launcher_are_idle(pmuscope, planted, function, caller, idle):
    planted.begin(0, 0)
    planted.begin(1, 0)
    planted.stack(STACKS, 1, 0.5, function, 1, caller=caller)
    planted.wait(1, 0.5, None)
    planted.stack(CLOCK, 0, 20, "compute")
    planted.write()
    assert pmuscope.json("report", "--symfs", "root", "--wall")["idle_threads"] == idle


def test_the_programs_that_run_are_named_where_there_are_several(pmuscope, planted):
    planted.begin(0, 0)
    planted.stack(CLOCK, 0, 30, "compute")
    planted.write()
    assert "Of the running time" not in pmuscope("report", "--wall").stdout
    planted.comm("ld", time=START + 30 * MS, execs=True)
    planted.stack(CLOCK, 0, 40, "link")
    planted.write()
    assert "Of the running time: app 75.0%, ld 25.0%." in pmuscope("report", "--wall").stdout


def test_a_helper_that_rests_between_rounds_is_idle(pmuscope, planted):
    planted.begin(0, 0)
    planted.begin(1, 0)
    for start in range(50):
        planted.stack(STACKS, 1, start, "sem_wait", 1, caller="WatcherThread::sleep")
        planted.wait(1, start, start + 1)
    planted.stack(CLOCK, 0, 50, "compute", 50 * MS)
    planted.write()
    assert times(pmuscope) == {("compute", "running"): 50}
    assert times(pmuscope, event=1) == {("sem_wait", "sleep"): 50}


def test_time_around_a_lost_record_is_marked(pmuscope, planted):
    planted.begin(0, 0)
    planted.wait(0, 0, None, "nanosleep")
    planted.wait(0, 30, 40, "epoll_wait")
    planted.switch(0, 60, 0)
    planted.end(0, 60)
    planted.write()
    assert times(pmuscope) == {("[lost records]", "other"): 50, ("epoll_wait", "network"): 10}


def test_latency_divides_each_moment_among_the_threads_that_run(pmuscope, planted):
    planted.begin(0, 0)
    for thread in (1, 2, 3):
        planted.begin(thread, 0)
    for thread in range(4):
        planted.stack(CLOCK, thread, 100, "compute", 100 * MS)
    for thread in (1, 2, 3):
        planted.end(thread, 100)
    planted.stack(CLOCK, 0, 250, "link", 150 * MS)
    planted.wait(0, 250, 400, "nanosleep")
    planted.write()
    assert times(pmuscope, "--latency", keys="sym,parallelism") == {("compute", 4): 100,
                                                                    ("link", 1): 150}


@pytest.mark.parametrize("function, resting, idle", [
    ("__lll_lock_wait", 7, 0), ("__lll_lock_wait", 8, 8), ("sem_wait", 2, 0), ("sem_wait", 3, 3)])
def test_threads_that_start_only_to_wait_are_idle_in_a_crowd(pmuscope, planted, function, resting,
                                                             idle):
    planted.begin(0, 0)
    for thread in range(1, resting + 1):
        planted.begin(thread, 0)
    for thread in range(1, resting + 1):
        planted.wait(thread, 0.1, None, function)
    planted.stack(CLOCK, 0, 100, "compute")
    planted.write()
    assert pmuscope.json("report", "--symfs", "root", "--wall")["idle_threads"] == idle


@pytest.mark.parametrize("seed", range(5))
def test_each_threads_pieces_add_up_to_its_life(pmuscope, planted, seed):
    chance, lives, steps = random.Random(seed), {}, []
    for thread in range(6):
        birth = now = thread and chance.randrange(1, 50)
        steps.append((now, planted.begin, thread))
        for _ in range(60):
            now += chance.randrange(1, 5)
            if chance.random() < 0.5:
                steps.append((now, lambda *at: planted.stack(CLOCK, *at, "compute"), thread))
                continue
            if chance.random() < 0.3:
                steps.append((now, lambda *at: planted.stack(STACKS, *at, "nanosleep", 1), thread))
            misc = OUT | PREEMPTED * chance.randrange(2)
            steps.append((now, lambda *at, misc=misc: planted.switch(*at, misc), thread))
            now += 1 << chance.randrange(8)
            steps.append((now, lambda *at: planted.switch(*at, 0), thread))
        steps.append((now + 1, planted.end, thread))
        lives[PID + thread, ] = now + 1 - birth
    for time, step, thread in sorted(steps, key=lambda each: each[0]):
        step(thread, time)
    planted.write()
    assert times(pmuscope, "--wall", keys="tid") == lives


def perf_waits(planted, packed):
    """As `perf record --off-cpu` writes them: long waits as they end, and the sums at the end."""
    fields = (*USUAL, "raw") if packed else CHAINED
    planted.events = [Event(fields=CHAINED), Event("offcpu-time", fields, config=10)]
    planted.fork((PID, PID + 1), time=START)
    planted.stack(CLOCK, 0, 1, "compute", 4 * MS)
    for function, length, time in [("nanosleep", 600, START + 700 * MS),
                                   ("__lll_lock_wait", 70, 0xffffffff << 32)]:
        chain = [CONTEXT_USER, address(function), address("main")]
        direct = time < 1 << 63
        if not direct:
            planted.end(1, 800)
            planted.end(0, 800)
        ids = struct.pack("<ii", *(PID, PID + 1)[::-1 if direct else 1])
        if packed:
            planted.sample(1, time=time, task=(0, 0), period=0, mode=KERNEL if direct else USER,
                           raw=ids + words(length * MS, len(chain), *chain, 0) + bytes(4))
        else:
            planted.sample(1, time=time, task=(PID, PID + 1), period=length * MS, ip=chain[1],
                           chain=chain)
    return planted


@pytest.mark.parametrize("packed", [False, True], ids=["before 6.16", "since 6.16"])
def test_perfs_own_off_cpu_recordings_are_read(pmuscope, planted, packed):
    perf_waits(planted, packed).write()
    assert times(pmuscope, keys="tid,sym,state") == {
        (PID, "compute", "running"): 4, (PID + 1, "nanosleep", "sleep"): 600,
        (PID + 1, "__lll_lock_wait", "lock"): 70}
    assert times(pmuscope, keys="sym", event=1) == {("nanosleep",): 600, ("__lll_lock_wait",): 70}
    lines = pmuscope("flamegraph", "--symfs", "root", "--wall", "--folded").stdout.splitlines()
    assert "app;main;nanosleep 600000" in lines


def test_a_sum_of_perfs_never_makes_a_thread_idle(pmuscope, planted):
    planted.events = [Event(fields=CHAINED), Event("offcpu-time", CHAINED, config=10)]
    planted.stack(CLOCK, 0, 1, "compute")
    planted.stack(CLOCK, 0, 100, "compute")
    for thread, length in [(0, 10), (1, 99)]:
        planted.sample(1, time=(0xffffffff << 32) + thread, task=(PID, PID + thread),
                       period=length * MS, chain=[CONTEXT_USER, address("__lll_lock_wait")])
    planted.write()
    assert times(pmuscope)["__lll_lock_wait", "lock"] == 109


def test_perf_reads_the_planted_waits_alike(planted, perf):
    perf_waits(planted, False).write()
    assert set(run(perf, "script", "-G", "-F", "period").split()) == {
        str(time * MS) for time in (4, 600, 70)}
