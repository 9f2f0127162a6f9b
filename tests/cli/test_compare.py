"""pmuscope compare, on workloads with known counts and on saved runs with known values."""
import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import pytest

STEADY = [100, 101, 99, 100, 102, 98, 100, 101, 99, 100]


@pytest.fixture
def touch(workload):
    return lambda pages: f"{workload('known_counts.c')} touch {pages}"


@pytest.fixture
def save(pmuscope):
    """Writes what stat saves, with the given values in place of the measured ones."""
    def write(name, counts, metrics=None, **fields):
        runs = len(next(iter(counts.values())))
        pmuscope("stat", "-r", runs, "-e", "page-faults", "--metric", "m=page\\-faults", "--format",
                 "json", "-o", name, "--", "true")
        document = json.loads(Path(name).read_text())
        for key, rows, label in (("counts", counts, "event"), ("metrics", metrics or {}, "metric")):
            document[key] = [{**document[key][-1], label: subject, "value": sum(values) / runs,
                              **({"runs": values} if runs > 1 else {}), **fields}
                             for subject, values in rows.items()]
        Path(name).write_text(json.dumps(document))
        return name
    return write


def scaled(factor):
    return [value * factor for value in STEADY]


def measures(document):
    return {measure["name"]: measure["runs"] for measure in document["measures"]}


def test_known_change(pmuscope, touch):
    found = measures(pmuscope.json("compare", "-r", 5, touch(5000), touch(10000)))
    before, after = found["page-faults"]
    assert after["mean"] - before["mean"] == pytest.approx(5000, abs=20)
    assert after["change_low"] <= after["change"] <= after["change_high"]
    assert after["change"] == pytest.approx(1, abs=0.05)
    assert (before["verdict"], after["verdict"], after["count"]) == ("baseline", "worse", 5)
    memory = found["peak_memory"]
    assert memory[1]["mean"] > memory[0]["mean"] and found["wall_time"][0]["mean"] > 0


@pytest.mark.parametrize("pages, limit, status", [
    (10000, "2%", 1), (10000, "150%", 0), (5000, "2%", 0), (2500, "0", 0)])
def test_gate_on_commands(pmuscope, touch, pages, limit, status):
    pmuscope("compare", "-r", 5, "-e", "page-faults", "--fail-above", limit, touch(5000),
             touch(pages), status=status)


def test_a_metric_is_judged_and_its_inputs_are_not(pmuscope, touch):
    document = pmuscope.json("compare", "-r", 5, "--metric", "inverse=1e6 / page\\-faults",
                             "--fail-above", "2%", touch(5000), touch(10000))
    assert [measure["name"] for measure in document["measures"] if measure["gated"]] == ["inverse"]
    assert measures(document)["inverse"][1]["verdict"] == "better"


def test_commands_alternate_after_warming_up(pmuscope):
    done = pmuscope("compare", "-r", 3, "-w", 2, "echo a >> log; cat >> log; echo noise",
                    "echo b >> log", input="input")
    assert Path("log").read_text().split() == ["a", "b"] * 5
    assert "\nnoise" not in done.stdout + done.stderr


@pytest.mark.parametrize("command, words", [
    ("echo why >&2; exit 3", "exit status 3"),
    ("kill -9 $$", "signal 9"),
    ("no-such-command", "cannot run no-such-command"),
    ("test ! -e ran && touch ran", "exit status 1"),
    (" ", "command 2 is empty"),
    ("absent.json", "absent.json"),
])
def test_a_failing_command_is_an_error(pmuscope, command, words):
    done = pmuscope("compare", "-r", 2, "-o", "report", "true", command, status=2)
    assert words in done.stderr and not Path("report").exists()


@pytest.mark.parametrize("args", [
    [], ["-r", 1, "true"], ["--fail-above", "2,5%", "true"], ["--fail-above", "-1%", "true"],
    ["--confidence", "0.95", "true"], ["-e", "no-such-event", "true"], ["--format", "xml", "true"]])
def test_mistakes_exit_with_2(pmuscope, args):
    assert pmuscope("compare", *args, "true", status=2).stderr


def test_without_perf_events_times_remain(pmuscope, workload):
    blocked = [workload("without_perf.c"), pmuscope.path, "compare", "-r", "2", "true", "true"]
    done = subprocess.run(blocked, capture_output=True, text=True)
    assert done.returncode == 0 and "wall_time" in done.stdout and "seccomp" in done.stdout
    assert subprocess.run([*blocked, "-e", "cs"], capture_output=True).returncode == 2


def test_saved_runs(pmuscope, save):
    files = [save(f"{factor}.json", {"instructions": scaled(factor)}) for factor in (1, 1.005, 0.9)]
    baseline, same, less = measures(pmuscope.json("compare", *files))["instructions"]
    assert (baseline["mean"], baseline["stddev"]) == pytest.approx((100, 1.1547), abs=1e-4)
    assert (same["verdict"], less["verdict"]) == ("noise", "better")
    # t(18) = 2.101, and each mean is known to 0.365%.
    assert (less["change_low"], less["change_high"]) == pytest.approx((-0.1097, -0.0902), abs=2e-4)
    assert "within noise" in pmuscope("compare", *files).stdout


@pytest.mark.parametrize("factor, status", [(1.025, 0), (1.04, 1)])
def test_the_gate_needs_confidence(pmuscope, save, factor, status):
    before = save("a.json", {"instructions": STEADY, "cycles": STEADY})
    after = save("b.json", {"instructions": scaled(factor), "cycles": scaled(2)})
    pmuscope("compare", "--fail-above", "2%", before, after, status=status)
    pmuscope("compare", "--fail-above", "2%", "-e", "cycles", before, after, status=1)


def test_a_count_cannot_fall_by_more_than_all(pmuscope, save):
    files = save("a.json", {"cs": [10, 11, 9]}), save("b.json", {"cs": [0, 0, 30]})
    other = measures(pmuscope.json("compare", *files))["cs"][1]
    assert (other["change_low"], other["verdict"]) == (-1, "noise")


def test_names_match_in_any_case(pmuscope, save):
    files = save("a.json", {"Cycles": STEADY}), save("b.json", {"CYCLES": scaled(2)})
    pmuscope("compare", "--fail-above", "2%", "-e", "cycles", *files, status=1)


def test_generic_events_match_by_any_name(pmuscope, save):
    files = (save("a.json", {"context-switches": STEADY, "cpu-cycles:u": STEADY}),
             save("b.json", {"cs": scaled(2), "cycles:u": scaled(2)}))
    for name in ("cs", "context-switches", "cycles:u"):
        pmuscope("compare", "--fail-above", "2%", "-e", name, *files, status=1)
    assert "hold no event" in pmuscope("compare", "-e", "cycles:k", *files, status=2).stderr


def edit(name, change):
    document = json.loads(Path(name).read_text())
    change(document)
    Path(name).write_text(json.dumps(document))
    return name


def test_runs_without_a_value_are_not_passed_over(pmuscope, save):
    before, after = (save(name, {"cs": STEADY}, {"m": STEADY}) for name in ("a.json", "b.json"))
    edit(after, lambda document: document["metrics"][0].update(runs=[None, *STEADY[1:]]))
    assert "m: some runs gave it no value" in pmuscope("compare", before, after).stdout
    pmuscope("compare", "--fail-above", "2%", "-M", "m", before, after, status=2)
    pmuscope("compare", "--fail-above", "2%", "-e", "cs", before, after)


@pytest.mark.parametrize("mebibytes, verdict", [(1.5, "unknown"), (3, "worse")])
def test_little_memory_is_not_judged(pmuscope, save, mebibytes, verdict):
    files = [edit(save(f"{size}.json", {"cs": STEADY}), lambda document: [
        run.update(peak_memory=size * 2 ** 20) for run in document["runs"]])
        for size in (1, mebibytes)]
    assert measures(pmuscope.json("compare", *files))["peak_memory"][1]["verdict"] == verdict


def test_a_saved_run_that_failed_is_an_error(pmuscope, save):
    pmuscope("stat", "-r", 2, "--format", "json", "-o", "b.json", "--", "false", status=None)
    done = pmuscope("compare", save("a.json", {"cs": STEADY}), "b.json", status=2)
    assert "b.json holds a run that failed with exit status 1" in done.stderr


def test_without_instructions_cpu_time_is_judged(pmuscope, save):
    files = [save(name, {"page-faults": STEADY}) for name in ("a.json", "b.json")]
    document = pmuscope.json("compare", "--fail-above", "10000%", *files)
    assert [measure["name"] for measure in document["measures"] if measure["gated"]] == ["cpu_time"]


def test_higher_can_be_better(pmuscope, save):
    before = save("a.json", {"cs": STEADY}, {"IPC": STEADY, "score": STEADY})
    after = save("b.json", {"cs": STEADY}, {"IPC": scaled(0.5), "score": scaled(0.5)})
    gate = ["compare", before, after, "--fail-above", "2%"]
    pmuscope(*gate, "-M", "ipc", status=1)
    pmuscope(*gate, "-M", "ipc", "--lower-is-better", "ipc")
    pmuscope(*gate, "-M", "score")
    pmuscope(*gate, "-M", "score", "--higher-is-better", "score", status=1)
    assert "did you mean 'score'" in pmuscope(*gate, "-M", "scor", status=2).stderr


def test_what_cannot_be_judged_never_passes(pmuscope, save):
    before = save("a.json", {"cycles": STEADY}, user_only=False)
    for after, words in ((save("b.json", {"cs": STEADY}), "not measured"),
                         (save("c.json", {"cycles": [100]}, user_only=False), "no spread"),
                         (save("d.json", {"cycles": STEADY}, user_only=True), "kernel")):
        done = pmuscope("compare", "--fail-above", "2%", "-e", "cycles", before, after, status=2)
        assert "cannot judge cycles" in done.stderr and words in done.stderr


def test_a_saved_baseline_against_a_command(pmuscope, touch):
    pmuscope("stat", "-r", 4, "--format", "json", "-o", "base", "--", *touch(5000).split())
    pmuscope("compare", "-r", 4, "-e", "page-faults", "--fail-above", "50%", "base", touch(10000),
             status=1)


def test_names_stay_text_in_every_format(pmuscope, save):
    name = "=a|<b>\x1b[2J.json"
    shutil.copy(save("a.json", {"x" * 90: STEADY, "cycles": scaled(1e10)}), name)
    text = pmuscope("compare", "a.json", name).stdout
    assert "\x1b" not in text and max(map(len, text.splitlines())) <= 100
    markdown = pmuscope("compare", "--format", "markdown", "a.json", name).stdout
    assert "<b>" not in markdown
    assert {line.count("|") for line in markdown.splitlines() if line.startswith("|")} == {8}
    table = pmuscope("compare", "--format", "csv", "a.json", name).stdout
    assert list(csv.DictReader(io.StringIO(table)))[1]["command"].startswith("'=a")
