"""Adding, listing, removing and updating tables, and which of them wins."""
import os
import resource
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import pytest

from table_files import event, intel_tree, metrics, opens, perf_tree, write
from terminal import on_terminal, widest


@pytest.fixture
def config(pmuscope, machines):
    """What a core event encodes as on Sapphire Rapids, or None."""
    def look_up(name, *tables):
        found = opens(pmuscope, machines / "spr", name, *tables)
        return found and found["cpu"]
    return look_up


@pytest.fixture
def store():
    return Path(os.environ["XDG_DATA_HOME"], "pmuscope")


def installed(pmuscope):
    return {table["name"]: table for table in pmuscope.json("tables", "list")["tables"]
            if table["layer"] != "built-in"}


def many(code, count=20000):
    return [event("WIDGET", code)] + [event(f"FILLER_{i}", i % 256) for i in range(count)]


def test_add_list_and_remove(pmuscope, config):
    perf_tree("mine", [event("WIDGET", 0x12), {"MetricName": "m", "MetricExpr": "WIDGET * 2"}])
    assert config("widget") is None
    assert pmuscope("tables", "add", "mine").stdout == "added mine: 1 event and 1 metric\n"
    shutil.rmtree("mine")
    assert config("widget") == 0x12
    table = installed(pmuscope)["mine"]
    assert (table["events"], table["metrics"], table["source"]) == (1, 1, os.path.abspath("mine"))
    assert table["source"] in pmuscope("tables", "list").stdout
    assert widest(on_terminal(pmuscope, "tables", "list", columns=80)) <= 80
    assert "\nmine,added,1,1," in pmuscope("tables", "list", "--format", "csv").stdout
    pmuscope("tables", "remove", "mine")
    assert config("widget") is None and not installed(pmuscope)
    assert "no added table" in pmuscope("tables", "remove", "mine", status=1).stderr


def test_the_same_path_replaces_and_a_namesake_does_not(pmuscope, config):
    pmuscope("tables", "add", write("a/t.json", [event("OLD", 1)]))
    pmuscope("tables", "add", write("a/t.json", [event("NEW", 2), event("BOTH", 2)]))
    pmuscope("tables", "add", write("b/t.json", [event("OTHER", 3), event("BOTH", 3)]))
    assert [config(name) for name in ("old", "new", "other", "both")] == [None, 2, 3, 3]
    pmuscope("tables", "remove", "b/t.json")
    assert list(installed(pmuscope)) == ["t"]
    pmuscope("tables", "add", "--name", "t", "b/t.json")
    assert (config("new"), config("other")) == (None, 3)
    pmuscope("tables", "remove", "--all")
    assert not installed(pmuscope)


@pytest.mark.parametrize("name", ["../escape", ".hidden", "", "x" * 101])
def test_a_name_stays_inside_the_folder(pmuscope, name):
    done = pmuscope("tables", "add", "--name", name, write("t.json", [event("A", 1)]), status=1)
    assert "cannot name a table" in done.stderr


def test_layers(pmuscope, config):
    name = "LONGEST_LAT_CACHE.MISS"
    assert config(name) == 0x412e
    packaged = Path(os.environ["XDG_DATA_DIRS"], "pmuscope")
    pmuscope("tables", "add", "--into", packaged, write("p.json", [event(name, 1)]))
    assert config(name) == 1 and installed(pmuscope)["p"]["layer"] == "packaged"
    (packaged / "p.sources").unlink()
    assert config(name) == 1
    pmuscope("tables", "add", perf_tree("added", [event(name, 2)]))
    assert config(name) == 2
    assert config(name, perf_tree("run", [event(name, 3)])) == 3
    assert config(name, "run", perf_tree("later", [event(name, 4)])) == 4


def test_a_package_builds_the_same_each_time(pmuscope):
    perf_tree("t", [event("A", 1)])
    for folder in "12":
        pmuscope("tables", "add", "--into", folder, "t")
    for name in ("t.index", "t.sources"):
        assert Path("1", name).read_bytes() == Path("2", name).read_bytes()


@pytest.mark.parametrize("order", [("kernel", "intel"), ("intel", "kernel")])
def test_the_vendor_wins_on_events_and_the_kernel_on_metrics(pmuscope, machines, config, order):
    perf_tree("kernel", [event("WIDGET", 1), {"MetricName": "m", "MetricExpr": "WIDGET * 2"}])
    intel_tree("intel", [event("WIDGET", 2)], [{"MetricName": "m", "Formula": "3"}])
    pmuscope("tables", "add", *order)
    assert config("widget") == 2
    assert metrics(pmuscope, machines / "spr")["m"]["expression"] == "WIDGET * 2"
    report = pmuscope("tables", "lint").stdout
    assert "WIDGET is event=0x1 here, but event=0x2 in intel/X/events/x_core.json" in report
    assert "m has another formula in kernel/x86/model/events.json" in report


@pytest.mark.parametrize("damage", [
    lambda path: path.unlink(),
    lambda path: path.write_bytes(b""),
    lambda path: path.write_bytes(path.read_bytes()[:-8]),
    lambda path: path.write_bytes(path.read_bytes()[:8] + b"\xff" + path.read_bytes()[9:]),
    lambda path: shutil.copy(path.with_name("other.index"), path),
], ids=["absent", "empty", "cut", "other version", "other sources"])
def test_an_index_is_rebuilt_from_its_sources(pmuscope, config, store, damage):
    pmuscope("tables", "add", write("other.json", [event("B", 2)]),
             write("t.json", [event("A", 1)]))
    whole = (store / "t.index").read_bytes()
    damage(store / "t.index")
    assert config("a") == 1
    assert (store / "t.index").read_bytes() == whole


def test_an_altered_row_is_never_counted(pmuscope, machines, config, store):
    pmuscope("tables", "add", write("t.json", [event("A", 0x11)]))
    index = store / "t.index"
    index.write_bytes(index.read_bytes().replace(b"event=0x11", b"event=0x13"))
    assert "damaged" in pmuscope("encode", "--machine", machines / "spr", "a", status=1).stderr
    pmuscope("tables", "list")
    assert config("a") == 0x11


def test_damaged_sources_are_named_and_can_be_removed(pmuscope, machines, store):
    pmuscope("tables", "add", write("t.json", [event("A", 1)]))
    for file in store.iterdir():
        file.write_bytes(b"rubbish")
    assert "table 't'" in pmuscope("encode", "--machine", machines / "spr", "a", status=1).stderr
    assert "damaged" in installed(pmuscope)["t"]["error"]
    pmuscope("tables", "remove", "t")
    assert not list(store.iterdir())


def has_open_file_in(pid, folder):
    try:
        return any(folder in fd.readlink().parents for fd in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


def test_a_killed_import_leaves_a_whole_table(pmuscope, config, store):
    pmuscope("tables", "add", write("t.json", many(1)))
    for code in range(2, 8):
        before = config("widget")
        write("t.json", many(code))
        with subprocess.Popen([pmuscope.path, "tables", "add", "t.json"]) as adding:
            while adding.poll() is None and not has_open_file_in(adding.pid, store):
                pass
            time.sleep(0.002 * (code - 2))
            adding.send_signal(signal.SIGKILL)
        assert config("widget") in (before, code) and config("filler_19999") == 19999 % 256
    pmuscope("tables", "add", "t.json")
    assert {file.name for file in store.iterdir() if file.stat().st_size} == {"t.index",
                                                                              "t.sources"}


def test_an_import_without_room_leaves_the_old_table(pmuscope, config, store):
    pmuscope("tables", "add", write("t.json", [event("WIDGET", 1)]))
    done = pmuscope("tables", "add", write("t.json", many(2)), status=1,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (65536, 65536)))
    assert "cannot write" in done.stderr
    assert config("widget") == 1
    assert {file.name for file in store.iterdir()} == {"t.index", "t.sources"}


def test_racing_imports_all_arrive(pmuscope, config):
    pmuscope("tables", "add", "--name", "shared", write("first.json", [event("WIDGET", 9)]))
    commands = [[write(f"{i}/t.json", [event(f"OWN_{i}", i)])] for i in range(1, 5)]
    commands += [["--name", "shared", write(f"{i}.json", many(i, 3000))] for i in range(1, 5)]
    racers = [subprocess.Popen([pmuscope.path, "tables", "add", *words]) for words in commands]
    while any(racer.poll() is None for racer in racers):
        assert config("widget") in (1, 2, 3, 4, 9)
    assert [racer.returncode for racer in racers] == [0] * 8
    assert [config(f"own_{i}") for i in range(1, 5)] == [1, 2, 3, 4]
    assert config("widget") in (1, 2, 3, 4)


@pytest.mark.parametrize("compression", ["", "gz", "xz"])
def test_a_tarball_of_the_kernel(pmuscope, config, compression, tmp_path, monkeypatch):
    perf_tree("linux/tools/perf/pmu-events/arch", [event("WIDGET", 7)])
    write("linux/tools/testing/other.json", [event("STRAY", 1)])
    with tarfile.open("a:b $(x).data", f"w:{compression}") as tar:
        tar.add("linux")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    assert config("widget", "a:b $(x).data") == 7
    pmuscope("tables", "add", "a:b $(x).data")
    assert (config("widget"), config("stray")) == (7, None)
    assert not list((tmp_path / "scratch").iterdir())


def test_links_in_a_tarball_are_not_followed(pmuscope, config):
    write("in/t.json", [event("A", 1)])
    Path("in/link.json").symlink_to(write("outside.json", [event("B", 2)]).resolve())
    with tarfile.open("t.tar", "w") as tar:
        tar.add("in")
    assert (config("a", "t.tar"), config("b", "t.tar")) == (1, None)


@pytest.mark.parametrize("content, words", [
    (b"", "holds no table"), (b"hello", "holds no table"), (b"[]", "holds no table"),
    (b"\x1f\x8bnot gzip", "cannot unpack"), (b"bplist00" + bytes(40), "damaged"),
    ('[{"EventName": "A"}]'.encode("utf-16"), "UTF-16"), (b"[" * 100000, "no usable table"),
])
def test_what_is_no_table_is_refused(pmuscope, content, words):
    assert words in pmuscope("tables", "add", write("t.json", content), status=1).stderr
    assert not installed(pmuscope)


def test_a_folder_that_links_to_itself(config):
    write("t/a.json", [event("A", 1)])
    Path("t/again").symlink_to(".")
    assert config("a", "t") == 1


def test_the_advice_ends_once_the_table_is_there(pmuscope, machines):
    encode = ["encode", "--machine", machines / "spr", "nothing.known"]
    assert "tables update" in pmuscope(*encode, status=1).stderr
    pmuscope("tables", "add", perf_tree("t", [event("A", 1)]))
    assert "tables update" not in pmuscope(*encode, status=1).stderr


def commit(folder):
    if not shutil.which("git"):
        pytest.skip("git is not installed")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-q"], ["config", "uploadpack.allowFilter", "true"], ["add", "-A"],
                  [*identity, "commit", "-qm", "Tables"]):
        subprocess.run(["git", "-C", folder, *words], check=True)
    return Path(folder).resolve().as_uri()


def vendor_repositories():
    """Laid out like Intel's and Arm's, whose tools have test data that looks like tables."""
    intel_tree("perfmon", [event("GADGET", 5), event("BROKEN", 0, UMask="x")])
    write("perfmon/scripts/config/platform_config.json", [{"Name": "Some Lake"}] * 50)
    write("perfmon/scripts/ci/test_data/mapfile.csv", "GenuineIntel-6-8F,V1,/absent.json,core\n")
    write("perfmon/scripts/perf/events.json", [event("STRAY", 1)])
    for path, name in (("data/pmu/cpu/neoverse/n2.json", "SPECIFIED"),
                       ("tools/topdown_tool/tests/fixtures/n2.json", "STRAY")):
        write(f"telemetry-solution/{path}", {
            "product_configuration": {"implementer": "0x41", "part_num": "0xd49"},
            "events": {name: {"code": "0x77"}}, "metrics": {}})
    return "perfmon", "telemetry-solution"


@pytest.mark.parametrize("fetched", [True, False])
def test_a_vendor_s_test_data_is_no_table(pmuscope, machines, config, fetched):
    intel, arm = vendor_repositories()
    done = (pmuscope("tables", "update", "--from", commit(intel), "--from", commit(arm)) if fetched
            else pmuscope("tables", "add", intel, arm))
    assert done.stdout.splitlines() == ["added perfmon: 1 event and 0 metrics",
                                        "added telemetry-solution: 1 event and 0 metrics"]
    assert (config("gadget"), config("stray")) == (5, None)
    assert list(opens(pmuscope, machines / "yitian", "specified").values()) == [0x77]
    (problem,) = [line for line in done.stderr.splitlines()
                  if line.startswith("pmuscope:") and "fetching" not in line
                  and "other processors" not in line]
    assert ("'pmuscope tables lint perfmon' says why" if fetched else "BROKEN") in problem
    assert "BROKEN" in pmuscope("tables", "lint", "perfmon", status=1, cwd="/").stdout


def test_update_fetches_from_the_kernel_intel_and_arm(pmuscope, monkeypatch):
    """Git is told to take each address from a local folder, and to use nothing but files."""
    perf_tree("linux/tools/perf/pmu-events/arch", [event("WIDGET", 1)])
    intel, arm = vendor_repositories()
    stand_ins = {"https://github.com/torvalds/linux.git": "linux",
                 "https://github.com/intel/perfmon.git": intel,
                 "https://git.gitlab.arm.com/telemetry-solution/telemetry-solution.git": arm}
    write("gitconfig", "".join(f'[url "{commit(folder)}"]\ninsteadOf = {url}\n'
                               for url, folder in stand_ins.items()))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(Path("gitconfig").resolve()))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    pmuscope("tables", "update")
    assert {name: table["source"] for name, table in installed(pmuscope).items()
            if name in stand_ins.values()} == {name: url for url, name in stand_ins.items()}


def test_update_from_git(pmuscope, config):
    arch = "repository/tools/perf/pmu-events/arch"
    perf_tree(arch, [event("WIDGET", 1), event("GONE", 1)])
    write("repository/other.json", [event("STRAY", 1)])
    intel_tree("perfmon", [event("GADGET", 5)])
    done = pmuscope("tables", "update", "--from", commit("repository"), "--from", commit("perfmon"))
    assert "Receiving objects" in done.stderr
    assert [config(name) for name in ("widget", "gadget", "stray")] == [1, 5, None]
    perf_tree(arch, [event("WIDGET", 2)])
    url = commit("repository")
    pmuscope("tables", "update", "--from", url)
    assert (config("widget"), config("gone")) == (2, None)
    assert installed(pmuscope)["linux"]["source"] == url
    pmuscope("tables", "add", "--name", "perfmon", write("own.json", [event("OWN", 3)]))
    pmuscope("tables", "update", "--from", Path("perfmon").resolve().as_uri())
    assert (config("own"), config("gadget")) == (3, 5)
    assert "cannot fetch" in pmuscope("tables", "update", "--from", url + "-absent",
                                      status=1).stderr
    assert config("widget") == 2
