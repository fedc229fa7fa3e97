"""Every coding agent's sessions are found, followed, profiled, and read whatever is wrong with them."""

import json
import random
import re
from itertools import pairwise

import formats
import pytest
from agent_sessions import GeminiSession, OpenCodeSession, PiSession, opencode_database, pi_usage, write_database
from checks import counts
from following import Following, append
from mutations import mutations
from sessions import write_lines

import cachetui
from cachetui.cli.own_sessions import own_sessions
from cachetui.errors import UsageError

RESULT = "def total(cart): return sum(cart)\n" * 100


def pi(result=RESULT, *, with_prompt=False):
    session = PiSession()
    if with_prompt:
        session.system(add=["read"], rules=result * 6)
    session.turn(0, 6000, result=result)
    session.add("usage", kind="cache_warm", provider="anthropic", model="claude-sonnet-4-6", usage=pi_usage(6000, 0, 3))
    session.add("context_edit", targetId="pi-1-2", replacement="Gone")
    session.turn(0, 7000, result=result)
    session.add("compaction", summary="So far.", firstKeptEntryId=session.leaf)
    session.turn(0, 6500, result=result)
    return session


def recent_pi(result=RESULT):
    return pi(result, with_prompt=True)


def gemini(result=RESULT):
    session = GeminiSession()
    session.turn(9000, 0, result=result)
    session.lines.append({"$rewindTo": session.turn(10_000, 8192, result=result)})
    session.turn(10_000, 0, result=result)
    return session


def opencode(result=RESULT):
    session = OpenCodeSession()
    session.turn(0, 6000, result=result)
    session.turn(0, 7000, result=result)
    return session


def records(session):
    is_export = isinstance(session, OpenCodeSession)
    return [{"info": session.info, "messages": session.messages}] if is_export else session.lines


def save(session, path):
    if not isinstance(session, OpenCodeSession):
        return session.save(path / "a.jsonl")
    return session.save_as_files(path) if path.name == "storage" else write_database(path, session)


@pytest.mark.parametrize(
    ("write", "variable", "value", "place"),
    [
        (pi, None, None, ".pi/agent/sessions/--shop--"),
        (pi, "PI_CODING_AGENT_DIR", "~/elsewhere", "elsewhere/sessions/--shop--"),
        (pi, "PI_CODING_AGENT_SESSION_DIR", "~/elsewhere", "elsewhere"),
        (pi, None, None, ".omp/agent/sessions/-shop"),
        (pi, None, None, ".openclaw/agents/main/sessions"),
        (opencode, None, None, ".local/share/opencode/opencode.db"),
        (opencode, None, None, ".local/share/opencode/opencode-beta.db"),
        (opencode, None, None, ".local/share/opencode/storage"),
        (opencode, None, None, ".local/share/kilo/kilo.db"),
        (opencode, "XDG_DATA_HOME", "~/elsewhere", "elsewhere/opencode/opencode.db"),
        (opencode, "OPENCODE_DB", "mine.db", ".local/share/opencode/mine.db"),
        (opencode, "OPENCODE_DB", "{home}/mine.db", "mine.db"),
        (gemini, None, None, ".gemini/tmp/shop/chats"),
        (gemini, "GEMINI_CLI_HOME", "~/elsewhere", "elsewhere/.gemini/tmp/shop/chats"),
    ],
)
def test_with_no_path_they_are_found(scratch_home, monkeypatch, cli, write, variable, value, place):
    if variable:
        monkeypatch.setenv(variable, value.format(home=scratch_home))
    assert "no sessions of a coding agent" in cli("report").err
    assert cli("report", "--json").status == 2
    log = save(write(), scratch_home / place)
    assert json.loads(cli("report", "--json").out) == json.loads(cli("report", "--json", log).out)


def test_what_lies_beside_the_sessions_is_left_alone(scratch_home, cli):
    save(gemini(), scratch_home / ".gemini/tmp/shop/chats")
    write_database(scratch_home / ".local/share/opencode/opencode.db", opencode())
    for name in (
        ".gemini/tmp/shop/logs.json",
        ".openclaw/agents/main/agent/auth.json",
        ".local/share/opencode/auth.json",
    ):
        write_lines(scratch_home / name, [{"key": "secret"}])
    assert "passed over" not in cli("report").words


def test_agents_that_start_later_are_followed(scratch_home):
    save(pi(), scratch_home / ".pi/agent/sessions/--shop--")
    following = Following(*own_sessions())
    save(gemini(), scratch_home / ".gemini/tmp/shop/chats")
    with opencode_database(scratch_home / ".local/share/opencode/opencode.db") as database:
        opencode().store(database)
        result = following.poll()
    assert (result["totals"]["turns"], result["problems"]) == (4 + 3 + 2, [])


@pytest.mark.parametrize("write", [pi, recent_pi, gemini])
@pytest.mark.parametrize("seed", range(2))
def test_following_in_arbitrary_chunks_equals_opening_whole(tmp_path, report, write, seed):
    data, following = formats.jsonl(write().lines), Following(tmp_path)
    cuts = [0, *sorted(random.Random(seed).sample(range(len(data)), 15)), len(data)]
    for start, end in pairwise(cuts):
        append(tmp_path / "a.jsonl", data[start:end])
        following.poll()
    assert following.poll() == report(tmp_path)


@pytest.mark.parametrize("write", [pi, recent_pi, gemini, opencode])
def test_the_profile_names_tools_and_adds_up_to_the_bill(tmp_path, cli, report, write):
    log = save(write(), tmp_path / "log")
    rows = json.loads(cli("profile", "--json", log).out)["rows"]
    assert sum(row["cost_usd"] for row in rows) == pytest.approx(report(log)["totals"]["cost_usd"])
    assert any(
        row["path"][1] == "tool results" and row["path"][2].startswith("read") for row in rows if row["path"][2:]
    )


@pytest.mark.parametrize("write", [recent_pi, pi, gemini, opencode])
def test_a_reader_takes_any_node_of_any_type(tmp_path, write):
    log = tmp_path / "a.jsonl"
    write_lines(log, records(write("Done")))
    whole, reported = len(cachetui.analyze(log).turns), 0
    for place in mutations(log, values_per_node=1):
        try:
            result = cachetui.analyze(log)
        except UsageError:
            assert write is opencode, place  # all of it is one record
            continue
        reported += len(result.problems)
        assert len(result.turns) >= whole - 1, place
    assert reported


@pytest.mark.parametrize("write", [pi, gemini, opencode])
@pytest.mark.parametrize("form", [rb"\1:\2.0", rb'\1:"\2"'])
def test_numbers_as_other_tools_write_them(report, write, form):
    clean = formats.jsonl(records(write()))
    assert counts(report(re.sub(rb'("):(\d+)', form, clean))) == counts(report(clean))
