"""Traffic that must get no cause."""

import copy

from billing import AutomaticCache
from checks import causes, conversations
from traffic import Agent, Chat, Traffic, mark, text


def test_spelling_that_the_cache_ignores(traffic, agent, report):
    for number in range(4):
        request = copy.deepcopy(agent.request())
        request["system"].insert(0, text(f"x-anthropic-billing-header: cch={number:05x};"))
        request["tools"] += [agent.tool(f"later_{number}") | {"defer_loading": True}]
        if number % 2:
            request["messages"][0]["content"] = request["messages"][0]["content"][0]["text"]
            request["messages"][1]["content"][0] = dict(reversed(request["messages"][1]["content"][0].items()))
        agent.step(dict(reversed(request.items())) if number % 2 else request)
    result = report(traffic)
    assert causes(result) == {}
    assert [turn["expected_read"] for turn in result["turns"]] == [turn["read"] for turn in result["turns"]]


def test_a_rewind(traffic, agent, report):
    agent.run(2).run(3, say=traffic.words(9000))
    del agent.messages[6:]
    agent.messages.append({"role": "user", "content": [text("Try another way.")]})
    agent.run(2)
    assert causes(report(traffic)) == {}


def test_new_questions_on_a_cached_document(traffic, report):
    document = mark(text(traffic.words(20000)))
    for _ in range(3):
        traffic.send(
            {"model": "claude-opus-5", "messages": [{"role": "user", "content": [document, text(traffic.words(99))]}]}
        )
    result = report(traffic)
    assert causes(result) == {}
    assert conversations(result) == 3


def test_retrieved_documents_behind_a_common_template(traffic, report):
    system, template = [mark(text(traffic.words(6000)))], traffic.words(300)
    for _ in range(4):
        message = {"role": "user", "content": template + traffic.words(9000) + template}
        traffic.send({"model": "claude-opus-5", "system": system, "messages": [message]})
    assert causes(report(traffic)) == {}


def test_several_runs_of_one_task_that_read_the_same_files(traffic, agent, report):
    runs = [Agent(traffic, "Fix it", system=agent.system, tools=agent.tools) for _ in range(3)]
    for _ in range(3):
        contents = traffic.words(9000)
        for run in runs:
            run.step(say="Reading.", result=contents)
    assert causes(report(traffic)) == {}


def test_a_conversation_that_starts_hours_after_another(traffic, agent, report):
    agent.run(2)
    traffic.now += 7200
    Agent(traffic, system=agent.system, tools=agent.tools).run(2)
    assert causes(report(traffic)) == {}


def test_a_log_that_starts_warm(traffic, agent, report):
    agent.run(6)
    result = report(traffic.encode(traffic.lines[3:]))
    assert causes(result) == {}
    assert [turn["expected_read"] for turn in result["turns"][1:]] == [turn["read"] for turn in result["turns"][1:]]


def test_reads_keep_a_shorter_entry_alive(traffic, agent, report):
    agent.run(6, after=200)
    del agent.messages[3:]
    agent.step()
    last = report(traffic)["turns"][-1]
    assert (last["cause"], last["expected_read"]) == (None, last["read"])


def test_a_run_of_tool_calls_is_one_position_in_the_lookback(traffic, agent, report):
    first = agent.step()
    uses = [{"type": "tool_use", "id": f"t{n}", "name": "read", "input": {}} for n in range(30)]
    results = [{"type": "tool_result", "tool_use_id": f"t{n}", "content": "ok"} for n in range(30)]
    agent.messages[1:] = [{"role": "assistant", "content": uses}, {"role": "user", "content": results}]
    agent.step()
    assert report(traffic)["turns"][1]["expected_read"] == first["response"]["usage"]["cache_creation_input_tokens"]


def test_a_server_tool_loop_inflates_no_expectation(traffic, agent, report):
    usage = agent.step()["response"]["usage"]
    usage |= {"cache_read_input_tokens": 40_000, "server_tool_use": {"web_search_requests": 3}}
    agent.run(2)
    assert causes(report(traffic)) == {}


def test_a_small_shortfall_on_an_automatic_cache(report):
    traffic = Traffic(cache=AutomaticCache())
    chat = Chat(traffic).run(3)
    chat.step()["response"]["usage"]["prompt_tokens_details"]["cached_tokens"] -= 1536
    assert causes(report(traffic)) == {}


def test_a_change_that_the_bill_shows_to_be_harmless(traffic, agent, report):
    agent.run(3)
    traffic.lines[2]["request"]["tools"].reverse()  # as a logger that sorts things would write it
    assert causes(report(traffic)) == {}


def test_a_prompt_too_short_to_cache(traffic, report):
    agent = Agent(traffic, system=[text("It is 09:00.")], tools=[])
    agent.step(size=100)
    agent.system = [text("It is 09:01.")]
    agent.step(size=100)
    assert causes(report(traffic)) == {}


def test_failures_and_token_counts_are_not_turns(traffic, agent, report):
    first = agent.step()
    request = {"timestamp": first["timestamp"], "url": first["url"], "request": agent.request()}
    traffic.lines.append(request | {"url": first["url"] + "/count_tokens", "response": {"input_tokens": 9000}})
    traffic.lines.append(request | {"status": 529, "response": {"error": {"type": "overloaded_error"}}})
    agent.step()
    result = report(traffic)
    assert [(turn["line"], turn["cause"]) for turn in result["turns"]] == [(1, None), (4, None)]
    assert [(failure["line"], failure["error"]) for failure in result["failures"]] == [(3, "529 overloaded_error")]


def test_a_baseline_whose_usage_was_not_logged(report):
    traffic = Traffic(cache=AutomaticCache())
    chat = Chat(traffic, system="word " * 20_000)
    del chat.step()["response"]["usage"]
    chat.step()["response"]["usage"] = {"prompt_tokens": 21_000, "prompt_tokens_details": {"cached_tokens": 17_920}}
    assert causes(report(traffic)) == {}
