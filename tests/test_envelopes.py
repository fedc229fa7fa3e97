"""A log that has been through a collector gives the result of the log itself."""

import json

import captures
import formats
import pytest
from checks import billed, causes, counts, verdicts
from following import append
from traffic import Agent, Traffic, text

from cachetui.engine.live import Live
from cachetui.engine.session import Session


@pytest.fixture
def lines(agent):
    agent.run(2, size=9000).system[0]["text"] += " 오늘은 2026-12-01"
    return agent.run(2).traffic.lines


def escaped(lines, prefix=""):
    return "".join(f"{prefix}{json.dumps(line)}\n" for line in lines).encode()


@pytest.mark.parametrize("wrap", captures.ENVELOPES)
def test_wrapped_and_split_lines(lines, report, wrap):
    result = report(wrap(escaped(lines)))
    assert (verdicts(result), result["problems"]) == (verdicts(report(escaped(lines))), [])


@pytest.mark.parametrize("wrap", captures.GROWING_ENVELOPES)
def test_a_prefix_and_other_output_inside_the_envelopes(traffic, lines, report, wrap):
    result = report(wrap(b"Starting\n" + escaped(lines, "INFO llm: ")))
    assert (counts(result), [problem["line"] for problem in result["problems"]]) == (billed(traffic), [1])


@pytest.mark.parametrize("wrap", captures.GROWING_ENVELOPES)
def test_a_call_with_no_time_takes_that_of_its_envelope(lines, report, wrap):
    turn = report(wrap(escaped([{"request": lines[0]["request"]}])))["turns"][0]
    assert turn["started_at"].startswith("2026-12-01T14:00:00")


@pytest.mark.parametrize("wrap", captures.GROWING_ENVELOPES)
def test_split_lines_are_followed_as_they_come(lines, tmp_path, wrap):
    log, data = tmp_path / "log", wrap(escaped(lines))
    log.write_bytes(data[: len(data) // 2])
    live = Live([str(log)], Session(None), follow=True)
    findings = list(live.load())[-1].findings
    for end in range(len(data) // 2, len(data), 3001):
        append(log, data[end : end + 3001])
        update = live.step(thorough=True)
        findings = update.findings if update else findings
        assert findings.problems == []
    assert [turn.verdict.reason and turn.verdict.reason.pattern for turn in findings.turns] == [
        None,
        None,
        "clock",
        None,
    ]
    live.stop()


@pytest.mark.parametrize("wrap", [captures.docker, captures.cloudwatch_lines])
def test_a_split_line_whose_end_is_lost_is_reported(lines, report, wrap):
    result = report(wrap(escaped(lines[:1])) + wrap(escaped(lines[3:])).splitlines(keepends=True)[0])
    assert (counts(result)[0], len(result["problems"])) == (1, 1)


def test_a_character_cut_in_two_is_no_edit(cli, report, tmp_path):
    agent = Agent(Traffic(), system=[text("가" * 9000)], tools=[]).run(3)
    records = []
    for shift, line in enumerate(formats.jsonl(agent.traffic.lines).splitlines(keepends=True)):
        pieces = [(b" " * shift + line)[at : at + 16384] for at in range(0, len(line) + shift, 16384)]
        records += [{"log": piece.decode(errors="replace"), "stream": "stdout"} for piece in pieces]
    result = report(formats.jsonl(records))
    assert (counts(result), causes(result)) == (billed(agent.traffic), {})
    assert "inside a character" in cli("report", tmp_path / "log.jsonl").words


def test_a_json_payload_has_no_key_order(lines, report):
    entries = [{"jsonPayload": json.loads(json.dumps(line, sort_keys=at % 2))} for at, line in enumerate(lines)]
    assert verdicts(report(formats.jsonl(entries))) == verdicts(report(formats.jsonl(lines)))


def test_journalctl_is_told_to_keep_long_messages(cli, tmp_path):
    (tmp_path / "log").write_bytes(formats.jsonl([{"__REALTIME_TIMESTAMP": "1796133600000000", "MESSAGE": None}]))
    assert "export with --all" in cli("report", tmp_path / "log").err
