"""Claude Code and Codex transcripts."""

import pytest
from checks import billed, causes, counts, only_break
from sessions import ClaudeSession, CodexSession, usage, write_dump, write_lines
from traffic import stamp, text, unmarked

from cachetui.engine.reading import read_logs
from cachetui.ingest.messages import parsed


@pytest.fixture
def session():
    session = ClaudeSession()
    session.turn(0, 20_000)
    session.turn(20_000, 5000)
    return session


@pytest.fixture
def projects(tmp_path):
    return tmp_path / "projects"


def test_a_call_is_counted_once_with_its_last_output_count(session, projects, report):
    session.add("assistant", message={"id": "x", "model": "<synthetic>", "content": [], "usage": usage(0, 0)})
    session.add("progress", data={"type": "agent_progress", "message": {"message": {"usage": usage(9, 9)}}})
    session.add("user", message={"role": "user", "content": "ok"}, toolUseResult={"usage": usage(9, 9)})
    session.add("novelty", message="a string where we expect an object")
    session.answer(usage(25_000, 100))
    first_line = session.lines[-2]
    session.add("assistant", message=first_line["message"] | {"usage": usage(0, 0, output=0) | {"input_tokens": 0}})
    result = report(session.save(projects / "a.jsonl"))
    assert (counts(result), result["totals"]["output"], result["problems"]) == ([3, 45_000, 25_100, 9], 150, [])
    assert [turn["expected_read"] for turn in result["turns"]] == [None, 20_000, 25_000]


def test_a_resumed_copy_is_counted_once_and_serves_as_a_baseline(session, projects, report):
    session.save(projects / "original.jsonl")
    session.common["sessionId"] = "resumed"
    session.lines = [line | {"sessionId": "resumed"} for line in session.lines]
    session.turn(9000, 17_000)
    session.save(projects / "copy.jsonl")
    result = report(projects)
    assert counts(result)[0] == 3
    assert (only_break(result)["lost_tokens"], only_break(result)["baseline"] is not None) == (16_000, True)


@pytest.mark.parametrize("inline", [False, True])
def test_a_subagent_is_a_conversation_of_its_own(session, projects, report, inline):
    helper = ClaudeSession(agent="a1", now=session.now)
    if inline:
        del helper.common["agentId"]
    helper.turn(0, 8000)
    helper.turn(8000, 500)
    if inline:
        session.lines += helper.lines
    else:
        helper.save(projects / "s" / "subagents" / "agent-a1.jsonl")
    session.turn(25_000, 100, after=30)
    session.save(projects / "s.jsonl")
    result = report(projects)
    names = [turn["conversation"] for turn in result["turns"]]
    assert (causes(result), [names.count(name) for name in dict.fromkeys(names)]) == ({}, [3, 2])


@pytest.mark.parametrize("own_file", [False, True])
@pytest.mark.parametrize("relay", [None, "relay", "msg_01ARelayThatLooksGenuine"])
def test_subagents_nested_in_progress_lines(session, projects, report, own_file, relay):
    helpers = [ClaudeSession(agent=name, now=session.now) for name in ("a1", "a2")]
    for helper, size in zip(helpers, (7000, 9000), strict=True):
        helper.turn(0, size)
        helper.turn(size, 500)
        helper.turn(0, size + 1000, after=400)
        session.nest(helper.behind_a_relay(relay) if relay else helper)
        if own_file:
            helper.save(projects / "s" / "subagents" / f"agent-{helper.common['agentId']}.jsonl")
    session.lines.append(session.lines[-3])
    session.turn(25_000, 100, after=30)
    session.save(projects / "s.jsonl")
    result = report(projects)
    names = [turn["conversation"] for turn in result["turns"]]
    assert (counts(result), [names.count(name) for name in set(names)]) == ([9, 61_000, 60_100, 27], [3, 3, 3])
    assert [turn["cause"] for turn in result["turns"] if turn["cause"]] == ["expired", "expired"]


RELAYS = [("relay", None), ("msg_01ARelayThatLooksGenuine", None), ("msg_01ARelayThatLooksGenuine", "req_same")]


@pytest.mark.parametrize("ids", RELAYS)
def test_a_relay_that_gives_every_reply_one_id(session, projects, report, ids):
    session.turn(0, 26_000, after=400)
    session.behind_a_relay(*ids).save(projects / "a.jsonl")
    session.turn(26_000, 100)
    session.lines = [line | {"sessionId": "resumed"} for line in session.behind_a_relay(*ids).lines]
    session.save(projects / "resumed.jsonl")
    other = ClaudeSession("other", now=session.now)
    other.turn(0, 7000)
    other.turn(7000, 100)
    other.behind_a_relay(*ids).save(projects / "other.jsonl")
    result = report(projects)
    assert (counts(result), result["totals"]["output"]) == ([6, 53_000, 58_200, 18], 300)
    assert only_break(result)["cause"] == "expired"


def test_a_relay_whose_replies_are_all_alike(projects, report):
    for name in "ab":
        session = ClaudeSession(name)
        for _ in range(3):
            session.turn(0, 10, stop_reason="end_turn")
        session.behind_a_relay("relay").save(projects / f"{name}.jsonl")
    assert counts(report(projects))[0] == 6


@pytest.mark.parametrize("opening", [usage(25_000, 100, output=1), {"input_tokens": 0, "output_tokens": 0}])
def test_a_tools_result_between_two_lines_of_a_call(session, projects, report, opening):
    session.say("Go on")
    session.answer(opening, [text("Reading.")])
    session.say([{"type": "tool_result", "content": "ok"}])
    session.answer(usage(25_000, 100), [text("Reading more.")])
    result = report(session.behind_a_relay("relay").save(projects / "a.jsonl"))
    assert (counts(result), result["totals"]["output"]) == ([3, 45_000, 25_100, 9], 150)


def test_the_baseline_follows_the_parent_and_not_the_line_before(session, projects, report):
    branch_point = session.parent
    session.turn(25_000, 30_000)
    session.parent = branch_point
    session.turn(25_000, 200)
    assert causes(report(session.save(projects / "a.jsonl"))) == {}


def compact(session):
    session.add("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=session.parent)


EVIDENCE = {
    "compaction": (compact, {}, "compacted", "proven"),
    "model": (None, {"model": "claude-opus-5"}, "model_changed", "proven"),
    "long pause": (None, {"after": 400}, "expired", "proven"),
    "pause at the edge": (None, {"after": 320}, "expired", "likely"),
    "upgrade": (lambda s: s.common.update(version="2.1.201"), {}, "resumed", "likely"),
    "resume": (lambda s: s.add("attachment", attachment={"hookName": "SessionStart:resume"}), {}, "resumed", "likely"),
    "exit": (lambda s: s.say("<command-name>/exit</command-name>"), {}, "resumed", "likely"),
    "tool search": (
        lambda s: s.say([{"type": "tool_result", "content": [{"type": "tool_reference", "tool_name": "x"}]}]),
        {},
        "tools_changed",
        "likely",
    ),
    "interrupt": (lambda s: s.say([text("[Request interrupted by user]")]), {}, "unexplained", "unknown"),
    "diagnosis": (
        None,
        {"after": 320, "diagnostics": {"cache_miss_reason": {"type": "system_changed"}}},
        "system_changed",
        "proven",
    ),
    "no diagnosis": (None, {"diagnostics": {"cache_miss_reason": {"type": "unavailable"}}}, "unexplained", "unknown"),
}


@pytest.mark.parametrize(("event", "options", "cause", "confidence"), EVIDENCE.values(), ids=EVIDENCE)
def test_evidence_explains_a_drop(session, projects, report, event, options, cause, confidence):
    if event:
        event(session)
    session.turn(12_000, 13_500, **options)
    turn = only_break(report(session.save(projects / "a.jsonl")))
    assert (turn["cause"], turn["confidence"]) == (cause, confidence)


def test_evidence_without_a_drop_is_no_cause(session, projects, report):
    session.common["version"] = "2.1.201"
    session.turn(25_000, 100, after=900)
    session.turn(24_500, 900)
    assert causes(report(session.save(projects / "a.jsonl"))) == {}


def test_the_lifetime_is_that_of_the_last_write(session, projects, report):
    session.turn(25_000, 1000, lifetime="1h")
    session.turn(26_000, 0)
    session.turn(0, 26_500, after=1800)
    assert only_break(report(session.save(projects / "a.jsonl")))["cause"] == "unexplained"


def test_a_cycle_of_parents_ends(session, projects, report):
    session.lines[0]["parentUuid"] = session.lines[-1]["uuid"]
    session.say("one")["parentUuid"] = session.say("two")["uuid"]
    session.answer(usage(25_000, 10))
    assert counts(report(session.save(projects / "a.jsonl")))[0] == 3


@pytest.fixture
def recorded(traffic, agent):
    """A session with its requests in it, whose third call edits an old result. Also the ids of its calls."""
    agent.run(3).messages[2]["content"][0]["content"] += "\n"
    agent.run(2)
    session = ClaudeSession()
    return session, [session.exchange(line) for line in traffic.lines]


def test_requests_are_rebuilt_to_the_byte(traffic, recorded, projects, report):
    from_log = only_break(report(traffic))
    result = report(recorded[0].save(projects / "a.jsonl"))
    assert counts(result) == billed(traffic)
    keys = ("cause", "pattern", "divergence", "lost_tokens")
    assert [only_break(result)[key] for key in keys] == [from_log[key] for key in keys]


def test_a_request_can_build_on_any_earlier_one(traffic, agent, projects, report):
    session = ClaudeSession()
    for _ in range(2):
        session.exchange(agent.step())
    fork, messages = session._last_request, list(agent.messages)
    for _ in range(2):
        session.exchange(agent.step())
    session._last_request, agent.messages = fork, [*messages[:-1], {"role": "user", "content": [text("Stop")]}]
    session.exchange(agent.step())
    with read_logs([session.save(projects / "a.jsonl")]) as findings:
        rebuilt = [findings.library.reread(turn.call).request.messages for turn in reversed(findings.turns)]
    sent = [unmarked(line["request"])["messages"] for line in reversed(traffic.lines)]
    assert [list(map(parsed, messages)) for messages in rebuilt] == sent


def test_a_request_that_cannot_be_rebuilt_falls_back_to_usage_and_says_so(recorded, projects, cli, report):
    session = recorded[0]
    session.lines = [line for line in session.lines if line["type"] != "api-request-blob"]
    path = session.save(projects / "a.jsonl")
    assert only_break(report(path))["cause"] == "unexplained"
    assert "2 turns with no record of the request: a part of it is missing" in cli("report", path).words


@pytest.mark.parametrize("has_requests", [False, True])
def test_a_body_dump_joins_its_transcript(traffic, recorded, tmp_path, report, has_requests):
    session, ids = recorded
    session.lines = [line for line in session.lines if has_requests or not line["type"].startswith("api-")]
    session.save(tmp_path / "both" / "projects" / "a.jsonl")
    dump = write_dump(tmp_path / "both" / "bodies", traffic.lines, ids)
    for path in (dump, tmp_path / "both"):
        result = report(path)
        assert (counts(result), only_break(result)["pattern"]) == (billed(traffic), "whitespace")
        assert result["totals"]["files_passed_over"] == 0


def test_a_dumps_index_cannot_point_outside_its_folder(traffic, agent, tmp_path, report):
    dump = write_dump(tmp_path / "bodies", agent.run(2).traffic.lines, ["msg_1", "msg_2"])
    name = f"{1:036}.request.json"
    (dump / name).rename(tmp_path / name)
    (dump / "index.jsonl").write_text((dump / "index.jsonl").read_text().replace(name, f"../{name}"))
    assert [problem["line"] for problem in report(dump)["problems"]] == [2]


def test_the_compaction_call_is_a_turn_of_its_session(traffic, recorded, projects, report):
    session = recorded[0]
    session.save(projects / "s.jsonl")
    last = traffic.lines[-1]["response"]["usage"]
    cached = last["cache_read_input_tokens"] + last["cache_creation_input_tokens"]
    side = ClaudeSession(agent="model-calls", now=session.now + 5)
    sent = {"model": "claude-sonnet-4-6", "from": {"runs": [{"last": session.parent}]}}
    side.add("attachment", attachment={"type": "model_call", "source": "compact", "sent": sent})
    side.say("Summarise the conversation.")
    side.add(
        "attachment", attachment={"type": "model_call", "came": {"requestId": "req_c", "usage": usage(cached, 70)}}
    )
    side.save(projects / "s" / "subagents" / "model-calls" / "calls.jsonl.record")
    *_, before, turn = report(projects)["turns"]
    assert (turn["conversation"], turn["expected_read"], turn["cause"]) == (before["conversation"], cached, None)


def test_since_narrows_the_report_and_keeps_the_baseline(session, projects, report):
    session.turn(0, 26_000, after=86_400)
    result = report(session.save(projects / "a.jsonl"), "--since", stamp(session.now - 60))
    assert (counts(result), only_break(result)["cause"]) == ([1, 0, 26_000, 3], "expired")


def test_with_no_path_the_users_own_sessions_are_read(session, scratch_home, cli):
    assert "cachetui demo" in cli("report").err
    session.lines.append({"type": "ai-title", "aiTitle": "Fix the checkout race", "sessionId": "x"})
    session.save(scratch_home / "claude_config_dir" / "projects" / "shop" / "a.jsonl")
    codex = CodexSession()
    codex.turn(9000, 0, say="Tidy the imports")
    codex.save(scratch_home / "codex_home" / "sessions" / "rollout-1.jsonl")
    words = cli("report").words
    assert all(part in words for part in ("3 turns", "shop: Fix the checkout race", "shop: Tidy the imports"))


def test_codex_counts_each_call_once(tmp_path, report):
    parent = CodexSession()
    parent.add("event_msg", type="token_count", info=None)
    parent.turn(20_000, 0)
    parent.lines.append(parent.lines[-1])
    parent.turn(22_000, 19_968)
    fork = CodexSession("thread-2", parent.now + 100, forked_from_id="thread-1")
    fork.lines += [line | {"timestamp": stamp(fork.now)} for line in parent.lines]
    fork.total = parent.total
    fork.turn(23_000, 21_504)
    rerun = CodexSession("thread-3")
    rerun.turn(20_000, 0)
    for number, each in enumerate((fork, parent, rerun)):
        each.save(tmp_path / "sessions" / f"rollout-{number}.jsonl")
    result = report(tmp_path / "sessions")
    assert (counts(result), causes(result)) == ([4, 41_472, 0, 43_528], {})


def test_codex_causes(tmp_path, report):
    session = CodexSession()
    session.turn(40_000, 0)
    session.turn(41_000, 0, after=2400)
    session.add("turn_context", model="gpt-5.5", effort="low")
    session.turn(42_000, 0)
    session.add("compacted")
    session.turn(9000, 0)
    result = report(write_lines(tmp_path / "rollout.jsonl", session.lines))
    assert list(causes(result).values()) == ["expired", "settings_changed", "compacted"]


def test_codex_on_the_newer_openai_cache(tmp_path, report):
    session = CodexSession()
    session.add("turn_context", model="gpt-5.6-sol", effort="high")
    session.turn(40_000, 0)
    session.turn(41_000, 0, after=2400)
    turn = only_break(report(session.save(tmp_path / "rollout.jsonl")))
    assert (turn["cause"], turn["lost_tokens"]) == ("expired", 40_000)


@pytest.mark.parametrize(("category", "is_billed"), [("cyber", False), ("bio", True)])
def test_a_refusal_in_a_transcript_can_be_free(session, projects, report, category, is_billed):
    session.say("Go on")
    session.answer(usage(25_000, 100, output=0), [text("")], stop_reason="refusal", stop_details={"category": category})
    assert bool(report(session.save(projects / "a.jsonl"))["turns"][-1]["cost_usd"]) == is_billed


def test_archived_codex_sessions_are_found(scratch_home, cli):
    session = CodexSession()
    session.turn(40_000, 0)
    session.save(scratch_home / "codex_home" / "archived_sessions" / "rollout.jsonl")
    assert cli("report").out.startswith("1 turn")
