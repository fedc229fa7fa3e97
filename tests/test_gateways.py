"""What stands between a program and the model, and what it does to markers, routing, history and usage."""

import pytest
from billing import AutomaticCache, MarkedCache
from checks import causes, only_break
from sessions import ClaudeSession, usage
from traffic import Agent, Chat, Traffic, mark, miss, text, unmarked


class Gateway:
    """Changes each request, and passes it to one of its caches in turn."""

    def __init__(self, change=lambda request: request, caches=None):
        self.change, self.caches = change, caches or [MarkedCache()]

    def bill(self, request, now):
        self.caches.append(self.caches.pop(0))
        return self.caches[-1].bill(self.change(request), now)


def test_a_gateway_drops_every_marker(cli, report, tmp_path):
    traffic = Agent(Traffic(cache=Gateway(unmarked))).run(4).traffic
    assert causes(report(traffic)) == dict.fromkeys((2, 3, 4), "marker_ignored")
    run = cli("check", traffic.save(tmp_path / "a.jsonl"))
    assert (run.status, "gateway" in run.out) == (1, True)


def test_a_gateway_drops_the_markers_on_messages(report):
    gateway = Gateway(lambda request: request | {"messages": unmarked(request["messages"])})
    traffic = Agent(Traffic(cache=gateway)).run(4, size=5000).traffic
    assert causes(report(traffic)) == dict.fromkeys((3, 4), "marker_ignored")


def test_a_coding_agent_whose_transcript_shows_no_caching(report, tmp_path):
    session = ClaudeSession()
    for size in (20_000, 22_000, 24_000):
        session.say("Go on")
        session.answer(usage(0, 0) | {"input_tokens": size})
    assert list(causes(report(session.save(tmp_path / "a.jsonl"))).values()) == ["marker_ignored"] * 2


@pytest.mark.parametrize(("pause", "expected"), [(100, {}), (900, {3: "marker_ignored"}), (5000, {3: "expired"})])
def test_a_gateway_shortens_the_lifetime(cli, report, tmp_path, pause, expected):
    def shorten(request):
        request = unmarked(request)
        return request | {"cache_control": {"type": "ephemeral"}}

    agent = Agent(Traffic(cache=Gateway(shorten)), ttl="1h").run(2).run(1, after=pause)
    result = report(agent.traffic)
    assert (causes(result), [item for item in result["advice"] if item["kind"] == "ttl_1h"]) == (expected, [])
    assert "billed as a 5-minute write" in cli("report", agent.traffic.save(tmp_path / "a.jsonl")).words


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("keys", [2, 3])
def test_rotation_over_keys(report, named, keys):
    agent = Agent(Traffic(cache=Gateway(caches=[MarkedCache() for _ in range(keys)])))
    for number in range(9):
        line = agent.step(size=5000)
        line["response_headers"] = {"Anthropic-Organization-Id": f"org-{number % keys}"} if named else {}
    result = report(agent.traffic)
    assert causes(result) == dict.fromkeys(range(2, 10), "rerouted")
    assert {turn["confidence"] for turn in result["turns"][1:]} == {"proven" if named else "likely"}


def test_rotation_over_replicas_with_no_markers(report):
    traffic = Traffic(
        cache=Gateway(caches=[AutomaticCache(), AutomaticCache()]), url="https://example.com/v1/chat/completions"
    )
    Chat(traffic).run(8, question=None, answer=traffic.words(3000))
    assert causes(report(traffic)) == dict.fromkeys(range(2, 9), "rerouted")


def test_a_miss_on_most_turns_gets_something_to_try(traffic, agent, report):
    agent.step()
    for _ in range(8):
        miss(agent.step())
    [row] = report(traffic)["causes"]
    assert (row["cause"], "gateway" in row["fix"]) == ("unexplained", True)


def test_a_gateway_hoists_system_messages(report):
    def hoist(request):
        late = [block for message in request["messages"] if message["role"] == "system" for block in message["content"]]
        messages = [message for message in request["messages"] if message["role"] != "system"]
        return request | {"system": request["system"] + unmarked(late), "messages": messages, "cache_control": {"a": 1}}

    agent = Agent(Traffic(cache=Gateway(hoist))).run(3)
    agent.messages.append({"role": "system", "content": [text("Be brief from now on.")]})
    assert causes(report(agent.run(2).traffic)) == {4: "rerendered"}


def test_history_is_rendered_anew_at_each_new_question(traffic, agent, report):
    first = agent.step()["response"]["usage"]["cache_creation_input_tokens"]
    agent.run(3).messages[-1]["content"].append(text("And now this."))
    line = agent.step()
    miss(line, line["response"]["usage"]["cache_read_input_tokens"] - first)
    assert causes(report(traffic)) == {5: "rerendered"}


@pytest.mark.parametrize("streamed", [False, True])
def test_the_server_clears_old_results(traffic, agent, cli, report, tmp_path, streamed):
    edits = {"applied_edits": [{"type": "clear_tool_uses_20250919", "cleared_input_tokens": 1000}]}
    line = miss(agent.run(4).step(context_management=edits), 3000)
    line["response"]["usage"]["cache_creation_input_tokens"] -= 1000
    if streamed:
        response = line["response"]
        start = {"type": "message_start", "message": {"model": response["model"], "usage": response["usage"]}}
        line["response"] = [
            start,
            {"type": "message_delta", "usage": {"output_tokens": 9}, "context_management": edits},
        ]
    turn = only_break(report(traffic))
    assert (turn["cause"], turn["lost_tokens"]) == ("context_edited", 2000)
    assert cli("check", traffic.save(tmp_path / "a.jsonl")).status == 0


def five_markers(request):
    request["tools"] = [mark(tool) for tool in request["tools"]]


def an_hour_behind_five_minutes(request):
    request["messages"][-1]["content"][-1] = mark(request["messages"][-1]["content"][-1], "1h")


def a_fifth_at_the_top_level(request):
    request["tools"] = [*map(mark, request["tools"])]
    request |= {"messages": unmarked(request["messages"]), "cache_control": {"type": "ephemeral"}}


@pytest.mark.parametrize("spoil", [five_markers, an_hour_behind_five_minutes, a_fifth_at_the_top_level])
@pytest.mark.parametrize("answer", [{}, {"status": 400, "response": {"error": {"type": "invalid_request_error"}}}])
def test_markers_that_the_api_refuses(traffic, agent, cli, report, tmp_path, spoil, answer):
    request = agent.run(1).request()
    spoil(request)
    traffic.lines.append({"request": request} | answer)
    log = traffic.save(tmp_path / "a.jsonl")
    run = cli("check", log, "--max-breaks", "9")
    assert (run.status, f"{log}:2: markers_refused" in run.out, "400" in run.out.split("warning")[-1][-160:]) == (
        1,
        True,
        bool(answer),
    )
    assert [refusal["line"] for refusal in report(log)["refusals"]] == [2]
    assert cli("check", log, "--max-breaks", "9", "--allow", "markers_refused").status == 0


def test_four_markers_are_taken(agent, traffic, report):
    request = agent.request()
    request["tools"][:2] = [mark(tool, "1h") for tool in request["tools"][:2]]
    assert report(traffic.encode([request | {"cache_control": {"type": "ephemeral"}}]))["refusals"] == []


def test_a_log_of_failures_says_so(agent, traffic, cli, tmp_path):
    traffic.lines += [{"request": agent.request(), "status": 404, "response": {"error": {"type": "not_found"}}}] * 3
    words = cli("report", traffic.save(tmp_path / "a.jsonl")).words
    assert ("404 not_found, and 2 more like it" in words, "no breaks" in words) == (True, False)


@pytest.mark.parametrize("stub", [10, 1000, 2500])
@pytest.mark.parametrize("has_a_clock", [False, True])
def test_a_stubs_usage_is_set_aside(traffic, agent, cli, report, tmp_path, stub, has_a_clock):
    rules = agent.system[0]["text"]
    for second in range(3):
        agent.system = [text(f"It is 09:00:0{second * has_a_clock}.\n{rules}")]
        agent.step()["response"]["usage"] = {"input_tokens": stub, "output_tokens": 5}
    result = report(traffic)
    assert [(turn["usage_doubt"], turn["cost_usd"]) for turn in result["turns"][1:]] == [("stub", None)] * 2
    run = cli("check", traffic.save(tmp_path / "a.jsonl"))
    assert (run.status, "made-up usage" in run.out) == (has_a_clock, True)


@pytest.mark.parametrize("start", [0, 2])
def test_a_gateway_counts_cached_tokens_twice(traffic, agent, report, start):
    agent.run(4).step(after=900)
    honest = report(traffic.encode(traffic.lines[start:]))
    for line in traffic.lines:
        counts = line["response"]["usage"]
        counts["input_tokens"] += counts["cache_read_input_tokens"] + counts["cache_creation_input_tokens"]
    result = report(traffic.encode(traffic.lines[start:]))
    assert {turn["usage_doubt"] for turn in result["turns"]} == {"counted_twice"}
    assert (causes(result), result["totals"]["lost_tokens"]) == (causes(honest), honest["totals"]["lost_tokens"])


def test_a_gateway_leaves_the_cached_counts_out(traffic, agent, cli, report, tmp_path):
    agent.run(3).tools.pop()
    for line in agent.run(2).traffic.lines:
        size = sum(count for count in line["response"]["usage"].values() if isinstance(count, int))
        line["response"]["usage"] = {"input_tokens": size - 100, "output_tokens": 100}
    result = report(traffic)
    assert (causes(result), result["totals"]["hit_rate"]) == ({4: "tools_changed"}, None)
    assert "5 turns with no cached count" in cli("report", traffic.save(tmp_path / "a.jsonl")).words


def test_a_request_that_switches_caching_off(report):
    traffic = Traffic(cache=AutomaticCache(), url="http://localhost:8080/v1/chat/completions")
    chat = Chat(traffic, model="qwen3")
    chat.options["cache_prompt"] = False
    miss(chat.run(1).step())
    assert (only_break(report(traffic))["cause"], "cache_prompt" in report(traffic)["causes"][0]["fix"]) == (
        "no_marker",
        True,
    )


def test_another_chat_takes_the_only_slot(report):
    traffic = Traffic(cache=AutomaticCache(16, 0), url="http://localhost:8080/v1/chat/completions")
    chat = Chat(traffic, model="qwen3").run(2)
    Chat(traffic, model="qwen3").step()
    miss(chat.step())
    assert causes(report(traffic)) == {4: "evicted"}
