import shutil
import socket

import pytest

CPU = "sys/devices/system/cpu"


def contents(folder):
    return {str(file.relative_to(folder)): file.read_text()
            for file in folder.rglob("*") if file.is_file()}


def test_a_snapshot_answers_as_the_host_does(pmuscope, tmp_path):
    pmuscope("snapshot", "here")
    for command in (["list", "sw", "hw", "cache", "pmu", "metrics", "pmus"],
                    ["encode", "cycles", "cs", "r11"], ["plan", "-e", "cycles,cs"]):
        assert pmuscope.json(*command, "--machine", "here") == pmuscope.json(*command)
    assert socket.gethostname() not in contents(tmp_path / "here").values()


def test_tracepoints_are_captured(pmuscope, tracepoints):
    pmuscope("snapshot", "-o", "here")
    command = ["encode", "syscalls:sys_enter_wri*"]
    assert pmuscope.json(*command, "--machine", "here") == pmuscope.json(*command)


@pytest.mark.parametrize("model", ["adl", "m1", "yitian"])
def test_nothing_of_a_model_is_lost(pmuscope, machines, tmp_path, model):
    pmuscope("snapshot", "--machine", machines / model, "copy")
    copy = contents(tmp_path / "copy")
    for path, text in contents(machines / model).items():
        if path.startswith("sys/devices/platform/"):
            # A snapshot has no links: it puts the device inside its PMU's folder.
            die, _, rest = path.partition(":0")[2].partition("/")
            inside = rest if "/" in rest else f"arm_cmn_{die}/device/{rest}"
            path = f"sys/bus/event_source/devices/{inside}"
        if not path.endswith("mux_interval_ms"):
            assert copy[path].strip() == text.strip()


def test_nothing_private_is_kept(pmuscope, machines, tmp_path):
    shutil.copytree(machines / "m1", "source")
    tracing = "sys/kernel/tracing"
    for path, text in {
        f"{CPU}/cpu0/topology/ppin": "secret", "proc/version": "secret", "proc/cmdline": "secret",
        "proc/sys/kernel/hostname": "secret", "proc/cpuinfo": "processor\t: 0\nSerial\t: secret\n",
        "sys/bus/event_source/devices/apple_icestorm_pmu/device/serial": "secret",
        f"{tracing}/dynamic_events": "p:probe_app/secret /srv/app:0x10\n",
        f"{tracing}/events/probe_app/secret/id": "9", f"{tracing}/events/irq/softirq/id": "8",
    }.items():
        (tmp_path / "source" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "source" / path).write_text(text)
    pmuscope("snapshot", "--machine", "source", "copy")
    copy = contents(tmp_path / "copy")
    assert "secret" not in str(copy)
    assert copy[f"{tracing}/events/irq/softirq/id"] == "8\n"


def test_a_pmus_node_is_that_of_the_device_it_lies_in(pmuscope, tmp_path):
    device, pmus = tmp_path / "source/sys/devices/platform/mesh", "sys/bus/event_source/devices"
    (device / "arm_cmn_0").mkdir(parents=True)
    (device / "arm_cmn_0/type").write_text("13\n")
    (device / "numa_node").write_text("1\n")
    (tmp_path / "source" / pmus).mkdir(parents=True)
    (tmp_path / "source" / pmus / "arm_cmn_0").symlink_to(device / "arm_cmn_0")
    pmuscope("snapshot", "--machine", "source", "copy")
    assert contents(tmp_path / "copy")[f"{pmus}/arm_cmn_0/device/numa_node"] == "1\n"


def test_nothing_is_overwritten(pmuscope, tmp_path):
    (tmp_path / "full").mkdir()
    (tmp_path / "full/notes").write_text("mine")
    assert "not empty" in pmuscope("snapshot", "full", status=1).stderr
    assert contents(tmp_path / "full") == {"notes": "mine"}


def test_a_folder_that_is_no_machine_is_refused(pmuscope):
    assert "not a machine" in pmuscope("list", "--machine", ".", status=1).stderr
    assert "No such file" in pmuscope("list", "--machine", "missing", status=1).stderr
