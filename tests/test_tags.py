import json

import formats
import pytest
from formats import SECRET_HEADER

from cachetui.engine import index, loader
from cachetui.engine.reading import read_logs
from cachetui.locations import cache_folder


def tags_in(path):
    with read_logs([path]) as findings:
        return [findings.library.tags(turn.call.tags) for turn in findings.turns]


def saved(tmp_path, data):
    (tmp_path / "log").write_bytes(data)
    return tmp_path / "log"


def test_the_scalars_beside_a_call_are_its_tags(tmp_path, agent):
    first, second, third = agent.run(3, size=40_000).traffic.lines
    second |= {"feature": "search", "release": 41, "beta": True, "tags": {"team": "red"}, "metadata": {"plan": "pro"}}
    third["feature"] = "chat"
    wanted = {"feature": "search", "release": "41", "beta": "true", "team": "red", "plan": "pro"}
    assert tags_in(saved(tmp_path, formats.jsonl([first, second, third]))) == [{}, wanted, {"feature": "chat"}]


@pytest.mark.parametrize(
    "field",
    [
        {"request_id": "r1"},
        {"traceId": "t1"},
        {"latency_ms": 12},
        {"@timestamp": "2026-12-01"},
        {"input_tokens": 9},
        {"api_key": "plain"},
        {"Authorization": "plain"},
        {"note": SECRET_HEADER},
        {SECRET_HEADER: "x"},
        {"database": "postgres://app:hunter2@db/main"},
        {"note": "a long story " * 10},
        {"note": "two\nlines"},
        {"note": None},
        {"request": {"model": "m", "messages": [], "metadata": {"user_id": "user_ab_account__session_cd"}}},
        {"note": [1]},
    ],
)
def test_what_is_of_the_call_or_secret_or_long_is_no_tag(tmp_path, agent, field):
    assert tags_in(saved(tmp_path, formats.jsonl([agent.step() | field]))) == [{}]


def test_a_bare_request_keeps_its_parameters(tmp_path, agent):
    line = agent.request() | {"temperature": 0.2, "stream": True, "feature": "search"}
    assert tags_in(saved(tmp_path, formats.jsonl([line]))) == [{"feature": "search"}]


@pytest.mark.parametrize("write", [formats.jsonl, formats.paired, formats.har, formats.claude_trace])
@pytest.mark.parametrize("user", [{"metadata": {"user_id": "ada"}}, {"user": "ada"}, {"safety_identifier": "ada"}])
def test_the_user_of_a_request_is_a_tag(tmp_path, agent, write, user):
    agent.options |= user
    assert tags_in(saved(tmp_path, write(agent.run(2).traffic.lines))) == [{"user": "ada"}] * 2


def test_both_lines_of_a_pair_bring_tags(tmp_path, agent):
    call = agent.step()
    lines = [{"id": 1, "request": call["request"], "a": "1"}, {"id": 1, "response": call["response"], "b": "2"}]
    assert tags_in(saved(tmp_path, formats.jsonl(lines))) == [{"a": "1", "b": "2"}]


def test_litellm_gives_what_the_caller_attached(tmp_path, agent):
    line = json.loads(formats.litellm([agent.step()]).splitlines()[0])
    line |= {"end_user": "ada", "request_tags": ["job:7", "nightly"], "response_cost": 0.1}
    line["metadata"] = {"user_api_key_hash": "88dc", "requester_metadata": {"feature": "search"}}
    wanted = {"user": "ada", "job": "7", "nightly": "true", "feature": "search"}
    assert tags_in(saved(tmp_path, formats.jsonl([line]))) == [wanted]


def test_the_index_holds_no_tag_and_loses_none(tmp_path, agent, monkeypatch):
    monkeypatch.setattr(index, "_SETTLED", 0)
    monkeypatch.setattr(loader, "_WORTH_INDEXING", 0)
    lines = [line | {"feature": f"planted-{at % 2}"} for at, line in enumerate(agent.run(4).traffic.lines)]
    log = saved(tmp_path, formats.jsonl(lines))
    fresh = tags_in(log)
    monkeypatch.setattr(loader, "read_packed", lambda *_, **__: pytest.fail("the index was not used"))
    assert tags_in(log) == fresh == [{"feature": "planted-0"}, {"feature": "planted-1"}] * 2
    assert b"planted" not in (cache_folder() / "index.sqlite").read_bytes()
