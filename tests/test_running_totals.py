"""What is kept running as a log grows equals what is worked out afresh."""

import random

import pytest
from traffic import Agent, Traffic

from cachetui.analysis.summary.findings import CONVERSATION
from cachetui.analysis.summary.turns import Turns
from cachetui.engine.reading import read_logs


def is_break(turn):
    return turn.is_break


def parts(turns):
    for whole in (turns, turns.only(is_break)):
        yield whole
        yield from sorted(whole.by(CONVERSATION).values(), key=lambda part: part[0].number)


@pytest.mark.parametrize("seed", range(3))
def test_any_ending_can_be_replaced(seed, tmp_path):
    dice, traffic = random.Random(seed), Traffic(seed)
    agents = [Agent(traffic, f"Task {number}") for number in range(4)]
    for _ in range(40):
        dice.choice(agents).step(after=dice.choice([5, 5, 400]))
    with read_logs([traffic.save(tmp_path / "a.jsonl")]) as findings:
        assert findings.totals.breaks
        running = Turns()
        for _ in range(30):
            kept = dice.randrange(len(running) + 1)
            later = findings.turns[running[kept - 1].number if kept else 0 :]
            added = [turn for turn in later[: dice.randrange(20)] if dice.random() > 0.2]
            turns, running = running[:kept] + added, running.continued(kept, added)
            for part, fresh in zip(parts(running), parts(Turns(turns)), strict=True):
                assert (part, part.tally) == (fresh, pytest.approx(fresh.tally))
