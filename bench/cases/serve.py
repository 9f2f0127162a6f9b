"""Scrapes of `serve`, beside the perf collector of node_exporter with the same software events."""
import http.client
import os
import shutil
import socket
import statistics
import subprocess
import time
from pathlib import Path

from harness import Bench, Cost

EVENTS = "page-faults,context-switches,cpu-migrations,minor-faults,major-faults"


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def scrape(command: list[str], scrapes: int) -> tuple[Cost, Cost]:
    """The median time of a scrape, and the server's CPU time for each."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = subprocess.Popen([*command[:-1], f"{command[-1]}=127.0.0.1:{port}"],
                              stderr=subprocess.DEVNULL)
    try:
        time.sleep(1)
        connection = http.client.HTTPConnection("127.0.0.1", port)
        times, before = [], cpu_seconds(server.pid)
        for _ in range(scrapes):
            began = time.perf_counter()
            connection.request("GET", "/metrics")
            body = connection.getresponse().read()
            times.append(time.perf_counter() - began)
        if b"faults" not in body:
            raise RuntimeError(f"{command[0]} exposes no counts")
        pages = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
        return (Cost(statistics.median(times)),
                Cost((cpu_seconds(server.pid) - before) / scrapes,
                     pages * os.sysconf("SC_PAGESIZE") / 2**20))
    finally:
        server.kill()
        server.wait()


def run(bench: Bench) -> None:
    if os.geteuid() != 0:
        bench.skip("`serve`", "needs root")
        return
    scrapes = 300 if bench.quick else 5000
    ours = scrape([str(bench.pmuscope), "serve", "-A", "-e", EVENTS, "--listen"], scrapes)
    peer = shutil.which("prometheus-node-exporter")
    theirs = scrape([peer, "--collector.disable-defaults", "--collector.perf",
                     "--web.disable-exporter-metrics", "--web.listen-address"],
                    scrapes) if peer else None
    for index, work in enumerate(["`serve -A`: a scrape, wall", "`serve -A`: a scrape, CPU"]):
        bench.show(work, ours[index], {"node_exporter": theirs[index]} if theirs else {})
