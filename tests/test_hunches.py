"""Spans with usage alone and no sure link: what recurs is a break, and what cannot be judged is never called clean."""

import json

import pytest
from billing import AutomaticCache
from chats import DEPLOY, as_spans, day
from screens import screen_of
from spans import causes
from traffic import Agent, Chat, Traffic, mark, stamp, text


@pytest.fixture
def saved(tmp_path):
    def save(data, name="log"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("sessions", [True, False])
@pytest.mark.parametrize("clock", ["turn", "session"])
def test_a_deploy_with_a_clock_loses_nearly_what_the_requests_show(clock, sessions, report, cli, saved):
    traffic = day(clock, sessions=sessions)
    log, known = saved(as_spans(traffic.lines)), report(traffic)["totals"]["lost_usd"]
    assert 0.85 * known < report(log.read_bytes())["totals"]["lost_usd"] <= known
    assert "only in version=v2" in cli("report", log).words
    assert (cli("check", log).status, cli("check", log, "--allow", "unexplained").status) == (1, 0)


@pytest.mark.parametrize("sessions", [True, False])
@pytest.mark.parametrize(("seed", "tenants"), [(1, 1), (2, 1), (3, 3), (4, 8), (5, 40)])
def test_a_healthy_day_raises_no_alarm(seed, tenants, sessions, report):
    assert causes(report(as_spans(day(None, seed, sessions, 80, tenants).lines))) == {}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("per_session", [1, 2, 60])
def test_calls_that_share_nothing_raise_no_alarm(seed, per_session, report):
    traffic, extraction = Traffic(seed), [{"type": "tool_use", "id": "1", "name": "x", "input": {}}]
    for number in range(60):
        document = mark(text(traffic.words(traffic.dice.randint(6000, 9000))))
        line = traffic.ask([text(f"Job {number}")], document, reply=extraction)
        line["attributes"] = {"session.id": str(number // per_session)}
    assert causes(report(as_spans(traffic.lines))) == {}


@pytest.mark.parametrize(("version", "breaks"), [("v1", 0), ("v2", 19)])
def test_calls_with_no_markers_are_a_fault_only_in_a_release_that_never_reads(version, breaks, report):
    traffic = day(count=DEPLOY)
    for _ in range(20):
        line = traffic.ask([text(traffic.words(8000))], text("Question"))
        line["version"], line["request"]["max_tokens"] = version, traffic.lines[0]["request"]["max_tokens"]
    assert len(causes(report(as_spans(traffic.lines)))) == breaks


def test_short_loops_that_never_read_among_restarts_and_large_results(report):
    traffic = Traffic()
    for _ in range(5):
        agent = Agent(traffic)
        for size in (500, 60_000, 500, 500):
            agent.system = [text(stamp(traffic.now)), agent.system[-1]]
            agent.tools.reverse()
            agent.step(size=size)["attributes"] = {"session.id": "talk"}
        traffic.lines[-1]["response"]["content"] = [text("Done.")]
    assert len(causes(report(as_spans(traffic.lines)))) >= 10


def test_a_chat_that_never_reads_a_cache_with_no_markers(report):
    chat = Chat(Traffic(cache=AutomaticCache()))
    for _ in range(5):
        line = chat.step()
        line["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] = 0
        line["attributes"] = {"session.id": "talk"}
    assert list(causes(report(as_spans(chat.traffic.lines)))) == [2, 3, 4, 5]


def test_a_healthy_day_of_named_sessions_is_judged(cli, saved):
    log = saved(as_spans(day().lines))
    assert ("· no breaks Tokens" in cli("report", log).words, cli("check", log).status) == (True, 0)


@pytest.mark.parametrize("plain", [True, False])
def test_calls_that_nothing_links_are_not_called_clean(plain, cli, saved):
    traffic = day(sessions=False, count=6)
    log = as_spans(traffic.lines)
    if plain:
        for line in traffic.lines:
            del line["request"]
        log = traffic.encode()
    log = saved(log)
    assert "· not judged" in cli("report", log).words
    totals = json.loads(cli("report", "--json", log).out)["totals"]
    assert totals["unjudged_turns"] > totals["turns"] / 2
    assert "Breaks are not judged" in cli("compare", log, log).words
    assert "no break can show there" in cli("report", log, "--share").words
    assert cli("check", log).status == 1


def test_a_few_links_do_not_clear_the_rest(cli, saved):
    lines = day(sessions=False, count=8).lines + (linked := Agent(Traffic(9)).run(3).traffic.lines)
    for number, line in enumerate(linked):
        line["response"]["id"] = f"linked_{number}"
    log = saved(as_spans(lines))
    assert "· only 2 judged" in cli("report", log).words
    assert f"FAILED: only 2 of {len(lines)} turns could be judged" in cli("check", log).words


def test_a_conversation_is_named_by_its_tags(cli, saved):
    assert "shop · user_1 · talk_1" in cli("report", saved(as_spans(day(count=3).lines))).words


def test_a_call_has_the_tags_of_all_its_records(cli, saved):
    traffic = day(count=3)
    logs = saved(as_spans(traffic.lines), "spans"), saved(traffic.encode(), "requests")
    for _ in ("read", "from the index"):
        turns = json.loads(cli("report", *logs, "--json").out)["turns"]
        assert len(turns) == len(traffic.lines)
        assert all({"service", "session", "trace"} <= turn["tags"].keys() for turn in turns)


@pytest.mark.parametrize(
    ("clock", "why", "on_causes"),
    [(None, "not judged", "so no break can show there"), ("turn", "used to read a shared preamble", "only in version")],
)
async def test_the_screen(clock, why, on_causes, saved):
    async with screen_of(saved(as_spans(day(clock, sessions=False).lines))) as screen:
        await screen.shows(why)
        await screen.press("2", "3", "4")
        await screen.shows(on_causes)
