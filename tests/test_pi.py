"""pi's sessions: a tree of entries, with the prompt in recent versions."""

import os

import pytest
from agent_sessions import MODEL, PiSession, pi_usage
from checks import causes, counts, only_break
from traffic import text

RULES = "Keep each change small, and run the tests.\n" * 400
RESULT = "def total(cart): return sum(cart)\n" * 100


@pytest.fixture
def log(tmp_path):
    return tmp_path / "sessions" / "a.jsonl"


def started(*, with_prompt, version=3, **fields):
    session = PiSession(version=version)
    session.add("thinking_level_change", thinkingLevel="low")
    if with_prompt:
        session.system(add=("read", "edit"), preamble="You are pi.", rules=RULES)
    session.turn(0, 5000, say="Mend the cart", result=RESULT, **fields)
    session.turn(5000, 1000, say="", result=RESULT + "#", **fields)
    return session


@pytest.fixture(params=[False, True], ids=["usage", "prompts"])
def session(request):
    return started(with_prompt=request.param)


def test_input_excludes_the_cache(session, log, report):
    result = report(session.save(log))
    assert (counts(result), causes(result)) == ([2, 5000, 6000, 6], {})


def test_long_writes_are_part_of_the_writes_and_last_an_hour(session, log, report):
    session.turn(6000, 1000, long=1000)
    line = session.turn(0, 8000, long=8000, after=1200)
    result = report(session.save(log))
    assert (result["totals"]["write"], causes(result)) == (15_000, {line: "unexplained"})
    assert result["turns"][3]["cost_usd"] == pytest.approx((8000 * 6 + 3 * 3 + 40 * 15) / 1e6)


@pytest.mark.parametrize("why", ["aborted", "error"])
def test_a_call_with_no_tokens_is_no_turn_and_no_baseline(session, log, cli, report, why):
    session.turn(0, 0, 0, output=0, stopReason=why, result="")
    line = session.turn(0, 7000)
    result = report(session.save(log))
    assert (result["totals"]["turns"], causes(result)) == (3, {line: "unexplained"})
    assert only_break(result)["lost_tokens"] == 6000
    assert "1 record left out" in cli("report", log).words


def test_the_baseline_is_the_ancestor_and_not_the_line_above(session, log, report):
    fork_at = session.leaf
    session.turn(6000, 1000, result=RESULT * 10)
    session.turn(7000, 9000)
    session.leaf = fork_at
    session.turn(6000, 1500, say="Another way")
    assert causes(report(session.save(log))) == {}


@pytest.mark.parametrize("version", [1, 3])
@pytest.mark.parametrize("with_prompt", [False, True])
def test_a_fork_counts_only_its_own_calls(log, cli, report, version, with_prompt):
    parent = started(with_prompt=with_prompt, version=version)
    fork = parent.fork("pi-2")
    fork.turn(6000, 1000, say="Another way")
    os.utime(fork.save(log.with_name("b.jsonl")), (1, 1))  # the parent was written to last
    folder = parent.save(log).parent
    assert [turn["conversation"] for turn in report(folder)["turns"]] == ["pi-1", "pi-1", "pi-2"]
    assert all(title in cli("report", folder).words for title in ("shop: Mend the cart", "shop: Another way"))


def test_a_keep_alive_is_billed_and_ends_the_idle_time(session, log, report):
    for _ in range(3):
        session.now += 270
        session.add("usage", kind="cache_warm", provider="anthropic", model=MODEL, usage=pi_usage(6000, 0, 3, 1))
    line = session.turn(0, 7000, after=60)
    result = report(session.save(log))
    assert (counts(result)[:2], causes(result)) == ([6, 23_000], {line: "unexplained"})


def test_a_compaction_is_billed_beside_the_session_and_is_no_break(session, log, report):
    session.add("compaction", summary="So far. " * 50, firstKeptEntryId=session.leaf, usage=pi_usage(0, 0, 2500))
    line = session.turn(0, 5500)
    result = report(session.save(log))
    assert (counts(result)[3], causes(result), result["totals"]["breaks"]) == (2509, {line: "compacted"}, 0)
    assert result["turns"][2]["model"] == MODEL


def test_other_usage_is_billed_and_is_no_baseline(session, log, report):
    session.message("toolResult", toolName="search", content=[text("Found")], usage=pi_usage(0, 0, 90_000, cost=0.25))
    session.add("branch_summary", summary="Tried locks.", usage=pi_usage(0, 0, 20_000))
    session.add("usage", kind="review", provider="openai", model="gpt-5.5", usage=pi_usage(0, 0, 30_000))
    session.turn(6000, 1000)
    result = report(session.save(log))
    assert (counts(result)[3], causes(result)) == (140_009, {})
    assert 0.25 in [turn["cost_usd"] for turn in result["turns"]]


def test_models_and_levels_that_were_never_sent_change_nothing(session, log, report):
    session.add("model_change", provider="openai", modelId="gpt-5.5")
    session.add("thinking_level_change", thinkingLevel="high")
    session.add("thinking_level_change", thinkingLevel="low")
    line = session.turn(0, 7000)
    assert causes(report(session.save(log))) == {line: "unexplained"}


@pytest.mark.parametrize(("read", "cause"), [(0, ["settings_changed"]), (6000, [])])
def test_a_new_thinking_level_is_blamed_if_the_read_falls(session, log, report, read, cause):
    session.add("thinking_level_change", thinkingLevel="high")
    session.turn(read, 7000 - read)
    assert list(causes(report(session.save(log))).values()) == cause


def test_a_change_to_the_system_prompt_is_shown_to_the_byte(log, cli, report):
    session = started(with_prompt=True)
    session.system(context="Prices are in cents.")
    session.turn(0, 7000)
    turn = only_break(report(session.save(log)))
    assert (turn["cause"], turn["pattern"]) == ("system_changed", "edited")
    assert (turn["divergence"]["path"], turn["divergence"]["byte"]) == (
        "system[0].text",
        len(f"You are pi.\n\n{RULES}"),
    )
    assert "AGENTS.md" in cli("report", log).words


def test_a_change_on_another_branch_is_not_in_the_prompt(log, report):
    session = started(with_prompt=True)
    fork_at = session.leaf
    session.system(remove=["edit"], rules=None)
    line = session.turn(0, 2500)
    session.leaf = fork_at
    session.turn(6000, 1000, say="Another way")
    assert causes(report(session.save(log))) == {line: "tools_changed"}


def test_a_model_that_takes_updates_in_the_history_keeps_its_prefix(log, report):
    session = started(with_prompt=True, model="claude-opus-5")
    session.system(remove=["edit"], preamble="You are pi, and terse.")
    session.turn(0, 7000, after=900, model="claude-opus-5")
    assert [group["cause"] for group in report(session.save(log))["causes"]] == ["expired"]


@pytest.mark.parametrize("replacement", [None, "Cleared", {"content": [text("Cleared")]}])
def test_an_edit_of_the_history_is_found(log, report, replacement):
    session = started(with_prompt=True)
    target = session.leaf
    session.turn(6000, 1000, result=RESULT * 3)
    session.turn(7000, 3000)
    session.add("context_edit", targetId=target, replacement=replacement)
    session.turn(6000, 3100)
    assert only_break(report(session.save(log)))["cause"] == "messages_changed"


def test_an_old_session_that_is_resumed_gains_a_prompt(log, report):
    session = started(with_prompt=False)
    session.system(add=["read"], rules=RULES)
    session.turn(6000, 1000)
    session.system(rules=RULES.upper())
    line = session.turn(0, 7100)
    assert causes(report(session.save(log))) == {line: "system_changed"}


def test_half_a_surrogate_pair_costs_no_call(session, log, report):
    session.turn(6000, 1000, result="cut short: HALF")
    session.turn(7000, 100)
    log.write_bytes(session.save(log).read_bytes().replace(b"HALF", rb"\ud83d"))
    assert (report(log)["totals"]["turns"], report(log)["problems"]) == (4, [])


def test_pauses_bring_pis_own_setting(session, log, cli):
    for size in range(50_000, 56_000, 1000):
        session.turn(0, size, after=900)
    assert 'set PI_CACHE_RETENTION to "long"' in cli("report", session.save(log)).words


def test_a_subagent_stands_under_its_parent(tmp_path, report):
    stem = "2026-12-01T14-00-00-000Z_pi-1"
    started(with_prompt=False).save(tmp_path / f"{stem}.jsonl")
    helper = PiSession("helper", now=1.8e9)
    helper.turn(0, 3000)
    helper.save(tmp_path / stem / "0-explore.jsonl")
    assert {turn["conversation"] for turn in report(tmp_path)["turns"]} == {"pi-1", "pi-1/helper"}


def test_a_local_server_that_reports_no_reads_is_not_taken_to_miss(log, report):
    session = PiSession()
    for size in range(9000, 14_000, 1000):
        session.turn(0, 0, size, provider="ollama", model="gpt-oss:20b")
    result = report(session.save(log))
    assert (causes(result), result["totals"]["cost_usd"]) == ({}, None)


def test_a_tool_that_only_the_last_reply_calls_is_not_idle(log, report):
    def dropped(last_tool):
        session = PiSession()
        session.system(add=("read", "mcp__docs__find"), rules=RULES)
        session.lines[-1]["message"]["toolsAdded"][1]["description"] = RULES
        for turn in range(110):
            call = {"type": "toolCall", "id": f"call_{turn}", "name": last_tool if turn == 109 else "read"}
            session.turn(turn and 10_000 + 50 * turn, 50 if turn else 10_050, say="", content=[call])
        return [advice for advice in report(session.save(log))["advice"] if "docs" in advice["text"]]

    assert dropped("read")
    assert not dropped("mcp__docs__find")
