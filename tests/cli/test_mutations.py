"""Recordings with bytes changed at random: every command ends by itself, and says why it failed."""
import random
import subprocess
from pathlib import Path

import pytest

import perfdata
from planted_memory import Planted

COMMANDS = [["report", "--header"], ["script"], ["mem", "report"], ["c2c", "report", "--html"]]
EXTREMES = [0, 1, 8, 2**15, 2**16 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1]


def mutated(rng, contents):
    data = bytearray(contents)
    for _ in range(rng.choice([1, 2, 8])):
        # Headers lie at both ends, and are a small part of the file.
        at = rng.choice([rng.randrange(len(data)), rng.randrange(8, 600), -rng.randrange(9, 900)])
        size = rng.choice([1, 2, 4, 8])
        at = (at % len(data)) // size * size
        value = rng.choice([rng.getrandbits(64), rng.choice(EXTREMES)]) % 256**size
        data[at:at + size] = value.to_bytes(size, "little")
    return data


def survives(pmuscope, rng, contents, commands):
    Path("perf.data").write_bytes(mutated(rng, contents))
    done = pmuscope(*rng.choice(commands), status=None, errors="replace", stdin=subprocess.DEVNULL)
    assert done.returncode == 0 or (done.returncode == 1 and "pmuscope: " in done.stderr)


@pytest.mark.parametrize("pipe, packing", [
    (False, None), (True, None), (False, perfdata.COMPRESSED), (True, perfdata.COMPRESSED2)])
def test_planted_recording(pmuscope, workload, pipe, packing):
    rng = random.Random(f"{pipe} {packing}")
    planted = Planted(workload("shared_lines.c", "-no-pie")).random_round(rng, 48)
    if packing:
        planted.compress(packing)
    for _ in range(60):
        survives(pmuscope, rng, planted.contents(pipe=pipe), COMMANDS)


def test_recordings_of_others(pmuscope, corpus):
    rng = random.Random(1)
    for path in sorted((corpus / "recordings").glob("*.data")):
        for _ in range(3):
            survives(pmuscope, rng, path.read_bytes(), COMMANDS[:2])
