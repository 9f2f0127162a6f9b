"""The running time of threads that end before the ordinary clock has sampled them fairly."""
import collections
import dataclasses
import random
import re
import struct

import pytest

from perfdata import CONTEXT_USER, PID, Event, record, words
from planted_waits import CHAINED, CODE, FUNCTIONS, OUT, START, SWITCH, Switching, Timeline, address

US = 1000
TICK, PERIOD = 100, 1000
CLOCK, LOOKS, EARLY = range(3)
SPELL_BEGIN, SPELL_END = 6, 7
KERNEL = None


@dataclasses.dataclass
class Clock(Switching):
    period: int = PERIOD
    inherited: bool = True
    blind: bool = False

    def attr(self):
        attr = bytearray(super().attr())
        attr[16:24] = words(self.period * US)
        attr[40] |= self.inherited << 1 | self.blind << 5
        return bytes(attr)


class Server(Timeline):
    """Runs one thread after another, and samples them as the kernel would. Times are in us."""

    def __init__(self, per_cpu=False, blind=False):
        super().__init__()
        self.events = [Clock(fields=CHAINED, inherited=not per_cpu, blind=blind),
                       Event("off-cpu-look", (*CHAINED, "raw"), config=9)]
        if not per_cpu:
            self.events.append(Clock("cpu-clock/off-cpu/", CHAINED, period=TICK, blind=blind))
        self.now, self.last_id, self.in_spell, self.per_cpu = 0, PID, False, per_cpu
        self.mark(0)

    def features(self):
        return {**super().features(), 251: words(1)}

    def time(self):
        return START + self.now * US

    def mark(self, kind):
        self.in_spell = kind == SPELL_BEGIN
        self.sample(LOOKS, task=(0, 0), time=self.time(), chain=[], raw=struct.pack("<I56x", kind))
        self.now += 10

    def turn(self, task, misc=0):
        cpu = task[1] % 2
        self.add(record(SWITCH, struct.pack("<ii", *task) + words(self.time(), cpu, 1), misc))

    def work(self, task, steps):
        age = 0
        for function, length in steps:
            for _ in range(length // 10):
                age, self.now = age + 10, self.now + 10
                due = {CLOCK: (self.now if self.per_cpu else age) % PERIOD == 0,
                       EARLY: self.in_spell and age % TICK == 0}
                for event in (event for event in (EARLY, CLOCK) if due[event] and function):
                    self.sample(event, ip=address(function), task=task, time=self.time(),
                                cpu=task[1] % 2, period=self.events[event].period * US,
                                chain=[CONTEXT_USER, address(function), address("main")])

    def start(self, pid=None):
        self.last_id += 1
        task = (pid or self.last_id, self.last_id)
        self.fork(task, (pid or PID,) * 2, self.time())
        self.turn(task)
        return task

    def finish(self, task):
        self.exit(task, self.time())
        self.now += 10

    def serve(self, count, *steps, pid=PID, name=None):
        for _ in range(count):
            task = self.start(pid)
            if name:
                self.comm(f"{name}-{task[1]}", task, self.time())
            self.work(task, steps)
            self.finish(task)

    def serve_in_spells(self, cycles, *steps, pid=PID):
        """A cycle has 100 threads, of which the last 20 are in a spell."""
        for _ in range(cycles):
            self.serve(80, *steps, pid=pid)
            self.mark(SPELL_BEGIN)
            self.serve(20, *steps, pid=pid)
            self.mark(SPELL_END)


@pytest.fixture
def running_times(pmuscope, tmp_path):
    """In microseconds, by the keys."""
    (tmp_path / "root/tmp").mkdir(parents=True)

    def report(server, keys="sym", options=("--wall",)):
        for pid in range(PID, server.last_id + 1):
            (tmp_path / f"root/tmp/perf-{pid}.map").write_text(
                "".join(f"{address(name) - 8:x} 100 {name}\n" for name in FUNCTIONS))
        server.write()
        times = collections.Counter()
        for row in pmuscope.json("report", "--symfs", "root", "--no-children", "-s",
                                 keys + ",state" * bool(options), *options)["events"][0]["rows"]:
            if row.get("state", "running") == "running":
                times["/".join(str(row[key]) for key in keys.split(","))] += row["period"] / US
        return times
    return report


@pytest.mark.parametrize("options", [["--wall"], []])
def test_threads_without_a_sample_share_the_stacks_of_a_spell(pmuscope, running_times, options):
    server = Server()
    server.serve_in_spells(4, ("compute", 150), ("link", 300))
    assert running_times(server, options=options) == pytest.approx(
        {"compute": 400 * 150, "link": 400 * 300}, rel=0.03)
    assert ("100% of the running time is that of brief threads, and has the stacks of a sample of "
            "them, taken every 0.1 ms") in pmuscope("report", *options).stderr


def test_a_sample_at_the_same_point_of_each_thread_does_not_get_all_the_time(running_times):
    server = Server()
    server.mark(SPELL_BEGIN)
    server.serve(20, ("compute", 950), ("link", 100), ("worker", 400))
    server.mark(SPELL_END)
    server.serve(380, ("compute", 950), ("link", 100), ("worker", 400))
    assert running_times(server) == pytest.approx(
        {"compute": 400 * 950, "link": 400 * 100, "worker": 400 * 400}, abs=12_000)


def test_a_few_long_threads_do_not_speak_for_many_that_no_tick_reaches(running_times):
    server = Server()
    server.mark(SPELL_BEGIN)
    for _ in range(40):
        server.serve(10, ("compute", 50))
        server.serve(1, ("link", 450))
    assert running_times(server) == pytest.approx({"[no stack]": 20_000, "link": 18_000}, rel=0.1)


def test_one_sighting_is_not_lent_to_a_crowd(running_times):
    server = Server()
    server.serve(100, ("compute", 150))
    server.mark(SPELL_BEGIN)
    server.serve(1, ("link", 150))
    assert running_times(server) == {"[no stack]": 101 * 150}


def test_the_ticks_that_a_user_may_not_sample_are_the_kernels(running_times):
    server = Server(blind=True)
    server.serve_in_spells(4, (KERNEL, 150), ("compute", 200), (KERNEL, 100), ("link", 100),
                           (KERNEL, 100))
    assert running_times(server) == pytest.approx(
        {"[kernel]": 400 * 350, "compute": 400 * 200, "link": 400 * 100}, rel=0.05)


def test_a_change_of_work_shows(running_times):
    server = Server()
    server.serve_in_spells(20, ("compute", 950))
    server.serve_in_spells(20, ("link", 950))
    assert running_times(server) == pytest.approx({"compute": 1.9e6, "link": 1.9e6}, rel=0.03)
    assert set(running_times(server, options=["--wall", "--time", "3.1,"])) == {"link"}


def test_borrowed_time_keeps_its_cpu(running_times):
    server = Server()
    server.serve_in_spells(2, ("compute", 450))
    assert running_times(server, "cpu") == pytest.approx({"0": 45_000, "1": 45_000})


def test_threads_borrow_by_their_names_without_the_numbers(running_times):
    server = Server()
    for turn in range(300):
        if turn in (100, 130):
            server.mark(SPELL_END if server.in_spell else SPELL_BEGIN)
        server.serve(1, ("compute", 450), name="request")
        server.serve(1, ("link", 450), name="cleaner")
    assert {(key.partition("-")[0], key.partition("/")[2])
            for key in running_times(server, "comm,sym")} == {("request", "compute"),
                                                              ("cleaner", "link")}


def test_an_old_thread_that_runs_little_keeps_its_own_samples(running_times):
    server = Server()
    logger = server.start(PID)
    for _ in range(4):
        server.turn(logger, OUT)
        server.serve_in_spells(2, ("compute", 450))
        server.turn(logger)
        server.work(logger, [("link", 1000)])
    assert running_times(server, options=["--wall", "--tid", logger[1]]) == {"link": 4000}


def test_threads_with_one_sample_each_are_said_to_be_rough(pmuscope, running_times):
    server = Server()
    server.serve_in_spells(4, ("compute", 150))
    assert running_times(server) == {"compute": 60_000}
    assert "some of their functions may be missing" in pmuscope("report").stderr


def test_diff_knows_how_few_threads_were_sampled(pmuscope, running_times):
    for path, linking in ("before.data", 8), ("after.data", 12):
        server = Server()
        server.mark(SPELL_BEGIN)
        for turn in range(20):
            server.serve(1, ("link" if turn < linking else "compute", 450))
        server.mark(SPELL_END)
        server.serve(2000, ("compute", 450))
        running_times(server)
        server.write(path)
    rows = pmuscope("diff", "--symfs", "root", "before.data", "after.data").stdout
    assert "link" in rows and not re.search("(worse|better).*link", rows)


def test_an_absurd_time_is_cut_into_few_pieces(running_times):
    server = Server()
    server.events[CLOCK].period = 1 << 50
    server.mark(SPELL_BEGIN)
    for length in [450] * 40 + [10**12]:
        task = server.start()
        server.now += length
        server.comm("app", task, server.time(), execs=True)
        server.work(task, [("compute", 450)])
        server.finish(task)
    assert sum(running_times(server).values()) == pytest.approx(10**12)


def test_threads_borrow_only_within_their_process(running_times):
    server = Server()
    other = server.start()
    server.turn(other, OUT)
    server.serve_in_spells(1, ("compute", 450))
    server.serve(100, ("link", 450), pid=other[0])
    assert running_times(server, "pid,sym") == {f"{PID}/compute": 45_000,
                                                f"{other[0]}/[no stack]": 45_000}


def test_waits_are_borrowed_only_within_a_process(pmuscope):
    server = Server()
    server.events.append(Event("context-switches", CHAINED, config=3))
    other = server.start()
    server.turn(other, OUT)
    for pid in PID, other[0]:
        task = server.start(pid)
        if pid == PID:
            server.sample(3, ip=1, task=task, time=server.time(), chain=[CONTEXT_USER, 1])
        server.turn(task, OUT)
        server.now += 5000
        server.turn(task)
        server.finish(task)
    server.write()
    [row] = pmuscope.json("report", "--wall", "--tid", task[1], "-s", "sym")["events"][0]["rows"]
    assert row["sym"] == "[no stack]"


def test_each_program_of_a_script_has_its_own_stacks(running_times):
    server = Server()
    server.mark(SPELL_BEGIN)
    for turn in range(400):
        task = server.start()
        server.work(task, [("worker", 450)])
        name, function = [("sed", "compute"), ("ld", "link")][turn % 2]
        server.comm(name, task, server.time(), execs=True)
        server.mmap("//anon", CODE, 0x1000, pid=task[0], time=server.time())
        server.work(task, [(function, 450)])
        server.finish(task)
    times = running_times(server, "comm,sym")
    # Until their own abound, the stacks from before an exec give way to those after it.
    assert {key: time for key, time in times.items() if time > 2000} == pytest.approx(
        {"app/worker": 180_000, "sed/compute": 90_000, "ld/link": 90_000}, rel=0.05)


def test_the_clock_of_a_whole_cpu_needs_no_spells(running_times):
    server = Server(per_cpu=True)
    server.serve(3000, ("compute", 100), ("link", 300))
    assert running_times(server) == pytest.approx({"compute": 300_000, "link": 900_000}, rel=0.1)


def test_a_long_thread_keeps_its_own_stacks_after_its_early_time(running_times):
    server = Server()
    server.serve_in_spells(1, ("compute", 450))
    server.serve(1, ("link", 100_000))
    assert running_times(server) == {"compute": 45_000 + 2000, "link": 98_000}


@pytest.mark.parametrize("seed", range(6))
def test_each_thread_keeps_its_own_running_time(running_times, seed):
    chance, lives = random.Random(seed), {}
    server = Server(per_cpu=seed % 3 == 1, blind=seed % 3 == 2)
    for _ in range(150):
        if not server.per_cpu and chance.random() < 0.1:
            server.mark(SPELL_END if server.in_spell else SPELL_BEGIN)
        steps = [(chance.choice(["compute", "link", KERNEL]), 10 << chance.randrange(12))
                 for _ in range(2)]
        server.serve(1, *steps)
        lives[str(server.last_id)] = sum(length for _, length in steps)
    assert running_times(server, "tid") == pytest.approx(lives)
