"""What every scenario of top-down checks."""
import re

from pytest import approx


def check_topdown(guest, shares, bottleneck, kind=None, options="", prefix="", error=0.5,
                  milliseconds=60):
    """`kind` is a word of the note on the split. The command that is advised must then work."""
    arguments = f"{options} -- spin 0 {milliseconds}"
    document = guest.count(arguments, command="topdown", prefix=prefix).document
    [found] = document["bottlenecks"]
    drawn = {node["metric"]: node["value"] for node in found["tree"]}
    assert {name: drawn.get(name) for name in shares} == approx(shares, abs=error)
    assert None not in drawn.values() and found["metric"] == bottleneck
    notes = [note for note in document["notes"] if "only user space" not in note]
    assert [kind in note for note in notes] == ([True] if kind else [])
    text = guest.run(f"{prefix} pmuscope topdown {arguments}").stderr
    assert f"The bottleneck is {bottleneck}," in text
    assert not kind or kind in " ".join(text.split())
    guest.run(f"{prefix} {re.search('pmuscope record .*', text)[0]}")
    [event] = [event for event in guest.report("report --sort sym")["events"] if event["samples"]]
    busiest = [row["sym"] for row in event["rows"]]
    # With -a the recording has whatever else ran too.
    assert "main" in (busiest if "-a" in options else busiest[:1]), event["rows"]
