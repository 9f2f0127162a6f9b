"""Linux's Intel driver on a modelled Cascade Lake: one core, whose two threads are both busy."""
import pytest
from pytest import approx

from first_commands import FirstCommands
from x86_machines import ARCHITECTURAL_RATES, boot_x86, code
from x86_sampling import BranchRecords, DirectReads, MemorySamples

# Each thread has half of the core's 4000 slots.
RATES = {
    **ARCHITECTURAL_RATES,
    code(0x3c, any_thread=1): 1000,  # CPU_CLK_UNHALTED.THREAD_ANY
    code(0x3c, 0x01): 25,  # CPU_CLK_UNHALTED.REF_XCLK; ONE_THREAD_ACTIVE stays at 0
    # The driver makes precise cycles of these.
    code(0xc0, 0x00, cmask=16, invert=1): 1000,
    code(0xc0, 0x01, cmask=16, invert=1): 1000,
    code(0x9c, 0x01): 400,  # IDQ_UOPS_NOT_DELIVERED.CORE
    code(0x0e, 0x01): 900,  # UOPS_ISSUED.ANY
    code(0xc2, 0x02): 700,  # UOPS_RETIRED.RETIRE_SLOTS
    code(0x0d, 0x01): 25,  # INT_MISC.RECOVERY_CYCLES
    code(0x0d, 0x01, any_thread=1): 50,  # INT_MISC.RECOVERY_CYCLES_ANY
    code(0xcd, 0x01): 40,  # mem-loads
    code(0xd0, 0x82): 9,  # mem-stores
}


@pytest.fixture(scope="module")
def guest(boot):
    with boot_x86(boot, "cascade-lake", {"cpu": RATES}) as guest:
        assert guest.run("cat /sys/devices/system/cpu/smt/active").stdout == "1\n"
        yield guest


class TestFirstCommands(MemorySamples, BranchRecords, DirectReads, FirstCommands):
    topdown = {"tma_frontend_bound": 20, "tma_bad_speculation": 15, "tma_backend_bound": 30,
               "tma_retiring": 35}
    outcomes = {"l1_hit", "local_hitm", "remote_hitm", "local_dram", "remote_dram"}


def test_counting_both_threads_takes_privilege_and_the_remedy_works(user):
    arguments = "-e cpu/event=0x3c,any=1/ -- spin 0 20"
    refusal = user.run(f"pmuscope stat {arguments}", succeeds=False).stderr
    with user.following(refusal):
        [count] = user.count(arguments).counts
    assert count["value"] == approx(20_000_000, rel=0.2)
