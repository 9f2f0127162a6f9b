"""`profile`: from a command to one screen and a page."""
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import sampling
from conftest import ROOT, folder_from_environment
from sampling import need, running
from test_runtimes import remove_files_of_runtimes

sampler = sampling.sampler
SHOW = ["sh", "-c", 'echo "[$NODE_OPTIONS|$PYTHONPERFSUPPORT|$DOTNET_PerfMapEnabled]"']


def test_one_screen_says_where_the_time_goes(sampler, privileged, workload):
    done = sampler("profile", "--", workload("waiting.c"), "server")
    lines = done.stdout.splitlines()[1:]
    assert len(lines) <= 24
    screen = "\n".join(lines)
    assert re.search(r"4 threads spent [\d.]+ m?s: .*\block \d", screen, re.S)
    assert re.search(r"Running .*\n.*% +compute +waiting\n", screen)
    assert re.search(r"% +sleep +ask_backend +serve\n", screen)
    assert not re.search(r"% +child .*\n.*%", screen)
    samples = sampler.json("report")["events"][0]["samples"]
    assert re.search(rf"wrote {samples} samples and \d+ waits", done.stderr)
    source = (ROOT / "tests/workloads/waiting.c").read_text().splitlines()
    number = int(re.search(r"Hottest line: waiting.c:(\d+) in compute", screen)[1])
    assert lines[-1].strip() == source[number - 1].strip()
    assert "wrote profile.html" in done.stderr
    assert "Profile of waiting" in Path("profile.html").read_text()
    assert sampler.json("report", "--wall")["states"]["lock"] > 0


def test_a_running_process_gets_files_of_the_users_choice(sampler, workload):
    with running(workload("waiting.c"), "stuck") as process:
        process.stdout.readline()
        done = sampler("profile", "-p", process.pid, "-o", "mine.data", "--html", "mine.html",
                       "sleep", 0.3)
    assert "1 thread spent" in done.stdout and "1 idle thread" in done.stdout
    assert "--no-env" not in done.stderr
    assert sorted(path.name for path in Path().glob("*.*")) == ["mine.data", "mine.html"]


@pytest.mark.parametrize("options, included", [([], True), (["-i"], False)])
def test_a_running_server_includes_the_children_that_it_has(sampler, workload, options, included):
    with running("timeout", "--foreground", "10", workload("waiting.c"), "stuck") as process:
        process.stdout.readline()
        done = sampler("profile", *options, "-p", process.pid, "sleep", 0.3)
        process.terminate()
        process.wait()
    assert ("ask_backend" in done.stdout) == included
    assert ("also recording 1 child process;" in done.stderr) == included


def test_the_shell_that_runs_profile_can_be_watched(sampler):
    script = f"'{sampler.path}' profile -p $$ 2>&1 | cat >&2 & sleep 0.5"
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, timeout=60)
    assert "wrote profile.html" in done.stderr or "there is no process" in done.stderr


def test_children_beyond_the_limit_on_descriptors_are_left_out(sampler):
    script = "for _ in $(seq 100); do cat <&3 & done; echo; wait"
    with subprocess.Popen(["sh", "-c", "exec 3<&0;" + script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        limit = f"--nofile={128 + 64 * os.cpu_count()}"
        done = subprocess.run(["prlimit", limit, sampler.path, "profile", "-p", str(shell.pid),
                               "true"], capture_output=True, text=True, check=True)
    included, left_out = map(int, re.findall(r"(\d+) child process", done.stderr))
    assert included + left_out == 100


def test_runtimes_are_told_to_name_their_code_unless_that_is_refused(sampler, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", "--mine")
    monkeypatch.setenv("DOTNET_PerfMapEnabled", "3")
    monkeypatch.delenv("PYTHONPERFSUPPORT", raising=False)
    done = sampler("profile", *SHOW)
    assert "[--perf-basic-prof --interpreted-frames-native-stack --mine|1|3]" in done.stdout
    assert "so that any Node, Java or Python names its code" in done.stderr
    done = sampler("profile", "--no-env", *SHOW)
    assert "[--mine||3]" in done.stdout and "--no-env" not in done.stderr


def test_node_names_its_code_and_leaves_no_log(sampler):
    need("node")
    theirs = Path("isolate-0x1-1-v8.log")
    theirs.write_text("v8-version,1\n")
    done = sampler("profile", "node", "-p", "function spin() { for (let i = 0; i < 2e8; i++); }"
                   "spin(), process.pid")
    os.unlink(f"/tmp/perf-{done.stdout.split()[0]}.map")
    assert re.search(r"% +(JS|LazyCompile):.spin", done.stdout)
    assert list(Path().glob("*.log")) == [theirs]


def test_a_java_program_is_not_buried_under_its_runtime(sampler, privileged):
    need("jstat")
    # The machine outlives the recording, so that its memory can be read however late that is.
    done = sampler("profile", "sh", "-c", """touch lines; jstat -class 0 100 >lines 2>&1 &
        echo $!; until [ $(wc -l <lines) -gt 7 ]; do sleep 0.1; done
        echo '1 1 stands for the compiled methods' >/tmp/perf-$!.map""")
    os.kill(int(done.stdout.split()[0]), signal.SIGKILL)
    os.unlink(f"/tmp/perf-{done.stdout.split()[0]}.map")
    assert "CallJavaMain" not in done.stdout
    folded = sampler("flamegraph", "--wall", "--folded").stdout
    assert re.search(r";void sun\.tools\.jstat\.Jstat\.main\(java\.lang\.String\[\]\);.*"
                     r"JStatLogger\.logSamples\(.*, int, int, int, java\.io\.PrintStream\);"
                     r"void java\.lang\.Thread\.sleep\(long\);", folded)
    assert re.search(r"^\[idle threads\];.*;WatcherThread::sleep;", folded, re.M)


def test_go_s_threads_without_a_goroutine_are_idle_unless_they_watch_sockets(sampler, privileged):
    need("go")
    Path("app.go").write_text("""package main
        import ("os"; "syscall"; "time")
        func main() {
            if len(os.Args) == 1 { time.Sleep(300 * time.Millisecond); return }
            kind := syscall.SOCK_STREAM | syscall.SOCK_NONBLOCK
            pair, _ := syscall.Socketpair(syscall.AF_UNIX, kind, 0)
            socket := os.NewFile(uintptr(pair[0]), "socket")
            socket.SetDeadline(time.Now().Add(300 * time.Millisecond))
            socket.Read(make([]byte, 1))
        }""")
    subprocess.run(["go", "build", "app.go"], check=True)
    sampler("profile", "./app")
    states = sampler.json("report", "--wall")["states"]
    assert states["lock"] + states["sleep"] + states["io"] < 0.15e9
    folded = sampler("flamegraph", "--wall", "--folded").stdout
    assert re.search(r"^\[idle threads\];.*runtime\.sysmon", folded, re.M)
    assert "[truncated];runtime.futexsleep" not in folded
    assert "0 threads spent" not in sampler("profile", "./app", "socket").stdout
    assert sampler.json("report", "--wall")["states"]["network"] > 0.15e9


def test_go_s_waits_are_under_the_programs_own_functions(sampler, privileged):
    need("go")
    Path("app.go").write_text("""package main
        import "os/exec"
        //go:noinline
        func runChild() { exec.Command("sleep", "0.3").Run() }
        func main() { runChild() }""")
    subprocess.run(["go", "build", "app.go"], check=True)
    done = sampler("profile", "./app")
    assert re.search(r"child +main\.runChild +main\.main", done.stdout)
    assert "Go's goroutines wait" in done.stderr


def test_threads_that_wait_for_a_result_are_not_idle(sampler, privileged, workload):
    program = workload("futures.cc")
    assert re.search(r"1\.\d+ s .* lock +await_settings", sampler("profile", program).stdout)
    screen = " ".join(sampler("profile", program, "condition").stdout.split())
    assert re.search(r"3 idle threads, with \S+ s of waiting, mostly in await_work\.", screen)


def test_a_wait_is_under_its_function_though_that_was_inlined(sampler, privileged):
    Path("app.cc").write_text("""#include <mutex>\n#include <thread>
        static std::mutex table;
        static void update() {
            std::lock_guard<std::mutex> held(table);
            std::this_thread::sleep_for(std::chrono::milliseconds(5));
        }
        static void serve() { for (int i = 0; i < 20; i++) update(); }
        int main() {
            std::thread first([] { serve(); }), second([] { serve(); });
            first.join(), second.join();
        }""")
    subprocess.run(["c++", "-O2", "-g", "-pthread", "-finline-limit=9999", "app.cc", "-o", "app"],
                   check=True)
    assert b"update" not in subprocess.check_output(["nm", "app"])
    screen = sampler("profile", "./app").stdout
    assert re.search(r"lock +update +serve", screen) and re.search(r"sleep +update +serve", screen)


def test_a_static_c_library_is_not_the_program(sampler, privileged):
    Path("app.c").write_text("""#include <unistd.h>
        __attribute__((noinline)) int nap(void) { return usleep(200000) + 1; }
        int main(void) { return nap() - 1; }""")
    subprocess.run(["cc", "-O1", "-static", "app.c", "-o", "app"], check=True)
    assert re.search(r"sleep +nap +main", sampler("profile", "./app").stdout)


def test_openmps_own_waits_have_a_label(sampler, privileged):
    Path("app.c").write_text("""#include <omp.h>\n#include <unistd.h>
        int main(void) {
        #pragma omp parallel num_threads(2)
            if (!omp_get_thread_num()) usleep(300000);
        }""")
    subprocess.run(["cc", "-fopenmp", "app.c", "-o", "app"], check=True)
    assert "[OpenMP: " in sampler("profile", "env", "OMP_WAIT_POLICY=passive", "./app").stdout


def test_pythons_waits_are_those_of_the_program_or_for_the_gil(sampler, privileged):
    Path("app.py").write_text("""if True:
        import concurrent.futures, sys, time
        def crunch(end):
            while time.monotonic() < end: pass
        def collect(futures): return [future.result() for future in futures]
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            collect([pool.submit(crunch, time.monotonic() + 0.5) for _ in range(3)])
        sys.exit(1)""")
    done = sampler("profile", folder_from_environment("PMUSCOPE_PYTHON"), "app.py", status=1)
    remove_files_of_runtimes(sampler)
    assert re.search(r"lock +\[waiting for the GIL\] +py::crunch", done.stdout)
    assert re.search(r"lock +py::collect:app\.py", done.stdout)
    assert "RecursionError" in done.stderr


def test_processes_that_outlive_the_command_get_a_note(sampler):
    assert "left processes running" in sampler("record", "sh", "-c", "sleep 2 >&- 2>&- &").stderr
    assert "left processes" not in sampler("record", "sh", "-c", "sleep 0.1 | cat").stderr


def test_node_waits_for_a_child_though_it_polls_sockets(sampler, privileged):
    need("node")
    sampler("profile", "-m", "8M", "node", "-e", "child_process.execSync('sleep 0.5')")
    assert sampler.json("report", "--wall")["states"]["network"] < 0.1e9


def test_node_sleeps_until_a_timer(sampler, privileged):
    need("node")
    sampler("profile", "node", "-e", "setTimeout(() => {}, 800)")
    assert sampler.json("report", "--wall")["states"]["sleep"] > 0.7e9


def test_wake_ups_are_given_up_among_many_short_processes(sampler, tracepoints):
    script = "i=0; while [ $((i += 1)) -lt 3000 ]; do (:); done; sleep 0.2; sleep 0.2"
    assert "later waits name no waker" in sampler("profile", "sh", "-c", script).stderr
    lines = sampler("script", "-F", "comm,event", "-G").stdout.splitlines()
    first_sleep = next(at for at, line in enumerate(lines) if line.split()[0] == "sleep")
    assert any("sched_waking" in line for line in lines[:first_sleep])
    assert not any("sched_waking" in line for line in lines[first_sleep:])
    assert sampler.json("report", "--wall")["states"]["sleep"] > 0.39e9


def test_diff_does_not_speak_of_the_events_behind_waits(sampler):
    sampler("record", "-N", "-e", "cpu-clock", "-o", "old", "sh", "-c", "seq 9999999 >/dev/null")
    sampler("profile", "-o", "new", "sh", "-c", "seq 9999999 >/dev/null")
    assert "only in the" not in sampler("diff", "old", "new").stderr


def test_a_function_that_each_process_generates_is_one_row(sampler):
    need("node")
    spin = "node -p 'function spin() { for (let i = 0; i < 2e8; i++); } spin(), process.pid'"
    done = sampler("profile", "sh", "-c", f"{spin}; {spin}")
    for pid in done.stdout.split()[:2]:
        os.unlink(f"/tmp/perf-{pid}.map")
    assert len(re.findall(r"\d% +(?:JS|LazyCompile):\*spin", done.stdout)) == 1


def test_a_long_name_keeps_to_its_column(sampler, workload):
    name = "compute_" + "and_then_some_" * 8
    done = sampler("profile", workload("waiting.c", f"-Dcompute={name}"), "phases")
    title, *rows = done.stdout.partition("  Running")[2].partition("\n\n")[0].splitlines()
    row = next(row for row in rows if "compute_and" in row)
    assert row.rindex("waiting") == len("  Running") + title.index("Object") < 80


def test_a_stripped_program_waits_in_the_call_that_it_made(sampler, privileged, workload):
    done = sampler("profile", workload("waiting.c", "-s"), "states")
    assert re.search(r"% +network +\w*read +waiting\+0x", done.stdout)


def test_the_status_is_the_commands(sampler):
    assert "thread spent" in sampler("profile", "sh", "-c", "exit 3", status=3).stdout
    os.unlink("profile.html")
    sampler("profile", "./absent", status=127)
    assert not os.path.exists("profile.html")


@pytest.mark.parametrize("arguments, cause", [
    ([], "name a command"), (["-o", "-", "true"], "standard output"),
    (["--html", "perf.data", "true"], "the same file")])
def test_mistakes_are_refused_before_anything_runs(pmuscope, arguments, cause):
    assert cause in pmuscope("profile", *arguments, status=2).stderr
