"""Spans and observations with any node of any type: the log is blamed, and the rest is read."""

import json
import random

import pytest
import spans
from billing import compact
from mutations import DELETED, VALUES, paths_in
from sessions import write_lines
from traffic import Agent, Traffic, text

import cachetui

ROUNDS = 40


def spoil(value, dice):
    """Replaces or deletes one node, which may lie in JSON inside a string."""
    *parents, key = dice.choice(list(paths_in(value))[1:])
    holder = value
    for step in parents:
        holder = holder[step]
    inner = holder[key]
    if isinstance(inner, str) and inner.startswith(("[{", '{"')) and dice.random() < 0.8:
        holder[key] = compact(spoil(json.loads(inner), dice))
    elif (new := dice.choice([*VALUES, 1e308, "9" * 30])) is DELETED:
        del holder[key]
    else:
        holder[key] = new
    return value


def as_batches(library):
    def write(line, dice=None):
        written = library(line)
        if dice and dice.random() < 0.7:
            each = dice.choice(written)
            each["attributes"] = spoil(json.loads(compact(each["attributes"])), dice)
            return spans.batch(written)
        return spoil(spans.batch(written), dice) if dice else spans.batch(written)

    return write


def as_observation(line, dice=None):
    return spoil(spans.observation(line), dice) if dice else spans.observation(line)


WRITERS = {library.__name__: as_batches(library) for library in spans.WITH_CONTENT} | {"export": as_observation}


@pytest.mark.parametrize("name", WRITERS)
def test_a_spoilt_record_costs_no_other(name, tmp_path):
    agent, dice = Agent(Traffic(), "Task", system=[text("Rules")]), random.Random(name)
    first, *others = agent.run(4, size=1).traffic.lines
    write, spoilt = WRITERS[name], []
    for number in range(ROUNDS):
        line = dice.choice(others) | {"trace": number}
        spoilt.append(write(line | {"response": line["response"] | {"id": f"msg_{number}"}}, dice))
    write_lines(tmp_path / "log.jsonl", [write(first), *spoilt])
    assert len(cachetui.analyze(tmp_path / "log.jsonl").turns) > ROUNDS * 0.6
