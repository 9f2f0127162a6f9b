"""Writes a recording of chosen stacks. The functions are named by a JIT map, read with --symfs."""
from dataclasses import dataclass
from pathlib import Path

from perfdata import CONTEXT_USER, PID, USUAL, Event, Recording

CODE, FUNCTION_SIZE = 0x7000_0000, 0x100
CLOCK, PAGE_FAULTS = 0, 2
FIRST_SECOND = 100


@dataclass
class Sample:
    stack: list  # outermost first: names, or bare addresses
    period: int = 1
    comm: str = "app"
    pid: int = PID
    tid: int = PID
    cpu: int = 0
    event: int = CLOCK


def plant(samples, path="perf.data"):
    """Takes a sample each millisecond. Returns the options that read the recording."""
    root = Path(f"{path}.root")
    (root / "tmp").mkdir(parents=True, exist_ok=True)
    names = sorted({name for sample in samples for name in sample.stack if isinstance(name, str)})
    starts = {name: CODE + i * FUNCTION_SIZE for i, name in enumerate(names)}
    events = sorted({sample.event for sample in samples} or {CLOCK})
    recording = Recording([Event(fields=(*USUAL, "chain"), config=event) for event in events])
    for pid, tid, comm in sorted({(each.pid, each.tid, each.comm) for each in samples}):
        recording.comm(comm, (pid, tid))
    listing = "".join(f"{start:x} {FUNCTION_SIZE:x} {name}\n" for name, start in starts.items())
    for pid in {sample.pid for sample in samples}:
        (root / f"tmp/perf-{pid}.map").write_bytes(listing.encode(errors="surrogateescape"))
        recording.mmap("//anon", CODE, CODE, pid=pid)
    for i, sample in enumerate(samples):
        chain = [starts[name] + 16 + i % 4 if name in starts else name
                 for name in reversed(sample.stack)]
        recording.sample(events.index(sample.event), ip=chain[0], task=(sample.pid, sample.tid),
                         time=FIRST_SECOND * 10**9 + i * 10**6, cpu=sample.cpu,
                         period=sample.period, chain=[CONTEXT_USER, *chain])
    recording.write(path, pipe=True)
    return ["-i", path, "--symfs", root]


def stacks(counts, **fields):
    """Samples from {"main;work": 3}."""
    return [Sample(stack.split(";"), **fields) for stack, count in counts.items()
            for _ in range(count)]


def random_samples(rng, count, names=8, deepest=12):
    """Few names, so that stacks share their parts and recurse."""
    return [Sample([f"f{rng.randrange(names)}" for _ in range(rng.randint(1, deepest))],
                   period=rng.randint(1, 1000)) for _ in range(count)]
