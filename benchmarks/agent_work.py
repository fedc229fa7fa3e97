"""What a coding agent does in a session, whichever agent it is.

Most calls run a tool, most results are short and a few are whole files, and one call in 40 misses the cache.
"""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

from traffic import START, Traffic

PREAMBLE, COMPACT_AT = 6000, 170_000  # tokens


class Step(NamedTuple):
    pause: float
    prompt: str  # empty within a tool loop
    summary: str  # of a compaction just before
    thought: str
    reply: str
    path: str
    result: str
    read: int
    write: int
    output: int


class Work:
    def __init__(self, seed: int) -> None:
        traffic = Traffic(seed)
        self.dice, self._text = traffic.dice, traffic.words(2**20)

    def words(self, size: float) -> str:
        start = self.dice.randrange(len(self._text) - int(size))
        return self._text[start : start + int(size)]

    def signature(self) -> str:
        return self.dice.randbytes(500).hex()

    def steps(self) -> Iterator[Step]:
        dice, cached, arrived = self.dice, 0, PREAMBLE
        for number in range(dice.choice([10, 20, 40, 80, 150, 300])):
            prompt = self.words(dice.randrange(40, 600)) if number == 0 or dice.random() < 0.1 else ""
            summary = self.words(4000) if cached > COMPACT_AT else ""
            if summary:
                cached, arrived = 0, PREAMBLE + 1000
            pause = dice.expovariate(1 / 120) if prompt else dice.uniform(0.1, 3)
            size = cached + arrived + len(prompt) // 4
            read = 0 if pause > 300 or dice.random() < 1 / 40 else cached
            thought, reply = self.words(dice.choice([0, 400])), self.words(dice.choice([0, 100, 600]))
            result = self.words(min(50_000, dice.lognormvariate(7, 1.6)) + 1)
            output = 60 + len(thought + reply) // 4
            path = f"src/module_{dice.randrange(60)}.py"
            yield Step(pause, prompt, summary, thought, reply, path, result, read, size - read, output)
            cached, arrived = size, output + len(result) // 4


def sessions_to_fill(root: Path, megabytes: int) -> Iterator[tuple[str, float]]:
    """Names and starting times, until the folder is that large."""
    for number in count():
        if number % 10 == 0 and sum(path.stat().st_size for path in root.rglob("*")) >= megabytes * 10**6:
            return
        yield f"{number:08x}-0000-7000-8000-000000000000", START + 7200 * number
