"""A clock that has not moved yet."""

from datetime import UTC, datetime

import pytest
from billing import AutomaticCache
from traffic import START, Agent, Chat, Traffic, text

import cachetui

pytest_plugins = ["zones"]


def clocks(agent, **options):
    result = cachetui.check(agent.run(3, after=0.1).traffic.lines, **options)
    assert result.ok
    return result.clocks


@pytest.fixture
def in_seoul(local_zone):
    """The calls are on Tuesday, 1 December 2026, at 14:00 UTC and 23:00 local."""
    local_zone("KST-9")


@pytest.mark.parametrize(
    ("words", "is_a_time"),
    [
        ("2026-12-01T14:00:00+00:00", True),
        ("2026-12-01 22:59:58.123456", True),
        ("Tuesday, December 01, 2026 at 11:00 PM", True),
        ("The time is 14:00", True),
        ("[23:00:00]", True),
        (f"{START:.0f}", True),
        (f"{START * 1000:.0f}", True),
        ("20261201T140000Z", True),
        ("2026-12-01", False),
        ("2026-12-01 06:00 PST", False),
        ("12/01/2026", False),
        ("1. Dezember 2026", False),
        ("Dec 1st, 2026", False),
        ("2026년 12월 1일", False),
        ("Today is Tuesday", False),
        ("Today is December 1", False),
    ],
)
def test_the_present_in_the_system_prompt(agent, in_seoul, words, is_a_time):
    agent.system[0]["text"] += f"\n{words}"
    assert [(clock.path, clock.is_a_time) for clock in clocks(agent)] == [("system[0].text", is_a_time)]


@pytest.mark.parametrize(
    "words",
    [
        "2026-11-30T14:00:00Z",
        "2025-12-01",
        "1 March 2026",
        "Open 09:00 to 14:00",
        "The time is 16:00",
        "Closed on Tuesday",
        "Today is Friday",
        "version 2026.12.1",
        "1700000000",
    ],
)
def test_other_times_and_dates_are_not_the_present(agent, in_seoul, words):
    agent.system[0]["text"] += f"\n{words}"
    assert clocks(agent) == ()


def test_bare_requests_are_of_now_and_the_warning_names_the_byte(agent):
    today = f"{datetime.now(UTC):%Y-%m-%d %H:%M}"
    agent.tools[1]["description"] = f"검색 {today}"
    requests = [line["request"] for line in agent.run(2).traffic.lines]
    [warning] = cachetui.check(requests).warnings
    assert f"(“{today}”) is in the cached prefix, at tools[1].description, byte 7" in warning
    assert cachetui.check(requests, allow=["clock"]).warnings == ()


def test_the_first_message_is_part_of_the_prefix():
    assert [clock.path for clock in clocks(Agent(Traffic(), task="Now: 14:00:00"))] == ["messages[0].content[0].text"]


def test_a_first_message_that_outlasts_its_time_is_no_clock():
    assert cachetui.check(Agent(Traffic(), task="Now: 14:00:00").run(3).traffic.lines).clocks == ()


def test_the_time_in_each_new_message_or_result_is_no_clock(agent):
    chat = Chat(Traffic(cache=AutomaticCache())).run(3, question="Hello. The time is 14:00:00", after=0.1)
    assert cachetui.check(chat.traffic.lines).clocks == ()
    assert clocks(agent.run(2, result="2026-12-01T14:00:00Z started")) == ()


def test_the_time_behind_the_last_marker_is_not_cached(agent, traffic):
    system = [*agent.request()["system"], text("2026-12-01T14:00:00Z")]
    for question in ("Why?", "How?"):
        traffic.ask(system, text(question))
    assert cachetui.check(traffic.lines).clocks == ()


def test_a_clock_that_has_moved_is_told_only_as_a_break(agent):
    rules = agent.system[0]["text"]
    for second in range(3):
        agent.system = [text(f"2026-12-01T14:00:0{second}Z\n{rules}")]
        agent.step()
    result = cachetui.check(agent.traffic.lines)
    assert (result.ok, result.clocks) == (False, ())
