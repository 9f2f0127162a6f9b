"""`tables lint` gives the file and line of each mistake."""
import json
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


def test_every_built_in_rule_is_documented():
    root = Path(__file__).parents[2]
    rules = {row["Rule"] for path in (root / "tables").rglob("*.json")
             for row in json.loads(path.read_text()) if isinstance(row, dict) and "Rule" in row}
    page = (root / "docs/writing-tables.md").read_text()
    assert {rule for rule in rules if f"`{rule}`" not in page} == set()
