"""Each number in `analysis/thresholds.py`, from just under it and from just over it."""

import re
from pathlib import Path

import pytest
import spans
from billing import AutomaticCache, MarkedCache
from checks import causes
from faulty import with_a_window
from serving import LOCAL
from traffic import Agent, Chat, Traffic, mark, miss, text

import cachetui
from cachetui.analysis import thresholds


def sides(under, over):
    return pytest.mark.parametrize(("value", "is_over"), [(under, False), (over, True)])


def bill(line, read, write, uncached=2):
    counts = {"cache_read_input_tokens": read, "cache_creation_input_tokens": write, "input_tokens": uncached}
    line["response"]["usage"] = counts | {"output_tokens": 100}


def last(report):
    return report["turns"][-1]


def test_each_has_a_test_here():
    names = [name.lower() for name in vars(thresholds) if name.isupper()]
    tested = re.findall(r"^def test_(\w+)", Path(__file__).read_text(encoding="utf-8"), re.MULTILINE)
    assert [name for name in names if name not in tested] == []


@sides(1.9, 2.1)
def test_most_growth(traffic, agent, report, value, is_over):
    before = spans.counts(agent.run(2).traffic.lines[-1])[0]
    bill(agent.step(), 0, round(value * before))
    assert bool(causes(report(spans.traced(traffic.lines, spans.usage_only)))) != is_over


@sides(1023, 1024)
def test_noise(traffic, agent, report, value, is_over):
    miss(agent.run(3).step(), value)
    assert bool(causes(report(traffic))) == is_over


@sides(255, 256)
def test_exact_noise(report, value, is_over):
    traffic = Traffic(cache=AutomaticCache(16, 0), url=LOCAL)
    miss(Chat(traffic, "qwen3").run(2).step(), value)
    assert bool(causes(report(traffic))) == is_over


@sides(399, 400)
def test_visible_change_share(traffic, agent, report, value, is_over):
    bill(agent.step(), 0, 19_000)
    agent.options["tool_choice"] = {"type": "any"}
    bill(agent.step(), 19_000 - value, 998 + value)
    assert bool(causes(report(traffic))) == is_over


def best_effort_miss(report, size, shortfall):
    traffic = Traffic(cache=AutomaticCache())
    chat = Chat(traffic)
    for read in (0, size - shortfall):
        chat.step()["response"]["usage"] = {"prompt_tokens": size, "prompt_tokens_details": {"cached_tokens": read}}
    return bool(causes(report(traffic)))


@sides(2047, 2048)
def test_best_effort_noise(report, value, is_over):
    assert best_effort_miss(report, 12_800, value) == is_over


@sides(6399, 6400)
def test_best_effort_share(report, value, is_over):
    assert best_effort_miss(report, 64_000, value) == is_over


@sides(16, 17)
def test_framing(traffic, agent, report, value, is_over):
    bill(agent.step(), 0, 3000, value)
    bill(agent.step(), 3000, 1000)
    assert last(report(traffic))["excused"] == ({"unmarked": 17} if is_over else {})


def small_shortfalls(traffic, report, pattern):
    agent = Agent(traffic).run(1)
    for falls_short in pattern:
        miss(agent.step(size=60), 500 * falls_short)
    return len(causes(report(traffic)))


@sides(2, 3)
def test_habit_turns(traffic, report, value, is_over):
    assert small_shortfalls(traffic, report, [True] * value) == value * is_over


@sides(4, 5)
def test_habit_share(traffic, report, value, is_over):
    assert small_shortfalls(traffic, report, [True] * value + [False] * (10 - value)) == value * is_over


@sides(15, 16)
def test_habit_lead(traffic, report, value, is_over):
    assert small_shortfalls(traffic, report, [False] * 30 + [True] * value) == value * is_over


def growing_pairs(traffic, report, pattern):
    """Sessions of two calls, neither of which reads."""
    for number, grows in enumerate(pattern):
        for size in (3000, 3100 if grows else 2900):
            line = traffic.ask([text("Rules")], text("Question"))
            bill(line, 0, size)
            line["attributes"] = {"session.id": str(number)}
    return len(spans.causes(report(spans.traced(traffic.lines, spans.usage_only))))


@sides(7, 8)
def test_growing_turns(traffic, report, value, is_over):
    assert growing_pairs(traffic, report, [True] * value) == value * is_over


@sides(17, 18)
def test_growing_share(traffic, report, value, is_over):
    assert growing_pairs(traffic, report, [True] * value + [False] * (20 - value)) == value * is_over


@sides(31, 32)
def test_growing_lead(traffic, report, value, is_over):
    assert growing_pairs(traffic, report, [False] * 10 + [True] * value) == value * is_over


def rotates(traffic, report, landings, turns):
    agent = Agent(traffic)
    reads = [agent.step(size=6000)["response"]["usage"]["cache_read_input_tokens"] for _ in range(turns + 1)]
    for index in range(turns, turns - 2 * landings, -2):
        miss(traffic.lines[index], reads[index] - reads[index - 1])
    [cause] = set(causes(report(traffic)).values())
    return cause == "rerouted"


@sides(1, 2)
def test_rotation_turns(traffic, report, value, is_over):
    assert rotates(traffic, report, value, 4) == is_over


@sides(13, 12)
def test_rotation_share(traffic, report, value, is_over):
    assert rotates(traffic, report, 3, value) == is_over


@sides(0.75, 0.85)
def test_mostly(traffic, report, value, is_over):
    rules = traffic.words(int(30_000 * value))
    for _ in range(2):
        traffic.ask([mark(text(f"{traffic.words(int(30_000 * (1 - value)))}\n{rules}"))], text(traffic.words(60)))
    assert bool(causes(report(traffic))) == is_over


@sides(199, 200)
def test_more_than_chance(traffic, agent, report, value, is_over):
    agent.run(8).messages[:-4] = [{"role": "user", "content": [text("x" * value)]}]
    assert (last(report(agent.run(1).traffic))["cause"] == "compacted") == is_over


@sides(200, 201)
def test_note_length(traffic, agent, report, value, is_over):
    agent.run(4).messages[2]["content"][0]["content"] = "x" * value
    assert last(report(agent.run(1).traffic))["pattern"] == ("edited" if is_over else "truncated")


@sides(3680, 3690)
def test_bytes_per_token(traffic, cli, tmp_path, value, is_over):
    request = {"model": "claude-sonnet-4-6", "messages": [{"role": "user", "content": [mark(text("x" * value))]}]}
    (tmp_path / "a").write_bytes(traffic.encode([request]))
    assert ("too short" not in cli("check", tmp_path / "a").out) == is_over


@sides(500, 499)
def test_most_bytes_per_token(traffic, report, value, is_over):
    bill(traffic.ask([], text("x" * 6000)), 0, 0, value)
    assert (last(report(traffic))["usage_doubt"] == "stub") == is_over


@sides(0.45, 0.55)
def test_estimate_error(traffic, report, value, is_over):
    system = [mark(text(traffic.words(30_000)))]
    traffic.ask(system, mark(text(traffic.words(600))))
    line = traffic.ask(system, mark(text(traffic.words(600))))
    miss(line, int(value * line["response"]["usage"]["cache_read_input_tokens"]))
    assert bool(causes(report(traffic))) == is_over


@sides(1350, 1380)
def test_growth_error(report, value, is_over):
    traffic = Traffic(cache=MarkedCache(minimum=10**6))
    agent = Agent(traffic, system=[text("x" * 4000)], tools=[])
    for _ in range(2):
        bill(agent.step(size=60, say="OK"), 0, 0, value)
        traffic.lines[-1]["response"]["usage"]["output_tokens"] += len(traffic.lines)
    assert last(report(traffic))["cause"] == ("marker_ignored" if is_over else "below_minimum")


@sides(360, 361)
def test_grace(traffic, agent, report, value, is_over):
    agent.run(2).step(after=value)
    assert last(report(traffic))["confidence"] == ("proven" if is_over else "likely")


@sides(0.9, 1.1)
def test_first_byte(traffic, agent, report, value, is_over):
    agent.step()
    Agent(traffic, system=agent.system, tools=agent.tools).step(after=value)
    assert bool(last(report(traffic))["expected_read"]) == is_over


@sides(4.9, 5.1)
def test_response_under_way(traffic, agent, report, value, is_over):
    del agent.step()["duration_ms"]
    miss(Agent(traffic, system=agent.system, tools=agent.tools).step(after=value))
    assert last(report(traffic))["cause"] == ("unexplained" if is_over else "concurrent")


@sides(0.009, 0.011)
def test_worth_saying(traffic, report, value, is_over):
    for _ in range(3):
        traffic.ask([mark(text(traffic.words(9000)))], text("Hello?" + traffic.id("q")), output=0)
    result = report(traffic)
    [advice] = result["advice"]
    more_output = (advice["saves_usd"] / value - result["totals"]["cost_usd"]) / 15e-6
    traffic.lines[0]["response"]["usage"]["output_tokens"] = round(more_output)
    assert bool(report(traffic)["advice"]) == is_over


@sides(99_990, 100_010)
def test_least_compacted(traffic, agent, report, value, is_over):
    bill(agent.step(size=60), 0, 20_000)
    bill(agent.step(size=60), 20_000, value - 20_000)
    for _ in range(40):
        bill(agent.step(size=60), value, 0)
    assert ("compact" in [advice["kind"] for advice in report(traffic)["advice"]]) == is_over


@sides(2, 3)
def test_trim_turns(value, is_over):
    assert cachetui.check(with_a_window(20, most=6, keep=7 - value).lines).ok == is_over


@sides(4, 5)
def test_trim_share(value, is_over):
    assert cachetui.check(with_a_window(40, most=26, keep=27 - value).lines).ok == is_over


def after_one_read(report, before, read):
    traffic = Traffic(cache=AutomaticCache(16, 0), url=LOCAL)
    for line, prompt, cached in zip(
        Chat(traffic, "qwen3").run(2).traffic.lines, (before, 5000), (0, read), strict=True
    ):
        line["response"]["usage"] = {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": cached}}
    return report(traffic)


@sides(520, 528)
def test_smallest_block(report, value, is_over):
    assert bool(causes(after_one_read(report, 7 * value + 500, 7 * value))) != is_over


@sides(127, 128)
def test_largest_usual_block(report, value, is_over):
    traffic = Traffic(cache=AutomaticCache(16, 0), url=LOCAL)
    chat = Chat(traffic, "qwen3").run(2)
    chat.messages[0]["content"] += " Be brief."
    counts = [(4096, 0), (4096 + value, 4096), (5000, 0)]
    for line, (prompt, cached) in zip(chat.run(1).traffic.lines, counts, strict=True):
        line["response"]["usage"] = {"prompt_tokens": prompt, "prompt_tokens_details": {"cached_tokens": cached}}
    assert last(report(traffic))["lost_tokens"] == (4224 if is_over else 4096)


def advised(report):
    return [advice["kind"] for advice in report["advice"]]


def carrying(agent, turns, *sizes):
    """The turns after results of these many tokens."""
    for size in sizes:
        agent.step(result="x" * round(3.8 * size))
    agent.run(turns, size=60)


@sides(99, 100)
def test_idle_turns(traffic, agent, report, value, is_over):
    agent.run(value, size=60)
    assert ("drop_tools" in advised(report(traffic))) == is_over


@sides(9800, 10_200)
def test_large_result(traffic, agent, report, value, is_over):
    carrying(agent, 25, value)
    assert ("cap_results" in advised(report(traffic))) == is_over


@sides(4800, 5200)
def test_result_cap(traffic, agent, report, value, is_over):
    carrying(agent, 25, 20_000, value)
    assert f": {1 + is_over} passed that" in report(traffic)["advice"][0]["text"]


@sides(19, 20)
def test_long_carry(traffic, agent, report, value, is_over):
    carrying(agent, value, 20_000)
    assert ("cap_results" in advised(report(traffic))) == is_over
