"""Cortex-A55 and A76 cores in one machine, under Linux 6.12 and under 6.1.

The older kernel knows no generic event that names a type of core, and takes `branches` for an event
that the A76 lacks.
"""
import json

import pytest
from pytest import approx

from arm_cores import (CORTEX_A55, CORTEX_A76, CYCLE_SPLIT, EVERYDAY_RATES, EVERYDAY_TRAFFIC,
                       arm_guest)
from first_commands import FirstCommands
from guest import Result

SMALL, LARGE = "armv8_cortex_a55", "armv8_cortex_a76"
SPEED = {SMALL: 1, LARGE: 3}
ROUTE = "0 30 1 20"
# What ROUTE is worth on a small core.
MICROSECONDS = 30_000 * SPEED[SMALL] + 20_000 * SPEED[LARGE]
PC_WRITE_RETIRED = 0x0c


@pytest.fixture(scope="module", params=["6.1", "6.12"])
def guest(request, boot):
    cores = CORTEX_A55.but(cpus=1), CORTEX_A76.but(cpus=1, counters=4)
    with arm_guest(boot, *cores, kernel=request.param) as guest:
        guest.is_old = request.param == "6.1"
        for pmu, speed in SPEED.items():
            rates = {number: rate * speed for number, rate in EVERYDAY_TRAFFIC.items()}
            guest.program(pmu, {**rates, PC_WRITE_RETIRED: 77})
        yield guest


class TestFirstCommands(FirstCommands):
    topdown = CYCLE_SPLIT


def assert_whole_route(result, names, error=0.02):
    assert {name: result.value(name) for name in names} == approx(
        {name: EVERYDAY_RATES[name][1] * MICROSECONDS for name in names}, rel=error)


@pytest.mark.parametrize("names", ["cycles,instructions,branches,branch-misses",
                                   "dTLB-loads,dTLB-load-misses,LLC-loads,stalled-cycles-backend"])
def test_generic_events_count_on_both_types(guest, names):
    result = guest.count(f"-e {names} -- spin {ROUTE}", prefix="taskset 1")
    assert_whole_route(result, names.split(","))


def test_events_that_take_turns_are_scaled_on_each_type(guest):
    result = guest.count(f"-e {','.join(EVERYDAY_RATES)} -- spin {ROUTE}", prefix="taskset 1")
    assert min(count["coverage"] for count in result.counts) < 0.6
    assert_whole_route(result, EVERYDAY_RATES)


def test_samples_come_from_both_types(guest):
    guest.run(f"taskset 1 pmuscope record -- spin {ROUTE}")
    events = guest.report("report --sort sym")["events"]
    assert sum(event["period"] for event in events) == approx(1000 * MICROSECONDS, rel=0.1)


def test_an_event_without_a_number_is_explained(guest):
    count = guest.count("-e cycles,node-loads -- true").count("node-loads", status="unsupported")
    assert ("Linux 6.6" if guest.is_old else "lacks the event") in count["reason"]


def test_perf_scales_each_type_that_it_counts_to_the_whole_run(guest):
    """Under the old kernel it counts only the first."""
    counts, _ = guest.perf_stat(f"-e instructions taskset 1 spin {ROUTE}")
    speed = SPEED[SMALL] if guest.is_old else sum(SPEED.values())
    assert sum(counts.values()) == approx(1500 * 50_000 * speed, rel=0.06)


class TestDirectReads:
    MIGRATIONS = "/sys/kernel/debug/migrations_before_reads"

    @pytest.fixture(autouse=True)
    def user_access(self, guest):
        guest.run("sysctl -w kernel.perf_user_access=1")
        yield
        guest.run(f"sysctl -w kernel.perf_user_access=0; echo 0 >{self.MIGRATIONS}")

    @staticmethod
    def measure(guest, events, prefix=""):
        text = guest.run(f"{prefix} taskset 1 metered_spin {events} 1 20 0 30").stdout
        return Result(json.loads(text))

    def test_both_types_are_added(self, guest):
        names = ["cycles", "instructions", "branches"]
        assert_whole_route(self.measure(guest, ",".join(names)), names)

    @pytest.mark.parametrize("prefix, reads", [("", 2), ("GLIBC_TUNABLES=glibc.pthread.rseq=0", 0)],
                             ids=["restartable", "through the kernel"])
    def test_a_meter_survives_a_move_to_a_core_that_it_may_not_read(self, guest, prefix, reads):
        guest.run(f"echo 9 >{self.MIGRATIONS}")
        result = self.measure(guest, f"{SMALL}/inst_retired,name=small/", prefix)
        assert result.value("small") == approx(1500 * 30_000, rel=0.02)
        assert 9 - int(guest.run(f"cat {self.MIGRATIONS}").stdout) == reads


def test_the_tiny_programs_of_a_script_have_stacks(anyone):
    anyone.run("pmuscope record --off-cpu sh -c 'for _ in $(seq 200); do /bin/true; done'")
    rows = anyone.report("report --wall --no-children --sort sym,state")["events"][0]["rows"]
    times = {row["sym"]: row["period"] for row in rows if row["state"] == "running"}
    assert times.get("[no stack]", 0) < 0.2 * sum(times.values())
