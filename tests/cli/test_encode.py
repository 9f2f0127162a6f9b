"""What events become on the machine models, with the built-in tables and invented ones."""
import csv
import json
import os
import plistlib
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

PMUS = "sys/bus/event_source/devices"


@pytest.fixture
def encode(pmuscope, machines):
    def run(machine, *args, **options):
        return pmuscope.json("encode", "--machine", machines / machine, *args, **options)["events"]
    return run


@pytest.fixture
def opens(encode):
    def run(machine, *args):
        (event,) = encode(machine, *args)
        return event["opens"]
    return run


def words(opened):
    return tuple(int(opened[word], 16) for word in ("config", "config1", "config2"))


@pytest.mark.parametrize("machine, event, kind, expected", [
    ("spr", "cycles", 0, (0, 0, 0)),
    ("spr", "Branch-Instructions", 0, (4, 0, 0)),
    ("spr", "llc-load-misses", 3, (0x10002, 0, 0)),
    ("spr", "l1d-miss-write", 3, (0x10100, 0, 0)),
    ("spr", "dTLB-speculative-load", 3, (0x203, 0, 0)),
    ("spr", "faults", 1, (2, 0, 0)),
    ("spr", "1:3", 1, (3, 0, 0)),
    ("spr", "software/config=4/", 1, (4, 0, 0)),
    ("spr", "r5301a8", 4, (0x5301a8, 0, 0)),
    ("spr", "rab", 4, (0xab, 0, 0)),
    ("spr", "4:0x3c", 4, (0x3c, 0, 0)),
    ("spr", "cpu/r0x1a8,cmask=2/", 4, (0x20001a8, 0, 0)),
    ("spr", "CPU/Event=0xA8, umask=1, inv/", 4, (0x8001a8, 0, 0)),
    ("spr", "cpu/umask=2,config=0xff3c,config2=5/", 4, (0x23c, 0, 5)),
    ("spr", "cpu/ldlat=30,mem-loads/", 4, (0x1cd, 30, 0)),
    ("spr", "MEM-LOADS", 4, (0x1cd, 3, 0)),
    ("spr", "mem-loads/ldlat=7/", 4, (0x1cd, 7, 0)),
    ("spr", "cpu/event=slots/", 4, (0x400, 0, 0)),
    ("spr", "cpu/LLC-loads/", 3, (2, 0, 0)),
    ("spr", "TSC", 100, (0, 0, 0)),
    ("spr", "mem:0x1000", 5, (0, 0x1000, 4)),
    ("spr", "mem:4096/8:w:u", 5, (0, 0x1000, 8)),
    ("spr", "mem:0x1000:x/name=entry/", 5, (0, 0x1000, 8)),
    ("zen4", "cpu/event=0x1a0/", 4, (0x1000000a0, 0, 0)),
])
def test_spellings(opens, machine, event, kind, expected):
    (opened,) = opens(machine, event)
    assert (opened["type"], words(opened)) == (kind, expected)


@pytest.mark.parametrize("letters, excluded", [
    ("", "guest"), (":u", "kernel hv guest"), (":k", "user hv guest"), (":uk", "hv guest"),
    (":G", "host"), (":H", "guest"), (":GH", ""), (":I", "idle guest"), (":u:k", "hv guest"),
])
def test_modifiers(opens, letters, excluded):
    (opened,) = opens("spr", "cycles" + letters)
    assert {key[8:] for key in opened if key.startswith("exclude_") and opened[key]} == set(
        excluded.split())


@pytest.mark.parametrize("name, config", [
    ("TOPDOWN_BAD_SPECULATION.ALL", 0x73), ("TOPDOWN_FE_BOUND.ALL", 0x19c),
    ("TOPDOWN_RETIRING.ALL", 0x2c2)])
def test_pseudo_codes_of_fixed_counters_are_replaced(opens, newest_kernel_tables, name, config):
    [opened] = opens("lnl", "--tables", newest_kernel_tables / "x86/lunarlake", f"cpu_atom/{name}/")
    assert words(opened) == (config, 0, 0)


def test_generic_events_open_on_each_core_type(opens):
    assert [(o["pmu"], o["config"], o["cpus"]) for o in opens("adl", "instructions")] == [
        ("cpu_core", "0x400000001", "0-11"), ("cpu_atom", "0xa00000001", "12-19")]
    assert [o["config"] for o in opens("adl", "topdown-retiring")] == ["0x8000", "0xc2"]
    assert [o["pmu"] for o in opens("adl", "slots")] == ["cpu_core"]


@pytest.mark.parametrize("event, count", [
    ("uncore_imc/event=1/", 8), ("imc/cas_count_read/", 8), ("cas_count_read", 8),
    ("imc.cas_count_read", 8), ("uncore_imc_*/clockticks/", 8), ("imc*/event=1/", 12),
    ("cha_1/event=1/", 1),
])
def test_uncore_events_open_once_for_each_instance(opens, event, count):
    opened = opens("spr", event)
    assert len({o["pmu"] for o in opened}) == len(opened) == count
    assert all(o["cpus"] == "0,56" and not o["exclude_guest"] for o in opened)


def test_scale_and_unit_come_from_sysfs(encode):
    (event,) = encode("spr", "power/energy-pkg/")
    assert event["unit"] == "Joules"
    assert event["opens"][0]["scale"] == pytest.approx(2 ** -32)


def test_unrelated_pmus_that_share_a_name_are_not_summed(encode):
    assert [event["event"] for event in encode("spr", "c6-residency")] == [
        "cstate_core.c6-residency", "cstate_pkg.c6-residency"]


@pytest.mark.parametrize("machine, text, said, column", [
    ("spr", "cs,cylces", "did you mean 'cycles'", 4),
    ("spr", "cas_count_reed", "did you mean 'cas_count_read'", 1),
    ("spr", "uncore_imk/event=1/", "did you mean 'uncore_imc'", 1),
    ("spr", "cpu/event=1,umsk=2/", "did you mean 'umask'", 13),
    ("spr", "cpu/event=0x100/", "too wide", 11),
    ("spr", "cpu/event=1,edge=2/", "maximum is 0x1", 18),
    ("spr", "cpu/config=0x10000000000000000/", "64 bits", 12),
    ("spr", "cpu/event=1", "closes the terms", 12),
    ("spr", "cpu/event=1,percore/", "'percore' is not supported", 13),
    ("spr", "cycles/call-graph=fp/", "'call-graph' is not supported", 8),
    ("spr", "cycles/cmask=1/", "generic", 8),
    ("spr", "cycles:ux", "unknown modifier", 9),
    ("spr", "cycles:b", "BPF", 8),
    ("spr", "cycles:W", "for a group", 8),
    ("spr", "cycles:pppp", "beyond ppp", 8),
    ("spr", "cycles,", "expected an event", 8),
    ("spr", "{cycles,{cs}}", "another group", 9),
    ("spr", "{cycles,cs", "closes the group", 11),
    ("spr", "imc/event=1/u", "none of the modifiers", 13),
    ("spr", "msr/tsc/k", "none of the modifiers", 9),
    ("spr", "mem:0x10:wx", "not both", 10),
    ("m1", "cycles:G", "guests", 8),
    ("m1", "r5a3", "too wide", 1),
    ("yitian", "ali_drw/config=0x141/", "too wide", 16),
    ("yitian", "smmuv3_pmcg/r10002/", "too wide", 13),
    ("spr", "cpu/event=0x3c,event=0xc0/", "event is given twice", 16),
    ("spr", "cpu/cycles,instructions/", "'instructions' is an event, not a term", 12),
    ("spr", "mem-loads/mem-stores/", "'mem-stores' is an event, not a term", 11),
    ("yitian", "arm_cmn/watchpoint_up/", "needs a value for wp_dev_sel", 1),
    ("yitian", "smmuv3_pmcg/transaction,filter_stream_id=0x41-0x44/", "0x40-0x47", 42),
    ("yitian", "smmuv3_pmcg/transaction,filter_stream_id=0-0x1ffffffff/", "too wide", 42),
])
def test_mistakes_are_pointed_at(pmuscope, machines, machine, text, said, column):
    lines = pmuscope("encode", "--machine", machines / machine, text, status=1).stderr.splitlines()
    assert said in lines[0]
    assert lines[1].strip() == text
    assert lines[2].index("^") - lines[1].index(text) + 1 == column
    assert lines[2].endswith(f"column {column}")


def test_one_failure_does_not_hide_the_rest(encode):
    events = encode("spr", "cycles,nonsense,cs", "-e", "duration_time", status=1)
    assert {event["event"]: "error" in event for event in events} == {
        "cycles": False, "nonsense": True, "cs": False, "duration_time": False}
    assert "tables update" in next(event["error"] for event in events if "error" in event)


@pytest.mark.parametrize("machine, text", [
    ("spr", "nothing"), ("m1", "nothing"), ("yitian", "arm_cmn/nothing=1/")])
def test_advice_fits_the_terminal_and_is_one_line_in_data(pmuscope, machines, machine, text):
    done = pmuscope("encode", "--machine", machines / machine, "--format", "json", text, status=1)
    lines = done.stderr.splitlines()
    assert len(lines) > 3 and max(map(len, lines)) <= 100
    advice = " ".join(line.strip() for line in lines[3:])
    assert json.loads(done.stdout)["events"][0]["error"] == (
        f"{lines[0].removeprefix('pmuscope: ')}. {advice}")


def test_software_and_tool_events_may_name_their_pmu(encode):
    clock, faults, time = encode("spr", "software/task-clock,name=t/,software/faults/u",
                                 "tool/duration_time/")
    assert (clock["event"], clock["unit"], clock["opens"][0]["config"]) == ("t", "msec", "0x1")
    assert (faults["opens"][0]["config"], faults["opens"][0]["exclude_kernel"]) == ("0x2", True)
    assert (time["unit"], time["opens"]) == ("ns", [])


def test_a_list_may_have_one_event_a_line(encode):
    assert [event["event"] for event in encode("spr", "cycles:u\r\n\r\n cs ,\ncpu/r3c/\n")] == [
        "cycles:u", "cs", "cpu/r3c/"]


def test_csv_has_a_row_for_each_open(pmuscope, machines):
    done = pmuscope("encode", "--machine", machines / "spr", "--format", "csv",
                    "upi/event=1,umask=2/,user_time,nonsense", status=1)
    rows = list(csv.DictReader(done.stdout.splitlines(keepends=True)))
    assert [row["config"] for row in rows] == ["0x201"] * 4 + ["", ""]
    assert all(None not in row and None not in row.values() for row in rows)
    assert "unknown event" in rows[-1]["error"]


@pytest.mark.parametrize("event, word, expected", [
    ("smmuv3_pmcg/transaction/", "config1", 0),
    ("smmuv3_pmcg/transaction,filter_stream_id=0/", "config1", 1 << 33),
    ("smmuv3_pmcg.TLB_MISS/filter_stream_id=0x42/", "config1", 1 << 33 | 0x42),
    ("smmuv3_pmcg/transaction,filter_enable=0,filter_stream_id=0x42/", "config1", 0x42),
    ("smmuv3_pmcg/transaction,filter_stream_id=0x40-0x47/", "config1", 3 << 32 | 0x43),
    ("smmuv3_pmcg/transaction,filter_stream_id=0x42-0x43/", "config1", 3 << 32 | 0x42),
    ("arm_cmn/hnf_cache_miss,nodeid=0x44/", "config", 0x44_8001_0005),
    ("arm_cmn/hnf_cache_miss,nodeid=0x44,bynodeid=0/", "config", 0x44_0001_0005),
])
def test_filters_filter(opens, event, word, expected):
    assert [int(o[word], 16) for o in opens("yitian", event)] == [expected] * 2


@pytest.mark.parametrize("event, implemented", [
    ("LLC-loads", False), ("LLC-load-misses", False), ("r36", False), ("r11", True),
    ("armv8_pmuv3/event=0x36/", False), ("ll_cache_rd", False), ("cycles", True), ("r8005", True),
    ("arm_cmn/type=5,eventid=1/", True), ("arm_cmn/type=5,eventid=0x3ff/", False),
    ("arm_cmn/hnf_cache_miss,eventid=0x3ff/", False), ("LLC-stores", False),
])
def test_arm_events_that_the_pmu_lacks(opens, tmp_path, event, implemented):
    with tarfile.open(Path(__file__).parents[1] / "fixtures/arm64-real-drivers.tar.gz") as tar:
        tar.extractall(tmp_path / "real", [m for m in tar if "/system/" not in m.name
                                           or "/regs" in m.name or m.name.endswith("online")])
    (opened,) = opens(tmp_path / "real", event)
    assert opened["implemented"] == implemented


@pytest.fixture
def kpep(tmp_path):
    events = {"MADE_UP_JUMPS": {"number": 0x8d, "counters_mask": 0xe0},
              "MADE_UP_WRONG_JUMPS": {"number": 0xcb, "counters_mask": 0xe0},
              "MADE_UP_MISSES": {"number": 0xbf, "counters_mask": 0xe0},
              "FIXED_CYCLES": {"fixed_counter": 0}}
    path = tmp_path / "a14.plist"
    path.write_bytes(plistlib.dumps({"name": "a14", "version": [1, 0], "system": {"cpu": {
        "architecture": "arm64", "fixed_counters": 3, "config_counters": 0x3fc,
        "events": events}}}))
    return path


@pytest.mark.parametrize("generic, name, number", [
    ("branches", "MADE_UP_JUMPS", 0x8d), ("branch-misses", "MADE_UP_WRONG_JUMPS", 0xcb),
    ("cache-misses", "MADE_UP_MISSES", 0xbf), ("FIXED_CYCLES", None, 2),
])
def test_apple_generic_names_use_the_chips_table(encode, kpep, generic, name, number):
    (event,) = encode("m1", "--tables", kpep, generic)
    assert event["stands_for"] == name
    assert [(words(o)[0], o["exclude_guest"], o["implemented"]) for o in event["opens"]] == [
        (number, True, True)] * 2


@pytest.fixture
def m3(machines, tmp_path):
    root = shutil.copytree(machines / "m1", tmp_path / "m3")
    for midr in root.glob("**/midr_el1"):
        midr.write_text("0x00000000611f0420\n")
    for old, new in (("icestorm", "sawtooth"), ("firestorm", "everest")):
        (root / PMUS / f"apple_{old}_pmu").rename(root / PMUS / f"apple_{new}_pmu")
    return root


def test_a_later_chip_s_alias_serves_for_a_generic_name(encode, m3):
    cpu = {"architecture": "arm64", "fixed_counters": 3, "config_counters": 0x3FC,
           "events": {"HOPS": {"number": 0x77}}, "aliases": {"Branches": "HOPS"}}
    (m3 / "as1.plist").write_bytes(plistlib.dumps({"name": "as1", "system": {"cpu": cpu}}))
    (event,) = encode(m3, "--tables", m3 / "as1.plist", "branches")
    assert (event["stands_for"], event["opens"][0]["config"]) == ("HOPS", "0x77")


def test_an_alias_wins_over_an_event_of_its_name(opens, tmp_path):
    cpu = {"architecture": "arm64", "config_counters": 0x3FC, "aliases": {"OLD": "NEW"},
           "events": {"OLD": {"number": 0x70}, "NEW": {"number": 0x71}}}
    (tmp_path / "a14.plist").write_bytes(plistlib.dumps({"name": "a14", "system": {"cpu": cpu}}))
    assert opens("m1", "--tables", tmp_path / "a14.plist", "old")[0]["config"] == "0x71"


def test_an_event_of_an_absent_pmu_names_the_pmu(encode, tmp_path):
    (tmp_path / "t.json").write_text('[{"EventName": "FLITS", "EventCode": "1", "Unit": "ubox"}]')
    (event,) = encode("spr", "--tables", tmp_path / "t.json", "flits", status=1)
    assert "It needs the PMU " in event["error"] and "ubox" in event["error"]


def test_a_table_is_not_advised_for_a_driver_s_event(encode):
    (event,) = encode("zen4", "topdown-retiring", status=1)
    assert "the kernel offers it" in event["error"] and "tables update" not in event["error"]


@pytest.mark.parametrize("event, number", [("branches", "0x8d"), ("branch-misses", "0xcb"),
                                           ("cache-misses", "0xbf")])
def test_an_m1_needs_no_table_for_the_default_events(opens, event, number):
    assert [(o["config"], o["implemented"]) for o in opens("m1", event)] == [(number, True)] * 2


def test_a_later_mac_without_its_table_is_told_where_it_is(opens, m3):
    assert all(not o["implemented"] and "/usr/share/kpep" in o["reason"]
               for o in opens(m3, "branches"))
    assert all(o["implemented"] for o in opens(m3, "cycles"))


def test_arm_s_branches_are_opened_by_number_since_kernels_disagree(opens):
    (opened,) = opens("graviton2", "branches")
    assert opened["config"] == "0x21" and opened["type"] == opens("graviton2", "r21")[0]["type"]


def test_without_a_pmu_no_encoding_is_invented(opens, machines, tmp_path):
    shutil.copytree(machines / "adl", tmp_path / "vm", ignore=shutil.ignore_patterns("cpu_*"))
    (opened,) = opens(tmp_path / "vm", "cpu/event=0x3c/")
    assert opened["config"] is None and not opened["implemented"]


def test_apple_spelling_for_stock_perf(pmuscope, machines, kpep):
    done = pmuscope("encode", "--machine", machines / "m1", "--tables", kpep, "--perf",
                    "made_up_jumps:u")
    assert done.stdout == ",".join(
        f"apple_{core}_pmu/event=0x8d,name=made_up_jumps:u/uH"
        for core in ("icestorm", "firestorm")) + "\n"


def test_a_spelling_is_whole_or_absent(pmuscope, machines):
    assert not pmuscope("encode", "--machine", machines / "m1", "--perf", "cycles,LLC-loads",
                        status=1).stdout


@pytest.mark.parametrize("machine, event", [
    ("spr", "mem-loads:pp"), ("spr", "LLC-loads:k"), ("spr", "mem:0x1000/8:w"),
    ("spr", "slots/period=1000/"), ("spr", "cha_3/event=0x35,umask=0xc816fe01/"),
    ("adl", "cpu_atom/instructions/u"), ("m1", "apple_firestorm_pmu/r8d,name=branches/k"),
    ("yitian", "smmuv3_pmcg_100020/tlb_miss,filter_stream_id=0x40-0x47/"),
    ("yitian", "ali_drw_21000/hif_rd/"),
])
def test_perf_reads_the_spelling_the_same(pmuscope, perf, machines, opens, machine, event):
    spelling = pmuscope("encode", "--machine", machines / machine, "--perf", event).stdout.strip()
    said = subprocess.run([perf, "stat", "-vv", "-e", spelling, "true"], text=True,
                          capture_output=True,
                          env={**os.environ, "SYSFS_PATH": str(machines / machine / "sys")}).stderr
    attribute = said.split("perf_event_attr:")[1].split("-----")[0]

    def field(name):
        found = re.search(rf"\b{name}\b[ }}]+(0x\w+|\d+)", attribute)
        return int(found[1], 0) if found else 0
    (opened,) = opens(machine, event)
    assert (field("type"), field("config"), field("config1"), field("config2")) == (
        opened["type"], *words(opened))
    for name in ("exclude_user", "exclude_kernel", "precise_ip"):
        assert field(name) == opened[name]


def test_groups_are_spelled_once_for_each_pmu(pmuscope, machines):
    done = pmuscope("encode", "--machine", machines / "adl", "--perf", "{r3c,cs,rc0}:W,faults")
    assert re.sub(r",name='\w+'", "", done.stdout) == (
        "{cpu_core/event=0x3c/,context-switches,cpu_core/event=0xc0/}:W,"
        "{cpu_atom/event=0x3c/,cpu_atom/event=0xc0/}:W,page-faults\n")


@pytest.fixture
def traced(tmp_path):
    for number, name in enumerate(["sched/sched_switch", "sched/sched_wakeup", "irq/softirq"], 70):
        folder = tmp_path / "traced/sys/kernel/tracing/events" / name
        folder.mkdir(parents=True)
        (folder / "id").write_text(f"{number}\n")
        (folder.parent / "enable").write_text("0\n")
    return tmp_path / "traced"


def test_tracepoints(encode, traced):
    events = encode(traced, "sched:*:u,IRQ:SoftIRQ,*:*wake?p,sched:sched_swich", status=1)
    assert [(e["event"], e["opens"][0]["config"]) for e in events[:-1]] == [
        ("sched:sched_switch:u", "0x46"), ("sched:sched_wakeup:u", "0x47"),
        ("IRQ:SoftIRQ", "0x48"), ("sched:sched_wakeup", "0x47")]
    assert "did you mean 'sched:sched_switch'" in events[-1]["error"]


def test_unreadable_tracepoints_come_with_the_remedy(pmuscope, traced):
    command = [pmuscope.path, "encode", "--machine", traced, "sched:sched_switch"]
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("needs setpriv to give up root's access to every file")
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    (traced / "sys/kernel/tracing").chmod(0)
    done = subprocess.run(command, capture_output=True, text=True)
    (traced / "sys/kernel/tracing").chmod(0o755)
    assert done.returncode == 1 and "mount -o remount" in done.stderr


def test_a_new_pmu_needs_only_a_table(opens, machines, tmp_path):
    shutil.copytree(machines / "m1", tmp_path / "new")
    for path, text in {"type": 77, "cpumask": 0, "format/event": "config:0-7",
                       "format/port": "config1:0-3", "format/by_port": "config1:8"}.items():
        file = tmp_path / "new" / PMUS / "fabric_0" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
    (tmp_path / "fabric.json").write_text(json.dumps([
        {"EventName": "flits", "EventCode": "0x9", "Unit": "fabric"},
        {"Rule": "ImpliedTerms", "Unit": "fabric", "Value": "port=by_port"}]))
    (opened,) = opens(tmp_path / "new", "--tables", tmp_path / "fabric.json", "flits/port=3/")
    assert words(opened) == (9, 0x103, 0)
