"""The profile of request logs: its rows add up to the bill, and each costs what taking it out saves."""

import json
import random
import time

import pytest
from billing import AutomaticCache, compact
from profiles import cost_of, rows_of
from traffic import Agent, Chat, Traffic, miss, text, unmarked

from cachetui.analysis.profile import profile_of
from cachetui.analysis.profile.chains import Chains, add_to_price
from cachetui.analysis.profile.shares import Heading, Share
from cachetui.engine.reading import read_logs
from cachetui.explain.actions import action_of

RESULTS, TOOLS = ["messages", "tool results"], ["preamble", "tool definitions"]
PROSE = "CREATE TABLE stock (sku TEXT, price INTEGER);\n" * 500
WAYS = {
    "healthy": {},
    "for the hour": {"ttl": "1h"},
    "with pauses": {"pause": 900},
    "with a clock": {"clock": True},
    "with no markers": {"marks": False},
    "in a window": {"window": 6},
    "on two models": {"switch": "claude-opus-4-6"},
}


def work(result=PROSE, spare=True, ttl=None, pause=10, clock=False, marks=True, window=0, switch=None):
    traffic = Traffic(4)
    agent = Agent(traffic, ttl=ttl)
    tool = agent.tool("mcp__tickets__search") | {"description": traffic.words(5000)}
    agent.tools += [tool] if spare else []
    rules = agent.system[0]["text"]
    for turn in range(16):
        agent.system = [text(f"{turn:02}:00 {rules}" if clock else rules)]
        agent.options["model"] = switch if switch and turn > 9 else agent.options["model"]
        if window:
            del agent.messages[1 : -2 * window]
        given = {"arguments": {"path": "db/schema.sql"}, "result": result} if turn == 3 else {"size": 900}
        agent.step(agent.request() if marks else unmarked(agent.request()), after=10 if turn % 5 else pause, **given)
    return traffic


def bill(report, traffic):
    return report(traffic)["totals"]["cost_usd"]


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
@pytest.mark.parametrize("result", [PROSE, "재고와 가격을 적는다.\n" * 600], ids=["English", "Korean"])
def test_a_result_costs_what_leaving_it_out_saves(profile, report, way, result):
    rows, whole = profile(work(result, **way)), bill(report, work(result, **way))
    assert cost_of(rows) == pytest.approx(whole)
    saved = whole - bill(report, work("-", **way))
    assert cost_of(rows, *RESULTS, "read", "db/schema.sql") == pytest.approx(saved, rel=0.1)


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_a_tool_costs_what_leaving_it_out_saves(profile, report, way):
    saved = bill(report, work(**way)) - bill(report, work(spare=False, **way))
    assert cost_of(profile(work(**way)), *TOOLS, "MCP server tickets") == pytest.approx(saved, rel=0.1)


def test_a_row_says_how_large_it_is_and_how_long_it_was_carried(profile):
    [row] = rows_of(profile(work()), *RESULTS, "read", "db/schema.sql")
    assert row["tokens"] == pytest.approx(len(compact(PROSE)) / 3.8, rel=0.05)
    assert (row["pieces"], row["carried_turns"], row["estimated"]) == (1, 12, False)
    assert row["billed_tokens"] == pytest.approx(12 * row["tokens"], rel=0.01)


@pytest.mark.parametrize("seed", range(12))
def test_any_traffic_adds_up(profile, report, seed):
    traffic = Traffic(seed)
    dice, agents = traffic.dice, [Agent(traffic), Agent(traffic, ttl="1h"), Agent(traffic, model="claude-haiku-4-5")]
    for _ in range(30):
        agent, fault = dice.choice(agents), dice.randrange(12)
        if fault == 0:
            agent.tools.reverse()
        elif fault == 1:
            del agent.messages[1:3]
        elif fault == 2:
            agent.messages = agent.messages[:3]
        line = agent.step(after=dice.choice((5, 5, 700)), size=dice.randrange(5000), output=dice.randrange(900))
        usage = line["response"]["usage"]
        if fault == 3:
            miss(line)
        elif fault == 4:
            usage["server_tool_use"] = {"web_search_requests": 2}
        elif fault == 5:
            del line["response"]
        elif fault == 6:
            usage["cost"] = 0.5
    rows, totals = profile(traffic), report(traffic)["totals"]
    assert cost_of(rows) == pytest.approx(totals["cost_usd"])
    assert sum(row["tokens"] for row in rows_of(rows, "output")) == totals["output"]


def test_searches_and_their_passes_are_fees_and_do_not_swell_the_prompt(profile, traffic, agent):
    agent.step()["response"]["usage"] |= {"server_tool_use": {"web_search_requests": 3}, "input_tokens": 30_000}
    rows = profile(agent.run(2).traffic)
    assert cost_of(rows, "fees", "searches") == pytest.approx(0.03)
    assert rows_of(rows, "fees", "further passes of server tools")[0]["tokens"] == pytest.approx(30_000, rel=0.02)
    assert rows_of(rows, "preamble", "system prompt")[0]["tokens"] < 2500


def test_a_turn_with_no_reply_says_what_it_follows(traffic, agent, tmp_path):
    del agent.run(1, arguments={"path": "/shop/cart.py"}).step()["response"]
    with read_logs([traffic.save(tmp_path / "a.jsonl")]) as findings:
        assert action_of(findings.turns[1], findings) == "after read cart.py"


def test_traffic_with_no_price_is_profiled_in_tokens(profile, report, cli, tmp_path):
    traffic = Traffic(cache=AutomaticCache(), url="http://localhost:8000/v1/chat/completions")
    Chat(traffic, "my-model").run(4)
    rows, totals = profile(traffic), report(traffic)["totals"]
    assert {row["cost_usd"] for row in rows} == {None}
    billed = totals["read"] + totals["uncached"] + totals["output"]
    assert sum(row["billed_tokens"] for row in rows) == pytest.approx(billed, abs=len(rows))
    assert "ranked by the tokens billed" in cli("profile", traffic.save(tmp_path / "a.jsonl")).words


def test_only_the_chosen_turns_are_charged_for_what_earlier_ones_brought(tmp_path):
    with read_logs([work().save(tmp_path / "a.jsonl")]) as findings:
        late = findings.where(lambda turn: turn.number > 10)
        row = profile_of(late)
        assert row.cost == pytest.approx(late.totals.cost_usd)
        for name in (*RESULTS, "read", "db/schema.sql"):
            row = next(child for child in row.children if child.name == name)
        assert (row.turn.number, row.carried, row.text(), row.children) == (5, 6, PROSE, [])


def test_thinking_that_the_server_strips_is_no_longer_charged(profile, traffic, agent):
    thought = {"type": "thinking", "thinking": "", "signature": traffic.words(12_000)}
    agent.step()
    agent.messages[-2]["content"].insert(0, thought)
    agent.run(2, size=100)
    stripped = Agent(traffic, system=agent.system, tools=agent.tools)
    for _ in range(3):
        stripped.messages = json.loads(compact(agent.messages).replace(compact(thought) + ",", ""))
        request = agent.request()
        agent.step(stripped.request(), size=100)["request"] = request
    [row] = rows_of(profile(traffic), "messages", "thinking")
    assert row["carried_turns"] == 2


ASKED, GIVEN = "What is in it?", {"path": "db/schema.sql"}
TOOL = {"name": "open_file", "description": "Opens a file. " * 50}
DIALECTS = {
    "chat": (
        "https://api.openai.com/v1/chat/completions",
        lambda history: {"model": "gpt-4.1", "tools": [{"type": "function", "function": TOOL}], "messages": history},
        {"role": "user", "content": ASKED},
        {
            "role": "assistant",
            "tool_calls": [{"id": "1", "function": {"name": "open_file", "arguments": compact(GIVEN)}}],
        },
        {"role": "tool", "tool_call_id": "1", "content": PROSE},
        lambda count, said: {"usage": {"prompt_tokens": count, "completion_tokens": 9}, "choices": [{"message": said}]},
    ),
    "responses": (
        "https://api.openai.com/v1/responses",
        lambda history: {"model": "gpt-4.1", "tools": [{"type": "function", **TOOL}], "input": history},
        {"role": "user", "content": ASKED},
        {"type": "function_call", "id": "fc_1", "call_id": "1", "name": "open_file", "arguments": compact(GIVEN)},
        {"type": "function_call_output", "call_id": "1", "output": PROSE},
        lambda count, said: {
            "object": "response",
            "usage": {"input_tokens": count, "output_tokens": 9},
            "output": [said],
        },
    ),
    "gemini": (
        "https://generativelanguage.googleapis.com/v1beta/models/gemini-2.5-flash:generateContent",
        lambda history: {"tools": [{"functionDeclarations": [TOOL]}], "contents": history},
        {"role": "user", "parts": [{"text": ASKED}]},
        {"role": "model", "parts": [{"functionCall": {"name": "open_file", "args": GIVEN}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "open_file", "response": {"output": PROSE}}}]},
        lambda count, said: {"usageMetadata": {"promptTokenCount": count}, "candidates": [{"content": said}]},
    ),
    "converse": (
        "https://bedrock-runtime.us-east-1.amazonaws.com/model/anthropic.claude-sonnet-4-6/converse",
        lambda history: {"toolConfig": {"tools": [{"toolSpec": TOOL}]}, "messages": history},
        {"role": "user", "content": [{"text": ASKED}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "open_file", "input": GIVEN}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "1", "content": [{"text": PROSE}]}}]},
        lambda count, said: {"usage": {"inputTokens": count, "outputTokens": 9}, "output": {"message": said}},
    ),
}


@pytest.mark.parametrize("dialect", [*DIALECTS, "continued"])
def test_each_dialect_names_its_tools_and_their_targets(profile, tmp_path, dialect):
    url, request, asked, call, result, response = DIALECTS.get(dialect, DIALECTS["responses"])
    second = (
        request([asked, call, result]) if dialect in DIALECTS else request([result]) | {"previous_response_id": "r"}
    )
    lines = [
        {"url": url, "request": request([asked]), "response": response(200, call) | {"id": "r"}},
        {"url": url, "request": second, "response": response(6200, call)},
    ]
    path = tmp_path / "a.jsonl"
    path.write_text("".join(compact(line) + "\n" for line in lines))
    rows = profile(path)
    assert rows_of(rows, *RESULTS, "open_file", "db/schema.sql")[0]["tokens"] == pytest.approx(6000, rel=0.02)
    assert rows_of(rows, *TOOLS, "open_file")[0]["carried_turns"] == 2
    with read_logs([path]) as findings:
        actions = [action_of(turn, findings) for turn in findings.turns]
    assert actions == [f"“{ASKED}” → open_file db/schema.sql", "open_file db/schema.sql"]


def test_reminders_and_images_have_rows_of_their_own(profile, traffic):
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA" * 9000}}
    traffic.ask([text("Be brief.")], text("<system-reminder>It is late.</system-reminder>"), image, text("And this?"))
    rows = profile(traffic)
    assert {row["path"][1] for row in rows_of(rows, "messages")} == {"reminders", "images", "user text"}
    assert "It is late" not in str(rows)


def test_the_text_unfolds_the_costliest_and_says_what_idle_tools_cost(cli, tmp_path):
    words = cli("profile", work().save(tmp_path / "a.jsonl")).words
    assert "▾ tool results" in words and "db/schema.sql" in words
    assert "on 3 tools that were never called" in words


@pytest.mark.parametrize("width", [50, 80, 120])
def test_the_text_fits_and_log_text_stays_text(traffic, agent, tmp_path, width):
    from cachetui.report.profile_report import profile_text

    agent.step(arguments={"path": "\x1b[2J[red]" + "재고/" * 60}, size=40_000)
    with read_logs([agent.run(2).traffic.save(tmp_path / "a.jsonl")]) as findings:
        lines = profile_text(profile_of(findings), width)
    table = lines[: [each.plain for each in lines].index("")]
    assert max(each.cell_len for each in table) <= width
    assert "\x1b" not in "".join(each.plain for each in lines) and "재고" in "".join(each.plain for each in lines)


def test_the_index_holds_no_names(cli, tmp_path, scratch_home, monkeypatch):
    path = work().save(tmp_path / "a.jsonl")
    monkeypatch.setattr(time, "time", lambda: path.stat().st_ctime + 60)
    first, again = cli("profile", path).out, cli("profile", path).out
    [index] = scratch_home.rglob("index.sqlite")
    assert (first, "schema.sql" in first) == (again, True)
    assert not any(name in index.read_bytes() for name in (b"schema.sql", b"tickets"))


def test_a_log_that_has_changed_leaves_rows_unnamed(tmp_path):
    with read_logs([path := work().save(tmp_path / "a.jsonl")]) as findings:
        path.write_text("{}\n" * 9)
        results = profile_of(findings).children[0].children[0]
        assert (results.name, results.children[0].name, action_of(findings.turns[3], findings)) == (
            RESULTS[1],
            "unnamed",
            "",
        )


@pytest.mark.parametrize("seed", range(5))
def test_a_charge_reaches_just_the_front_of_its_own_chain(seed):
    dice, chains = random.Random(seed), Chains()
    paths = {chains.empty: []}
    for _ in range(300):
        link = dice.choice(list(paths)[-9:])
        share = Share(Heading.USER, None, 0, units=dice.choice((0, 1, 50)))
        paths[chains.extend(link, [share])] = [*paths[link], share]
    due = dict.fromkeys((path[-1] for path in paths.values() if path), 0)
    for link in dice.choices(list(paths), k=50):
        left = dice.uniform(0, 1.1 * link.end)
        add_to_price([link], left, 2)
        for share in paths[link]:
            due[share], left = due[share] + 2 * min(left, share.units), max(0, left - share.units)
    chains.settle()
    assert [share.cost for share in due] == pytest.approx(list(due.values()))
