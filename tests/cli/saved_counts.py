"""Writes counts as `perf stat` prints them, for `eval` to read."""
import json
from pathlib import Path

SECOND = 1000000000


def row(event, value, unit="", percent=100.0, **keys):
    text = value if isinstance(value, str) else f"{value:f}"
    return {**keys, "counter-value": text, "unit": unit, "event": event,
            "event-runtime": int(SECOND * percent / 100), "pcnt-running": percent}


def rows(counts, **keys):
    return [row(event, value, "ns" if event == "duration_time" else "", **keys)
            for event, value in counts.items()]


def save(lines, path="counts.json"):
    """`lines` are rows, or a dictionary of each event's count."""
    lines = rows(lines) if isinstance(lines, dict) else lines
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def table(*entries, path="table.json"):
    Path(path).write_text(json.dumps(entries))
    return path


def values(document, *keys):
    """Each metric's value, by its name or by the tuple of the given keys."""
    return {tuple(metric[key] for key in keys) if keys else metric["metric"]: metric["value"]
            for metric in document["metrics"]}


def documents(text):
    return [json.loads(line) for line in text.splitlines()]


def intel_slots(retiring, bad, front, back, pmu=None, **more):
    """The counts behind Intel's top-down, from shares in percent; level 2 goes in `more`."""
    shares = {"retiring": retiring, "bad-spec": bad, "fe-bound": front, "be-bound": back,
              **{name.replace("_", "-"): share for name, share in more.items()}}
    counts = {f"topdown-{name}": share * 10000 for name, share in shares.items()}
    if more:
        counts.update({"slots": 1000000, "INT_MISC.UOP_DROPPING": 0})
    return {f"{pmu}/{event}/" if pmu else event: count for event, count in counts.items()}
