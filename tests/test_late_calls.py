"""Calls that are logged late, as a long one is: following them gives what one reading gives."""

import random

import pytest
from billing import AutomaticCache
from following import Following, append
from traffic import Agent, Chat, Traffic, miss

from cachetui import debug


def agents(dice):
    traffic = Traffic(dice.random())
    first = Agent(traffic)
    team = [first, *(Agent(traffic, system=first.system, tools=first.tools) for _ in range(3))]
    for _ in range(40):
        agent = dice.choice(team)
        if dice.random() < 0.2:
            agent.tools.reverse()
        line = agent.step(after=dice.choice([1, 5, 20, 200]), size=1500)
        if dice.random() < 0.1:
            miss(line)
    return traffic


def own_server(dice):
    traffic = Traffic(dice.random(), AutomaticCache(step=16, minimum=0), "http://localhost:8000/v1/chat/completions")
    chats = [Chat(traffic, "Qwen/Qwen3-32B") for _ in range(4)]
    for _ in range(40):
        line = dice.choice(chats).step(after=dice.choice([1, 5]))
        if dice.random() < 0.3:
            miss(line)
    return traffic


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("program", [agents, own_server])
def test_a_late_call_is_taken_in_without_replaying_the_rest(program, seed, report, tmp_path):
    dice, log = random.Random(seed), tmp_path / "a.jsonl"
    traffic = program(dice)
    order = sorted(range(40), key=lambda number: number + dice.choice([0, 0, 2, 9]) * dice.random())
    assert order != sorted(order)
    log.touch()
    following = Following(log)
    debug.start(str(tmp_path / "debug.log"))
    for number in order:
        append(log, traffic.encode([traffic.lines[number]]))
        followed = following.poll()
    debug.stop()
    assert followed == report(log)
    assert "replaying all" not in (tmp_path / "debug.log").read_text()
