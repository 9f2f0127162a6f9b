"""Top-down on Arm's server cores and in their guests, under Linux's PMUv3 driver."""
import json

import pytest
from pytest import approx

from arm_cores import NEOVERSE_N1, NEOVERSE_V1, NEOVERSE_V3, SERVER_PMU, arm_guest
from guest import Result
from topdown import check_topdown

AMPEREONE = NEOVERSE_V1.but(midr=0xc00fac30, slots=4)
UNKNOWN = NEOVERSE_V1.but(midr=0x410fd8b0)

RATES = {
    0x11: 1000,  # CPU_CYCLES
    0x08: 1200, 0x1b: 1500,  # INST_RETIRED, INST_SPEC
    0x3a: 1200, 0x3b: 1500,  # OP_RETIRED, OP_SPEC
    0x10: 31,  # BR_MIS_PRED
    0x23: 200, 0x24: 450,  # STALL_FRONTEND, STALL_BACKEND
    0x3e: 3280, 0x3d: 2640, 0x3f: 5920,  # STALL_SLOT_FRONTEND, STALL_SLOT_BACKEND, STALL_SLOT
    0x8162: 20,  # STALL_FRONTEND_FLUSH
    0x8158: 150, 0x8160: 50,  # STALL_FRONTEND_MEMBOUND, STALL_FRONTEND_CPUBOUND
    0x8164: 360, 0x816a: 90,  # STALL_BACKEND_MEMBOUND, STALL_BACKEND_CPUBOUND
}
CYCLES = {"frontend_stalled_cycles": 20, "backend_stalled_cycles": 45, "retiring_cycles": 28,
          "bad_speculation_cycles": 7}

# The core, rates of its own, options, the shares, the bottleneck, and a word of the note.
CASES = {
    "v1": (NEOVERSE_V1, {}, "", {"frontend_bound": 28.6, "backend_bound": 33, "retiring": 20.8,
                                 "bad_speculation": 17.6}, "backend_bound", None),
    "v3": (NEOVERSE_V3, {0x3d: 5000, 0x3f: 8280}, "-l 2",
           {"frontend_bound": 30.8, "frontend_mem_bound": 23.1, "backend_bound": 50,
            "backend_mem_bound": 40}, "backend_mem_bound", None),
    "unknown": (UNKNOWN, {}, "", {"frontend_bound": 41}, "frontend_bound", "approximate"),
    "ampereone": (AMPEREONE, {0x3d: 2000}, "", {"frontend_bound": 12.5, "backend_bound": 50},
                  "backend_bound", None),
    "n1": (NEOVERSE_N1, {}, "", CYCLES, "backend_stalled_cycles", "split of cycles"),
    "v1-guest": (NEOVERSE_V1.under_kvm(), {}, "", CYCLES, "backend_stalled_cycles",
                 "split of cycles"),
    "ampereone-guest": (AMPEREONE.under_kvm(), {}, "", {"frontend_bound_estimate": 17.5},
                        "backend_bound_estimate", "estimate"),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]


@pytest.fixture(scope="module")
def guest(boot, case):
    with arm_guest(boot, case[0]) as guest:
        guest.program(SERVER_PMU, {**RATES, **case[1]})
        yield guest


def test_the_split_is_the_core_s_own(anyone, case):
    check_topdown(anyone, *case[3:], options=case[2])


def test_a_meter_gets_the_same_first_level(user, case):
    result = Result(json.loads(user.run("metered_spin TopdownL1 0 60").stdout))
    first = {name: share for name, share in case[3].items() if "_mem_" not in name}
    assert {name: result.metric(name) for name in first} == approx(first, abs=0.5)


def test_a_run_too_short_for_counters_to_take_turns_still_has_its_stalls(user, case):
    [found] = user.count("-- spin 0 1", command="topdown").document["bottlenecks"]
    assert found["metric"] == case[4].replace("_mem", ""), found["explanation"]
