"""The profile of transcripts, where the growth of the bill is shared among what arrived."""

import pytest
from profiles import cost_of, rows_of
from sessions import ClaudeSession, CodexSession, usage
from traffic import Agent, text

from cachetui.engine.reading import read_logs
from cachetui.explain.actions import action_of

RESULTS = ["messages", "tool results"]


class Claude(ClaudeSession):
    """Its bills grow by the tokens that each step names."""

    size = cached = 0

    def reply(self, grown, *content, output=50):
        self.size += grown
        read = self.cached if self.cached <= self.size else 0
        self.answer(usage(read, self.size - read, output=output), list(content) or None)
        self.cached = self.size

    def opened(self):
        self.say("Fix the tests")
        self.reply(20_000, call("1", "Read", file_path="/shop/db/schema.sql"))
        return self

    def returns(self, name, tokens):
        self.say([{"type": "tool_result", "tool_use_id": name, "content": "row " * tokens}])

    def chat(self, turns):
        for _ in range(turns):
            self.say("Go on")
            self.reply(10)
        return self


def call(name, tool, **given):
    return {"type": "tool_use", "id": name, "name": tool, "input": given}


def reading(tokens):
    session = Claude().opened()
    session.returns("1", tokens)
    session.reply(tokens + 40)
    return session.chat(4)


def schema(rows):
    [row] = rows_of(rows, *RESULTS, "Read", "/shop/db/schema.sql")
    return row


def test_a_result_costs_what_leaving_it_out_saves(profile, report, cli, tmp_path):
    path, without = (reading(tokens).save(tmp_path / f"{tokens}.jsonl") for tokens in (8000, 0))
    rows, whole = profile(path), report(path)["totals"]["cost_usd"]
    assert cost_of(rows) == pytest.approx(whole)
    assert schema(rows)["cost_usd"] == pytest.approx(whole - report(without)["totals"]["cost_usd"], rel=0.02)
    assert (schema(rows)["estimated"], schema(rows)["carried_turns"]) == (True, 5)
    assert rows_of(rows, "preamble", "tools and system prompt")[0]["tokens"] == pytest.approx(20_000, rel=0.01)
    assert "~$" in cli("profile", path).out


def test_a_compaction_ends_the_history_and_keeps_the_preamble(profile, tmp_path):
    session = reading(8000)
    session.add("system", subtype="compact_boundary")
    session.say("It was about the schema. " * 200)["isCompactSummary"] = True
    session.reply(21_500 - session.size)
    rows = profile(session.chat(2).save(tmp_path / "a.jsonl"))
    [summary], [preamble] = rows_of(rows, "messages", "summaries"), rows_of(rows, "preamble")
    assert [row["carried_turns"] for row in (schema(rows), summary, preamble)] == [5, 3, 9]
    assert summary["tokens"] == pytest.approx(1500, rel=0.02)


def test_a_rewind_leaves_behind_what_came_after_it(profile, tmp_path):
    session = Claude()
    session.say("Hello")
    session.reply(20_000)
    start = session.parent
    session.chat(1).reply(10, call("1", "Read", file_path="/shop/db/schema.sql"))
    session.returns("1", 8000)
    session.reply(8000)
    session.chat(1).parent, session.size, session.cached = start, 20_000, 20_000
    assert schema(profile(session.chat(5).save(tmp_path / "a.jsonl")))["carried_turns"] == 2


def test_a_result_that_the_agent_cleared_is_no_longer_charged(profile, tmp_path):
    session = reading(8000)
    session.say("Go on")
    session.reply(-7950)
    assert schema(profile(session.chat(9).save(tmp_path / "a.jsonl")))["carried_turns"] == 5


def test_the_results_of_parallel_calls_hang_on_different_lines(profile, tmp_path):
    session = Claude()
    session.say("Look")
    session.reply(20_000, call("1", "Read", file_path="/shop/db/schema.sql"), call("2", "Bash", command="pytest -q"))
    for name, tokens, line in zip("12", (3000, 1000), session.lines[-2:], strict=True):
        session.parent = line["uuid"]
        session.returns(name, tokens)
    session.reply(4100)
    rows = profile(path := session.save(tmp_path / "a.jsonl"))
    assert [row["tokens"] for row in rows_of(rows, *RESULTS)] == pytest.approx([3000, 1000], rel=0.02)
    with read_logs([path]) as findings:
        actions = [action_of(turn, findings) for turn in findings.turns]
    assert actions == ["“Look” → Read schema.sql +1", "Looking."]


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_subagent_carries_only_its_own(profile, report, tmp_path, is_nested):
    parent, helper = Claude().chat(7), Claude(agent="helper").opened()
    helper.returns("1", 8000)
    helper.reply(8000)
    parent.nest(helper) if is_nested else helper.save(tmp_path / "logs" / "agent-helper.jsonl")
    folder = parent.save(tmp_path / "logs" / "a.jsonl").parent
    rows = profile(folder)
    assert (schema(rows)["carried_turns"], cost_of(rows)) == (1, pytest.approx(report(folder)["totals"]["cost_usd"]))


def test_growth_that_nothing_explains_is_not_put_on_a_few_words(profile, tmp_path):
    session = Claude().opened()
    session.say("Go on")
    session.reply(9000)
    rows = profile(session.save(tmp_path / "a.jsonl"))
    assert rows_of(rows, "messages", "not in the log")[0]["tokens"] > 8900


def test_attachments_are_reminders_and_thinking_is_sized_by_its_signature(profile, tmp_path):
    session = Claude()
    session.say("Think")
    session.reply(20_000, {"type": "thinking", "thinking": "", "signature": "s" * 9800}, text("So."))
    session.add("attachment", attachment={"type": "skill_listing", "content": "- deploy " * 400})
    session.add("attachment", attachment={"type": "hook_success", "stdout": "not sent " * 900})
    session.reply(3000)
    rows = profile(session.save(tmp_path / "a.jsonl"))
    [thinking], [reminder] = rows_of(rows, "messages", "thinking"), rows_of(rows, "messages", "reminders")
    assert (thinking["tokens"], reminder["path"][2]) == (pytest.approx(2000, rel=0.03), "skill_listing")


def test_a_transcript_with_requests_has_the_profile_of_those_requests(profile, traffic, tmp_path):
    session, agent = ClaudeSession(), Agent(traffic)
    for _ in range(4):
        session.exchange(agent.step())
    told, sent = profile(session.save(tmp_path / "a.jsonl")), profile(traffic)
    assert [row["path"] for row in told] == [row["path"] for row in sent]
    assert [row["cost_usd"] for row in told] == pytest.approx([row["cost_usd"] for row in sent], rel=0.01)


@pytest.mark.parametrize("order", ["count, result", "result, count"])
def test_codex(profile, report, tmp_path, order):
    session = CodexSession(base_instructions={"text": "Be brief. " * 360})
    item = lambda kind, **fields: session.add("response_item", type=kind, **fields)  # noqa: E731
    item("message", role="user", content=[{"text": "<environment_context>/shop</environment_context>"}])
    item("message", role="user", content=[{"text": "Fix the tests"}])
    item("reasoning", summary=[], encrypted_content="x" * 5000)
    item("function_call", name="shell", call_id="1", arguments='{"command": ["pytest", "-q"]}')
    for step in order.split(", "):
        session.turn(9000, 0) if step == "count" else item("function_call_output", call_id="1", output="F" * 18_000)
    session.turn(14_000, 8960)
    session.add("compacted", message="", replacement_history=[{"role": "user", "content": [text("So far. " * 200)]}])
    session.turn(9500, 0)
    rows = profile(path := session.save(tmp_path / "a.jsonl"))
    [result], [system] = rows_of(rows, *RESULTS, "shell", "pytest -q"), rows_of(rows, "preamble", "system prompt")
    assert (result["tokens"], result["carried_turns"], system["carried_turns"]) == (pytest.approx(5000, rel=0.02), 1, 3)
    assert cost_of(rows) == pytest.approx(report(path)["totals"]["cost_usd"])
    with read_logs([path]) as findings:
        assert action_of(findings.turns[0], findings) == "“Fix the tests” → shell pytest -q"
