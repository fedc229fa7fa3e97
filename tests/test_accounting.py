"""What must hold for any traffic, with any faults. Each seed is a case of its own."""

import copy
import gc
import json
import random
import tracemalloc

import pytest
from billing import AutomaticCache
from following import Following, append
from traffic import Agent, Chat, Traffic, miss, text, unmarked

from cachetui.report.json_report import analysis_of


def troubled(seed, steps=40):
    traffic = Traffic(seed)
    dice, first = traffic.dice, Agent(traffic)
    agents, rules = [first], first.system[0]["text"]
    for step in range(steps):
        agent, request = dice.choice(agents), None
        match dice.randrange(16):
            case 0 | 1 | 2:
                system = dice.choice([first.system, [text(f"It is 09:{step:02}.\n{rules}")], None])
                agents.append(agent := Agent(traffic, system=system, tools=first.tools, ttl=dice.choice([None, "1h"])))
            case 3:
                dice.shuffle(agent.tools)
            case 4:
                del agent.messages[1:3]
            case 5:
                agent.options["model"] = dice.choice(["claude-opus-5", "claude-sonnet-4-6"])
            case 6:
                agent.messages[:-2] = [{"role": "user", "content": [text(traffic.words(900))]}]
            case 7:
                request = unmarked(agent.request())
            case 8:
                agents.append(agent := copy.copy(agent))
                agent.messages = [*agent.messages[:-1], {"role": "user", "content": [text("Try again")]}]
        line = agent.step(request, size=dice.choice([60, 900, 5000]), after=dice.choice([0.2, 5, 20, 60, 400]))
        counts = line["response"]["usage"]
        match dice.randrange(14):
            case 0 | 1:
                miss(line, dice.randint(0, counts["cache_read_input_tokens"]))
            case 2:
                del line["response"]["usage"]
            case 3:
                line["response"]["usage"] = {"input_tokens": 10, "output_tokens": 5}
            case 4:
                counts["input_tokens"] += counts["cache_read_input_tokens"] + counts["cache_creation_input_tokens"]
            case 5:
                counts |= {"cache_read_input_tokens": 40_000, "server_tool_use": {"web_search_requests": 1}}
    return traffic


def troubled_chats(seed):
    traffic = Traffic(seed, AutomaticCache(), url=[None, "http://localhost:8000/v1/chat/completions"][seed % 2])
    dice, rules, chats = traffic.dice, traffic.words(6000), []
    for step in range(30):
        if not chats or dice.random() < 0.3:
            system = dice.choice([rules, f"{step}\n{rules}", f"{rules}\n{step}"])
            chats.append(Chat(traffic, ["gpt-4o", "qwen3"][seed % 2], system))
        chat = dice.choice(chats)
        if dice.random() < 0.2:
            chat.messages[-1] = chat.messages[-1] | {"content": "Shortened"}
        line = chat.step(after=dice.choice([1, 30, 700]))
        if dice.random() < 0.2:
            miss(line)
        elif dice.random() < 0.1:
            del line["response"]["usage"]["prompt_tokens_details"]
    return traffic


@pytest.mark.parametrize("build", [troubled, troubled_chats])
@pytest.mark.parametrize("seed", range(25))
def test_every_paid_token_has_one_place(report, build, seed):
    result = report(build(seed))
    for turn in result["turns"]:
        places = [turn["new_tokens"], turn["lost_tokens"], *turn["excused"].values()]
        assert min(places) >= 0, turn
        assert turn["write"] is None or sum(places) == turn["write"] + turn["uncached"]
        assert bool(turn["lost_tokens"]) == (turn["cause"] not in (None, "compacted"))
    totals = result["totals"]
    assert totals["new_tokens"] == sum(turn["new_tokens"] for turn in result["turns"])
    assert totals["lost_tokens"] == sum(row["lost_tokens"] for row in result["causes"]) > 0


@pytest.mark.parametrize("build", [troubled, troubled_chats])
@pytest.mark.parametrize("seed", range(8))
def test_following_in_any_order_of_arrival_ends_as_opening_does(report, tmp_path, build, seed):
    traffic, log = build(seed), tmp_path / "live.jsonl"
    log.touch()
    following, dice = Following(log), random.Random(seed)
    lines = dice.sample(traffic.lines, len(traffic.lines)) if seed % 4 else traffic.lines
    for line in lines:
        append(log, traffic.encode([line]))
        if dice.random() < 0.4:
            following.live.step(thorough=dice.random() < 0.5)
    append(log, b"\n")
    assert following.poll() == report(log)


def test_findings_do_not_change_when_more_calls_come(traffic, agent, tmp_path):
    agent.run(2)
    for _ in range(6):
        miss(agent.step(), 500)
    log = tmp_path / "live.jsonl"
    log.write_bytes(traffic.encode(traffic.lines[:3]))
    following = Following(log)
    held, opened = following.update.findings, Following(log).update.findings
    append(log, traffic.encode(traffic.lines[3:]))
    assert following.poll()["turns"][2]["cause"] == "unexplained"

    assert json.loads(analysis_of(held).to_json()) == json.loads(analysis_of(opened).to_json())
    assert [len(turns) for turns in held.conversations.values()] == [3]
    with pytest.raises(AttributeError):
        held.turns[0].cost = 0


def test_late_calls_add_no_more_memory_than_their_turns_need(traffic, tmp_path):
    system = [text("You answer briefly. " * 300)]
    for _ in range(85):
        Agent(traffic, system=system, tools=[]).run(4, size=60)
    late, log = traffic.lines[:40], tmp_path / "live.jsonl"
    log.write_bytes(traffic.encode(traffic.lines[40:]))
    following = Following(log)
    gc.disable()  # the screen all but does
    tracemalloc.start()
    try:
        sizes = []
        for line in late:
            append(log, traffic.encode([line]))
            following.update = following.live.step(thorough=True)
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
        gc.enable()
    assert following.update.findings.totals.turns == 340
    assert (sizes[-1] - sizes[9]) / 30 < 10_000
