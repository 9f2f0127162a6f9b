import csv
import json

import pytest


@pytest.fixture
def table(tmp_path):
    path = tmp_path / "mine.json"
    path.write_text(json.dumps([
        {"EventName": "WIDGET.SPINS", "EventCode": "0x77", "BriefDescription": "Turns, \"all\"",
         "PublicDescription": "Counts the flywheel\u001b[2J turning. " * 9},
        {"EventName": "WIDGET.OLD", "EventCode": "0x78", "Deprecated": "1"},
        {"EventName": "UNC_WIDGET", "EventCode": "0x1", "Unit": "CHA"},
        {"MetricName": "spin_rate", "MetricExpr": "WIDGET.SPINS / cycles",
         "MetricGroup": "Widgets;Rates", "BriefDescription": "Turns in a cycle"},
    ]))
    return path


@pytest.fixture
def names(pmuscope, machines, table):
    def run(*args):
        return pmuscope("list", "--machine", machines / "spr", "--tables", table, "--raw-dump",
                        *args).stdout.split()
    return run


@pytest.mark.parametrize("args, expected", [
    (["FLYWHEEL"], ["WIDGET.SPINS"]),
    (["widget.*"], ["WIDGET.SPINS"]),
    (["widget.*", "--deprecated"], ["WIDGET.OLD", "WIDGET.SPINS"]),
    (["widget.old"], ["WIDGET.OLD"]),
    (["events", "widget"], ["WIDGET.SPINS", "UNC_WIDGET"]),
    (["--unit", "cha", "widget"], ["UNC_WIDGET"]),
    (["metrics", "widgets"], ["spin_rate"]),
    (["groups", "widg"], ["Widgets"]),
    (["pmus", "imc"], ["uncore_imc", "uncore_imc_free_running"]),
    (["sw", "minor", "major"], ["minor-faults", "major-faults"]),
    (["energy-pkg"], ["power/energy-pkg/"]),
    (["no such thing"], []),
])
def test_search(names, args, expected):
    assert names(*args) == expected


@pytest.mark.parametrize("model", ["spr", "adl", "zen4", "m1", "yitian"])
def test_every_listed_event_encodes_as_listed(pmuscope, machines, model):
    listed = [event for event in pmuscope.json("list", "--machine", machines / model)["events"]
              if "?" not in (event["terms"] or "")]
    encoded = pmuscope.json("encode", "--machine", machines / model,
                            *(event["event"] for event in listed))["events"]
    assert len(listed) > 50
    assert [(e["event"], e["implemented"]) for e in listed] == [
        (e["event"], not e["opens"] or any(o["implemented"] for o in e["opens"])) for e in encoded]


def test_an_event_of_both_table_and_driver_is_listed_once(pmuscope, machines):
    assert pmuscope("list", "--machine", machines / "yitian", "--raw-dump", "--unit", "smmuv3_pmcg",
                    "*tlb_miss*").stdout.split() == ["smmuv3_pmcg.TLB_MISS"]


def test_json(pmuscope, machines, table):
    listed = pmuscope.json("list", "--machine", machines / "spr", "--tables", table)
    assert sum(len(pmu["instances"]) for pmu in listed["pmus"]) == len(
        list((machines / "spr/sys/bus/event_source/devices").iterdir()))
    (metric,) = [metric for metric in listed["metrics"] if metric["metric"] == "spin_rate"]
    assert metric["groups"] == ["Widgets", "Rates"]
    (group,) = [group for group in listed["groups"] if group["group"] == "Widgets"]
    assert group["metrics"] == ["spin_rate"]


def test_csv(pmuscope, machines, table):
    done = pmuscope("list", "--machine", machines / "spr", "--tables", table, "--format", "csv",
                    "widget.spins")
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert (row["definition"], row["description"]) == ("event=0x77", 'Turns, "all"')


def test_text_fits_and_stays_text(pmuscope, machines, table):
    text = pmuscope("list", "--machine", machines / "spr", "--tables", table, "-v").stdout
    assert "flywheel" in text and "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 100


def test_tracepoints(pmuscope, tracepoints):
    assert pmuscope("list", "--raw-dump", "tracepoint", "*:sys_enter_write").stdout.split() == [
        "syscalls:sys_enter_write"]
