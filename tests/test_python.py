"""`cachetui.analyze`, and what it and `check` take."""

import json
import pickle
import tempfile
from datetime import UTC, datetime

import anthropic
import pytest
from traffic import START, Agent, Traffic

import cachetui
from cachetui.errors import UsageError


@pytest.fixture
def lines(agent):
    agent.run(2).tools.reverse()
    return agent.run(2).traffic.lines


def test_the_results_are_the_json_report(lines, traffic, report, tmp_path):
    log = traffic.save(tmp_path / "a.jsonl")
    analysis = cachetui.analyze(log)
    assert json.loads(analysis.to_json()) == report(log)
    assert (analysis.totals.breaks, analysis.causes[0].pattern) == (1, "reordered")
    assert (analysis.turns[2].baseline.line, analysis.turns[2].divergence.path) == (2, "tools[0]")
    assert analysis.turns[0].started_at == datetime.fromtimestamp(START + 10, UTC)
    assert analysis.advice[0].saves_usd > 0


def test_the_results_are_frozen_and_can_be_pickled(lines):
    analysis = cachetui.analyze(lines)
    with pytest.raises(AttributeError):
        analysis.turns[0].read = 1
    with pytest.raises(TypeError):
        analysis.totals.excused["noise"] = 1
    assert {pickle.loads(pickle.dumps(analysis))} == {analysis}


@pytest.mark.parametrize(
    "sources",
    [lambda lines: [lines], lambda lines: [(line["request"] for line in lines)], lambda lines: lines],
    ids=["exchanges", "a generator of requests", "one by one"],
)
def test_records_in_memory(lines, sources, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert [turn.pattern for turn in cachetui.analyze(*sources(lines)).turns] == [None, None, "reordered", None]
    assert [(each.file, each.line) for each in cachetui.check(*sources(lines)).breaks] == [("<requests>", 3)]
    assert list(tmp_path.iterdir()) == []


def test_paths_and_records_together(lines, tmp_path):
    log = Agent(Traffic(2)).run(2).traffic.save(tmp_path / "a.jsonl")
    turns = cachetui.analyze(tmp_path.glob("*.jsonl"), lines[:1], lines[1:]).turns
    assert {turn.file for turn in turns} == {str(log), "<requests>", "<requests 2>"}


def test_the_sdks_own_objects_count_as_what_they_send(agent):
    plain = agent.run(3).traffic.lines
    lines = json.loads(json.dumps(plain))
    for line in lines:
        line["response"] = anthropic.types.Message.model_validate(line["response"])
        line["request"]["tool_choice"] = anthropic.omit
    lines[2]["request"]["messages"][1]["content"] = lines[0]["response"].content
    assert cachetui.analyze(lines) == cachetui.analyze(plain)


@pytest.mark.parametrize(
    ("source", "complaint"),
    [([{"model": "m", "messages": [object()]}], "<requests>:1 cannot be written"), (7, "got int"), ("gone", "no such")],
)
def test_a_wrong_source_is_named(source, complaint):
    with pytest.raises(UsageError, match=complaint):
        cachetui.analyze(source)


def test_requests_that_share_one_history_get_a_warning(agent):
    request = agent.run(2).request()
    assert "every request has the same prompt" in cachetui.check([request, request]).warnings[0]
