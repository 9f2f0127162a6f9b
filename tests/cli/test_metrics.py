"""What metrics mean: references, missing inputs, ranges, thresholds, core types and scopes."""
import json

import pytest

from saved_counts import SECOND, row, rows, save, table, values


@pytest.fixture
def evaluate(pmuscope, machines):
    def run(counts, *options, machine="spr", **definitions):
        for name, formula in definitions.items():
            options += ("--metric", f"{name}={formula}")
        return pmuscope.json("eval", "-i", save(counts), "--machine", machines / machine, *options)
    return run


def by_name(document):
    return {metric["metric"]: metric for metric in document["metrics"]}


def metric(name, formula, **keys):
    return {"MetricName": name, "MetricExpr": formula, **keys}


def test_definitions_refer_to_each_other_in_any_order_and_case(evaluate):
    document = evaluate({"cycles": 8, "instructions": 20}, twice="2 * Rate",
                        rate="INSTRUCTIONS / cycles")
    assert values(document) == {"twice": 5, "rate": 2.5}


def test_references_take_the_value_before_its_scale(evaluate):
    path = table(metric("share", "instructions / cycles", ScaleUnit="100%", MetricGroup="Mine"),
                 metric("rest", "1 - share", ScaleUnit="100%", MetricGroup="Other;Mine"))
    document = evaluate({"cycles": 8, "instructions": 2}, "--tables", path, "-M", "mine,rest")
    assert [(m["metric"], m["value"], m["unit"]) for m in document["metrics"]] == [
        ("share", 25, "%"), ("rest", 75, "%")]


@pytest.mark.parametrize("definitions, message", [
    (["a=b+1", "b=2*c", "c=a"], "cycle: a -> b -> c -> a"),
    (["a=a"], "cycle: a -> a"),
    (["a=1", "A=2"], "defined twice"),
    (["a=1+"], "position 3"),
    (["cycles"], "expected NAME=EXPRESSION"),
    ([f"m{i}=m{i + 1}" for i in range(300)], "more than 256 deep"),
])
def test_bad_definitions_are_refused(pmuscope, definitions, message):
    options = [word for definition in definitions for word in ("--metric", definition)]
    assert message in pmuscope("eval", "-i", save({"x": 1}), *options, status=1).stderr
    assert message in pmuscope("stat", *options, "true", status=None).stderr


def test_a_cycle_in_a_table_is_an_error(pmuscope, machines):
    path = table(metric("hen", "egg + cycles"), metric("egg", "hen / 2"))
    done = pmuscope("eval", "-i", save({"cycles": 1}), "--machine", machines / "spr",
                    "--tables", path, "-M", "hen", status=1)
    assert "cycle" in done.stderr and "hen" in done.stderr


def test_shared_references_do_not_multiply_the_work(evaluate):
    doubling = {f"m{i}": f"m{i + 1} + m{i + 1}" for i in range(40)}
    assert values(evaluate({"m40": 1}, **doubling))["m0"] == 2 ** 40


def test_a_metric_may_have_the_name_of_its_event(evaluate):
    assert values(evaluate({"cycles": 3000}, cycles="cycles / 1000")) == {"cycles": 3}


def test_an_unknown_metric_gets_a_suggestion(pmuscope, machines):
    done = pmuscope("eval", "-i", save({"x": 1}), "--machine", machines / "spr", "-M", "TopdownLl",
                    status=1)
    assert "did you mean TopdownL" in done.stderr


def test_hyphens_need_no_backslash_where_a_subtraction_makes_no_sense(evaluate):
    counts = {"cache-misses": 5, "L1-dcache-loads": 50, "cycles": 9, "instructions": 2,
              "branches": 7, "branch-misses": 1}
    document = evaluate(counts, a="cache-misses/L1-dcache-loads", b=r"cache\-misses-instructions",
                        c="cycles-instructions", misses="4", d="branches-misses")
    assert values(document) == {"a": 0.1, "b": 3, "c": 7, "misses": 4, "d": 3}


def test_a_missing_input_says_why_and_is_never_zero(evaluate):
    counts = {"cycles": 0, "instructions": "<not counted>", "branches": "<not supported>"}
    found = by_name(evaluate(counts, a="max(instructions, 0)", b="d_ratio(branches, cycles)",
                             c="0 * nothing", d="1 / cycles", e="1 / duration_time", f="#slots",
                             g="d_ratio(1, cycles)"))
    for name, words in dict(a="instructions was not counted", b="branches is not supported",
                            c="nothing is not among", d="divides by cycles", e="how long",
                            f="#slots is not known").items():
        assert (found[name]["status"], found[name]["value"]) == ("missing-input", None)
        assert words in found[name]["reason"]
    assert (found["g"]["status"], found["g"]["value"]) == ("ok", 0)


def test_percentages_outside_their_range_are_kept_and_marked(evaluate):
    path = table(*(metric(name, formula, ScaleUnit=unit, MetricGroup="g",
                          MetricThreshold=f"{name} > -9") for name, formula, unit in [
        ("low", "-0.847", "100%"), ("high", "130", "1percent of slots"),
        ("whole", "0.1 * 3 / 0.3", "100%"), ("plain", "-2", "1ns")]))
    found = by_name(evaluate({"x": 1}, "--tables", path, "-M", "g"))
    assert {name: (round(m["value"], 6), m["status"], m["over_threshold"])
            for name, m in found.items()} == {
        "low": (-84.7, "out-of-range", False), "high": (130, "out-of-range", False),
        "whole": (100, "ok", True), "plain": (-2, "ok", True)}


@pytest.mark.parametrize("branches, marked", [(30, True), (10, False), (500, False), (None, False)])
def test_a_threshold_may_depend_on_a_metric_that_is_not_shown(evaluate, branches, marked):
    path = table(metric("parent", "branches / cycles", ScaleUnit="100%"),
                 metric("child", "instructions / cycles", ScaleUnit="100%",
                        MetricThreshold="child > 0.1 & parent > 0.2"))
    counts = {"cycles": 100, "instructions": 15, **({"branches": branches} if branches else {})}
    found = evaluate(counts, "--tables", path, "-M", "child")["metrics"]
    assert [(m["metric"], m["status"], m["over_threshold"]) for m in found] == [
        ("child", "ok", marked)]


@pytest.mark.parametrize("machine, expected", [
    ("spr", dict(smt_on=1, core_wide=0, num_cpus=224, num_cores=112, num_dies=2, num_packages=2)),
    ("yitian", dict(smt_on=0, core_wide=1, num_cpus_online=128, num_dies=2, slots=5, has_pmem=0)),
])
def test_literals(evaluate, machine, expected):
    formulas = {name: f"#{name.upper()}" for name in expected}
    assert values(evaluate({"x": 1}, machine=machine, **formulas)) == expected


def test_a_dead_branch_costs_no_counter(pmuscope, machines):
    plan = pmuscope.json("plan", "--machine", machines / "spr", "--metric",
                         "m=cycles if #smt_on & has_event(slots) else instructions + no_such_event")
    assert [event["event"] for group in plan["groups"] for event in group["events"]] == ["cycles"]


def test_source_count_is_the_number_of_pmus(evaluate):
    document = evaluate({"hif_rd": 160}, machine="yitian", each="hif_rd / source_count(hif_rd)")
    assert values(document) == {"each": 10}


def test_tables_see_the_counter_and_users_what_is_shown(evaluate):
    path = table(metric("ticks", r"task\-clock"))
    document = evaluate([row("task-clock", 2.5, "msec")], "--tables", path, "-M", "ticks",
                        shown="task-clock")
    assert values(document) == {"ticks": pytest.approx(2500000), "shown": 2.5}


def test_modifiers_reach_each_event_of_a_metric(evaluate):
    path = table(metric("pace", "instructions / cycles / duration_time"))
    counts = {"cycles": 1, "instructions": 1, "cycles:k": 2, "instructions:k": 8,
              "duration_time": SECOND}
    assert values(evaluate(counts, "--tables", path, "-M", "pace:k,pace")) == {
        "pace:k": 4, "pace": 1}


def test_a_definition_follows_its_metric_to_each_core_type(evaluate):
    path = table(metric("pace", "instructions / cycles", Unit="cpu_core"),
                 metric("pace", "2 * instructions / cycles", Unit="cpu_atom"))
    counts = {"cpu_core/cycles/": 10, "cpu_core/instructions/": 30,
              "cpu_atom/cycles/": 10, "cpu_atom/instructions/": 5}
    document = evaluate(counts, "--tables", path, machine="adl", more="pace + 1",
                        both="instructions / cycles")
    assert values(document, "metric", "pmu") == {
        ("more", "cpu_core"): 4, ("more", "cpu_atom"): 2, ("both", None): 1.75}


def dies(**reads):
    return [line for die, count in reads.items() for line in
            rows({"hif_rd": count, "duration_time": 2 * SECOND}, die=die.replace("_", "-"))]


def test_functions_across_scopes(evaluate):
    document = evaluate(dies(S36_D1=30, S36_D0=10), machine="yitian",
                        remote="others(hif_rd) / total(hif_rd)",
                        rate="total(hif_rd / duration_time)", away="others(remote)",
                        first="on_die(0, hif_rd)", rest="on_die(0, others(hif_rd))",
                        socket="on_socket(36, hif_rd)")
    assert values(document, "scope", "metric") == {
        (scope, name): value for scope, remote in (("S36-D0", 0.75), ("S36-D1", 0.25))
        for name, value in dict(remote=remote, rate=20, away=1 - remote, first=10, rest=30,
                                socket=40).items()}


def test_a_table_s_mean_over_sockets_holds_for_each_socket(evaluate):
    path = table(metric("clock", "cycles / #num_packages + (100 if #num_packages > 1 else 0)"))
    lines = [*rows({"cycles": 2}, socket="S0"), *rows({"cycles": 4}, socket="S1")]
    found = values(evaluate(lines, "--tables", path, "-M", "clock", mean="total(clock)",
                            own="cycles / #num_packages"), "metric", "scope")
    assert [found[name, "S1"] for name in ("clock", "mean", "own")] == [104, 103, 2]


def test_scopes_that_cannot_be_had_are_missing(evaluate):
    found = by_name(evaluate(dies(S36_D0=10, S36_D1="<not counted>"), machine="yitian",
                             a="on_die(2, hif_rd)", b="on_node(0, hif_rd)", c="total(hif_rd)"))
    assert "no counts for die 2" in found["a"]["reason"]
    assert "--per-node" in found["b"]["reason"]
    assert "hif_rd was not counted" in found["c"]["reason"]


def test_others_ignores_a_failure_in_its_own_scope_only(evaluate):
    document = evaluate(dies(S36_D0=10, S36_D1="<not counted>"), machine="yitian",
                        m="others(hif_rd)")
    assert values(document, "scope") == {("S36-D0",): None, ("S36-D1",): 10}


def test_a_device_in_an_unknown_place_is_not_lost(evaluate):
    document = evaluate(dies(unknown=5, S36_D0=10, S36_D1=30), machine="yitian",
                        share="hif_rd / total(hif_rd) * 45", remote="others(hif_rd)",
                        first="on_die(0, hif_rd)")
    found = values(document, "metric", "scope")
    assert [found["share", scope] for scope in ("S36-D0", "S36-D1", "unknown")] == [10, 30, 5]
    assert all("--die-map" in m["reason"] for m in document["metrics"] if m["metric"] != "share")


def test_stat_computes_each_cpu_against_the_others(pmuscope, privileged):
    done = pmuscope("stat", "-a", "-A", "--format", "json", "--metric",
                    "whole=cpu-clock + others(cpu-clock) - total(cpu-clock)", "--metric",
                    "time=total(duration_time)", "--metric", "own=cpu-clock", "true")
    document = json.loads(done.stderr)
    clocks = {c["scope"]: c["value"] for c in document["counts"] if c["event"] == "cpu-clock"}
    found = values(document, "metric", "scope")
    assert clocks
    for scope, clock in clocks.items():
        assert found["own", scope] == clock
        assert found["whole", scope] == pytest.approx(0, abs=1e-6)
        assert found["time", scope] == pytest.approx(document["elapsed"])


def test_a_metric_without_core_events_has_one_row_on_mixed_cores(evaluate):
    document = evaluate({"task-clock": 4000, "duration_time": SECOND}, "-M", "cpus_utilized",
                        machine="adl")
    assert [(m["pmu"], m["value"]) for m in document["metrics"]] == [(None, pytest.approx(4))]


def test_later_kernels_name_the_software_pmu(evaluate):
    path = table(metric("busy", r"software@task\-clock\,name\=task\-clock@ / 1e9 / duration_time"))
    document = evaluate({"task-clock": 3000, "duration_time": SECOND}, "--tables", path,
                        "-M", "busy")
    assert values(document) == {"busy": pytest.approx(3)}


@pytest.mark.parametrize("formula, said", [
    ("cycles ^ 2", "neither powers nor masks"), ("cycles & 0xff", "neither powers nor masks"),
    ("power/energy-pkg/ / duration_time", "pmu@terms@")])
def test_other_languages_habits_are_explained(pmuscope, formula, said):
    done = pmuscope("eval", "-i", save({"cycles": 1}), "--metric", f"m={formula}", status=1)
    assert said in done.stderr


def test_a_metric_of_an_absent_pmu_names_the_pmu(pmuscope, machines):
    path = table(metric("m", "flits", Unit="ubox"))
    done = pmuscope("plan", "--machine", machines / "spr", "--tables", path, "-M", "m", status=1)
    assert "It needs the PMU ubox" in done.stderr


def test_devices_that_perf_credits_to_one_die_are_not_taken_for_its_own(evaluate):
    counts = rows({"hif_rd": 40, "cycles": 9, "arm_cmn_1/hnf_cache_miss/": 7}, die="S36-D0")
    document = evaluate(counts, machine="yitian", all="total(hif_rd)", own="hif_rd",
                        remote="others(hif_rd)", ticks="cycles", mesh="arm_cmn_1@hnf_cache_miss@")
    found = values(document, "metric", "scope")
    assert found["all", "S36-D0"] == found["own", "unknown"] == 40
    assert ("own", "S36-D0") not in found and found["remote", "S36-D0"] is None
    assert (found["ticks", "S36-D0"], found["mesh", "S36-D1"]) == (9, 7)
    converted = evaluate(counts, machine="yitian")["counts"]
    assert sorted(count["scope"] for count in converted) == ["S36-D0", "S36-D1", "unknown"]
