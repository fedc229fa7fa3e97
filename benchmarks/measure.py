"""How a row is measured and printed."""

import os
import shutil
import sys
from pathlib import Path
from statistics import median, quantiles

from processes import timed

CACHETUI = [sys.executable, "-m", "cachetui"]
PARSE = [sys.executable, "-c", "import orjson, sys\nfor line in open(sys.argv[1], 'rb', 2**22): orjson.loads(line)"]
SAMPLES = Path(__file__).parents[1] / "sample_logs"
ROUNDS = 3


def forget():
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)


def keep():
    """In place of `forget`: the index stays."""


def row(work, figure, detail=""):
    print(f"| {work} | {figure} | {detail} |", flush=True)


def against(work, ours, theirs, name, before=forget):
    """The two take turns, so that both meet the same machine."""
    times = [(timed([*CACHETUI, *ours], before), timed(theirs, before)) for _ in range(ROUNDS)]
    mine, other = (median(column) for column in zip(*times, strict=True))
    row(work, f"{mine / other:.2f}× {name}", f"{mine:.2f} s against {other:.2f} s")


def percentile(work, seconds):
    row(
        work,
        f"{quantiles(seconds, n=20)[-1] * 1000:.0f} ms, 95th percentile",
        f"median {median(seconds) * 1000:.0f} ms of {len(seconds)}",
    )


def head(source, target, megabytes):
    with source.open("rb") as whole:
        target.write_bytes(whole.read(megabytes * 10**6) + whole.readline())
    return target
