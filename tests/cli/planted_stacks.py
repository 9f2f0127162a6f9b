"""Writes a recording of chosen stacks. The functions are named by a JIT map, read with --symfs."""
import struct
from dataclasses import dataclass
from pathlib import Path

CODE, FUNCTION_SIZE = 0x7000_0000, 0x100
CLOCK, PAGE_FAULTS = 0, 2
MMAP, COMM, SAMPLE, HEADER_ATTR = 1, 3, 9, 64
USER, CONTEXT_USER = 2, 2**64 - 512
IP_TID_TIME_CHAIN_ID_CPU_PERIOD = 0x1e7
FIRST_SECOND = 100


@dataclass
class Sample:
    stack: list  # outermost first: names, or bare addresses
    period: int = 1
    comm: str = "app"
    pid: int = 4_200_000
    tid: int = 4_200_000
    cpu: int = 0
    event: int = CLOCK


def record(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, USER, 8 + len(body)) + body


def raw(name):
    return name.encode(errors="surrogateescape")


def plant(samples, path="perf.data"):
    """Takes a sample each millisecond. Returns the options that read the recording."""
    root = Path(f"{path}.root")
    (root / "tmp").mkdir(parents=True, exist_ok=True)
    names = sorted({name for sample in samples for name in sample.stack if isinstance(name, str)})
    starts = {name: CODE + i * FUNCTION_SIZE for i, name in enumerate(names)}
    records = [b"PERFILE2" + struct.pack("<Q", 16)]
    for event in sorted({sample.event for sample in samples} or {CLOCK}):
        attr = struct.pack("<IIQQQ", 1, 64, event, 1, IP_TID_TIME_CHAIN_ID_CPU_PERIOD)
        records.append(record(HEADER_ATTR, attr.ljust(64, b"\0") + struct.pack("<Q", event + 1)))
    for pid, tid, comm in sorted({(each.pid, each.tid, each.comm) for each in samples}):
        records.append(record(COMM, struct.pack("<II", pid, tid) + raw(comm) + b"\0"))
    for pid in {sample.pid for sample in samples}:
        (root / f"tmp/perf-{pid}.map").write_bytes(b"".join(
            b"%x %x %s\n" % (start, FUNCTION_SIZE, raw(name)) for name, start in starts.items()))
        records.append(record(MMAP, struct.pack("<IIQQQ", pid, pid, CODE, CODE, 0) + b"//anon\0"))
    for i, sample in enumerate(samples):
        chain = [starts[name] + 16 + i % 4 if name in starts else name
                 for name in reversed(sample.stack)]
        records.append(record(SAMPLE, struct.pack(
            f"<QIIQQQQQQ{len(chain)}Q", chain[0], sample.pid, sample.tid,
            FIRST_SECOND * 10**9 + i * 10**6, sample.event + 1, sample.cpu, sample.period,
            len(chain) + 1, CONTEXT_USER, *chain)))
    Path(path).write_bytes(b"".join(records))
    return ["-i", path, "--symfs", root]


def stacks(counts, **fields):
    """Samples from {"main;work": 3}."""
    return [Sample(stack.split(";"), **fields) for stack, count in counts.items()
            for _ in range(count)]


def random_samples(rng, count, names=8, deepest=12):
    """Few names, so that stacks share their parts and recurse."""
    return [Sample([f"f{rng.randrange(names)}" for _ in range(rng.randint(1, deepest))],
                   period=rng.randint(1, 1000)) for _ in range(count)]
