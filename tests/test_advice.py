"""Advice is followed, the traffic is billed again by the tests' own model, and the saving must be there."""

import re

import pytest
from formats import seconds
from traffic import Agent, Traffic, mark, rebilled, text, unmarked

from cachetui.analysis.advice.markers import rebill
from cachetui.engine.reading import read_logs

INPUT, OUTPUT = 3e-6, 15e-6  # Sonnet 4.6


def spent(traffic):
    def price(usage):
        written = usage["cache_creation"]
        writes = 1.25 * written["ephemeral_5m_input_tokens"] + 2 * written["ephemeral_1h_input_tokens"]
        return (
            INPUT * (usage["input_tokens"] + 0.1 * usage["cache_read_input_tokens"] + writes)
            + OUTPUT * usage["output_tokens"]
        )

    return sum(price(line["response"]["usage"]) for line in traffic.lines)


def advice(report, traffic, kind):
    [item] = [item for item in report(traffic)["advice"] if item["kind"] == kind]
    assert item["assumes"]
    return item


def assert_saves(item, before, after):
    assert item["saves_usd"] == pytest.approx(spent(before) - spent(after), rel=0.05)


def blocks(request):
    return [*request.get("system", []), *(block for message in request["messages"] for block in message["content"])]


def with_lifetime(ttl):
    def change(request):
        for block in blocks(request):
            block |= mark(block, ttl) if "cache_control" in block else {}
        return request

    return change


def marked_as_advised(item):
    """Reads the places out of the advice's own words."""
    ends = {}

    def change(request):
        request = unmarked(request)
        history, conversation = (
            blocks(request)[len(request.get("system", [])) :],
            request["messages"][0]["content"][0]["text"],
        )
        chosen = [request["system"][int(n) - 1] for n in re.findall(r"system block (\d+)", item["text"])]
        chosen += [history[int(n) - 1] for n in re.findall(r"message block (\d+)", item["text"])]
        chosen += [history[-1]] * ("the newest block" in item["text"])
        chosen += (
            [history[ends[conversation]]] if "the previous request" in item["text"] and conversation in ends else []
        )
        ends[conversation] = len(history) - 1
        for block in chosen:
            block |= mark(block)
        return request

    return change


def test_healthy_traffic_gets_none(traffic, report):
    Agent(traffic).run(12)
    Agent(traffic, ttl="1h").run(4).run(2, after=1500)
    assert report(traffic)["advice"] == []


def test_fix_cause(traffic, agent, report):
    rules = agent.system[0]["text"]
    for second in range(8):
        agent.system = [text(f"It is 09:00:{second:02}.\n{rules}")]
        agent.step()
    fixed = rebilled(traffic, lambda request: request | {"system": [mark(text(f"It is the morning\n{rules}"))]})
    assert [item["kind"] for item in report(traffic)["advice"]] == ["fix_cause"]
    assert_saves(advice(report, traffic, "fix_cause"), traffic, fixed)


def test_ttl_1h(traffic, agent, report):
    for pause in (1200, 2400, 5000, 3000, 900):
        agent.run(2).step(after=pause)
    assert_saves(advice(report, traffic, "ttl_1h"), traffic, rebilled(traffic, with_lifetime("1h")))


def test_a_blanket_hour_that_costs_more_is_said_to(traffic, agent, cli, report, tmp_path):
    agent.step()
    agent.step(after=2000)
    agent.run(12)
    dearer = spent(rebilled(traffic, with_lifetime("1h"))) - spent(traffic)
    assert "ttl_1h" not in [item["kind"] for item in report(traffic)["advice"]]
    assert f"would bridge 1 pause but cost ${dearer:.3f} more" in cli("report", traffic.save(tmp_path / "a")).words


def test_ttl_5m(traffic, report):
    agent = Agent(traffic, ttl="1h")
    agent.step()
    agent.step(after=600)
    agent.run(15, after=60)
    assert_saves(advice(report, traffic, "ttl_5m"), traffic, rebilled(traffic, with_lifetime(None)))


def test_keep_warm_claims_only_what_the_hour_does_not(traffic, agent, report):
    for pause in (400, 700, 500):
        agent.run(3).step(after=pause)
    items = {item["kind"]: item for item in report(traffic)["advice"]}
    pings = int(re.search(r"up to (\d+) times", items["keep_warm"]["text"])[1])

    warm = Traffic()
    times = [*map(seconds, traffic.lines), float("inf")]
    for line, now, following in zip(traffic.lines, times, times[1:], strict=False):
        for ping in range(pings + 1):
            if now + 270 * ping < following:
                warm.now = now + 270 * ping
                warm.send(line["request"], after=0, output=0 if ping else 100)
    assert_saves({"saves_usd": sum(item["saves_usd"] for item in items.values())}, traffic, warm)


def stuck_marker(traffic):
    agent = Agent(traffic)
    for _ in range(8):
        agent.step(agent.request() | {"messages": agent.messages})


def no_marker(traffic):
    first = Agent(traffic)
    for agent in (first, *(Agent(traffic, system=first.system, tools=first.tools) for _ in range(3))):
        for _ in range(3):
            agent.step(unmarked(agent.request()))


def marker_on_the_question(traffic):
    document = text(traffic.words(20_000))
    for _ in range(5):
        message = {"role": "user", "content": [document, mark(text(traffic.words(200)))]}
        traffic.send({"model": "claude-sonnet-4-6", "messages": [message]})


def marker_behind_a_users_name(traffic):
    rules = text(traffic.words(12_000))
    for _ in range(5):
        Agent(traffic, system=[rules, text(f"User: {traffic.id('u')}")], tools=[]).run(2)


def wide_turns(traffic):
    agent = Agent(traffic)
    for _ in range(6):
        agent.step()
        agent.messages[-1]["content"] += [text(traffic.words(60)) for _ in range(25)]


@pytest.mark.parametrize(
    "build", [stuck_marker, no_marker, marker_on_the_question, marker_behind_a_users_name, wide_turns]
)
def test_move_markers(traffic, report, build):
    build(traffic)
    item = advice(report, traffic, "move_markers")
    moved = rebilled(traffic, marked_as_advised(item))
    assert_saves(item, traffic, moved)
    assert report(moved)["advice"] == []


def test_drop_markers(traffic, report):
    for _ in range(5):
        Agent(traffic, tools=[]).step()
    assert_saves(advice(report, traffic, "drop_markers"), traffic, rebilled(traffic, unmarked))


def test_warm_first(traffic, agent, report):
    def fan_out(traffic, wait):
        for pause in (0, wait, 0.01, 0.01, 0.01):
            Agent(traffic, traffic.id("task"), system=agent.system, tools=agent.tools).step(after=pause)
        return traffic

    together = fan_out(Traffic(), 0.01)
    assert_saves(advice(report, together, "warm_first"), together, fan_out(Traffic(), 3))


def test_compact(report):
    def work(compacts):
        traffic = Traffic()
        agent = Agent(traffic)
        summary = text(traffic.words(60_000)[:25_000])
        for size in [130_000] * 5 + [600] * 25:
            request, usage = agent.request(), agent.step(size=size)["response"]["usage"]
            if compacts and usage["cache_read_input_tokens"] + usage["cache_creation_input_tokens"] > 200_000:
                traffic.send(request, output=10_000)
                agent.messages[1:-2] = []
                agent.messages[0]["content"].append(summary)
        return traffic

    long = work(compacts=False)
    assert_saves(advice(report, long, "compact"), long, work(compacts=True))


def test_overlapping_savings_are_not_added_twice(traffic, agent, report):
    rules = agent.system[0]["text"]
    for number in range(12):
        agent.system = [text(f"It is 09:{number // 3:02}.\n{rules}")]
        agent.step(after=2500 if number % 3 == 2 else 10)
    items = report(traffic)["advice"]
    steady = rebilled(traffic, lambda request: request | {"system": [mark(text(f"It is early.\n{rules}"))]})
    assert sorted(item["kind"] for item in items) == ["fix_cause", "ttl_1h"]
    assert_saves(
        {"saves_usd": sum(item["saves_usd"] for item in items)}, traffic, rebilled(steady, with_lifetime("1h"))
    )


def test_traffic_replayed_under_its_own_policy_gives_its_own_bill(traffic, agent, tmp_path):
    agent.run(3).step(after=900)
    wide_turns(traffic)
    Agent(traffic, ttl="1h").run(2).run(2, after=1000)
    with read_logs([traffic.save(tmp_path / "a.jsonl")]) as findings:
        for turn, bill in rebill(findings.billed, findings.tree).items():
            assert (bill.read, bill.write, bill.write_long) == (turn.bill.read, turn.bill.write, turn.bill.write_long)
