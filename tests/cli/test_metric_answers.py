"""Metrics against what perf computed, and against figures published from real hardware."""
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from saved_counts import save, values


def cases(corpus, name):
    return [json.loads(line) for line in (corpus / "answers" / name).read_text().splitlines()]


@pytest.mark.parametrize("machine", ["spr", "zen4", "yitian"])
def test_every_metric_matches_perf(pmuscope, machines, corpus, kernel_tables, machine):
    pmuscope("tables", "add", kernel_tables)

    def mistake(numbered):
        path = save(numbered[1]["perf_stat_json"], f"{numbered[0]}.json")
        name, expected = numbered[1]["metric"], numbered[1]["value"]
        document = pmuscope.json("eval", "-i", path, "--machine", machines / machine, "-M", name)
        found = [metric for metric in document["metrics"] if metric["metric"] == name]
        right = [metric["value"] for metric in found] == [pytest.approx(expected, 1e-6, 1e-6)]
        return None if right else (name, expected, found)

    answers = cases(corpus, f"metrics-{machine}.jsonl")
    assert answers
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert [wrong for wrong in pool.map(mistake, enumerate(answers)) if wrong] == []


def check_published(pmuscope, machines, case, *options):
    document = pmuscope.json("eval", "-i", save(case["perf_stat_json"]), "-M", case["ask"],
                             "--machine", machines / case["machine"], *options)
    for name, printed in case["expect"].items():
        decimals = len(str(printed).partition(".")[2])
        assert round(values(document)[name], decimals) == printed, name


def test_published_figures_need_no_added_table(pmuscope, machines, corpus):
    for case in cases(corpus, "published.jsonl"):
        check_published(pmuscope, machines, case)


def test_published_top_down_with_the_tables_of_linux_and_intel(pmuscope, machines, corpus,
                                                               kernel_tables):
    case = cases(corpus, "published.jsonl")[0]
    for tables in (kernel_tables / "x86", corpus / "vendor/intel-perfmon"):
        check_published(pmuscope, machines, case, "--tables", tables)


@pytest.mark.parametrize("machine, tables", [
    ("spr", "linux"), ("adl", "linux"), ("zen4", "linux"), ("yitian", "linux"),
    ("spr", "intel-perfmon"), ("adl", "intel-perfmon"), ("yitian", "arm-telemetry"),
])
def test_every_metric_of_a_model_compiles(pmuscope, machines, corpus, kernel_tables, machine,
                                          tables):
    path = kernel_tables if tables == "linux" else corpus / "vendor" / tables
    document = pmuscope.json("eval", "-i", save({"duration_time": 1}), "-M", "all",
                             "--machine", machines / machine, "--tables", path)
    assert len(document["metrics"]) > 40
    assert all(metric["value"] is not None or metric["reason"] for metric in document["metrics"])


def test_every_processor_s_metrics_compile(pmuscope, kernel_tables):
    """Saved counts can name any processor, so no model is needed."""
    pmuscope("tables", "add", kernel_tables)
    midrs = re.findall(r"^0x\w+", (kernel_tables / "arm64/mapfile.csv").read_text(), re.M)
    models = re.findall(r"Intel-6-\(?(\w\w)", (kernel_tables / "x86/mapfile.csv").read_text())
    compiled = 0
    for cpu in [*midrs, *(f"GenuineIntel-6-{model}-7" for model in models),
                *(f"AuthenticAMD-{model}-1" for model in ("23-1", "23-31", "25-1", "26-2"))]:
        names = ["cpu_core", "cpu_atom"] if re.search("-(97|AA|BD)-", cpu) else ["cpu"]
        pmus = [{"name": name, "cpu_id": cpu, "files": {"type": str(4 + n), "cpus": str(n)}}
                for n, name in enumerate(names)]
        path = save([{"counts": [{"event": "x", "value": 1}],
                      "machine": {"cpu_id": cpu, "pmus": pmus}}])
        done = pmuscope("eval", "-i", path, "-M", "all", "--format", "json", status=None)
        assert done.returncode == 0 or "unknown metric or group 'all'" in done.stderr, cpu
        compiled += done.stdout.count('"metric":')
    assert compiled > 3500
