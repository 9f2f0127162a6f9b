"""Arm guests whose CPU PMUs are modelled registers under Linux's own drivers."""
import contextlib
from dataclasses import dataclass, replace

import pytest

from guest import LAB

STALL_SLOT_EVENTS = frozenset({0x3d, 0x3e, 0x3f})
# The PMU of a server's only type of core, as Linux names it under ACPI.
SERVER_PMU = "armv8_pmuv3_0"

# PMUv3's number for each generic event, and a rate for it.
EVERYDAY_RATES = {
    "cycles": (0x11, 1000), "instructions": (0x08, 1500), "branches": (0x21, 200),
    "branch-misses": (0x10, 10), "L1-dcache-loads": (0x04, 400), "cache-misses": (0x03, 16),
    "L1-dcache-load-misses": (0x03, 16), "LLC-loads": (0x36, 8), "LLC-load-misses": (0x37, 3),
    "dTLB-loads": (0x25, 410), "dTLB-load-misses": (0x05, 2),
    "stalled-cycles-frontend": (0x23, 150), "stalled-cycles-backend": (0x24, 350),
}
# With these too, a core that counts no slots has this top-down split of its cycles.
INST_SPEC, OP_RETIRED, OP_SPEC = 0x1b, 0x3a, 0x3b
EVERYDAY_TRAFFIC = {**dict(EVERYDAY_RATES.values()),
                    INST_SPEC: 2000, OP_RETIRED: 1800, OP_SPEC: 2400}
CYCLE_SPLIT = {"frontend_stalled_cycles": 15, "backend_stalled_cycles": 35,
               "bad_speculation_cycles": 12.5, "retiring_cycles": 37.5}


def common_events(*lacking):
    return frozenset(range(0x40)) - frozenset(lacking)


@dataclass(frozen=True)
class Core:
    """A type of core. The fields after `counter_bits` are for PMUv3 alone."""
    midr: int
    compatible: str = "acpi"  # or its name in a device tree, which then names the PMU
    cpus: int = 1
    counter_bits: int = 64
    counters: int = 6  # beside the cycle counter
    slots: int = 0
    events: frozenset = frozenset()

    def but(self, **changes):
        return replace(self, **changes)

    def under_kvm(self, counters=2):
        return self.but(counters=counters, slots=0, events=self.events - STALL_SLOT_EVENTS)

    def parameter(self, first_cpu):
        """What modules/arm_cores.c reads."""
        identification = [0, 0]
        for event in self.events:
            identification[event >> 5 & 1] |= 1 << (event % 32 + 32 * (event >= 0x4000))
        return (f"core={first_cpu}-{first_cpu + self.cpus - 1}:{self.midr:x}:{self.counter_bits}:"
                f"{self.counters}:{self.slots}:{identification[0]:x}:{identification[1]:x}:"
                f"{self.compatible}")


NEOVERSE_EVENTS = common_events(0x06, 0x07, *range(0x0c, 0x10), 0x1f, 0x27, 0x28, 0x2c, 0x2e, 0x30,
                                0x32, 0x33, 0x38)
ARMV8_2_EVENTS = NEOVERSE_EVENTS - frozenset(range(0x39, 0x40))
STALL_BACKEND_MEM = 0x4005

NEOVERSE_N1 = Core(0x413fd0c1, counter_bits=32, events=ARMV8_2_EVENTS)
NEOVERSE_V1 = Core(0x411fd401, counter_bits=32, slots=8,
                   events=NEOVERSE_EVENTS | {STALL_BACKEND_MEM})
NEOVERSE_N2 = Core(0x410fd490, slots=5, events=NEOVERSE_V1.events)  # r0p0; add the patch level
NEOVERSE_V2 = Core(0x410fd4f0, slots=8, events=NEOVERSE_V1.events)
NEOVERSE_N3 = Core(0x410fd8e0, slots=5, events=NEOVERSE_V1.events)
NEOVERSE_V3 = Core(0x410fd840, slots=10, events=NEOVERSE_V1.events)

CORTEX_A55 = Core(0x412fd050, "arm,cortex-a55-pmu", 2, 32, events=ARMV8_2_EVENTS | {0x0c})
CORTEX_A76 = Core(0x414fd0b0, "arm,cortex-a76-pmu", 2, 32, events=ARMV8_2_EVENTS)

APPLE_M1 = (Core(0x611f0221, "apple,icestorm-pmu", 2, 48),
            Core(0x611f0231, "apple,firestorm-pmu", 2, 48))
APPLE_M2 = (Core(0x611f0320, "apple,blizzard-pmu", 2), Core(0x611f0330, "apple,avalanche-pmu", 2))


@contextlib.contextmanager
def arm_guest(boot, *cores, kernel="6.12"):
    """The types of core take the CPUs in order."""
    if not (LAB / f"arm64/vmlinuz-{kernel}").exists():
        pytest.skip(f"this distribution offers no Linux {kernel}")
    parameters, cpus = [], 0
    for core in cores:
        parameters.append(core.parameter(cpus))
        cpus += core.cpus
    apple = cores[0].compatible.startswith("apple,")
    model, driver = ("apple", "apple_m1_cpu_pmu") if apple else ("pmuv3", "arm_pmuv3")
    options = f"-cpu neoverse-n1,midr={cores[0].midr},pmu=off -smp {cpus}"
    with boot("arm64", options, kernel=kernel) as guest:
        guest.load(" ".join([model, *parameters]), driver)
        yield guest
