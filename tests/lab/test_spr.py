"""A simulated Sapphire Rapids core PMU with its watchdog: see modules/sapphire_rapids.c."""
import os
import re
import shutil
from pathlib import Path

import pytest
from pytest import approx

from spr_profile import LEVELS_1_AND_2, LEVELS_1_TO_3, RATES

SAPPHIRE_RAPIDS = "-cpu max,vendor=GenuineIntel,family=6,model=143,stepping=8 -smp 2"
WATCHDOG = "/proc/sys/kernel/nmi_watchdog"
WORKLOAD = "spin 0 100"


@pytest.fixture(scope="module")
def guest(boot):
    with boot("amd64", SAPPHIRE_RAPIDS) as guest:
        guest.load("sapphire-rapids")
        # The kernel found no PMU at boot, so it does not know that the model runs a watchdog.
        guest.run(f"echo 1 >watchdog; mount --bind watchdog {WATCHDOG}")
        guest.program("cpu", RATES)
        yield guest


def assert_topdown(result, expected):
    assert {name: result.metric(name) for name in expected} == approx(expected, abs=0.01)
    assert [count for count in result.counts if count["status"] != "counted"] == []


def test_two_levels_with_nothing_added(guest):
    result = guest.count(f"-l 2 -- {WORKLOAD}", command="topdown")
    assert_topdown(result, LEVELS_1_AND_2)
    assert {count["coverage"] for count in result.counts} == {1}


def test_the_bottleneck_is_named_with_a_command_that_finds_it(guest):
    text = guest.run(f"pmuscope topdown -l 2 -- {WORKLOAD}").stderr
    assert "bottleneck is tma_memory_bound" in text
    guest.run(re.search("pmuscope record .*", text)[0])
    [event] = guest.report("report --sort sym")["events"]
    assert event["rows"][0]["sym"] == "main"


def test_three_levels_with_the_kernels_tables(guest):
    tables = Path(os.environ["PMUSCOPE_KERNEL_TABLES"]) / "x86"
    shutil.copytree(tables / "sapphirerapids", guest.share / "x86/sapphirerapids")
    shutil.copy(tables / "mapfile.csv", guest.share / "x86")
    own_catalog = "XDG_DATA_HOME=/tmp/added"
    guest.run(f"{own_catalog} pmuscope tables add /share/x86")
    result = guest.count(f"-l 3 -- {WORKLOAD}", command="topdown", prefix=own_catalog)
    assert_topdown(result, LEVELS_1_TO_3)
    assert min(count["coverage"] for count in result.counts) > 0.08


def test_perf_agrees_where_its_groups_run(guest):
    _, metrics = guest.perf_stat("-M TopdownL1,TopdownL2,TopdownL3 spin 0 400")
    # Their group needs the watchdog's counter.
    lost = {"tma_divider", "tma_ports_utilization", "tma_serializing_operation"}
    expected = {name: value for name, value in LEVELS_1_TO_3.items() if name not in lost}
    assert {name: metrics.get(name) for name in expected} == approx(expected, abs=0.1)


def test_slots_is_made_the_leader(guest):
    result = guest.count(f"-e topdown-retiring,cycles,topdown-be-bound -- {WORKLOAD}")
    assert result.value("topdown-retiring") / result.value("cycles") == approx(1.8)
    assert result.value("topdown-be-bound") / result.value("cycles") == approx(2.4)


def test_the_model_refuses_a_topdown_event_without_slots(guest):
    counts, _ = guest.perf_stat("-e cycles -e r8000 true")
    assert list(counts) == ["cycles"]


@pytest.fixture(params=[1, 0], ids=["announced", "hidden"])
def watchdog(request, guest):
    guest.run(f"echo {request.param} >watchdog")
    yield
    guest.run("echo 1 >watchdog")


def test_the_watchdog_holds_the_cycle_counter(guest, watchdog):
    """Cycles and eight others pass the driver's check as one group, which then never runs."""
    codes = [0x00c4, 0x00c5, 0x01ae, 0x01b1, 0x02a6, 0x02a2, 0x02c2, 0x03e5]
    events = ",".join(f"r{code:x}" for code in codes)
    result = guest.count(f"-e cycles,{events} -- {WORKLOAD}")
    for code in codes:
        ratio = result.value(f"r{code:x}") / result.value("cycles")
        assert 1000 * ratio == approx(RATES[code], rel=1e-3)


def test_events_for_counter_0_take_turns(guest):
    result = guest.count(f"-e cycles,r4a4,r8a4 -- {WORKLOAD}")
    for code in (0x4a4, 0x8a4):
        count = result.count(f"r{code:x}")
        assert count["coverage"] == approx(0.5, abs=0.1)
        assert 1000 * count["value"] / result.value("cycles") == approx(RATES[code], rel=1e-3)


class TestPreciseDistribution:
    def test_it_samples_on_counter_0(self, guest):
        guest.run("pmuscope record -e branches:ppp -c 36000 -o precise.data -- spin 0 20")
        [event] = guest.report("report -i precise.data")["events"]
        assert event["samples"] == approx(20_000 * RATES[0xc4] / 36000, rel=0.1)

    @pytest.mark.parametrize("arguments, reason", [
        ("-e branches:ppp -c 100", r"\b128\b"), ("-e mem-loads:ppp -c 1000", "counter")])
    def test_a_refusal_is_explained(self, guest, arguments, reason):
        output = guest.run(f"pmuscope record {arguments} -- echo ran", succeeds=False)
        assert re.search(reason, output.stderr) and "ran" not in output.stdout


class TestMemorySamples:
    """The model keeps a tally of the samples that it writes: see modules/memory_samples.c."""
    EMITTED = "/sys/kernel/debug/cpu/emitted"
    # Cache latency and instruction latency.
    LOADS = {"blocked_data": (40, 52), "blocked_address": (35, 44), "local_hitm": (110, 125),
             "remote_hitm": (320, 340), "local_dram": (210, 230), "remote_dram": (400, 415)}

    def record(self, guest, command):
        """Gives the totals that a report should show."""
        guest.run(f"for tally in {self.EMITTED}/*; do echo 0 >$tally; done")
        guest.run(f"{command} -c 1000 -o memory.data -- false_sharing")
        text = guest.run(f"cd {self.EMITTED}; grep . *").stdout
        emitted = {name: int(count) for name, count in re.findall(r"(\w+):(\d+)", text)}
        loads = {name: emitted[name] for name in self.LOADS}
        assert sum(loads.values()) > 100
        return {**loads, "loads": sum(loads.values()), "stores": emitted["store"],
                "load_latency": sum(count * self.LOADS[name][0] for name, count in loads.items())}

    def totals(self, guest, command, expected):
        totals = guest.report(f"{command} report -i memory.data")["totals"]
        return {key: totals[key] for key in expected}

    @pytest.mark.parametrize("command", ["mem", "c2c"])
    def test_what_we_record_is_what_we_report(self, guest, command):
        expected = self.record(guest, f"pmuscope {command} record")
        assert all(expected.values())
        assert self.totals(guest, command, expected) == expected

    def test_both_latencies_are_recorded(self, guest):
        self.record(guest, "pmuscope mem record -t load")
        text = guest.run("pmuscope script -i memory.data -F weight,ins_lat").stdout
        seen = {tuple(map(int, line.split())) for line in text.splitlines()}
        assert seen == set(self.LOADS.values())

    def test_the_latency_threshold_reaches_the_pmu(self, guest):
        expected = self.record(guest, "pmuscope mem record --ldlat 300")
        assert expected["loads"] == expected["remote_hitm"] + expected["remote_dram"]

    def test_c2c_names_the_false_sharing(self, guest):
        expected = self.record(guest, "pmuscope c2c record")
        [line] = guest.report("c2c report -i memory.data")["lines"]
        assert (line["symbol"], line["sharing"]) == ("queue", "false")
        assert line["hitm"] == expected["local_hitm"] + expected["remote_hitm"]

    def test_record_adds_the_auxiliary_leader(self, guest):
        expected = self.record(guest, "pmuscope record -d -W -e mem-loads:pp")
        assert self.totals(guest, "mem", expected) == expected

    def test_the_model_refuses_perf_without_the_auxiliary_leader(self, guest):
        guest.need_perf()
        output = guest.run("perf record -d -e cpu/mem-loads/pp true", succeeds=False)
        assert "auxiliary" in output.stderr

    def test_perf_reads_our_recording(self, guest):
        guest.need_perf()
        expected = self.record(guest, "pmuscope c2c record")
        text = guest.run("perf c2c report -i memory.data --no-source --stats").stdout
        labels = {"loads": "Load Operations", "stores": "Store Operations",
                  "blocked_data": "blocked by data", "local_hitm": "Load Local HITM",
                  "blocked_address": "blocked by address"}
        for key, label in labels.items():
            assert int(re.search(rf" {label} *: *(\d+)", text)[1]) == expected[key], text
        text = guest.run("perf mem report -i memory.data --stdio"
                         " --sort local_weight,local_ins_lat").stdout
        for latencies in self.LOADS.values():
            assert re.search(r"\b%d +%d\b" % latencies, text), text

    def test_we_read_perfs_recording(self, guest):
        guest.need_perf()
        expected = self.record(guest, "perf mem record")
        assert self.totals(guest, "mem", expected) == expected
