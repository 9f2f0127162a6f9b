"""Zen 4 under Linux 6.1, whose IBS samples only whole CPUs and gives no hops."""
import pytest

from guest import LAB
from x86_machines import boot_x86
from zen4 import RATES, Zen4Checks


@pytest.fixture(scope="module")
def guest(boot):
    if not (LAB / "amd64/vmlinuz-6.1").exists():
        pytest.skip("this distribution offers no Linux 6.1")
    with boot_x86(boot, "zen4", {"cpu": RATES}, kernel="6.1") as guest:
        yield guest


class TestFirstCommands(Zen4Checks):
    target = "-a"

    @pytest.mark.parametrize("command", ["mem record", "record -e cycles:pp"])
    def test_sampling_a_program_is_refused_with_the_remedy(self, anyone, command):
        refusal = anyone.run(f"pmuscope {command} -- echo ran", succeeds=False)
        assert "use -a" in refusal.stderr and "ran" not in refusal.stdout

    def test_a_report_can_choose_the_program(self, guest):
        expected = self.record(guest, "pmuscope mem record")
        for view in ("mem", "c2c"):
            totals = guest.report(f"{view} report --comms false_sharing")["totals"]
            assert totals["loads"] == expected["loads"]
