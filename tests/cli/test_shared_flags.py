"""A flag that several commands have is treated alike by all of them."""
import shutil

import pytest

from conftest import ROOT

RELEASED = ROOT / "tests/fixtures/released/278de8f"
SEPARATED = ["stat -x", "eval -x", "eval --input-separator", "report -t", "mem report -x"]


@pytest.mark.parametrize("flag", SEPARATED)
def test_an_empty_separator_is_refused(pmuscope, flag):
    assert "the separator is empty" in pmuscope(*flag.split(), "", status=2).stderr


@pytest.mark.parametrize("command", ["stat -e page-faults -x", "eval -i counts.csv -x",
                                     "report -i chains.data -g none -t"])
def test_backslash_t_is_a_tab(pmuscope, command):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    done = pmuscope(*command.split(), r"\t", *(["true"] if command.startswith("stat") else []))
    assert "\t" in done.stdout + done.stderr and r"\t" not in done.stdout + done.stderr


@pytest.mark.parametrize("command", ["report", "mem report"])
@pytest.mark.parametrize("value", ["500", "-1", "nan", "5%%", ""])
def test_a_limit_is_a_percentage(pmuscope, command, value):
    done = pmuscope(*command.split(), "--percent-limit", value, status=2)
    assert "not a percentage between 0 and 100" in done.stderr


@pytest.mark.parametrize("command", ["report -g none", "script", "flamegraph --folded"])
@pytest.mark.parametrize("flag, other", [("--tid", "1"), ("--pid", "1"), ("--cpu", "77"),
                                         ("--comms", "other"), ("--time", "1,2")])
def test_a_repeated_filter_adds_up(pmuscope, command, flag, other):
    shutil.copy(RELEASED / "chains.data", "perf.data")
    threads, processes = (",".join(set(pmuscope("script", "-F", field).stdout.split()))
                          for field in ("tid", "pid"))
    wanted = {"--tid": threads, "--pid": processes, "--cpu": "0-1", "--comms": "waits",
              "--time": "2969,2970"}[flag]
    whole = pmuscope(*command.split()).stdout
    assert pmuscope(*command.split(), flag, other, status=None).stdout != whole
    assert pmuscope(*command.split(), flag, wanted, flag, other).stdout == whole
    assert pmuscope(*command.split(), flag, other, flag, wanted).stdout == whole


@pytest.mark.parametrize("command", ["stat", "record -e cpu-clock"])
@pytest.mark.parametrize("tasks", [("1", "x"), ("x", "1")])
def test_every_use_of_a_target_is_read(pmuscope, command, tasks):
    done = pmuscope(*command.split(), "--tid", tasks[0], "--tid", tasks[1], "true", status=None)
    assert done.returncode and "'x'" in done.stderr


@pytest.mark.parametrize("command", ["mem record", "mem report"])
def test_memory_operations_are_spelt_alike(pmuscope, command):
    assert "is not load, store or" in pmuscope(*command.split(), "-t", "both", status=2).stderr
    assert "is not load" not in pmuscope(*command.split(), "-t", "Loads", "--help").stderr
