"""Checks of PEBS, IBS, branch records and rdpmc that hold on every x86 machine that has them."""
import contextlib
import json
import re

import pytest
from pytest import approx

from first_commands import permitted, total
from guest import Result

EMITTED = "/sys/kernel/debug/emitted"
DIRECT_READS = "/sys/kernel/debug/direct_reads"
# Cache latency and instruction latency: see x86/model/accesses.c.
LOADS = {"l1_hit": (33, 38), "blocked_data": (40, 52), "blocked_address": (35, 44),
         "local_hitm": (110, 125), "other_complex_hitm": (180, 195), "remote_hitm": (320, 340),
         "local_dram": (210, 230), "remote_dram": (400, 415)}


class MemorySamples:
    """The model keeps a tally of the samples that it writes."""
    samples_memory = True
    outcomes = set()  # the loads that this machine has
    untimed = set()  # those that it gives no latency
    options = "-c 1000"
    target = ""

    @contextlib.contextmanager
    def allowed_to_sample(self, guest):
        yield

    def record(self, guest, command, options=None):
        """Gives the totals that a report should show."""
        with self.allowed_to_sample(guest):
            guest.sudo(f"for tally in {EMITTED}/*; do echo 0 >$tally; done")
            options = self.options if options is None else options
            guest.run(f"{command} {self.target} {options} -- false_sharing")
        text = guest.sudo(f"cd {EMITTED}; grep . *").stdout
        self.emitted = {name: int(count) for name, count in re.findall(r"(\w+):(\d+)", text)}
        loads = {name: self.emitted[name] for name in LOADS}
        totals = {name: loads[name] for name in ("blocked_data", "blocked_address", "remote_hitm",
                                                 "local_dram", "remote_dram")}
        assert sum(loads.values()) > 20
        return {**totals, "loads": sum(loads.values()), "stores": self.emitted["store"],
                "local_hitm": loads["local_hitm"] + loads["other_complex_hitm"],
                "load_latency": sum(count * LOADS[name][0] for name, count in loads.items()
                                    if name not in self.untimed)}

    def assert_reported(self, guest, command, expected):
        totals = guest.report(f"{command} report")["totals"]
        assert {key: totals[key] for key in expected} == expected

    def check_memory_samples(self, guest, command):
        expected = self.record(guest, f"pmuscope {command} record", options="")
        assert {name for name, count in self.emitted.items() if count} == {*self.outcomes, "store"}
        self.assert_reported(guest, command, expected)

    def test_c2c_names_the_false_sharing(self, guest):
        expected = self.record(guest, "pmuscope c2c record")
        [line] = guest.report("c2c report")["lines"]
        assert (line["symbol"], line["sharing"]) == ("queue", "false")
        assert line["hitm"] == expected["local_hitm"] + expected["remote_hitm"]

    def test_we_read_perfs_recording(self, guest):
        self.assert_reported(guest, "mem", self.record(guest, "perf mem record"))


class BranchRecords:
    """The model repeats the branch that closes the loop: see x86/model/branches.c."""
    has_branch_records = True
    branch_depth = 32

    @pytest.mark.parametrize("options", ["-b --all-user", "-j any,u", "-b -e cycles:u",
                                         "-j cond -e branches"])
    def test_branches_of_user_space(self, anyone, options):
        anyone.run(f"taskset 1 pmuscope record {options} -- spin 0 10")
        stacks = anyone.run("pmuscope script -F brstacksym").stdout.splitlines()
        flags = [re.findall(r"main\+0x\w+/main\+0x\w+/([PM])/", stack) for stack in stacks]
        assert list("MPPP" * (self.branch_depth // 4)) in flags

    @pytest.mark.parametrize("options", ["-j any,k", "-b -e cycles:uh"])
    def test_other_branches_take_privilege_and_the_remedy_works(self, user, options):
        command = f"pmuscope record {options} -- spin 0 2"
        with permitted(user, command):
            user.run(command)


class DirectReads:
    def metered(self, guest, arguments):
        """What a meter gives, and how often it used rdpmc."""
        guest.sudo(f"echo 0 >{DIRECT_READS}")
        result = Result(json.loads(guest.run(f"taskset 1 metered_spin {arguments}").stdout))
        return result, int(guest.sudo(f"cat {DIRECT_READS}").stdout)

    def test_a_meter_reads_the_registers(self, anyone):
        result, reads = self.metered(anyone, "cycles,instructions,branches 0 20")
        assert reads >= 3
        assert total(result, "branches") == approx(360 * 20_000, rel=0.02)

    def test_without_rdpmc_it_reads_through_the_kernel(self, guest):
        setting = "$(ls /sys/devices/cpu*/rdpmc | head -n 1)"
        guest.run(f"echo 0 >{setting}")
        result, reads = self.metered(guest, "cycles,instructions,branches 0 20")
        guest.run(f"echo 1 >{setting}")
        assert reads == 0
        assert total(result, "branches") == approx(360 * 20_000, rel=0.02)
