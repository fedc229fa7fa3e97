"""Gemini CLI's sessions, as lines and as one document."""

import pytest
from agent_sessions import GeminiSession
from checks import causes, counts, excuses, only_break
from following import Following


@pytest.fixture
def session():
    session = GeminiSession()
    session.add("user", content=[{"text": "<session_context>Today is Tuesday.</session_context>"}])
    session.turn(40_000, 0, say="Mend the cart", thoughts=7)
    session.turn(60_000, 39_936)
    return session


@pytest.fixture
def chats(tmp_path):
    return tmp_path / "shop" / "chats"


@pytest.fixture(params=[GeminiSession.save, GeminiSession.save_as_document])
def save(request, chats):
    return lambda session: request.param(session, chats / "session.json")


def test_each_message_is_counted_once_with_its_cache_and_thoughts_apart(session, save, report):
    result = report(save(session))
    assert (counts(result), result["totals"]["output"], causes(result)) == ([2, 39_936, 0, 60_064], 87, {})


def test_a_migrated_session_is_counted_once(session, chats, report):
    session.save_as_document(chats / "session.json")
    session.turn(61_000, 59_392)
    assert report(session.save(chats / "session.jsonl").parent)["totals"]["turns"] == 3


def test_a_conversation_has_its_first_prompt_and_project(session, save, chats, cli):
    other = GeminiSession("gemini-2")
    other.turn(9000, 0)
    other.lines.append({"$set": {"summary": "Tidy the imports"}})
    other.save(chats / "other.jsonl")
    words = cli("report", save(session).parent).words
    assert all(title in words for title in ("shop: Mend the cart", "shop: Tidy the imports"))


def test_rewound_calls_are_billed_and_are_no_baseline(session, chats, report):
    undone = session.turn(90_000, 59_392)
    session.lines.append({"$rewindTo": undone})
    session.turn(80_000, 59_392)
    result = report(session.save(chats / "a.jsonl"))
    assert (result["totals"]["turns"], causes(result)) == (4, {})


def test_a_lag_is_no_break_and_a_skip_is(session, save, cli, report):
    for prompt in range(61_000, 67_000, 1000):
        session.turn(prompt, prompt - 7000, after=600 if prompt == 63_000 else 10)
    session.turn(67_000, 0)
    result = report(log := save(session))
    assert (only_break(result)["read"], "lag" in excuses(result)) == (0, True)
    assert "lags and skips" in cli("report", log).words


def test_a_slow_answer_is_no_idle_time(session, save, report):
    session.turn(61_000, 0, takes=900)
    assert only_break(report(save(session)))["cause"] == "unexplained"


def test_another_model_and_a_resume_are_named(session, chats, report):
    session.turn(61_000, 0, model="gemini-2.5-flash")
    session.lines.append({"$set": {"sessionId": session.name}})
    session.turn(62_000, 0, model="gemini-2.5-flash")
    assert list(causes(report(session.save(chats / "a.jsonl"))).values()) == ["model_changed", "resumed"]


def test_a_compression_that_is_not_logged_shows_in_the_size(session, save, report):
    session.turn(25_000, 0)
    assert only_break(report(save(session)))["cause"] == "compacted"


def test_a_history_that_is_set_anew_counts_no_call_again(session, chats, report):
    history = list({line["id"]: line for line in session.lines if "id" in line}.values())
    summary = {"id": "s", "type": "user", "content": [{"text": "<state_snapshot>So far.</state_snapshot>"}]}
    for messages in (history, [summary, *history[-2:]], [summary, *history[-2:]]):
        session.lines.append({"$set": {"messages": messages}})
        session.turn(50_000, 0)
    result = report(session.save(chats / "a.jsonl"))
    assert [turn["cause"] for turn in result["turns"]] == [None, None, "unexplained", "compacted", "unexplained"]


def test_a_subagent_stands_under_its_parent(session, chats, report):
    helper = GeminiSession("helper", kind="subagent")
    helper.turn(5000, 0)
    helper.save(chats / session.name / "helper.jsonl")
    turns = report(session.save(chats / "a.jsonl").parent)["turns"]
    assert {turn["conversation"] for turn in turns} == {"gemini-1", "gemini-1/helper"}


def test_a_document_that_is_rewritten_is_followed(session, chats, report):
    following = Following(session.save_as_document(chats / "a.json").parent)
    session.turn(61_000, 0)
    session.save_as_document(chats / "a.json")
    assert following.poll() == report(chats)
