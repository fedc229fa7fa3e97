"""A line of a wrong shape is the log's fault, and is reported. A bug in a reader is ours, and is not."""

import json
from functools import reduce
from operator import getitem

import formats
import pytest
from mutations import calls, mutations
from sessions import ClaudeSession, CodexSession, RecentCodexSession, usage, write_dump, write_lines

import cachetui
from cachetui.errors import UnreadableError
from cachetui.ingest.containers import documents
from cachetui.ingest.files import open_log
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.recognition import recognise
from cachetui.ingest.scanner import Scanner


def claude_session():
    session = ClaudeSession()
    for line in calls():
        session.exchange(line)
    helper = ClaudeSession(agent="a1")
    helper.turn(0, 8000)
    session.nest(helper)
    session.add("system", subtype="api_error", error={"status": 529})
    session.add("attachment", attachment={"type": "hook_success", "hookName": "SessionStart:resume"})
    session.lines.append({"type": "ai-title", "aiTitle": "A title", "sessionId": "x"})
    return session


def transcript(folder):
    return claude_session().save(folder / "s.jsonl")


def side_calls(folder):
    session = claude_session()
    session.save(folder / "s.jsonl")
    side = ClaudeSession(agent="model-calls", now=session.now + 5)
    sent = {"model": "claude-sonnet-4-6", "from": {"runs": [{"last": session.parent}]}}
    side.add("attachment", attachment={"type": "model_call", "source": "compact", "sent": sent})
    side.say("Summarise.")
    side.add("attachment", attachment={"type": "model_call", "came": {"requestId": "req_c", "usage": usage(9, 70)}})
    return side.save(folder / "s" / "subagents" / "model-calls" / "calls.jsonl.record")


def transcript_behind_side_calls(folder):
    side_calls(folder)
    return folder / "s.jsonl"


def dump(folder):
    return write_dump(folder / "bodies", calls(), ["msg_1", "msg_2"]) / "index.jsonl"


def codex(folder):
    session = CodexSession(source={"subagent": {"thread_spawn": {"parent_thread_id": "thread-0"}}})
    session.turn(30_000, 0)
    session.add("compacted")
    session.turn(9000, 0)
    return session.save(folder / "rollout.jsonl")


def recent_codex(folder):
    session = RecentCodexSession().fork("thread-2")
    session.use_tier("priority")
    session.turn(30_000, 0)
    session.compact(31_000, 29_952)
    session.turn(9000, 0)
    return session.save(folder / "rollout.jsonl")


def export(folder):
    return write_lines(folder / "export.json", [json.loads(formats.claude_tap_export(calls()))])


def read(path):
    """A file's exchanges and problems, as its reader leaves them."""
    if not (layout := recognise(str(path))):
        return [], []
    scanner = Scanner(str(path), layout, lambda exchange: exchange)
    with open_log(str(path)) as stream:
        FORMATS[layout.format].label(stream)
        stream.seek(0)
        return scanner.read(stream), scanner.problems


@pytest.mark.parametrize("write", [transcript, side_calls, transcript_behind_side_calls, dump, codex, recent_codex])
def test_a_reader_takes_any_node_of_any_type(tmp_path, write):
    log = write(tmp_path)
    files = [path for path in tmp_path.rglob("*") if path.suffix in (".jsonl", ".record")]
    whole = {path: len(read(path)[0]) for path in files}
    reported = 0
    for place in mutations(log, values_per_node=5):
        for path in files:
            exchanges, problems = read(path)
            assert len(exchanges) >= whole[path] - 1, place
            assert all(1 <= line <= path.read_bytes().count(b"\n") for line, _ in problems), place
            reported += len(problems)
    assert reported


def test_a_document_takes_any_node_of_any_type(tmp_path):
    log, outcomes = export(tmp_path), set()
    for _ in mutations(log, values_per_node=5):
        with open_log(str(log)) as stream:
            try:
                outcomes.add(len(list(documents.entries(stream))))
            except UnreadableError as error:
                outcomes.add(str(error))
    assert outcomes == {0, 1, 2, "looks like one JSON document, but is damaged or cut short"}


@pytest.mark.parametrize(
    ("write", "place", "value"),
    [
        (codex, (3, "payload", "info", "last_token_usage"), []),
        (codex, (3, "payload", "info", "total_token_usage"), None),
        (codex, (0, "payload", "id"), {}),
        (dump, (1, "request_file"), 7),
        (dump, (1, "query_source"), 7),
        (side_calls, (2, "attachment", "came"), "x"),
        (transcript, (3, "message"), []),
        (transcript, (3, "message", "id"), 7),
    ],
)
def test_a_wrong_shape_is_reported_with_its_file_and_line(tmp_path, report, write, place, value):
    log = write(tmp_path / "logs")
    records = [json.loads(line) for line in log.read_bytes().splitlines()]
    reduce(getitem, place[:-1], records)[place[-1]] = value
    write_lines(log, records)
    [problem] = report(tmp_path / "logs")["problems"]
    assert (problem["file"], problem["line"]) == (str(log), place[0] + 1)


@pytest.mark.parametrize("bug", [TypeError, AttributeError, KeyError, IndexError])
def test_a_bug_in_a_reader_is_not_blamed_on_the_log(tmp_path, monkeypatch, bug):
    def feed(*_):
        raise bug("planted")

    monkeypatch.setattr(FORMATS["Codex"], "feed", feed)
    with pytest.raises(bug, match="planted"):
        cachetui.check(codex(tmp_path))
