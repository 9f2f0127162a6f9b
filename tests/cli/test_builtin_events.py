"""The events and metrics that need no added table."""
import json
import shutil

import pytest

from conftest import ROOT


@pytest.fixture
def configs(pmuscope, machines):
    def run(machine, *args):
        document = pmuscope.json("plan", "--machine", machines / machine, *args)
        return {(group["pmu"], event["event"]): int(event["config"], 16)
                for group in document["groups"] for event in group["events"]}
    return run


def test_smmu_events_reach_every_counter_group(configs):
    names = ["CYCLES", "TRANSACTION", "TLB_MISS", "CONFIG_CACHE_MISS", "TRANS_TABLE_WALK_ACCESS",
             "CONFIG_STRUCT_ACCESS", "PCIE_ATS_TRANS_RQ", "PCIE_ATS_TRANS_PASSED"]
    found = configs("yitian", "-e", ",".join(f"smmuv3_pmcg.{name}" for name in names))
    assert {pmu for pmu, _ in found} == {"smmuv3_pmcg_100020", "smmuv3_pmcg_40100020"}
    assert all(names[config] == event.split(".")[1] for (_, event), config in found.items())


def test_arm_events_have_the_kernel_tables_numbers(kernel_tables):
    theirs = {row["EventName"]: int(row["EventCode"], 16) for row in
              json.loads((kernel_tables / "arm64/common-and-microarch.json").read_text())}
    folder = ROOT / "tables/events/arm64/pmuv3"
    ours = {row["EventName"]: int(row["EventCode"], 16)
            for path in folder.glob("*.json") for row in json.loads(path.read_text())}
    shared = ours.keys() & theirs.keys()
    assert len(shared) > 70 and all(ours[name] == theirs[name] for name in shared)


def test_apple_cores_do_not_take_arm_numbers(pmuscope, machines, configs):
    assert configs("yitian", "-e", "BR_RETIRED") == {("armv8_pmuv3_0", "BR_RETIRED"): 0x21}
    pmuscope("plan", "--machine", machines / "m1", "-e", "BR_RETIRED", status=1)


def test_intel_architectural_events(configs):
    wanted = {"INST_RETIRED.ANY": 0xC0, "CPU_CLK_UNHALTED.THREAD": 0x3C,
              "CPU_CLK_UNHALTED.REF_TSC": 0x300, "LONGEST_LAT_CACHE.MISS": 0x412E,
              "BR_MISP_RETIRED.ALL_BRANCHES": 0xC5}
    assert configs("adl", "-e", ",".join(wanted)) == {
        (pmu, name): config for pmu in ("cpu_core", "cpu_atom") for name, config in wanted.items()}


@pytest.mark.parametrize("machine", ["spr", "yitian"])
def test_llc_miss_rate_uses_the_generic_events(configs, machine):
    assert {event for _, event in configs(machine, "-M", "llc_load_miss_rate")} == {
        "LLC-loads", "LLC-load-misses"}


def test_a_mesh_with_hn_s_nodes_has_the_same_metrics(configs, machines, tmp_path):
    root = shutil.copytree(machines / "yitian", tmp_path / "newer",
                           ignore=shutil.ignore_patterns("hnf_*"))
    for events in root.glob("sys/bus/event_source/devices/arm_cmn_*/events"):
        (events / "hns_cache_miss_all").write_text("type=0x200,eventid=0x1,occupid=0x0\n")
        (events / "hns_slc_sf_cache_access_all").write_text("type=0x200,eventid=0x2,occupid=0x0\n")
    assert set(configs(root, "-M", "slc_miss_rate").values()) == {0x10200, 0x20200}
    assert set(configs("yitian", "-M", "slc_miss_rate").values()) == {0x10005, 0x20005}
