"""Linux's Intel driver on a modelled Lunar Lake: CPU 0 is a Lion Cove, and CPU 1 a Skymont."""
import json

import pytest
from pytest import approx

from first_commands import FirstCommands, total
from guest import Result
from x86_machines import ARCHITECTURAL_RATES, boot_x86, code
from x86_sampling import BranchRecords, DirectReads, MemorySamples

# Both have eight slots a cycle.
LARGE = {
    **ARCHITECTURAL_RATES,
    code(0x00, 0x04): 8000,  # slots
    code(0x00, 0x80): 2400,  # topdown-retiring
    code(0x00, 0x81): 800,  # topdown-bad-spec
    code(0x00, 0x82): 1600,  # topdown-fe-bound
    code(0x00, 0x83): 3200,  # topdown-be-bound
    code(0xcd, 0x01): 40,  # mem-loads
    code(0xcd, 0x02): 9,  # mem-stores
}
SMALL_TOPDOWN = {"TOPDOWN_BAD_SPECULATION.ALL": (code(0x73), 400),
                 "TOPDOWN_FE_BOUND.ALL": (code(0x9c, 0x01), 2000),
                 "TOPDOWN_RETIRING.ALL": (code(0xc2, 0x02), 800),
                 "TOPDOWN_BE_BOUND.ALL": (code(0xa4, 0x02), 800)}
SMALL = {
    **{key: rate // 2 for key, rate in ARCHITECTURAL_RATES.items()},
    **dict(SMALL_TOPDOWN.values()),
    code(0xd0, 0x05): 40,  # mem-loads
    code(0xd0, 0x06): 9,  # mem-stores
}


@pytest.fixture(scope="module")
def guest(boot):
    with boot_x86(boot, "lunar-lake", {"cpu_core": LARGE, "cpu_atom": SMALL}) as guest:
        yield guest


class TestFirstCommands(MemorySamples, BranchRecords, DirectReads, FirstCommands):
    topdown = {"tma_frontend_bound": 20, "tma_bad_speculation": 10, "tma_backend_bound": 40,
               "tma_retiring": 30}
    outcomes = {"l1_hit", "blocked_data", "blocked_address", "local_hitm", "local_dram"}


def test_a_task_that_moves_is_counted_once(anyone):
    result = anyone.count("-e cycles,instructions -- spin 0 40 1 40")
    assert total(result, "cycles") == approx(40_000 * (1000 + 500), rel=0.05)


def test_a_meter_that_moves_is_counted_once(anyone):
    text = anyone.run("metered_spin cycles,instructions,branches 0 20 1 20 0 20 1 20").stdout
    assert total(Result(json.loads(text)), "cycles") == approx(40_000 * (1000 + 500), rel=0.05)


@pytest.mark.parametrize("prefix, reads", [("", 2), ("GLIBC_TUNABLES=glibc.pthread.rseq=0", 0)],
                         ids=["restartable", "through the kernel"])
def test_a_meter_survives_a_move_to_a_core_that_lacks_its_counter(guest, prefix, reads):
    migrations = "/sys/kernel/debug/migrations_before_reads"
    text = guest.run(f"echo 9 >{migrations}; trap 'cat {migrations} >left; echo 0 >{migrations}' 0;"
                     f" {prefix} taskset 1 metered_spin slots 0 20").stdout
    assert total(Result(json.loads(text)), "slots") == approx(8000 * 20_000, rel=0.05)
    assert 9 - int(guest.run("cat left").stdout) == reads


def test_topdown_of_the_small_cores(anyone):
    result = anyone.count("-- spin 1 40", command="topdown", prefix="taskset 2")
    expected = {"tma_frontend_bound": 50, "tma_bad_speculation": 10, "tma_backend_bound": 20,
                "tma_retiring": 20}
    assert {name: result.metric(name, pmu="cpu_atom") for name in expected} == approx(expected,
                                                                                      abs=0.1)


class TestFixedCountersOfSkymont:
    """The tables give them as event 0, which this driver programs without complaint."""

    @pytest.fixture(scope="class")
    def tables(self, guest):
        return guest.add_tables("x86", "lunarlake")

    @pytest.mark.parametrize("name", SMALL_TOPDOWN)
    def test_they_count(self, guest, tables, name):
        result = guest.count(f"-e cpu_atom/{name}/,cpu_atom/cycles/ -- spin 1 10",
                             prefix=f"{tables} taskset 2")
        ratio = result.value(f"cpu_atom/{name}/") / result.value("cpu_atom/cycles/")
        assert 500 * ratio == approx(SMALL_TOPDOWN[name][1], rel=1e-3)

    def test_their_pseudo_code_counts_for_us_and_not_for_perf(self, guest):
        event = "cpu_atom/event=0,umask=6/"
        result = guest.count(f"-e {event} -- spin 1 10", prefix="taskset 2")
        assert result.value(event) == approx(2000 * 10_000, rel=0.15)
        assert guest.perf_stat(f"-e {event} spin 1 10")[0] == {event: 0}
