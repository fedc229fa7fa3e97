"""Every billed call is counted, whichever API answered it and however little of it was logged."""

import base64
import json

import formats
import pytest
from apis import (
    BEDROCK,
    CHAT,
    GEMINI,
    HELLO,
    aws_frame,
    call,
    chat_usage,
    claude_usage,
    converse_stream,
    converse_usage,
    json_lines,
    prose,
    sse,
)
from checks import causes, conversations, counts, only_break
from formats import jsonl

CONVERSE = f"{BEDROCK}/global.anthropic.claude-opus-5-5/converse-stream"
ASKED = {"messages": [{"role": "user", "content": [{"text": "Hello"}]}]}
OLLAMA = {"done": True, "prompt_eval_count": 900, "prompt_eval_cached_count": 700, "eval_count": 5}
USAGE = chat_usage(900, 5, cached_tokens=700)
DUMPED = {"prompt_token_count": 900, "cached_content_token_count": 700, "candidates_token_count": 5}
INTERACTION = {
    "total_input_tokens": 900,
    "total_cached_tokens": 700,
    "total_output_tokens": 2,
    "total_thought_tokens": 3,
}
CLAUDE = {"model": "claude-opus-5-5", "usage": claude_usage(700, 0, 200, 5)}
GPT = {"id": "c1", "model": "gpt-5", "choices": [], "usage": USAGE}
NEON = {
    "modelVersion": "gemini-4-neon",
    "candidates": [],
    "usageMetadata": {"promptTokenCount": 900, "cachedContentTokenCount": 700, "candidatesTokenCount": 5},
}


def chat(response, url=CHAT):
    return call(url, {"model": "some-model", "messages": HELLO}, response)


def litellm(call_type, response=GPT):
    return {"call_type": call_type, "startTime": 1.8e9, "model": "gpt-5", "messages": HELLO, "response": response}


LINES = {
    "ConverseStream": call(
        CONVERSE, ASKED, converse_stream([{"delta": {"text": '}{"é'}}, {"usage": converse_usage(700, 0, 200, 5)}])
    ),
    "Groq's stream": chat(sse([{"choices": []}, {"x_groq": {"usage": USAGE}}])),
    "Kimi's stream": chat(sse([{"choices": [{"usage": USAGE}]}])),
    "Ollama": chat(OLLAMA, "http://localhost:11434/api/chat"),
    "Ollama's stream": chat(json_lines([{"done": False}, OLLAMA]), "http://localhost:11434/api/chat"),
    "Ollama's generate": call("/api/generate", {"model": "qwen3", "prompt": "Hello"}, OLLAMA),
    "Gemini's SDK": call("", {"model": "gemini-4-neon", "contents": "Hello"}, {"usage_metadata": DUMPED}),
    "an interaction's stream": call(
        f"{GEMINI}/interactions",
        {"model": "gemini-4-neon", "input": "Hello"},
        sse([{"interaction": {"id": "i"}}, {"interaction": {"usage": INTERACTION}}]),
    ),
    "a legacy completion": call("/v1/completions", {"model": "gpt-5", "prompt": "Hello"}, GPT),
    "a bare response": GPT,
    "a bare response of Gemini's": NEON,
    "a response with a time": {"ts": 1.8e9, "response": CLAUDE},
    "a response with an id": {"request_id": "r1", "response": CLAUDE},
    "a model and its usage": {"time": 1.8e9, **CLAUDE},
    "usage beside the reply's text": {"response": "Hello", **CLAUDE},
    "usage beside a request and the reply's text": chat("Hello") | {"usage": USAGE},
    "a stream alone": {"response": sse([GPT])},
    "LiteLLM, Gemini's own API": litellm("agenerate_content_stream"),
    "LiteLLM, passed through": litellm("pass_through_endpoint"),
}


@pytest.mark.parametrize("line", LINES.values(), ids=LINES)
def test_a_call_is_counted(report, line):
    result = report(jsonl([line]))
    assert (counts(result), result["totals"]["output"], result["problems"]) == ([1, 700, 0, 200], 5, [])


def test_a_har_holds_binary_frames_in_base64(report):
    frames = aws_frame("metadata", {"usage": converse_usage(700, 90, 6)})
    har = json.loads(formats.har([call(CONVERSE, ASKED, {"content": [], "usage": claude_usage()})]))
    har["log"]["entries"][0]["response"]["content"]["text"] = base64.b64encode(frames).decode()
    assert counts(report(json.dumps(har).encode())) == [1, 700, 90, 6]


def test_a_web_apps_own_chat_route_is_no_model_call(report):
    reply = {"content": [], "usage": claude_usage(uncached=9)}
    har = json.loads(formats.har([chat(reply), chat(reply)]))
    own = har["log"]["entries"][0]
    own["request"]["url"], own["response"]["content"] = "https://example.com/api/chat", {"text": "Hello"}
    assert counts(report(json.dumps(har).encode())) == [1, 0, 0, 9]


def test_an_exception_in_bedrocks_stream_is_a_failure(report):
    stream = aws_frame("throttlingException", {"message": "Slow down"}, "exception").decode(errors="replace")
    result = report(jsonl([GPT, call(CONVERSE, ASKED, stream)]))
    assert (counts(result)[0], len(result["failures"])) == (1, 1)


BATCHES = {
    "Anthropic": (CLAUDE, {"custom_id": "a", "result": {"type": "succeeded", "message": CLAUDE}}),
    "OpenAI": (GPT, {"id": "b", "custom_id": "a", "response": {"status_code": 200, "body": GPT}, "error": None}),
    "Gemini": (NEON, {"key": "a", "response": NEON}),
    "Vertex": (NEON, {"processed_time": "2027-01-04T09:00Z", "request": {"contents": []}, "response": NEON}),
}


@pytest.mark.parametrize(("response", "result"), BATCHES.values(), ids=BATCHES)
def test_a_batch_result_is_half_price(report, response, result):
    alone, batched = (report(jsonl([line]))["totals"]["cost_usd"] for line in (response, result))
    assert batched == pytest.approx(alone / 2, rel=0.01)


def test_a_batch_result_with_no_answer_is_a_failure(report):
    failed = [{"custom_id": "b", "result": {"type": "expired"}}, {"custom_id": "c", "error": {"code": "cancelled"}}]
    result = report(jsonl([*failed, BATCHES["Anthropic"][1]]))
    assert (counts(result)[0], [failure["error"] for failure in result["failures"]]) == (1, ["expired", "cancelled"])


def test_a_paired_log_may_open_with_a_response(report):
    lines = [{"id": 1, "response": GPT}, {"id": 2, "request": chat(None)["request"]}, {"id": 2, "response": GPT}]
    assert counts(report(jsonl(lines))) == [2, 1400, 0, 400]


def test_what_no_model_answers_is_no_turn(report):
    stored = {"model": "models/gemini-2.5-pro", "contents": [{"parts": [{"text": "A book"}]}], "ttl": "60s"}
    created = {"name": "cachedContents/abc", "usageMetadata": {"totalTokenCount": 9000}}
    others = [call(f"{GEMINI}/cachedContents", stored, created), call("", stored, created)]
    others.append({"url": "https://api.openai.com/v1/responses/resp_1", "response": GPT})
    assert counts(report(jsonl([GPT, *others])))[0] == 1
    assert counts(report(jsonl([litellm("acompletion"), litellm("aembedding"), litellm("aget_responses")])))[0] == 1


def test_the_arguments_of_geminis_sdk_are_a_request(report):
    contents, lines = [], []
    for number, user in enumerate(["Ann", "Ann", "Bob"]):
        contents.append(f"Question {number}")
        config = {"system_instruction": f"User: {user}\n{prose('rule', 8000)}"}
        usage = {"prompt_token_count": 8000 + number, "cached_content_token_count": 7400 if number == 1 else None}
        request = {"model": "gemini-4-neon", "contents": list(contents), "config": config}
        lines.append(call("", request, {"usage_metadata": usage}, at=number * 10))
        contents.append({"role": "model", "parts": [{"text": "Answer"}]})
    assert only_break(report(jsonl(lines)))["divergence"] == {"path": "config.system_instruction", "byte": 6}


ANSWER = {"type": "text", "text": "Answer"}
REPLIES = {
    "steps": lambda whole: whole | {"steps": [{"type": "model_output", "content": [ANSWER]}]},
    "outputs": lambda whole: whole | {"outputs": [ANSWER]},
    "streamed": lambda whole: sse([{"index": 0, "delta": ANSWER}, {"interaction": whole}]),
    "not logged": dict,
}


@pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
def test_interactions_continue_on_the_server(report, reply):
    lines = []
    for number, user in enumerate(["Ann", "Ann", "Bob"]):
        request = {"model": "gemini-4-neon", "system_instruction": user + prose("rule", 8000), "input": f"Q{number}"}
        request |= {"previous_interaction_id": f"i{number - 1}"} if number else {}
        usage = {"total_input_tokens": 8000 + number, "total_cached_tokens": 7400 if number == 1 else 0}
        lines.append(call(f"{GEMINI}/interactions", request, reply({"id": f"i{number}", "usage": usage}), number * 10))
    result = report(jsonl(lines))
    assert (causes(result), conversations(result)) == ({3: "system_changed"}, 1)
