"""What a newcomer types first, as root and as an ordinary user, with no table added.

A scenario derives a class from FirstCommands, and says there what its machine should answer for a
program on CPU 0.
"""
import contextlib
import json
import re

from pytest import approx

from guest import Result

MILLISECONDS = 40
WORKLOAD = f"spin 0 {MILLISECONDS}"


@contextlib.contextmanager
def permitted(guest, command):
    """An ordinary user is refused this command, and does what the refusal says."""
    if not guest.ordinary:
        yield
        return
    with guest.following(guest.run(command, succeeds=False).stderr):
        yield


def total(result, event):
    """An ordinary user's events are named with the modifier that says what was left out."""
    [count] = [count for count in result.counts if count["event"] in (event, f"{event}:u")]
    assert count["status"] == "counted", count
    return count["value"]


def ipc_of(result):
    return total(result, "instructions") / total(result, "cycles")


class FirstCommands:
    cycles = 1000  # in a microsecond
    ipc = 1.5
    machine_ipc = None  # of all CPUs together, where that is different
    lacks = set()  # the events of `stat -d` that the CPU does not have
    topdown = None  # the percentages of level 1, by metric; None if the CPU has no top-down
    topdown_error = 0.5
    has_branch_records = False
    samples_memory = False  # x86_sampling.MemorySamples has the checks for a machine that does

    def test_stat_detailed(self, anyone):
        result = anyone.count(f"-d -- taskset 1 {WORKLOAD}", prefix="taskset 1")
        assert total(result, "cycles") == approx(self.cycles * MILLISECONDS * 1000, rel=0.1)
        assert ipc_of(result) == approx(self.ipc, rel=0.01)
        missing = {count["event"].removesuffix(":u"): count["status"] for count in result.counts
                   if count["status"] != "counted"}
        # These happen only in the kernel.
        for event in ("context-switches", "cpu-migrations") if anyone.ordinary else ():
            missing.pop(event, None)
        assert missing == dict.fromkeys(self.lacks, "unsupported")

    def test_stat_of_the_machine(self, anyone):
        with permitted(anyone, "pmuscope stat -a -- true"):
            result = anyone.count(f"-a -- {WORKLOAD}")
        assert ipc_of(result) == approx(self.machine_ipc or self.ipc, rel=0.01)

    def test_stat_of_a_running_process(self, anyone):
        # The program waits at the pipe until pmuscope has attached and started cat.
        anyone.run("rm -f gate; mkfifo gate; taskset 1 sh -c 'exec spin 0 100 >gate' &"
                   " pmuscope stat --format json -o result -p $! cat gate")
        result = Result(json.loads(anyone.run("cat result").stdout))
        assert total(result, "cycles") == approx(self.cycles * 100_000, rel=0.2)
        assert ipc_of(result) == approx(self.ipc, rel=0.01)

    def test_topdown(self, anyone):
        if not self.topdown:
            refusal = anyone.run("pmuscope topdown -- echo ran", succeeds=False)
            assert "top-down" in refusal.stderr and "ran" not in refusal.stdout
            return
        result = anyone.count(f"-- {WORKLOAD}", command="topdown", prefix="taskset 1")
        shares = {metric["metric"]: metric["value"] for metric in result.metrics
                  if metric["metric"] in self.topdown and metric["status"] == "ok"}
        assert shares == approx(self.topdown, abs=self.topdown_error)

    def test_record(self, anyone):
        message = anyone.run(f"taskset 1 pmuscope record -- {WORKLOAD}").stderr
        [event] = [event for event in anyone.report("report --sort sym")["events"]
                   if event["samples"]]
        assert "cycles" in event["event"], message
        assert event["rows"][0]["sym"] == "main"
        assert event["period"] == approx(self.cycles * MILLISECONDS * 1000, rel=0.15)

    def test_record_branches(self, anyone):
        command = f"pmuscope record -b -- {WORKLOAD}"
        if not self.has_branch_records:
            refusal = anyone.run(command, succeeds=False).stderr
            assert "does not record those branches" in refusal
            anyone.run(f"pmuscope record {re.search('--call-graph fp', refusal)[0]} -- true")
            return
        anyone.run(command)
        assert re.search(r"main\+0x\w+/main\+0x\w+/[PM]/",
                         anyone.run("pmuscope script -F brstacksym").stdout)

    def test_mem_and_c2c(self, anyone):
        for command in ("mem", "c2c"):
            if self.samples_memory:
                self.check_memory_samples(anyone, command)
            else:
                refusal = anyone.run(f"pmuscope {command} record -- echo ran", succeeds=False)
                assert "cannot sample memory" in refusal.stderr and "ran" not in refusal.stdout

    def test_serve(self, anyone):
        with permitted(anyone, "pmuscope serve"):
            text = anyone.run(f"""
                pmuscope serve 2>serving & trap 'kill $!; wait' EXIT
                until grep -q serving serving; do kill -0 $!; usleep 5000; done
                {WORKLOAD}
                wget -q -O - http://127.0.0.1:9745/metrics""").stdout

        def exposed(event):
            pattern = rf'^pmuscope_events_total{{.*event="{event}".*}} (\S+)'
            [value] = re.findall(pattern, text, re.M)
            return float(value)
        assert exposed("instructions") / exposed("cycles") == approx(self.machine_ipc or self.ipc,
                                                                     rel=0.01)

    def test_meter(self, anyone):
        text = anyone.run(f"taskset 1 metered_spin cycles,instructions 0 {MILLISECONDS}").stdout
        result = Result(json.loads(text))
        assert total(result, "cycles") == approx(self.cycles * MILLISECONDS * 1000, rel=0.1)
        assert ipc_of(result) == approx(self.ipc, rel=0.01)
