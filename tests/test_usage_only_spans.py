"""Spans with usage alone: a break is named only where the bills and the trace tie two calls together."""

import random

import pytest
import spans
from billing import AutomaticCache
from spans import billed, causes, totals, traced
from traffic import Agent, Chat, Traffic, mark, miss, text

each_library = pytest.mark.parametrize("library", [spans.usage_only, spans.sdk])


@each_library
def test_a_miss_in_a_tool_loop(library, agent, report, cli, tmp_path):
    agent.run(2).tools.reverse()
    agent.run(2).step(after=900)
    result = report(traced(agent.traffic.lines, library))
    assert (totals(result), causes(result)) == (billed(agent.traffic.lines), {3: "unexplained", 5: "expired"})
    words = cli("report", tmp_path / "log.jsonl").words
    assert ("Not in the log: the request" in words, "a change in" in words) == (True, False)
    assert ("CAPTURE_MESSAGE_CONTENT=SPAN_ONLY" if library is spans.usage_only else "CONTENT_MODE=content") in words


def test_a_loop_that_never_reads_breaks_from_its_second_call(agent, report, cli, tmp_path):
    for minute in range(6):
        agent.system = [text(f"09:0{minute}"), agent.system[-1]]
        agent.step()
    assert list(causes(report(traced(agent.traffic.lines, spans.usage_only)))) == [2, 3, 4, 5, 6]
    assert "1 turn with no sure link to an earlier call" in cli("report", tmp_path / "log.jsonl").words


@pytest.mark.parametrize(("attributes", "found"), [({"session.id": "talk"}, {4: "unexplained"}), ({}, {})])
def test_a_chat_needs_a_session(attributes, found, report):
    chat = Chat(Traffic(cache=AutomaticCache())).run(3)
    miss(chat.step())
    lines = [line | {"attributes": attributes} for line in chat.run(1).traffic.lines]
    assert causes(report(traced(lines, spans.usage_only))) == found


@each_library
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("told_apart_by", ["trace", "session.id", "user.id", None])
def test_interleaved_users_raise_no_alarm(library, seed, told_apart_by, report):
    traffic, dice = Traffic(seed), random.Random(seed)
    first = Agent(traffic)
    users = [
        Agent(traffic, traffic.words(dice.randint(3000, 12000)), system=first.system, tools=first.tools)
        for _ in range(4)
    ]
    for number in [0, 1, 2, 3, *dice.choices(range(4), k=24)]:
        line = users[number].step(size=dice.randint(500, 5000), after=dice.choice([1, 4]))
        line |= {"trace": number} if told_apart_by == "trace" else {"attributes": {told_apart_by or "x": str(number)}}
    result = report(traced(traffic.lines, library))
    assert (totals(result), causes(result)) == (billed(traffic.lines), {})


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("attributes", [{}, {"session.id": "talk"}])
def test_questions_over_documents_of_any_size_raise_no_alarm(seed, attributes, report):
    traffic = Traffic(seed)
    system, extraction = [mark(text(traffic.words(6000)))], [{"type": "tool_use", "id": "1", "name": "x", "input": {}}]
    for _ in range(20):
        document = mark(text(traffic.words(traffic.dice.randint(4000, 12000))))
        traffic.ask(system, document, reply=extraction)["attributes"] = attributes
    assert causes(report(traced(traffic.lines, spans.usage_only))) == {}


def test_a_check_of_calls_that_nothing_links_judges_nothing(agent, cli, tmp_path):
    lines = [line | {"trace": number} for number, line in enumerate(agent.run(3).traffic.lines)]
    (tmp_path / "log").write_bytes(traced(lines, spans.usage_only))
    run = cli("check", tmp_path / "log")
    assert run.status != 0
    assert "nothing links two calls" in run.words
