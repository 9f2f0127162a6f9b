"""Each vendor's files, read as they are, and written again as perf's JSON."""
import json
import plistlib
import shutil
from pathlib import Path

import pytest

from saved_counts import save, values
from table_files import event, intel_tree, kpep, metrics, opens, perf_tree, write

APPLE = ("apple_icestorm_pmu", "apple_firestorm_pmu")


def words(pmuscope, machine, tables, names):
    """{name: {(pmu, config, config1)}} for the names that encode."""
    found = pmuscope.json("encode", "--machine", machine, "--tables", tables, *names, status=None)
    return {item["event"]: {(o["pmu"], int(o["config"], 16), int(o["config1"], 16))
                            for o in item["opens"]} for item in found["events"] if "opens" in item}


def with_midr(machines, midr):
    shutil.copytree(machines / "m1", "other", ignore=shutil.ignore_patterns("apple_*"))
    write("other/sys/bus/event_source/devices/armv8_pmuv3_0/type", "8")
    write("other/sys/bus/event_source/devices/armv8_pmuv3_0/cpus", "0-7")
    write("other/sys/bus/event_source/devices/armv8_pmuv3_0/format/event", "config:0-15")
    for path in Path("other").rglob("midr_el1"):
        path.write_text(f"{midr:#018x}\n")
    return "other"


def test_the_first_matching_row_of_a_mapfile_wins(pmuscope, machines):
    write("x86/mapfile.csv", "Family-model,Version,Filename,EventType\n"
          "# comment\nGenuineIntel-6-8,v1,prefix,core\nGenuineIntel-6-8F-[0-4],v1,stepping,core\n"
          "GenuineIntel-6-(8F|CF),v1,right,core\nGenuineIntel-.*,v1,later,core\n")
    for code, folder in enumerate(["prefix", "stepping", "right", "later"]):
        write(f"x86/{folder}/t.json", [event("A", code), event(f"ONLY_{folder}", 1)])
    assert opens(pmuscope, machines / "spr", "a", "x86") == {"cpu": 2}
    assert opens(pmuscope, machines / "spr", "only_later", "x86") is None
    assert opens(pmuscope, machines / "zen4", "a", "x86") is None
    assert opens(pmuscope, machines / "spr", "a", "x86/right/t.json") == {"cpu": 2}
    done = pmuscope("encode", "--machine", machines / "spr", "--tables", "x86/prefix", "a",
                    status=1)
    assert "x86/prefix is for another processor" in done.stderr


@pytest.mark.parametrize("text", [
    "GenuineIntel-6-8F,v1,model,core",
    "\ufeffFamily-model,Version,Filename,EventType\r\n\r\nGenuineIntel-6-8F,v1,model,core\r\n",
    "My tables\nFAMILY-MODEL;VERSION;FILENAME;EVENTTYPE\n;;;\nGenuineIntel-6-8F;v1;model;core\n",
    '"Family-model","Version"\n"GenuineIntel-6-8F{1,2}", "v1", "model/", "core"\n',
    "EventType,Filename,Family-model\ncore,model,GenuineIntel-6-8F\n",
    "Family-model\tVersion\rGenuineIntel-6-8F\tv1\t./model\tcore\r",
])
def test_mapfiles_as_they_get_saved(pmuscope, machines, text):
    write(perf_tree("t", [event("A", 5)]) / "x86/mapfile.csv", text)
    assert opens(pmuscope, machines / "spr", "a", "t") == {"cpu": 5}
    assert pmuscope("tables", "lint", "t").stdout == ""


def test_standard_events_are_inherited(pmuscope, machines):
    perf_tree("t", [{"ArchStdEvent": "widget", "EventCode": "0x99"}, {"ArchStdEvent": "rate"}],
              "0x00000000410fd490", "arm64")
    write("t/arm64/common.json", [event("WIDGET", 0x77), event("UNUSED", 1),
                                  {"MetricName": "rate", "MetricExpr": "WIDGET / 2"}])
    for path in ("t", "t/arm64/model"):
        assert opens(pmuscope, machines / "yitian", "widget", path) == {"armv8_pmuv3_0": 0x77}
        assert opens(pmuscope, machines / "yitian", "unused", path) is None
        assert metrics(pmuscope, machines / "yitian", path)["rate"]["expression"] == "WIDGET / 2"


def test_a_new_pmu_needs_only_a_table(pmuscope, machines):
    shutil.copytree(machines / "m1", "m")
    for name, identifier in (("acme_bus_0", "12a"), ("acme_bus_1", "912a"),
                             ("acme_bus_x_0", "12a")):
        for file, text in (("type", "77"), ("cpumask", "0"), ("identifier", identifier),
                           ("format/event", "config:0-7")):
            write(f"m/sys/bus/event_source/devices/{name}/{file}", text)
    write("t.json",
          [event("ANY", 1, Unit="ACME_BUS"), event("SOME", 2, Unit="acme_bus", Compat="12.")])
    assert opens(pmuscope, "m", "any", "t.json") == {"acme_bus_0": 1, "acme_bus_1": 1}
    assert opens(pmuscope, "m", "some", "t.json") == {"acme_bus_0": 2}


def test_keys_of_later_kernels(pmuscope, machines):
    perf_tree("t", [
        event("A", 1, RetirementLatencyMean=3.5, SomeNewRemark="text"),
        event("OMR", 0x2a, MSRIndex="0x3e0,0x3e1", MSRValue="0x10"),
        event("UNKNOWN_MSR", 2, MSRIndex="0x999", MSRValue="0x10"),
        {"MetricName": "m", "MetricExpr": "A", "MetricConstraint": "NO_THRESHOLD_AND_NMI"}])
    write("t/common/common/legacy.json", [{"EventName": "cycles", "LegacyConfigCode": "0"},
                                          event("duration_time", 1, Unit="tool")])
    done = pmuscope("tables", "add", "t")
    assert "2 events and 1 metric" in done.stdout and "MSRIndex '0x999'" in done.stderr
    assert words(pmuscope, machines / "spr", "t", ["a", "omr", "unknown_msr"]) == {
        "a": {("cpu", 1, 0)}, "omr": {("cpu", 0x2a, 0x10)}}


def test_bad_entries_and_absent_files_cost_only_themselves(pmuscope, machines):
    perf_tree("t", '[\n{"EventName": "A", "EventCode": "1"}\n'
              '{"EventName": "B" "EventCode": "2"},\n{"EventName": "C", "EventCode": "zz"},\n'
              '{"EventName": "D", "EventCode": "4", "UMaks": "1"},\n7,\n'
              '{"eventname": "E", "EventCode": 5},\n]')
    with open("t/x86/mapfile.csv", "a") as mapfile:
        mapfile.write("GenuineIntel-6-55,v1,gone,core\n")
    report = pmuscope("tables", "add", "t").stderr
    assert all(f"t/x86/model/events.json:{line}:" in report for line in range(2, 8))
    assert "t/x86/mapfile.csv:3: gone is absent" in report
    assert set(words(pmuscope, machines / "spr", "t", "abcde")) == {"a", "e"}


def test_the_whole_kernel_tree_imports(pmuscope, kernel_tables):
    report = pmuscope("tables", "add", kernel_tables).stderr
    assert all("duplicate name" in line for line in report.splitlines())
    rows = sum(len({"EventName", "MetricName"} & set(row)) or "ArchStdEvent" in row
               for path in kernel_tables.rglob("*.json") for row in json.loads(path.read_text())
               if isinstance(row, dict))
    table = pmuscope.json("tables", "list")["tables"][0]
    duplicates = pmuscope("tables", "lint", status=1).stdout.count("duplicate name")
    assert table["events"] + table["metrics"] + duplicates == rows


@pytest.mark.parametrize("form", [plistlib.FMT_BINARY, plistlib.FMT_XML])
def test_kpep(pmuscope, machines, form):
    kpep("copy", form=form)
    expected = {"hop_taken": 0x8d, "Hops": 0x8d, "widget_spun": 0x42, "spins": 0x42,
                "ticks": 0x02, "steps": 0x8c, "branches": 0x8d}
    for name, number in expected.items():
        assert opens(pmuscope, machines / "m1", name, "copy") == dict.fromkeys(APPLE, number)
    assert opens(pmuscope, machines / "yitian", "hop_taken", "copy") is None


def test_another_generation_is_refused_whatever_its_file_is_called(pmuscope, machines):
    done = pmuscope("encode", "--machine", machines / "m1", "--tables", kpep("a14.plist", "a15"),
                    "hop_taken", status=1)
    assert "another processor" in done.stderr and "/usr/share/kpep/a14.plist" in done.stderr
    assert "no chip is known" in pmuscope("tables", "add", kpep("a14.plist", "a9"), status=1).stderr


def test_the_file_for_the_chip_is_chosen_from_the_folder(pmuscope, machines):
    kpep("kpep/a14.plist")
    kpep("kpep/haswell.plist", "haswell", architecture="x86_64")
    write("kpep/a15.plist", kpep("x", "a15").read_bytes().replace(b"\x10\x42", b"\x10\x43"))
    Path("kpep/cpu_100000c_2_1b588bb3.plist").symlink_to("a14.plist")
    pmuscope("tables", "add", "kpep")
    assert opens(pmuscope, machines / "m1", "widget_spun") == dict.fromkeys(APPLE, 0x42)


def test_a_mapfile_can_name_the_chip_of_a_kpep_file(pmuscope, machines):
    kpep("new/z9.plist", "z9")
    write("new/mapfile.csv", "0x00000000610f0250,v1,z9.plist,core\n")
    assert opens(pmuscope, machines / "m1", "widget_spun", "new") == {APPLE[1]: 0x42}


def test_property_lists_past_the_limits(pmuscope):
    shared = []
    for _ in range(30):
        shared = [shared, shared]
    write("wide", plistlib.dumps(shared, fmt=plistlib.FMT_BINARY))
    write("deep", "<plist>" + "<array>" * 200000 + "</array>" * 200000 + "</plist>")
    for name in ("wide", "deep"):
        assert "limit" in pmuscope("tables", "add", name, status=1).stderr


def test_intel_events(pmuscope, machines):
    plain = {"MSRIndex": "0x00", "Errata": "null", "Filter": "na", "Speculative": "1"}
    intel_tree("t", [
        event("OCR", 0, **{**plain, "EventCode": "0x2A,0x2B", "MSRIndex": "0x1a6,0x1a7"},
              MSRValue="7"),
        event("INST_RETIRED.ANY", 0, UMask="0x01", Counter="Fixed counter 0", **plain),
        event("UNC_P", 0x35, UMask="0x01", UMaskExt="0x00C8", Unit="PCU", **plain),
        event("UNC_IIO", 0x83, UMask="4", UMaskExt="0x70010", PortMask="1", FCMask="7", Unit="IIO"),
        event("UNC_IIO_BANDWIDTH_IN.PART3_FREERUN", 0, Unit="IIO", CounterType="FREERUN"),
        event("UNC_M_FIXED", 0, UMask="1", Unit="iMC", Counter="FIXED", CounterType="FIXED")])
    spr = machines / "spr"
    assert words(pmuscope, spr, "t", ["ocr"]) == {"ocr": {("cpu", 0x2a, 7)}}
    for name, pmu, config in [
            ("inst_retired.any", "cpu", 0xc0), ("unc_p", "uncore_pcu", None),
            ("unc_iio", "uncore_iio_0", 0x7001000000483), ("unc_m_fixed", "uncore_imc_0", 0xff),
            ("unc_iio_bandwidth_in.part3_freerun", "uncore_iio_free_running_0", 0x23ff)]:
        assert (opens(pmuscope, spr, name, "t") or {}).get(pmu) == config


def test_intel_files_without_their_mapfile(pmuscope, machines):
    for name, code in (("alderlake_gracemont_core", 1), ("alderlake_goldencove_core", 2),
                       ("skylake_core", 3)):
        write(f"t/{name}.json", {"Header": {}, "Events": [event("A", code)]})
    assert opens(pmuscope, machines / "adl", "a", "t") == {"cpu_atom": 1, "cpu_core": 2}
    assert opens(pmuscope, machines / "spr", "a", "t") is None


def test_intel_metrics(pmuscope, machines):
    def uses(**names):
        return [{"Name": name, "Alias": alias} for alias, name in names.items()]
    intel_tree("t", [event("A", 1), event("B", 2)], [
        {"MetricName": "Deep_Node", "LegacyName": "metric_..Deep(%)", "Category": "TMA", "Level": 2,
         "ParentCategory": "Retiring", "UnitOfMeasure": "percent", "LocateWith": "A;B",
         "Events": uses(a="A:c2:e1", a_b="B:SUP"), "Constants": uses(n="20", t="THREADS_PER_CORE"),
         "Formula": "100 * ( a / a_b if n > = 20 else 0 ) / t / DURATIONTIMEINSECONDS"},
        {"MetricName": "odd", "Events": uses(a="A:novel"), "Formula": "a"}])
    assert "':novel' is unknown" in pmuscope("tables", "add", "t").stderr
    metric = metrics(pmuscope, machines / "spr")["tma_deep_node"]
    assert {"TopdownL2", "tma_retiring_group"} <= set(metric["groups"])
    assert "Sample with: A;B." in metric["long_description"]
    counts = save({"cpu/A,cmask=2,edge=1/": 30, "B:k": 50, "duration_time": 2e9})
    result = pmuscope.json("eval", "--machine", machines / "spr", "-M", "tma_deep_node", counts)
    assert values(result) == {"tma_deep_node": pytest.approx(15)}


def test_intel_calls_an_uncore_threshold_a_counter_mask(pmuscope, machines):
    intel_tree("t", [event("UNC_CHA_A", 1, Unit="CHA")], [
        {"MetricName": "m", "Events": [{"Name": "UNC_CHA_A:c1", "Alias": "a"}], "Formula": "a"}])
    plan = pmuscope.json("plan", "--machine", machines / "spr", "--tables", "t", "-a", "-M", "m")
    assert {int(group["events"][0]["config"], 16) for group in plan["groups"]} == {1 << 24 | 1}


@pytest.mark.parametrize("model, folder", [("spr", "SPR"), ("adl", "ADL")])
def test_intels_own_files(pmuscope, machines, corpus, model, folder):
    root = corpus / "vendor/intel-perfmon" / folder
    assert ": error:" not in pmuscope("tables", "lint", "--machine", machines / model, root).stdout
    assert "tma_fetch_latency" in metrics(pmuscope, machines / model, root)
    assert "cpu_operating_frequency" not in metrics(pmuscope, machines / "zen4", root)
    rows = [row for path in root.glob("events/*core.json") if "uncore" not in path.name
            for row in json.loads(path.read_text())["Events"] if "Fixed" not in row["Counter"]]
    found = words(pmuscope, machines / model, root, {row["EventName"] for row in rows})
    for row in rows:
        number = {key: int(row[key].split(",")[0], 0) for key in
                  ("EventCode", "UMask", "EdgeDetect", "Invert", "CounterMask", "MSRValue")}
        config = sum(number[key] << shift for key, shift in zip(number, (0, 8, 18, 23, 24)))
        assert (config, number["MSRValue"]) in {item[1:] for item in found[row["EventName"]]}


def telemetry(minor, formula):
    return {"product_configuration": {"implementer": "0x41", "part_num": "0xd49",
                                      "major_revision": "0", "minor_revision": minor},
            "events": {"WIDGET": {"code": "0x0123", "title": "Widgets"}},
            "metrics": {"top": {"formula": formula, "units": "percent",
                                "sample_events": ["WIDGET"]},
                        "below": {"formula": "WIDGET"}},
            "groups": {"metrics": {"Both": {"description": "Two", "metrics": ["top", "below"]}}},
            "methodologies": {"topdown_methodology": {"decision_tree": {
                "root_nodes": ["top"], "metrics": [{"name": "top", "next_items": ["below", "Both"]},
                                                   {"name": "below", "next_items": ["top"]}]}}}}


@pytest.mark.parametrize("midr, formula", [(0x410fd490, "WIDGET - 1"), (0x6d0fd492, "WIDGET - 1"),
                                           (0x410fd493, "WIDGET"), (0x411fd490, "WIDGET"),
                                           (0x410fd4f0, None)])
def test_arm_telemetry_is_chosen_by_revision(pmuscope, machines, midr, formula):
    write("t/early.json", telemetry("2", "WIDGET - 1"))
    write("t/late.json", telemetry("3", "WIDGET"))
    found = metrics(pmuscope, with_midr(machines, midr), "t")
    assert found.get("top", {}).get("expression") == formula
    if formula:
        assert found["below"]["groups"] == ["Both", "TopdownL2", "top_group"]


def test_arm_event_lists(pmuscope, machines):
    write("t/n2.json", {"cpuid": "0x41d49", "counters": 4,
                        "events": [{"code": 291, "name": "WIDGET"}, {"event_bits": 1}]})
    write("t/v2.json", {"cpuid": "0x41d4f", "events": [{"code": 5, "name": "WIDGET"}]})
    assert opens(pmuscope, machines / "yitian", "widget", "t") == {"armv8_pmuv3_0": 291}
    plan = pmuscope("plan", "--machine", machines / "yitian", "--tables", "t", "-e", "widget")
    assert "4 general" in plan.stdout


def test_arm_cmn(pmuscope, machines):
    def rate(event_name, **keys):
        return {"formula": f"{event_name} / SYS_CMN_CYCLES * 1000", **keys}
    write("t.json", {
        "product_configuration": {"product_name": "CMN 700"},
        "metrics": {"bytes": {"formula": "reads * 64 * SYS_FREQUENCY"},
                    "indirect": {"formula": "watched * 2"}},
        "components": {"HNF": {
            "product_configuration": {"device_id": 5},
            "filter_specification": {"filters": {"kind": {"encodings": {"read": {"encoding": 1}}}}},
            "events": {"QUEUED": {"code": "0x000F"}, "SYS_CMN_CYCLES": {"system": True}},
            "metrics": {"watched": rate("SOME_WATCHPOINT"), "reads": rate("QUEUED", filters=[
                {"event": "QUEUED", "filter_name": "kind", "encodings": ["read"]}])}}}})
    assert "2 metrics are left out" in pmuscope("tables", "add", "t.json").stderr
    assert opens(pmuscope, machines / "yitian", "queued") == {"arm_cmn_0": 0xf0005,
                                                              "arm_cmn_1": 0xf0005}
    counts = save({"QUEUED/occupid=1/": 1000, "SYS_CMN_CYCLES": 4e9, "duration_time": 2e9})
    result = pmuscope.json("eval", "--machine", machines / "yitian", "-M", "bytes", counts)
    assert values(result) == {"bytes": pytest.approx(1000 * 64 / 2)}


def test_arms_own_files(pmuscope, machines, corpus):
    for folder in ("arm-data", "arm-telemetry"):
        root = corpus / "vendor" / folder
        assert ": error:" not in pmuscope("tables", "lint", root).stdout
        assert opens(pmuscope, machines / "yitian", "sve_inst_spec",
                     root) == {"armv8_pmuv3_0": 0x8006}
    assert "CPU_CYCLES)" in metrics(pmuscope, machines / "yitian",
                                    root)["frontend_bound"]["expression"]


def test_export_of_a_kpep_file(pmuscope, machines):
    write("arch/arm64/mapfile.csv", "# header\n0x00000000410fd020,v1,arm/old,core\n")
    for _ in range(2):
        done = pmuscope("tables", "export", kpep("a14.plist"), "-o", "arch")
    assert "STEPS, TICKS" in done.stderr
    rows = Path("arch/arm64/mapfile.csv").read_text().splitlines()
    assert rows[0] == "# header" and rows[-1].endswith("arm/old,core")
    assert rows.count("0x00000000610f0240,v1,a14,core") == 1
    table = json.loads(Path("arch/arm64/a14/table.json").read_text())
    assert {"EventName": "HOP_TAKEN", "EventCode": "0x8d", "Counter": "5,6,7",
            "BriefDescription": "Hops"} in table
    assert opens(pmuscope, machines / "m1", "widget_spun", "arch") == dict.fromkeys(APPLE, 0x42)
    pmuscope("tables", "add", "a14.plist")
    printed = pmuscope("tables", "export", "a14")
    assert json.loads(printed.stdout) == table and rows[1] in printed.stderr


@pytest.mark.parametrize("model, source", [("spr", "x86/sapphirerapids"), ("zen4", "x86/amdzen4"),
                                           ("adl", "x86/alderlake"), ("yitian", "arm64")])
def test_an_export_reads_back_the_same(pmuscope, machines, kernel_tables, model, source):
    pmuscope("tables", "export", kernel_tables / source, "-o", "out")
    original, again = (pmuscope.json("list", "--machine", machines / model, "--tables", tables,
                                     "pmu",
                                     "metrics") for tables in (kernel_tables / source, "out"))
    for document in (original, again):
        for item in document["events"]:
            item.pop("source", None)
            item.pop("topic", None)
        for kind in ("events", "metrics"):
            document[kind].sort(key=json.dumps)
    assert len(original["events"]) > 300 and original == again


def test_an_export_gives_a_cpu_all_of_its_tables_in_one_folder(pmuscope, machines):
    def events(**codes):
        return [{"name": name, "code": code} for name, code in codes.items()]
    write("v/common.json", {"architecture": "pmuv3", "type": "common", "events": events(SHARED=1)})
    write("v/n2.json", {"cpuid": "0x41d49", "events": events(OWN=3, TWICE=2)})
    codes = {"OTHER": {"code": "0x4"}, "TWICE": {"code": "0x2"}}
    write("v/spec.json", {"events": codes, "product_configuration": {
        "implementer": "0x41", "part_num": "0xd49", "major_revision": 0, "minor_revision": 0}})
    pmuscope("tables", "export", "v", "-o", "out", "--machine", machines / "yitian")
    names = ["shared", "twice", "own", "other"]
    expected = words(pmuscope, machines / "yitian", "v", names)
    assert len(expected) == 4 and words(pmuscope, machines / "yitian", "out", names) == expected
    assert "duplicate" not in pmuscope("tables", "lint", "out", status=None).stdout
