"""What must hold for any traffic. Each seed is a case of its own."""

import copy
import random

import pytest
from billing import AutomaticCache
from checks import causes, only_break, verdicts
from traffic import Agent, Chat, Traffic, as_stream, text

from cachetui.engine import loader
from cachetui.ingest.formats import request_log
from cachetui.providers import rendering


def interleaved(seed, steps=30, size=4000):
    traffic = Traffic(seed)
    dice, first = traffic.dice, Agent(traffic, ttl="1h")
    agents = [first]
    for _ in range(steps):
        if dice.random() < 0.2:
            shared = {"system": first.system, "tools": first.tools}
            task = dice.choice([None, "Fix the build"])
            agents.append(Agent(traffic, task, ttl="1h", **(shared if dice.random() < 0.7 else {})))
        dice.choice(agents).step(
            size=dice.randrange(60, size), say=dice.choice([None, "OK"]), after=dice.uniform(4, 60)
        )
    for agent in agents:
        agent.run(2)
    return traffic, agents


@pytest.mark.parametrize("seed", range(25))
def test_conversations_that_only_append_get_no_cause(seed, report):
    assert causes(report(interleaved(seed)[0])) == {}


@pytest.mark.parametrize("seed", range(10))
def test_nor_do_they_on_an_automatic_cache(seed, report):
    traffic = Traffic(seed, AutomaticCache())
    system = traffic.words(9000)
    chats = [Chat(traffic, system=traffic.dice.choice([system, None])) for _ in range(4)]
    for _ in range(20):
        traffic.dice.choice(chats).step(question=traffic.dice.choice([None, "Go on"]), after=3)
    assert causes(report(traffic)) == {}


@pytest.mark.parametrize("seed", range(40))
def test_a_planted_change_is_found_at_its_byte(seed, report):
    traffic, agents = interleaved(seed, steps=8)
    dice, agent = traffic.dice, traffic.dice.choice(agents).run(3, size=6000)
    places = [(f"tools[{n}].description", tool, "description") for n, tool in enumerate(agent.tools)]
    places.append(("system[0].text", agent.system[0], "text"))
    for number, message in enumerate(agent.messages[:-4]):
        key = "text" if "text" in message["content"][0] else "content"
        places.append((f"messages[{number}].content[0].{key}", message["content"][0], key))
    path, block, key = dice.choice(places)
    at = dice.randrange(len(block[key]))
    byte = len(block[key][:at].encode())
    block[key] = f"{block[key][:at]}~{block[key][at + dice.randrange(2) :]}"
    agent.step()
    turn = only_break(report(traffic))
    assert (turn["line"], turn["divergence"]) == (len(traffic.lines), {"path": path, "byte": byte})


@pytest.mark.parametrize("seed", range(4))
def test_every_fast_path_gives_what_the_plain_one_gives(seed, report, monkeypatch):
    traffic, agents = interleaved(seed, size=30_000)
    for agent in agents:
        agent.messages[0]["content"] = [text("Changed")]
        agent.tools[0]["input_schema"]["messages"] = []  # a decoy for the search for the history
        agent.run(2)
    lines = copy.deepcopy(traffic.lines)
    lines.insert(0, lines.pop(random.Random(seed).randrange(len(lines))))
    log = traffic.encode([line | {"response": as_stream(line["response"])} for line in lines])
    log = log.replace(b"\n", b"\nnot json\n", 2)

    monkeypatch.setattr(rendering, "_LONG", 1)
    skipping = report(log)
    monkeypatch.setattr(rendering, "_LONG", 2**40)
    monkeypatch.setattr(rendering, "_REMEMBERED", 5 * seed)
    monkeypatch.setattr(request_log, "WORTH_SKIPPING", 2**40)
    plain = report(log)
    monkeypatch.setattr(loader, "PART_SIZE", 30_000 + 70_000 * seed)
    in_parts = report(log)
    monkeypatch.setattr(loader, "PARALLEL_FROM", 0)
    monkeypatch.setattr(loader, "_TASK_SIZE", 1)
    in_parallel = report(log)

    assert causes(plain)
    assert plain == skipping == in_parts == in_parallel
    assert verdicts(plain) == verdicts(report(traffic))


@pytest.mark.parametrize("field", ["messages", "input", "contents"])
def test_skipping_finds_the_history_and_the_tools_of_each_api(field, traffic, report, monkeypatch):
    tools, history, lines = [{"name": "grep", "description": traffic.words(2000)}], [], []
    for turn in range(8):
        for role in ("assistant", "user")[not turn :]:
            history.append({"role": role, "parts" if field == "contents" else "content": [text(traffic.words(9000))]})
        tools = [*tools, {"name": "find"}] if turn == 6 else tools
        decoy = {"earlier_tools": tools} if turn == 4 else {}
        lines.append(decoy | {"request": {"model": "gpt-5", field: history.copy(), "tools": tools}})
    skipping = report(traffic.encode(lines))
    monkeypatch.setattr(request_log, "WORTH_SKIPPING", 2**40)
    assert skipping == report(traffic.encode(lines))
    assert [turn["line"] for turn in skipping["turns"] if turn["cause"] == "tools_changed"] == [7]


@pytest.mark.parametrize("seed", [0, 3, 7, 22, 24, 42, 97, 242])
def test_rewinds_and_forks_get_no_cause(seed, report):
    traffic = Traffic(seed)
    dice, first = traffic.dice, Agent(traffic, ttl="1h")
    agents = [first.run(2)]
    for _ in range(30):
        agent, roll = dice.choice(agents), dice.random()
        if roll < 0.1:
            agents.append(Agent(traffic, system=first.system, tools=first.tools, ttl="1h").run(2))
        elif roll < 0.25 and len(agent.messages) > 4:
            kept = dice.randrange(1, len(agent.messages) // 2) * 2
            if dice.random() < 0.5:
                agents.append(agent := copy.copy(agent))
            retry = text(dice.choice(["Try again", traffic.words(5000)]))
            agent.messages = [*agent.messages[:kept], {"role": "user", "content": [retry]}]
        agent.step(size=dice.choice([60, 3000, 20000]), say=dice.choice(["OK", traffic.words(6000)]))
    assert causes(report(traffic)) == {}
