"""Every command that runs a workload treats signals and exit statuses alike."""
import contextlib
import fcntl
import os
import pty
import shlex
import signal
import subprocess
import termios
from pathlib import Path

import pytest
from counting import wait_until

TOOLS = {
    "stat": ["stat", "-e", "page-faults", "-o", "out"],
    "repeats": ["stat", "-e", "page-faults", "-r", "3", "-o", "out"],
    "record": ["record", "-q", "-N", "-e", "cpu-clock:u", "-o", "out"],
    "compare": ["compare", "-r", "2", "-o", "out"],
}
each_tool = pytest.mark.parametrize("tool", TOOLS)


@pytest.fixture
def launch(pmuscope):
    """Starts a tool on a command that makes the file `up`, in a session that is killed at last."""
    started = []

    def start(tool, *command, **options):
        words = list(map(str, command))
        words = [shlex.join(words), "true"] if tool == "compare" else words
        started.append(subprocess.Popen([pmuscope.path, *TOOLS[tool], *words], text=True,
                                        stderr=subprocess.PIPE, start_new_session=True, **options))
        wait_until(Path("up").exists, "the command runs")
        return started[-1]
    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def script(text):
    Path("job").write_text(text)
    return "sh", "job"


def has_ended(pid_file):
    try:
        return ") Z " in Path(f"/proc/{int(Path(pid_file).read_text())}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def ignoring(number):
    return lambda: signal.signal(number, signal.SIG_IGN)


def status_after_shutdown(tool, number):
    """Runs that were left undone are no success."""
    return 128 + number if tool in ("repeats", "compare") else 0


@each_tool
def test_ctrl_c_reaches_the_command_once_and_lets_it_finish(launch, workload, tool):
    keyboard, terminal = pty.openpty()
    process = launch(tool, workload("graceful.c"), int(signal.SIGINT), stdin=terminal,
                     preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
    os.write(keyboard, b"\x03")
    wait_until(Path("stopping").exists, "the command shuts down")
    if tool != "compare":
        assert "Ctrl-C again" in process.stderr.readline()
    Path("may-end").touch()
    assert process.wait(60) == status_after_shutdown(tool, signal.SIGINT)
    assert Path("saved").read_text() == "1"
    assert Path("out").exists() == (tool != "compare")
    os.close(keyboard)
    os.close(terminal)


@each_tool
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_sigterm_ends_the_command_and_its_children(launch, tool, number):
    process = launch(tool, *script("echo $$ >shell; sleep 100 & echo $! >child; : >up; wait"))
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    assert has_ended("shell")
    wait_until(lambda: has_ended("child"), "the shell's child ends")


@pytest.mark.parametrize("tool", ["stat", "record"])
def test_results_do_not_wait_for_a_long_shutdown_after_sigterm(launch, workload, tool):
    process = launch(tool, workload("graceful.c"), int(signal.SIGTERM))
    process.terminate()
    assert "waiting for" in process.stderr.readline()
    wait_until(Path("out").exists, "the results are written")
    Path("may-end").touch()
    assert (process.wait(60), Path("saved").read_text()) == (0, "1")


@each_tool
def test_a_command_that_ignores_sigterm_is_killed(launch, tool):
    process = launch(tool, *script("trap '' TERM; : >up; exec sleep 100"))
    process.terminate()
    assert process.wait(60) == 128 + (signal.SIGTERM if tool == "compare" else signal.SIGKILL)
    assert "ignores SIGTERM" in process.stderr.readline()


def test_a_timeout_holds_for_a_command_that_ignores_sigterm(pmuscope):
    done = pmuscope("stat", "--timeout", 50, "sleep", 100, preexec_fn=ignoring(signal.SIGTERM))
    assert "ignores SIGTERM" in done.stderr


@each_tool
def test_a_background_job_of_a_script_can_be_interrupted(launch, tool):
    process = launch(tool, *script(": >up; exec sleep 100"), preexec_fn=ignoring(signal.SIGINT))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 128 + (signal.SIGINT if tool == "compare" else signal.SIGTERM)


@each_tool
def test_a_hang_up_is_ignored_under_nohup(launch, tool):
    process = launch(tool, *script(": >up; until [ -e may-end ]; do sleep 0.01; done"),
                     preexec_fn=ignoring(signal.SIGHUP))
    process.send_signal(signal.SIGHUP)
    Path("may-end").touch()
    assert process.wait(60) == 0


@each_tool
def test_an_ignored_sigchld_does_no_harm_and_is_passed_on(pmuscope, tool):
    show = ["grep", "SigIgn", "/proc/self/status"]
    options = {"preexec_fn": ignoring(signal.SIGCHLD)}
    words = ["--show-output", " ".join(show), "true"] if tool == "compare" else show
    done = pmuscope(*TOOLS[tool], *words, **options)
    assert subprocess.check_output(show, text=True, **options) in done.stdout + done.stderr
    words, status = (["false", "true"], 2) if tool == "compare" else (["false"], 1)
    pmuscope(*TOOLS[tool], *words, status=status, **options)


@pytest.mark.parametrize("tool", ["stat", "record"])
def test_a_crash_is_named(pmuscope, tool):
    assert "Killed" in pmuscope(*TOOLS[tool], "sh", "-c", "kill -KILL $$", status=137).stderr
