"""Linux's PMUv3 driver on a modelled Neoverse N2, with and without its stall-slot erratum."""
import pytest
from pytest import approx

from arm_cores import NEOVERSE_N2, SERVER_PMU, arm_guest
from first_commands import FirstCommands

CYCLES, STALL_SLOT_FRONTEND, STALL_SLOT = 0x11, 0x3e, 0x3f
RATES = {
    CYCLES: 1000,  # of five slots each
    0x08: 1800,  # INST_RETIRED
    0x10: 10,  # BR_MIS_PRED
    0x36: 80,  # LL_CACHE_RD
    0x37: 30,  # LL_CACHE_MISS_RD
    0x3a: 2000,  # OP_RETIRED
    0x3b: 2500,  # OP_SPEC
    0x3d: 1500,  # STALL_SLOT_BACKEND
    STALL_SLOT_FRONTEND: 1000,
    STALL_SLOT: 2500,
}
MISS_PERCENT = 37.5
TOPDOWN = {"frontend_bound": 19, "backend_bound": 27, "retiring": 40, "bad_speculation": 14}
WORKLOAD = "spin 0 40"


@pytest.fixture(scope="module", params=[0, 3], ids="r0p{}".format)
def guest(request, boot):
    rates = dict(RATES)
    if request.param < 3:
        for event in (STALL_SLOT, STALL_SLOT_FRONTEND):
            rates[event] += RATES[CYCLES]
    with arm_guest(boot, NEOVERSE_N2.but(midr=NEOVERSE_N2.midr + request.param)) as guest:
        guest.program(SERVER_PMU, rates)
        yield guest


class TestFirstCommands(FirstCommands):
    ipc = 1.8
    topdown = TOPDOWN


def test_stat_shows_the_miss_percentage(guest):
    arguments = f"-e LLC-load-misses -e LLC-loads -- {WORKLOAD}"
    result = guest.count(arguments)
    ratio = result.value("LLC-load-misses") / result.value("LLC-loads")
    assert 100 * ratio == approx(MISS_PERCENT, rel=1e-4)
    assert result.metric("llc_load_miss_rate") == approx(MISS_PERCENT, rel=1e-4)
    assert str(MISS_PERCENT) in guest.run(f"pmuscope stat {arguments}").stderr


def test_topdown(guest):
    result = guest.count(f"-- {WORKLOAD}", command="topdown")
    assert {name: result.metric(name) for name in TOPDOWN} == approx(TOPDOWN, abs=0.01)


def test_perf_agrees(guest):
    counts, _ = guest.perf_stat(f"-e LLC-load-misses,LLC-loads {WORKLOAD}")
    assert 100 * counts["LLC-load-misses"] / counts["LLC-loads"] == approx(MISS_PERCENT, rel=1e-4)
    _, metrics = guest.perf_stat(f"-M TopdownL1 {WORKLOAD}")
    assert metrics == approx(TOPDOWN, abs=0.1)
