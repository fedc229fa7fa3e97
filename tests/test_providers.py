"""Each dialect's rendering and usage, and prices."""

import base64
from itertools import pairwise

import pytest
from billing import AutomaticCache, compact
from checks import causes, conversations, counts, only_break
from serving import LOCAL
from traffic import ANTHROPIC, OPENAI, Chat, Traffic, as_stream, text

BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/global.anthropic.claude-sonnet-4-6"


def one_call(usage, model="claude-sonnet-4-6", url=ANTHROPIC, key="usage", **response):
    request = {"model": model, "messages": [{"role": "user", "content": "Hello"}]}
    line = {"timestamp": "2026-12-01T09:00:00Z", "url": url, "request": request}
    return compact(line | {"response": {"model": model, key: usage, **response}}).encode()


def anthropic(read=0, write=0, uncached=0, **more):
    return {"cache_read_input_tokens": read, "cache_creation_input_tokens": write, "input_tokens": uncached, **more}


def sse(*events):
    return "".join(f"data: {compact(event)}\r\n\r\n" for event in events) + "data: [DONE]\n\n"


@pytest.mark.parametrize(
    ("model", "usage", "cost"),
    [
        ("claude-opus-5", anthropic(900_000), 0.45),
        ("claude-sonnet-4-6", anthropic(184_800, 15_200, 3_400), 0.12264),
        ("claude-sonnet-4-6", anthropic(0, 10_000, cache_creation={"ephemeral_1h_input_tokens": 4000}), 0.0465),
        ("claude-opus-5-5", anthropic(1_000_000), 0.20),
        ("claude-haiku-5-5", anthropic(100_000), 0.001),
        ("claude-haiku-5-5", anthropic(200_000), 0.01),
        ("claude-opus-5[1m]", anthropic(uncached=1000, output_tokens=1000), 0.03),
        ("claude-opus-5", anthropic(uncached=1000, speed="fast"), 0.01),
        ("claude-opus-5", anthropic(uncached=1000, inference_geo="us"), 0.0055),
        ("claude-opus-5", anthropic(uncached=1000, server_tool_use={"web_search_requests": 2}), 0.025),
        ("no-such-model", anthropic(uncached=1000), None),
    ],
)
def test_prices(report, model, usage, cost):
    assert report(one_call(usage, model))["totals"]["cost_usd"] == (cost and pytest.approx(cost))


@pytest.mark.parametrize(
    ("when", "price"),
    [("2025-06-01T00:29", 0.135), ("2025-06-01T00:30", 0.55), ("2025-09-28T23:59", 0.56), ("2025-09-29T00:00", 0.28)],
)
def test_a_price_follows_the_date_and_the_time_of_day(report, when, price):
    line = one_call({"prompt_tokens": 10**6}, "deepseek-reasoner", "https://api.deepseek.com/chat/completions")
    assert report(line.replace(b"2026-12-01T09:00", when.encode()))["totals"]["cost_usd"] == pytest.approx(price)


def test_a_compaction_pass_is_billed_though_the_totals_leave_it_out(report):
    passes = [anthropic(uncached=50_000, type="compaction"), anthropic(uncached=2000, type="message")]
    assert counts(report(one_call(anthropic(uncached=2000, iterations=passes)))) == [1, 0, 0, 52_000]


def test_an_advisor_is_priced_as_its_own_model(report):
    passes = [
        anthropic(uncached=1000, type="message"),
        anthropic(uncached=1000, type="advisor_message", model="claude-opus-5"),
    ]
    assert report(one_call(anthropic(uncached=1000, iterations=passes)))["totals"]["cost_usd"] == pytest.approx(0.008)


@pytest.mark.parametrize(
    ("usage", "expected"),
    [
        (
            {"prompt_tokens": 900, "prompt_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 300}},
            [500, 300, 100],
        ),
        ({"input_tokens": 900, "input_tokens_details": {"cached_tokens": 512}}, [512, 0, 388]),
        ({"prompt_tokens": 900, "prompt_cache_hit_tokens": 640}, [640, 0, 260]),
        ({"prompt_tokens": 64, "num_cached_tokens": 32}, [32, 0, 32]),
        ({"prompt_tokens": 900, "prompt_tokens_details": None}, [0, 0, 900]),
        # No count is ever negative: a total smaller than its cached part does not include it,
        ({"prompt_tokens": 198, "prompt_tokens_details": {"cached_tokens": 314}}, [314, 0, 198]),
        # and tokens reported as both written and read were written.
        (
            {"prompt_tokens": 2168, "prompt_tokens_details": {"cached_tokens": 2161, "cache_write_tokens": 2161}},
            [0, 2161, 7],
        ),
        ({"inputTokens": 6, "cacheReadInputTokenCount": 700, "cacheWriteInputTokens": 90}, [700, 90, 6]),
    ],
)
def test_counts_never_overlap(report, usage, expected):
    assert counts(report(one_call(usage, "gpt-4o", OPENAI)))[1:] == expected


def test_a_stream_gives_what_its_message_gives(traffic, agent, report):
    agent.run(3, output=77)
    whole = report(traffic)
    assert report(traffic.encode([line | {"response": as_stream(line["response"])} for line in traffic.lines])) == whole


def test_novas_invoke_stream_is_a_billed_turn(report):
    request = {"inferenceConfig": {}, "messages": [{"role": "user", "content": [{"text": "Hi"}]}]}
    response = sse({"metadata": {"usage": {"inputTokens": 6, "cacheWriteInputTokenCount": 1400}}})
    line = {
        "url": "/model/us.amazon.nova-lite-v1:0/invoke-with-response-stream",
        "request": request,
        "response": response,
    }
    assert counts(report(compact(line).encode())) == [1, 0, 1400, 6]


@pytest.mark.parametrize(
    "url",
    [
        f"{BEDROCK}/invoke",
        "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/l/publishers/anthropic/models/claude-sonnet-4-6:rawPredict",
    ],
)
def test_clouds_name_the_model_in_the_url(traffic, agent, report, url):
    agent.run(2).step(after=900)
    for line in traffic.lines:
        line["url"], line["request"]["anthropic_version"] = url, "2023"
        del line["request"]["model"], line["response"]["model"]
    turn = only_break(report(traffic))
    assert turn["cause"] == "expired"
    assert turn["lost_usd"] > 0


def test_converse(traffic, report):
    rules, point, messages, lines, cached = traffic.words(8000), {"cachePoint": {"type": "default"}}, [], [], 0
    for number, clock in enumerate(["09:00", "09:00", "09:01"]):
        messages.append({"role": "user", "content": [{"text": f"Question {number}"}]})
        marked = [*messages[:-1], {"role": "user", "content": [*messages[-1]["content"], point]}]
        read = cached * (number == 1)
        cached = 2500 + 10 * number
        usage = {"inputTokens": 2, "cacheReadInputTokens": read, "cacheWriteInputTokens": cached - read}
        request = {"system": [{"text": clock + rules}, point], "messages": marked}
        lines.append({"url": f"{BEDROCK}/converse", "request": request, "response": {"usage": usage}})
        messages.append({"role": "assistant", "content": [{"text": "Answer"}]})
    result = report(traffic.encode(lines))
    assert only_break(result)["divergence"] == {"path": "system[0].text", "byte": 4}
    assert [turn["expected_read"] for turn in result["turns"]] == [0, 2500, 0]


def test_gemini(traffic, report):
    rules, contents, lines = traffic.words(30000), [], []
    for number, (user, cached) in enumerate([("Ann", None), ("Ann", 7400), ("Bob", None)]):
        contents.append({"role": "user", "parts": [{"text": f"Question {number}"}]})
        request = {"systemInstruction": {"parts": [{"text": f"User: {user}\n{rules}"}]}, "contents": list(contents)}
        usage = {
            "promptTokenCount": 8000 + number,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": 5,
            "thoughtsTokenCount": 20,
        }
        lines.append(
            {
                "url": "/v1beta/models/gemini-2.5-flash:streamGenerateContent",
                "request": request,
                "response": [{"usageMetadata": usage}],
            }
        )
        contents.append({"role": "model", "parts": [{"text": "Answer"}]})
    result = report(traffic.encode(lines))
    assert only_break(result)["divergence"] == {"path": "systemInstruction.parts[0].text", "byte": 6}
    assert (counts(result), result["totals"]["output"]) == ([3, 7400, 0, 16603], 75)


def test_openai_chat_and_its_cache_key(report):
    traffic = Traffic(cache=AutomaticCache())
    chat = Chat(traffic).run(2)
    chat.options["prompt_cache_key"] = "fork"
    chat.run(2).messages[0]["content"] = "Id: 4f9a2b7c\n" + chat.messages[0]["content"]
    chat.step()
    result = report(traffic)
    assert causes(result) == {3: "settings_changed", 5: "system_changed"}
    assert result["turns"][1]["expected_read"] == result["turns"][1]["read"]


def test_the_newer_openai_cache_writes_at_the_end_and_lasts_half_an_hour(report):
    traffic = Traffic(cache=AutomaticCache(step=1))
    chat = Chat(traffic, "gpt-5.6-sol")
    for pause in (10, 1200, 2400):
        usage = chat.step(after=pause)["response"]["usage"]
        read = usage["prompt_tokens_details"]["cached_tokens"] * (pause < 1800)
        usage["prompt_tokens_details"] = {"cached_tokens": read, "cache_write_tokens": usage["prompt_tokens"] - read}
    result = report(traffic)
    assert causes(result) == {3: "expired"}
    assert result["turns"][1]["expected_read"] == result["turns"][1]["read"]


@pytest.mark.parametrize("streamed", [False, True])
def test_responses_continuations_are_rebuilt(traffic, report, streamed):
    rules, lines = traffic.words(16000), []
    for number, (opening, cached) in enumerate([("Be brief.", 0), ("Be brief.", 3968), ("Be blunt.", 0)]):
        request = {"model": "gpt-5.2", "instructions": opening + rules, "input": f"Question {number}"}
        request |= {"previous_response_id": f"resp_{number - 1}"} if number else {}
        output = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Answer"}]}]
        usage = {"input_tokens": 4000 + number, "input_tokens_details": {"cached_tokens": cached}}
        response = {"id": f"resp_{number}", "output": output, "usage": usage}
        lines.append({"request": request, "response": sse({"response": response}) if streamed else response})
    result = report(traffic.encode(lines))
    assert only_break(result)["divergence"] == {"path": "instructions", "byte": 4}
    assert conversations(result) == 1


@pytest.mark.parametrize("streamed", [False, True])
def test_threads_are_rebuilt_and_compared_with_a_resent_history(traffic, agent, report, streamed):
    agent.run(3).messages[2]["content"][0]["content"] += " "
    agent.step()
    for before, line in zip([None, *traffic.lines], traffic.lines[:3], strict=False):
        line["request"]["thread"] = {"type": "create"}
        if before:
            thread = {"type": "continue", "previous_message_id": before["response"]["id"]}
            line["request"] = {
                "model": "claude-sonnet-4-6",
                "messages": line["request"]["messages"][-1:],
                "thread": thread,
            }
    result = report(
        traffic.encode(
            [line | {"response": as_stream(line["response"])} if streamed else line for line in traffic.lines]
        )
    )
    assert [turn["expected_read"] for turn in result["turns"][:3]] == [turn["read"] for turn in result["turns"][:3]]
    turn = only_break(result)
    assert (turn["baseline"]["line"], turn["pattern"], turn["divergence"]["path"]) == (
        3,
        "whitespace",
        "messages[2].content[0].content",
    )


def test_a_self_hosted_server_is_ranked_by_tokens(report):
    traffic = Traffic(cache=AutomaticCache(16, 0), url=LOCAL)
    chat = Chat(traffic, "deepseek-chat").run(2).run(1, after=9000)
    chat.messages[0]["content"] = "x-anthropic-billing-header: cch=0a1b2;\n" + chat.messages[0]["content"]
    chat.step()
    result = report(traffic)
    assert causes(result) == {4: "system_changed"}
    assert (result["totals"]["cost_usd"], result["causes"][0]["lost_usd"]) == (None, None)
    assert "Strip Claude Code's x-anthropic-billing-header" in result["causes"][0]["fix"]


def test_a_server_that_reports_no_cached_count_gets_its_flag_named(cli, report, tmp_path):
    traffic = Traffic(cache=AutomaticCache(16, 0), url=LOCAL)
    for line in Chat(traffic, "qwen3").run(3).traffic.lines:
        line["response"]["usage"]["prompt_tokens_details"] = None
    result = report(traffic)
    assert (causes(result), result["totals"]["read"], result["turns"][1]["read"]) == ({}, None, None)
    assert "--enable-prompt-tokens-details" in cli("report", traffic.save(tmp_path / "a.jsonl")).words


def test_llama_cpp_caches_automatically_behind_anthropics_api_and_caches_its_reply(traffic, report):
    answer, messages, lines = "Sure.\n\n" + traffic.words(1200), [], []
    for echo, read, uncached in [(None, 0, 2000), (answer, 2300, 20), (answer.replace("\n\n", "\n"), 2322, 320)]:
        messages += [{"role": "assistant", "content": echo}] * bool(echo) + [{"role": "user", "content": "More"}]
        request = {"model": "claude-sonnet-4-6", "system": "Rules. " * 1100, "messages": list(messages)}
        usage = {"cache_read_input_tokens": read, "input_tokens": uncached, "output_tokens": 300}
        lines.append(
            {
                "url": "http://127.0.0.1:8080/v1/messages",
                "request": request,
                "response": {"content": [text(answer)], "usage": usage},
            }
        )
    result = report(traffic.encode(lines))
    turn = only_break(result)
    assert (turn["line"], turn["pattern"], turn["divergence"]) == (
        3,
        "whitespace",
        {"path": "messages[3].content", "byte": 6},
    )
    assert result["totals"]["cost_usd"] is None


def test_users_override_prices_and_rules(traffic, agent, report, configure):
    agent.run(2).step(after=900)
    listed = report(traffic)
    configure(
        '[[prices]]\nmodel = "sonnet"\ninput = 6\noutput = 30\nread = 0.6\nwrite = 7.5\n'
        '[[rules]]\nmodel = "claude"\nlifetime = 1000\n'
    )
    overridden = report(traffic)
    assert overridden["totals"]["cost_usd"] == pytest.approx(2 * listed["totals"]["cost_usd"])
    assert (causes(listed), causes(overridden)) == ({3: "expired"}, {3: "unexplained"})


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        ("[[rules]\n", "line 1"),
        ("[[rules]]\nminimun = 3\n", "minimun"),
        ('[[rules]]\nmodel = "("\n', "regular expression"),
        ("[[rules]]\nstep = 0\n", "step"),
    ],
)
def test_a_broken_config_is_named(agent, cli, configure, tmp_path, toml, complaint):
    configure(toml)
    run = cli("report", agent.run(1).traffic.save(tmp_path / "a.jsonl"))
    assert (run.status, "config.toml" in run.err, complaint in run.err) == (2, True, True)


def test_a_thread_that_began_before_the_log_is_judged_on_usage(traffic, agent, report):
    agent.run(3).step(after=900)
    for before, line in pairwise(traffic.lines):
        thread = {"type": "continue", "previous_message_id": before["response"]["id"]}
        line["request"] = {"model": "claude-sonnet-4-6", "messages": line["request"]["messages"][-1:], "thread": thread}
    result = report(traffic.encode(traffic.lines[1:]))
    assert (causes(result), conversations(result)) == ({3: "expired"}, 1)


def test_bedrocks_binary_event_stream(report):
    event = compact({"type": "message_start", "message": {"usage": anthropic(700, 90, 6)}})
    frame = (
        f'\x00\x01\ufffd:message-type\x07event{{"bytes":"{base64.b64encode(event.encode()).decode()}","p":"ab"}}\x03'
    )
    request = {"anthropic_version": "bedrock-2023-05-31", "messages": [{"role": "user", "content": "Hi"}]}
    line = {"url": f"{BEDROCK}/invoke-with-response-stream", "request": request, "response": frame}
    assert counts(report(compact(line).encode())) == [1, 700, 90, 6]
