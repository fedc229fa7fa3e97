"""What recent versions of Codex write, and how its threads fork and spawn."""

from datetime import datetime

import formats
import pytest
from checks import causes, counts, only_break
from following import Following, append
from sessions import CodexSession, RecentCodexSession
from traffic import START, stamp


@pytest.fixture
def session():
    session = RecentCodexSession()
    session.turn(40_000, 0, say="Explain the parser")
    session.turn(41_000, 39_936)
    return session


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "sessions"


def test_a_call_is_counted_once_under_its_response_id(session, folder, report):
    session.lines += session.lines[-2:]
    result = report(session.save(folder / "a.jsonl"))
    assert (counts(result), [turn["id"] for turn in result["turns"]]) == ([2, 39_936, 0, 41_064], ["resp_6", "resp_12"])


def test_a_conversation_is_named_by_its_first_prompt(session, folder, cli):
    session.save(folder / "a.jsonl")
    fork = session.fork("b")
    fork.turn(42_000, 40_960, say="Another way")
    fork.save(folder / "b.jsonl")
    words = cli("report", folder).words
    assert all(title in words for title in ("shop: Explain the parser", "shop: Another way"))


@pytest.mark.parametrize("next_prompt", [9000, 42_000])
def test_the_compaction_call_is_counted(session, folder, report, next_prompt):
    session.compact(42_000, 40_960)
    session.turn(next_prompt, 40_960 * (next_prompt > 40_960))
    result = report(session.save(folder / "a.jsonl"))
    assert [turn["cause"] for turn in result["turns"]] == [None, None, None, "compacted"]


def test_a_call_whose_count_was_never_written(session, folder, report):
    assert counts(report(formats.jsonl(session.lines[:-1]))) == counts(report(session.save(folder / "a.jsonl")))


def test_the_tier_sets_the_price_until_it_is_changed(folder, report):
    session = RecentCodexSession()
    for tier in (None, "priority", "fast", None):
        session.use_tier(tier)
        session.turn(40_000, 0)
    standard, priority, fast, again = (turn["cost_usd"] for turn in report(session.save(folder / "a"))["turns"])
    assert priority == fast >= 2 * standard == 2 * again


def test_a_long_answer_is_no_pause(session, folder, report):
    session.turn(42_000, 0, takes=1500)
    turn = only_break(report(session.save(folder / "a.jsonl")))
    assert (turn["cause"], datetime.fromisoformat(turn["started_at"]).timestamp()) == ("unexplained", START + 34)


def test_a_fork_is_held_against_the_call_that_it_branched_from(session, folder, report):
    forks = [session.fork(name) for name in ("b", "c")]
    session.turn(90_000, 40_960)
    session.save(folder / "a.jsonl")
    for fork in forks:
        fork.turn(42_000, 0, after=30)
        fork.save(folder / f"{fork.name}.jsonl")
    turns = report(folder)["turns"]
    assert [turn["baseline"] for turn in turns[3:]] == [{"file": str(folder / "a.jsonl"), "line": turns[1]["line"]}] * 2
    assert [turn["cause"] for turn in turns] == [None, None, None, "unexplained", "unexplained"]


def test_following_line_by_line_equals_opening_whole(session, folder, report):
    fork = session.fork("b")
    fork.turn(42_000, 0)
    fork.compact(43_000, 41_984)
    following = Following(session.save(folder / "a.jsonl").parent)
    for line in fork.lines:
        append(folder / "b.jsonl", formats.jsonl([line]))
        following.poll()
    assert (counts(following.poll())[0], following.poll()) == (4, report(folder))


SPAWNED = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": "thread-1"}}}}


@pytest.mark.parametrize("meta", [SPAWNED, {"parent_thread_id": "thread-1"}])
@pytest.mark.parametrize("redated", [False, True])
def test_an_older_child_replays_its_parent(folder, report, meta, redated):
    parent = CodexSession()
    parent.turn(20_000, 0)
    parent.turn(22_000, 19_968)
    child = CodexSession("thread-2", parent.now + 10, **meta)
    child.lines += [line | ({"timestamp": stamp(child.now)} if redated else {}) for line in parent.lines[1:]]
    child.total = parent.total
    child.turn(23_000, 21_504)
    parent.save(folder / "parent.jsonl")
    child.save(folder / "child.jsonl")
    result = report(folder)
    assert [turn["conversation"] for turn in result["turns"]] == ["thread-1", "thread-1", "thread-1/thread-2"]
    assert causes(result) == {}


def test_children_that_replay_nothing_and_open_alike(folder, report):
    for name in "ab":
        child = CodexSession(name, **SPAWNED)
        child.turn(20_000, 0)
        child.save(folder / f"{name}.jsonl")
    assert counts(report(folder))[0] == 2
