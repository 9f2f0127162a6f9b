"""Memory recordings with known truth, in the style of Sapphire Rapids. The latencies are made up.

usage: planted_memory.py PROGRAM OUT SAMPLES, with PROGRAM built from workloads/shared_lines.c
"""
import random
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

from perfdata import PID, ROUND, USUAL, Event, Recording

HEAP, HEAP_LINES, CPUS = 0x7f00_0000_0000, 1 << 20, 16
BY_DATA, BY_ADDRESS = 2, 4
MEMORY_FIELDS = (*USUAL, "addr", "latencies", "data_src", "phys_addr")
# Each level's old bits, number, snoop and remote bit, as Linux gives them, and its least latency.
LEVELS = {
    "L1": (0x0a, 1, 2, 0, 5), "LFB": (0x12, 12, 2, 0, 40), "L2": (0x22, 2, 2, 0, 16),
    "L3": (0x42, 3, 2, 0, 90), "local HITM": (0x42, 3, 16, 0, 140),
    "remote HITM": (0x02, 11, 16, 1, 380), "local DRAM": (0x82, 13, 4, 0, 260),
    "remote DRAM": (0x02, 13, 2, 1, 450), "L1 miss": (0x0c, 1, 1, 0, 100),
}
CONTENDED = ["local HITM"] * 4 + ["remote HITM"] * 2 + ["LFB"] + ["L1"] * 3
STREAMING = ["L1", "LFB", "LFB", "L2", "L3", "L3", "remote DRAM"] + ["local DRAM"] * 3
TOTALS = {"local HITM": "local_hitm", "remote HITM": "remote_hitm", "local DRAM": "local_dram",
          "remote DRAM": "remote_dram"}


def data_source(level, store=False, locked=False, blocked=1):
    bits, number, snoop, remote, _ = LEVELS[level]
    return ((4 if store else 2) | bits << 5 | snoop << 19 | 2 * locked << 24 | 0x1a << 26
            | number << 33 | remote << 37 | blocked << 40)


class Planted(Recording):
    """One process with a thread on each CPU. `at` has the address of each symbol."""

    def __init__(self, program, base=0, data_maps=True):
        super().__init__([Event("cpu/mem-loads,ldlat=30/P", MEMORY_FIELDS, 4, 0x1cd),
                          Event("cpu/mem-stores/P", MEMORY_FIELDS, 4, 0x2cd)], ("0-7", "8-15"))
        self.truth, self.latencies, self.time = Counter(), {}, 10**9
        listing = subprocess.check_output(["nm", "--defined-only", program], text=True)
        self.at = {name: base + int(address, 16)
                   for address, _, name in map(str.split, listing.splitlines())}
        self.comm("memwork", execs=True)
        self.map_program(program, base, data_maps)
        if data_maps:
            self.mmap("//anon", HEAP, HEAP_LINES * 64, code=False)
        for cpu in range(1, CPUS):
            self.fork((PID, PID + cpu))

    def map_program(self, program, base, data_maps):
        image = Path(program).read_bytes()
        table, count = struct.unpack_from("<Q16xH", image, 32)
        for i in range(count):
            kind, flags, offset, address, _, stored, size = struct.unpack_from(
                "<IIQQQQQ", image, table + 56 * i)
            start, middle, end = (base + (each & ~4095) for each in (
                address, address + stored + 4095, address + size + 4095))
            if kind == 1 and (flags & 1 or data_maps):
                self.mmap(program, start, middle - start, offset & ~4095, code=flags & 1, inode=7)
            if kind == 1 and end > middle and data_maps:
                self.mmap("//anon", middle, end - middle, code=False)

    def access(self, cpu, function, address, level="L1", store=False, extra=0, task=None, times=1,
               **flags):
        latency = LEVELS[level][4] + extra
        for _ in range(times):
            self.time += 1000
            self.sample(store, ip=self.at[function] + 8, task=task or (PID, PID + cpu),
                        time=self.time, addr=address, cpu=cpu, latencies=(latency, latency + 3),
                        data_src=data_source(level, store, **flags), phys_addr=address % 2**36)
        self.truth["stores" if store else "loads"] += times
        if not store:
            self.latencies.setdefault(level, []).extend([latency] * times)
            self.truth["load_latency"] += latency * times
            self.truth[TOTALS.get(level)] += times
            self.truth[{BY_DATA: "blocked_data", BY_ADDRESS: "blocked_address"}.get(
                flags.get("blocked"))] += times

    def random_access(self, rng, cpu, contended):
        kind, store, at = rng.random(), rng.random() < 0.25, self.at
        level = "L1 miss" if store else rng.choice(contended if kind < 0.15 else STREAMING)
        extra = int(rng.random() * rng.random() * 100)
        if kind < 0.10:
            self.access(cpu, "bump_own_counter", at["false_shared"] + 4 * cpu, level, store, extra)
        elif kind < 0.15:
            self.access(cpu, "take_lock", at["true_shared"], level, store, extra, locked=True)
        elif kind < 0.55:
            line = rng.randrange(HEAP_LINES)
            self.access(cpu, "scan_heap", HEAP + 64 * line, level, store, extra)
        elif kind < 0.90:
            self.access(cpu, "read_table", at["table"] + 8 * rng.randrange(4096))
        elif kind < 0.96:
            self.access(cpu, "forward_store", at["scratch"] + 64 * cpu, blocked=BY_DATA)
        else:
            self.access(cpu, "alias_load", at["scratch"] + 64 * cpu + 8, blocked=BY_ADDRESS)

    def random_round(self, rng, samples, contended=CONTENDED):
        """The CPUs' buffers follow one another, and cover the same time."""
        start = self.time
        for cpu in range(CPUS):
            self.time = start + cpu
            for _ in range(samples // CPUS):
                self.random_access(rng, cpu, contended)
        self.add(ROUND)
        return self


def main(program, path, samples):
    planted, rng, round_size = Planted(program), random.Random(1), 20_000
    with open(path, "wb") as out:
        start = out.write(planted.file_start(0))
        for _ in range(int(samples) // round_size):
            out.writelines(planted.random_round(rng, round_size).records)
            planted.records, planted.latencies = [], {}
        end = out.tell()
        out.write(planted.file_end(end))
        out.seek(0)
        out.write(planted.file_start(end - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
