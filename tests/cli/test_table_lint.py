"""`tables lint` gives the file and line of each mistake."""
import re
from pathlib import Path

import pytest

from table_files import event, perf_tree, write

GOOD = """[
  {
    "EventName": "WIDGET",
    "EventCode": "0x12",
    "UMask": "0x01"
  },
  {
    "EventName": "GADGET",
    "EventCode": "0x13"
  },
  {
    "MetricName": "rate",
    "MetricExpr": "WIDGET / cycles + GADGET:k + cpu@WIDGET\\\\,cmask\\\\=1@ + duration_time",
    "MetricThreshold": "rate > 1"
  },
  {
    "Rule": "GroupSize",
    "Value": "1"
  }
]
"""


def test_a_sound_table(pmuscope):
    assert pmuscope("tables", "lint", write("t.json", GOOD)).stdout == ""
    assert pmuscope("tables", "lint",
                    write("t.json", "\ufeff" + GOOD.replace("\n", "\r\n"))).stdout == ""


@pytest.mark.parametrize("old, new, line, words", [
    ('"0x12",', '"0x12"', 4, "comma is missing"),
    ('"0x01"\n  },', '"0x01"\n  }', 6, "comma is missing"),
    ('"0x01"', '"0x01",', 5, "trailing comma"),
    ("  }\n]", "  },\n]", 19, "trailing comma"),
    ("  }\n]", "  }", 20, "']' is missing"),
    ('"0x13"', "'0x13'", 9, "not valid JSON"),
    ('"UMask"', '"UMsk"', 5, "unknown key 'UMsk'; did you mean 'UMask'?"),
    ('"UMask"', '"Colour"', 5, "unknown key 'Colour'"),
    ('"UMask"', '"EventCode"', 5, "duplicate key 'EventCode'"),
    ('"GADGET"', '"widget"', 7, "duplicate name"),
    ('"0x01"', '"0x101"', 5, "too wide"),
    ('"0x13"', '"0x10013"', 9, "too wide"),
    ('"0x13"', '"0x1ffffffffffffffff"', 9, "too wide"),
    ('"0x13"', '"thirteen"', 9, "not a number"),
    ("WIDGET / cycles", "WIDGET / / cycles", 13, "does not parse"),
    ("rate > 1", "rate >", 14, "does not parse"),
    ("WIDGET / cycles", "WIDGET / cycels", 13, "'cycels' names no event"),
    ("cpu@WIDGET", "cpu@WIDGIT", 13, "names no event"),
    ("GroupSize", "GroupSise", 16, "unknown rule 'GroupSise'; did you mean 'GroupSize'?"),
])
def test_mistakes(pmuscope, old, new, line, words):
    report = pmuscope("tables", "lint", write("t.json", GOOD.replace(old, new)), status=1).stdout
    assert any(text.startswith(f"t.json:{line}: error: ") and words in text
               for text in report.splitlines()), report


def test_every_missing_comma_is_found(pmuscope):
    write("t.json", GOOD.replace('",\n', '"\n'))
    problems = pmuscope.json("tables", "lint", "t.json", status=1)["problems"]
    assert [problem["line"] for problem in problems] == [3, 4, 8, 12, 13, 17]


def test_widths_follow_the_processor(pmuscope, machines):
    rows = [event("A", 0x1c0)]
    pmuscope("tables", "lint", perf_tree("amd", rows, "AuthenticAMD-25-[[:xdigit:]]+"))
    assert "8 bits" in pmuscope("tables", "lint", perf_tree("intel", rows), status=1).stdout
    write("t.json", [event("A", 1, Unit="PCU", UMask="0x100")])
    assert "8 bits" in pmuscope("tables", "lint", "--machine", machines / "spr", "t.json",
                                status=1).stdout


def test_a_guarded_event_may_be_absent(pmuscope):
    pmuscope("tables", "lint", write("t.json", [
        {"MetricName": "m", "MetricExpr": "RARE if has_event(RARE) else 0"}]))


def test_names_from_the_table_stay_text(pmuscope):
    write("t.json", [{"EventName": "A", "\x1b[2J": "1"}])
    assert "\x1b" not in pmuscope("tables", "lint", "t.json", status=1).stdout


ROOT = Path(__file__).parents[2]
RULES = dict(re.findall(r'RULE\(\w+, "(\w+)",[\s\\]*(\w+)',
                        (ROOT / "src/hardware/rule/list.h").read_text()))


def test_every_rule_is_documented():
    page = (ROOT / "docs/writing-tables.md").read_text()
    assert "GroupSize" in RULES and [rule for rule in RULES if f"`{rule}`" not in page] == []


def test_every_rule_has_its_value_checked(pmuscope):
    rules = [rule for rule, form in RULES.items() if form != "TEXT"]
    write("t.json", [{"Rule": rule, "Value": "= many"} for rule in rules])
    problems = pmuscope.json("tables", "lint", "t.json", status=1)["problems"]
    assert sorted(problem["message"].split(":")[0] for problem in problems) == sorted(rules)


@pytest.mark.parametrize("rule, value, words", [
    ("GeneralCounters", "many", "'many' is not a number"),
    ("GroupSize", "0", "above 0"),
    ("FreeRunning", "yes", "not 0 or 1"),
    ("TopdownLevel", "", "not a number"),
    ("CounterMasks", "event=1 0-3", "not SELECTOR: EFFECT"),
    ("CounterMasks", "event=9-1: 0", "not a number or a range"),
    ("CounterMasks", "event=1: first", "'first' is not a counter"),
    ("CounterMasks", "event=1: 0-48", "no counter '0-48'"),
    ("CounterMasks", "evnet=1: 0", "cpu has no field 'evnet'"),
    ("Quotas", "*: bus many", "not NAME COUNT FIELD"),
    ("SharedRegisters", "*: bus 1 confg1", "no field 'confg1'"),
    ("Excludes", "host", "unknown word 'host'; the rule takes none, guest"),
    ("ImpliedTerms", "cmask", "lacks '=' and a value"),
    ("ListedEvents", "event=1-x", "'1-x' is not a number or a range"),
    ("SubstituteNumbers", "branches=0x8g", "not a number"),
    ("MemorySampling", "samples=all", "none of operations|trace"),
    ("MemorySampling", "loads= stores=mem-stores", "'loads' lacks a value"),
    ("PreciseOnly", "event=0x1cd", "not CONFIG/MASK"),
    ("PreciseOnly", "event=0x1cd/0xff", "bits outside its mask"),
    ("SamplingPeriod", "multiple=16 multiple=8", "given twice"),
    ("DieByName", "ali_drw_1=left", "a die is a number"),
])
def test_mistakes_in_rules(pmuscope, machines, rule, value, words):
    write("t.json", GOOD.replace("GroupSize", rule).replace('"Value": "1"', f'"Value": "{value}"'))
    report = pmuscope("tables", "lint", "--machine", machines / "spr", "t.json", status=1).stdout
    assert report.startswith(f"t.json:18: error: {rule}: ") and words in report


def test_a_bad_rule_is_left_out_when_its_table_is_added(pmuscope, machines):
    write("t.json", [event("A", 1), {"Rule": "GeneralCounters", "Value": "many"}])
    assert "'many' is not a number" in pmuscope("tables", "add", "t.json").stderr
    assert "8 general" in pmuscope("plan", "--machine", machines / "spr", "-e", "A").stdout


def metrics(unit=None, **formulas):
    return [{"MetricName": name, "MetricExpr": formula, **({"Unit": unit} if unit else {})}
            for name, formula in formulas.items()]


@pytest.mark.parametrize("rows, words", [
    (metrics(a="a + 1"), "a -> a"),
    (metrics(top="a", a="2 * B", b="c + c", c="cycles / a"), "a -> b -> c -> a"),
    (metrics(insn_per_cycle="ipc"), "insn_per_cycle -> ipc -> insn_per_cycle"),
    (metrics(**{f"m{n}": f"m{n + 1}" for n in range(5000)}, m5000="1"), "more than 256 deep"),
    (metrics(m0="1", **{f"m{n + 1}": f"m{n}" for n in range(256)}), "more than 256 deep"),
])
def test_cycles_among_metrics(pmuscope, rows, words):
    (problem,) = pmuscope.json("tables", "lint", write("t.json", rows), status=1)["problems"]
    assert problem["message"].endswith(words)


@pytest.mark.parametrize("rows", [
    metrics(cycles="cycles * 2") + metrics(A="A / 2") + [event("A", 1)],
    metrics("cpu_core", a="b", b="1") + metrics("cpu_atom", a="1", b="a"),
    metrics(m0="1", **{f"m{n + 1}": f"m{n} + m{max(n - 1, 0)}" for n in range(255)}),
])
def test_what_only_looks_like_a_cycle(pmuscope, rows):
    assert pmuscope("tables", "lint", write("t.json", rows)).stdout == ""
