"""Whatever happens to a file's bytes, it gives a report or a message, and never a traceback."""

import json
import lzma
import os
import random

import captures
import pytest
from archives import as_tar, as_zip
from traffic import Agent, Traffic, text

ROUNDS = int(os.environ.get("CACHETUI_FUZZ_ROUNDS", "12"))
LINES = Agent(Traffic(), "Task", system=[text("Rules")], tools=[]).run(2, size=1).traffic.lines
LOG = "".join(json.dumps(line) + "\n" for line in LINES).encode()
SAMPLES = {write.__name__: write(LINES) for write in (*captures.CASSETTES, captures.bedrock)}
SAMPLES |= {wrap.__name__: wrap(LOG) for wrap in captures.ENVELOPES}
SAMPLES |= {
    "zip": as_zip({"a": LOG}),
    "tar": as_tar({"a": LOG}),
    "tgz": as_tar({"a": LOG}, "gz"),
    "xz": lzma.compress(LOG),
}
SPLINTERS = [b"null", b"[]", b"{}", b"-1", b"1e999", b'""', b"\0", b"\xff", b"\n", b"*a", b"&a ", b"!!binary ", b"0x_"]


def damaged(data, dice):
    """Half of the time, a whole value is swapped, so that the syntax may hold."""
    for _ in range(dice.randint(1, 3)):
        start = dice.randrange(len(data) + 1)
        end = start + dice.choice([0, 1, 4, 60, len(data)])
        if dice.random() < 0.5:
            start = data.find(b":", start) + 1
            end = min((at for stop in b",}\n" if (at := data.find(stop, start)) >= 0), default=start)
        data = data[:start] + b" " * dice.randint(0, 1) + dice.choice([*SPLINTERS, dice.randbytes(4)]) + data[end:]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file(cli, tmp_path, name):
    dice = random.Random(name)
    for number in range(ROUNDS):
        (log := tmp_path / str(number)).write_bytes(damaged(SAMPLES[name], dice))
        run = cli("report", "--json", log)
        assert (run.status, bool(run.err)) == (2, True) or json.loads(run.out)["totals"]["turns"] <= len(LINES)
