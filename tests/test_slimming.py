"""The advice to carry less is followed, and the saving must be there."""

import re
from dataclasses import dataclass, replace

import pytest
from billing import AutomaticCache, MarkedCache, count_tokens
from sessions import ClaudeSession, CodexSession, usage
from traffic import Agent, Traffic, text, unmarked

SPARE = tuple(f"spare_{number}" for number in range(12))


@dataclass(frozen=True)
class Worker:
    """An agent that calls `read`, and can follow advice from its words alone."""

    sessions: int = 4
    turns: int = 30
    spare: tuple = ()
    large: int = 0  # characters of every tenth result
    pauses: tuple = (10,)
    automatic: bool = False
    marks: bool = True
    clock: bool = False
    cap: int = 0  # tokens
    ttl: str | None = None
    compact_at: int = 0

    def following(self, advice):
        words, changes = advice["text"], {}
        if "Stop declaring" in words:
            changes["spare"] = ()
        if cap := re.search(r"results under ([\d,]+) tokens", words):
            changes["cap"] = int(cap[1].replace(",", ""))
        if "Take the time" in words:
            changes["clock"] = False
        if "1-hour" in words:
            changes["ttl"] = "1h"
        if "and nowhere else" in words:
            changes["marks"] = True
        if size := re.search(r"passes (\d+)k tokens", words):
            changes["compact_at"] = 1000 * int(size[1])
        assert changes, f"cannot follow: {words}"
        return replace(self, **changes)

    def run(self):
        traffic, script = Traffic(1, AutomaticCache() if self.automatic else MarkedCache()), Traffic(2)
        model = Agent(script)
        tools = [tool for tool in map(model.tool, ("read", *SPARE)) if tool["name"] in ("read", *self.spare)]
        for _ in range(self.sessions):
            agent = Agent(traffic, script.words(300), system=model.system, tools=tools, ttl=self.ttl)
            for turn in range(self.turns):
                self._step(agent, script, turn)
        return traffic

    def _step(self, agent, script, turn):
        traffic, rules, summary = agent.traffic, agent.system, script.words(28_000 if turn % 5 == 0 else 60)
        result, pause = (
            script.words(self.large if self.large and turn % 10 == 1 else 300),
            script.dice.choice(self.pauses),
        )
        if self.cap and count_tokens(result) > self.cap:
            result = result[: int(len(result) * 0.93 * self.cap / count_tokens(result))]
        if self.compact_at and turn and _size(traffic.lines[-1]) > self.compact_at:
            traffic.send(traffic.lines[-1]["request"], after=1, output=10_000)
            agent.messages = [{"role": "user", "content": [text(summary[:60] + Traffic(turn).words(28_000))]}]
        agent.system = [text(f"Now: 2026-12-01T14:{turn:02}:00\n{rules[0]['text']}")] if self.clock else rules
        request, agent.system = agent.request(), rules
        if self.automatic:
            request = _as_chat(request)
            del traffic.cache.prompts[:-1]  # the latest shares the most, and comparing them all is slow
        agent.step(request if self.marks else unmarked(request), result=result, say="On.", after=pause)


def _size(line):
    return sum(count for name, count in line["response"]["usage"].items() if name.endswith("input_tokens"))


def _as_chat(request):
    messages = [{"role": "system", "content": request["system"][0]["text"]}]
    for message in request["messages"]:
        block = message["content"][-1]
        if block["type"] == "tool_use":
            call = {"id": block["id"], "type": "function", "function": {"name": block["name"], "arguments": "{}"}}
            messages.append({"role": "assistant", "tool_calls": [call]})
        elif block["type"] == "tool_result":
            messages.append({"role": "tool", "tool_call_id": block["tool_use_id"], "content": block["content"]})
        else:
            messages.append({"role": "user", "content": block["text"]})
    tools = [
        {"type": "function", "function": {"name": tool["name"], "description": tool["description"], "parameters": {}}}
        for tool in request["tools"]
    ]
    return {"model": "gpt-4.1", "tools": tools, "messages": messages}


LARGE = Worker(sessions=1, large=45_000)
WORKERS = {
    "idle tools": (Worker(spare=SPARE), {"drop_tools"}),
    "idle tools, automatic": (Worker(spare=SPARE, automatic=True, sessions=10, turns=10), {"drop_tools"}),
    "idle tools behind pauses": (Worker(spare=SPARE, pauses=(10, 900)), {"drop_tools", "ttl_1h"}),
    "idle tools and no markers": (Worker(spare=SPARE, marks=False), {"drop_tools", "move_markers"}),
    "large results": (LARGE, {"cap_results"}),
    "large results, automatic": (replace(LARGE, automatic=True, turns=24), {"cap_results"}),
    "large results and a clock": (replace(LARGE, clock=True), {"cap_results", "fix_cause"}),
    "large results behind pauses": (replace(LARGE, pauses=(10, 900)), {"cap_results", "ttl_1h"}),
    "large results in a long history": (replace(LARGE, turns=90, large=60_000), None),
    "both": (replace(LARGE, sessions=4, spare=SPARE), {"drop_tools", "cap_results"}),
    "a short run": (replace(LARGE, turns=15, spare=SPARE), set()),
    "a healthy run": (Worker(), set()),
}


@pytest.mark.parametrize(("worker", "kinds"), WORKERS.values(), ids=WORKERS)
def test_the_promised_saving_comes(report, worker, kinds):
    before = report(worker.run())
    assert kinds in (None, {kind for advice in before["advice"] for kind in advice["kinds"]})
    promised = 0
    for advice in before["advice"]:  # a user may stop after any of them
        worker, promised = worker.following(advice), promised + advice["saves_usd"]
        achieved = before["totals"]["cost_usd"] - report(worker.run())["totals"]["cost_usd"]
        assert promised == pytest.approx(achieved, rel=0.1)


def test_the_advice_names_the_tools_and_the_largest_result(cli, tmp_path):
    words = cli("report", WORKERS["both"][0].run().save(tmp_path / "a.jsonl")).words
    assert re.search(r"the 12 tools that 120 turns never called: (spare_\d+, ){5}…", words)
    assert re.search(r"12 passed that, from read\..*Before: read file_\w+, at \S+:\d+: 1\dk tokens", words)


@pytest.mark.parametrize("sessions", [4, 120])
def test_a_tool_that_ends_a_conversation_is_not_idle(report, traffic, sessions):
    model = Agent(traffic)
    tools = [model.tool("read"), model.tool("submit") | {"description": traffic.words(9000)}]
    for number in range(sessions):
        agent = Agent(traffic, system=model.system, tools=tools).run(120 // sessions - 1, size=100)
        agent.step(tool="read" if number else "submit", size=100)
    assert "drop_tools" not in [advice["kind"] for advice in report(traffic)["advice"]]


def test_replies_that_are_not_logged_may_call_anything(report, traffic, agent):
    for _ in range(100):
        del Agent(traffic, system=agent.system, tools=agent.tools).step()["response"]["content"]
    assert "drop_tools" not in [advice["kind"] for advice in report(traffic)["advice"]]


def test_claude_code_is_told_only_of_servers_that_it_can_turn_off(report, traffic, tmp_path):
    model, session = Agent(traffic), ClaudeSession()
    names = ("Read", "Monitor", "mcp__git__log", "mcp__git__blame", *(f"mcp__tickets__{name}" for name in SPARE))
    agent = Agent(traffic, tools=list(map(model.tool, names)))
    for number in range(100):
        session.exchange(agent.step(tool="Read" if number % 2 else "mcp__git__log", size=100))
    [advice] = report(session.save(tmp_path / "a.jsonl"))["advice"]
    assert advice["text"].startswith("Turn off the MCP servers that 100 turns never called: tickets. Use /mcp")


def claude_code_reading(tokens):
    session, size = ClaudeSession(), 20_000
    session.say("Look at the schema")
    call = {"type": "tool_use", "id": "toolu_1", "name": "Read", "input": {"file_path": "/shop/schema.sql"}}
    session.answer(usage(0, size), [call])
    session.say([{"type": "tool_result", "tool_use_id": "toolu_1", "content": "row " * tokens}])
    session.answer(usage(size, tokens + 50))
    for number in range(30):
        session.turn(size + tokens + 50 * (number + 1), 50)
    return session


def test_a_transcript_without_requests_gets_the_saving_and_its_own_settings(report, tmp_path):
    before, after = (report(claude_code_reading(size).save(tmp_path / f"{size}.jsonl")) for size in (24_000, 5000))
    [advice] = before["advice"]
    assert "MAX_MCP_OUTPUT_TOKENS to 5000" in advice["text"]
    assert advice["saves_usd"] == pytest.approx(before["totals"]["cost_usd"] - after["totals"]["cost_usd"], rel=0.02)


def test_codex_is_told_its_own_setting(report, tmp_path):
    session = CodexSession()
    session.add("response_item", type="function_call", name="exec_command", call_id="1", arguments='{"cmd": "cat a"}')
    session.turn(10_000, 0)
    session.add("response_item", type="function_call_output", call_id="1", output="row " * 20_000)
    for number in range(25):
        session.turn(30_000 + 100 * number, 29_900 + 100 * number if number else 9984)
    [advice] = report(session.save(tmp_path / "a.jsonl"))["advice"]
    assert "from exec_command. Set tool_output_token_limit to 5000" in advice["text"]
