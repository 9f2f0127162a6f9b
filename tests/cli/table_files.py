"""Small tables in each format, with invented names, and what they encode as."""
import json
import plistlib
from pathlib import Path


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, (str, bytes)):
        content = json.dumps(content, indent=2)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def event(name, code, **keys):
    return {"EventName": name, "EventCode": hex(code), "BriefDescription": "An event", **keys}


def perf_tree(root, rows, cpu="GenuineIntel-6-8F", architecture="x86"):
    write(Path(root, architecture, "mapfile.csv"),
          f"Family-model,Version,Filename,EventType\n{cpu},v1,model,core\n")
    write(Path(root, architecture, "model/events.json"), rows)
    return Path(root)


def intel_tree(root, events=(), metrics=()):
    write(Path(root, "mapfile.csv"),
          "Family-model,Version,Filename,EventType,Core Type,Native Model ID,Core Role Name\n"
          "GenuineIntel-6-8F,V1,/X/events/x_core.json,core,,,\n"
          "GenuineIntel-6-8F,V1,/X/metrics/x_metrics.json,metrics,,,\n")
    write(Path(root, "X/events/x_core.json"), {"Header": {}, "Events": list(events)})
    write(Path(root, "X/metrics/x_metrics.json"), {"Header": {}, "Metrics": list(metrics)})
    return Path(root)


def kpep(path, name="a14", form=plistlib.FMT_BINARY, architecture="arm64"):
    return write(path, plistlib.dumps({"name": name, "version": [1, 0], "system": {"cpu": {
        "architecture": architecture, "config_counters": 0x3fc, "fixed_counters": 3,
        "aliases": {"Hops": "HOP_TAKEN", "Lost": "NO_SUCH_EVENT"},
        "events": {
            "HOP_TAKEN": {"number": 0x8d, "counters_mask": 0xe0, "description": "Hops"},
            "WIDGET_SPUN": {"number": 0x42, "errata": "Counts twice on Tuesdays"},
            "TICKS": {"fixed_counter": 0, "fallback": "NO_SUCH_EVENT"},
            "STEPS": {"fixed_counter": 1},
            "SPINS": {"fallback": "WIDGET_SPUN"},
        }}}}, fmt=form))


def opens(pmuscope, machine, name, *tables, **options):
    """{pmu: config} for an event, or None if it is unknown."""
    flags = [word for table in tables for word in ("--tables", table)]
    found = pmuscope.json("encode", "--machine", machine, *flags, name, status=None, **options)
    result = found["events"][0]
    return None if "error" in result else {o["pmu"]: int(o["config"], 16) for o in result["opens"]}


def metrics(pmuscope, machine, *tables):
    flags = [word for table in tables for word in ("--tables", table)]
    listed = pmuscope.json("list", "--machine", machine, *flags, "metrics")["metrics"]
    return {metric["metric"]: metric for metric in listed}
