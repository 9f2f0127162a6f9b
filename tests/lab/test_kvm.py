"""Linux's Intel driver in a KVM guest on Sapphire Rapids: no slots, PEBS or branch records."""
import pytest

from first_commands import FirstCommands
from spr_profile import LEVEL_1, RATES
from x86_machines import boot_x86
from x86_sampling import DirectReads


@pytest.fixture(scope="module")
def guest(boot):
    with boot_x86(boot, "kvm", {"cpu": RATES}) as guest:
        guest.run("test ! -e /sys/devices/cpu/events/slots")
        yield guest


class TestFirstCommands(DirectReads, FirstCommands):
    topdown = LEVEL_1


def test_a_precise_event_is_refused_and_the_remedy_works(anyone):
    refusal = anyone.run("pmuscope record -e cycles:pp -- true", succeeds=False).stderr
    assert ":P takes the best" in refusal
    anyone.run("pmuscope record -e cycles:P -- true")
