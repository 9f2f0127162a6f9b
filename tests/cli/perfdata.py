"""Writes perf.data files record by record, for tests that need exact or broken contents."""
import struct
from dataclasses import dataclass, field
from pathlib import Path

MMAP, LOST, COMM, EXIT, THROTTLE, FORK, SAMPLE, MMAP2, KSYMBOL = 1, 2, 3, 4, 5, 7, 9, 10, 17
ATTR, AUXTRACE, COMPRESSED, COMPRESSED2 = 64, 71, 81, 83
KERNEL, USER = 1, 2
MISC_EXEC = MISC_DATA = 1 << 13
CONTEXT_KERNEL, CONTEXT_USER = 2**64 - 128, 2**64 - 512
READ_ID, READ_GROUP = 4, 8
CALL_STACK = 1 << 11
PID = 4_200_000
ROUND = struct.pack("<IHH", 68, 0, 8)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def counted(items):
    """A count, then the items: words, or tuples of them."""
    return words(len(items), *(word for item in items
                               for word in (item if isinstance(item, tuple) else [item])))


# A sample's fields in the order that they are written: their bit, default and encoding.
FIELDS = {
    "identifier": (16, None, words),
    "ip": (0, 0, words),
    "task": (1, (PID, PID), lambda ids: struct.pack("<ii", *ids)),
    "time": (2, 0, words),
    "addr": (3, 0, words),
    "cpu": (7, 0, words),
    "period": (8, 1, words),
    "counts": (4, [], counted),
    "chain": (5, [], counted),
    "raw": (10, bytes(4), lambda data: struct.pack("<I", len(data)) + data),
    "branches": (11, [], counted),
    "weight": (14, 0, words),
    "latencies": (24, (0, 0), lambda both: struct.pack("<IHH", *both, 0)),
    "data_src": (15, 0, words),
    "phys_addr": (19, 0, words),
    "future": (40, 0, words),
}
USUAL = ("identifier", "ip", "task", "time", "cpu", "period")


def record(kind, body=b"", misc=0, align=8):
    body += bytes(-len(body) % align)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def name_bytes(name):
    data = name.encode(errors="surrogateescape") + b"\0"
    return data + bytes(-len(data) % 8)


def string(text):
    return struct.pack("<I", len(name_bytes(text))) + name_bytes(text)


def zstd_frame(data, block=1000):
    """A zstd stream of stored blocks, left open as recorders leave theirs."""
    blocks = [data[at:at + block] for at in range(0, len(data), block)]
    return b"\x28\xb5\x2f\xfd\x00\x58" + b"".join(
        (len(each) << 3).to_bytes(3, "little") + each for each in blocks)


@dataclass
class Event:
    name: str = "cpu-clock"
    fields: tuple = USUAL
    kind: int = 1
    config: int = 0
    read_format: int = 0
    branch_type: int = 0
    attr_size: int = 128

    def attr(self):
        sample_id_all = 1 << 18
        sample_type = sum(1 << FIELDS[name][0] for name in self.fields)
        known = struct.pack("<IIQQQQQ24xQ", self.kind, self.attr_size, self.config, 1, sample_type,
                            self.read_format, sample_id_all, self.branch_type).ljust(136, b"\0")
        return known.ljust(self.attr_size, b"\xff")[:self.attr_size]


@dataclass
class Recording:
    """Event number N has the id N + 1. Every event needs the USUAL fields."""
    events: list = field(default_factory=lambda: [Event()])
    nodes: tuple = ()  # a CPU list for each
    span: tuple = ()  # the times of the first and last samples
    records: list = field(default_factory=list)

    def add(self, *records):
        self.records += records

    def sample(self, event=0, mode=USER, **values):
        values["identifier"] = values.get("identifier", event + 1)
        self.add(record(SAMPLE, b"".join(
            encode(values.get(name, default)) for name, (_, default, encode) in FIELDS.items()
            if name in self.events[event].fields), mode, align=1))

    def change(self, kind, body, misc=0, time=0):
        self.add(record(kind, body + words(0, time, 0, 1), misc))

    def comm(self, name, task=(PID, PID), time=0, execs=False):
        self.change(COMM, struct.pack("<ii", *task) + name_bytes(name), MISC_EXEC * execs, time)

    def fork(self, task, parent=(PID, PID), time=0, kind=FORK):
        self.change(kind, struct.pack("<iiiiQ", task[0], parent[0], task[1], parent[1], time),
                    time=time)

    def exit(self, task, time):
        self.fork(task, time=time, kind=EXIT)

    def mmap(self, path, start, size, offset=0, pid=PID, time=0, code=True, inode=0, shared=False,
             mode=USER):
        self.change(MMAP2, struct.pack("<iiQQQIIQQII", pid, pid, start, size, offset, 8, 0, inode,
                                       0, 5 if code else 3, 1 if shared else 2)
                    + name_bytes(str(path)), mode | MISC_DATA * (not code), time)

    def compress(self, kind, piece=333):
        """Packs the records so far, cut anywhere, as a recorder's full buffer cuts them."""
        frame = zstd_frame(b"".join(self.records))
        pieces = [frame[at:at + piece] for at in range(0, len(frame), piece)]
        self.records = [record(kind, each, align=1) if kind == COMPRESSED
                        else record(kind, words(len(each)) + each) for each in pieces]

    def features(self):
        size = self.events[0].attr_size
        cpus = struct.pack("<II", 64, 64)
        names = struct.pack("<II", len(self.events), size) + b"".join(
            event.attr() + struct.pack("<I", 1) + string(event.name) + words(i + 1)
            for i, event in enumerate(self.events))
        nodes = struct.pack("<I", len(self.nodes)) + b"".join(
            struct.pack("<IQQ", i, 1 << 26, 1 << 25) + string(each)
            for i, each in enumerate(self.nodes))
        memory = words(1, 1 << 35, len(self.nodes)) + b"".join(
            words(i, 2, 2, 1 << i % 64) for i in range(len(self.nodes)))
        sections = {6: string("x86_64"), 7: cpus, 12: names, 14: self.nodes and nodes,
                    21: words(*self.span), 22: self.nodes and memory}
        return {bit: section for bit, section in sections.items() if section}

    def file_start(self, data_size):
        count, entry = len(self.events), self.events[0].attr_size + 16
        attrs_at = 104 + 8 * count
        return (b"PERFILE2" + words(104, entry, attrs_at, entry * count, attrs_at + entry * count,
                                    data_size, 0, 0)
                + sum(1 << bit for bit in self.features()).to_bytes(32, "little")
                + words(*range(1, count + 1))
                + b"".join(event.attr() + words(104 + 8 * i, 8)
                           for i, event in enumerate(self.events)))

    def file_end(self, data_end):
        sections = list(self.features().values())
        table, at = b"", data_end + 16 * len(sections)
        for section in sections:
            table += words(at, len(section))
            at += len(section)
        return table + b"".join(sections)

    def offset(self, index):
        """Of a record, in a file."""
        return len(self.file_start(0)) + sum(map(len, self.records[:index]))

    def contents(self, pipe=False, finished=True):
        data = b"".join(self.records)
        if pipe:
            return b"PERFILE2" + words(16) + b"".join(
                record(ATTR, event.attr() + words(i + 1))
                for i, event in enumerate(self.events)) + data
        start = self.file_start(len(data) * finished) + data
        return start + (self.file_end(len(start)) if finished else b"")

    def write(self, path="perf.data", **options):
        Path(path).write_bytes(self.contents(**options))
        return path
