"""JSON of any wrong shape is reported as a bad line. It raises no error that a bug of ours could raise too."""

import copy
import json
import random
from contextlib import suppress

import captures
import formats
import pytest
from apis import (
    BEDROCK,
    BREAKPOINT,
    CACHE_POINT,
    GEMINI,
    MESSAGES,
    RESPONSES,
    call,
    chat_usage,
    claude_usage,
    converse_stream,
    converse_usage,
    invoke_stream,
    json_lines,
    responses_usage,
    sse,
)
from mutations import DELETED, paths_in

from cachetui.errors import UnreadableError
from cachetui.ingest.formats import FORMATS
from cachetui.providers.dialects import DIALECTS
from cachetui.providers.digest import Digester
from cachetui.providers.rendering import items_of, reply_section
from cachetui.providers.streams import events

ODD_VALUES = [DELETED, None, True, -1, 7, 2**70, 1.5, "", "x", [], ["x"], [[1]], [{}], {}, {"x": [1]}]
TEXT = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
TOOL_USE = {"type": "tool_use", "id": "t", "name": "f", "input": {"a": 1}}
FUNCTION = {"index": 0, "id": "t", "type": "function", "function": {"name": "f", "arguments": "{}"}}

CLAUDE_REQUEST = {
    "model": "claude-opus-5-5",
    "tools": [{"name": "f", "input_schema": {"type": "object"}, "defer_loading": False}],
    "system": [{"type": "text", "text": "x-anthropic-billing-header: a"}, TEXT],
    "messages": [
        {"role": "assistant", "content": [{"type": "compaction", "content": "So far"}, TOOL_USE]},
        {"role": "user", "content": [{"type": "tool_result", "content": [TEXT]}]},
    ],
    "betas": ["a"],
    "thinking": {"type": "adaptive"},
    "output_config": {"effort": "low"},
    "cache_control": {"ttl": "5m"},
    "thread": {"type": "continue", "previous_message_id": "m0"},
    "metadata": {"user_id": "u"},
}
PASSES = [
    claude_usage(1, 2, 3, 0, type="message", model="claude-fable-5-2"),
    claude_usage(1, 2, 3, 4, type="compaction"),
    claude_usage(1, 2, 3, 4, type="advisor_message", model="claude-opus-5"),
    claude_usage(1, 2, 3, 4, type="fallback_message", model="claude-opus-5-5"),
]
CLAUDE_USAGE = claude_usage(1, 2, 3, 4, iterations=PASSES, service_tier="batch", speed="fast", inference_geo="us") | {
    "cache_creation": {"ephemeral_1h_input_tokens": 2},
    "server_tool_use": {"web_search_requests": 1},
}
FALLBACK = {"type": "fallback", "trigger": {"category": "bio"}}
CLAUDE_END = {"stop_reason": "refusal", "stop_details": {"category": "bio"}}
CLAUDE = {"id": "m", "model": "claude-opus-5-5", "content": [FALLBACK, TOOL_USE], "usage": CLAUDE_USAGE} | CLAUDE_END
CLAUDE |= {
    "context_management": {"applied_edits": [{"cleared_input_tokens": 5}]},
    "diagnostics": {"cache_miss_reason": {"type": "tools_changed"}},
}
CLAUDE_EVENTS = [
    {"type": "message_start", "message": {"id": "m", "content": [], "usage": claude_usage(1, 2, 3)}},
    {"type": "content_block_start", "index": 0, "content_block": FALLBACK},
    {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": "", "citations": []}},
    {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "a", "citation": {"b": 1}}},
    {"type": "content_block_start", "index": 2, "content_block": TOOL_USE | {"partial_json": ""}},
    {"type": "content_block_delta", "index": 2, "delta": {"type": "input_json_delta", "partial_json": "{}"}},
    {"type": "message_delta", "delta": CLAUDE_END, "usage": {"output_tokens": 4, "iterations": PASSES[::3]}},
    {"type": "error", "error": {"type": "overloaded_error"}},
]

CHAT_REQUEST = {
    "model": "qwen3",
    "tools": [{"type": "function", "function": {"name": "f", "parameters": {}}}],
    "messages": [
        {"role": "system", "content": "Rules"},
        {"role": "assistant", "reasoning_content": "Hm", "tool_calls": [FUNCTION], "cache_control": {"ttl": "5m"}},
        {"role": "tool", "content": [TEXT]},
    ],
    "prompt_cache_options": {"ttl": "30m"},
    "prompt_cache_retention": "24h",
    "response_format": {"type": "json_object"},
    "service_tier": "flex",
}
CHAT_USAGE = chat_usage(9, 4, cached_tokens=1, cache_write_tokens=2, audio_tokens=3, cache_type="ephemeral") | {
    "completion_tokens_details": {"reasoning_tokens": 1},
    "cost": 0.1,
    "is_byok": True,
    "cost_details": {"upstream_inference_cost": 0.2},
}
CHAT_REPLY = {"role": "assistant", "content": "a", "tool_calls": [FUNCTION]}
CHAT_EVENTS = [
    {"choices": [{"delta": CHAT_REPLY, "usage": chat_usage(9)}], "provider": "P"},
    {"x_groq": {"usage": {"prompt_tokens": 9, "cost_in_usd_ticks": 5}}},
]
LOCAL = "http://localhost/v1/chat/completions"
OLLAMA = {"message": CHAT_REPLY, "done": True, "prompt_eval_count": 9, "prompt_eval_duration": 5, "eval_count": 1}

RESPONSES_REQUEST = {
    "model": "gpt-6.2-sol",
    "instructions": "Rules",
    "input": [
        {"type": "additional_tools", "role": "developer", "tools": [{"name": "f"}]},
        {"role": "user", "content": [{"type": "input_text", "text": "Hi", **BREAKPOINT}]},
        {"type": "compaction", "encrypted_content": "a"},
        {"type": "function_call_output", "call_id": "t", "output": [{"type": "input_text", "text": "a", **BREAKPOINT}]},
    ],
    "conversation": {"id": "conv_1"},
    "reasoning": {"effort": "low"},
    "text": {"verbosity": "low"},
    "prompt_cache_options": {"mode": "explicit", "ttl": "12h"},
}
RESPONSE = {
    "id": "r",
    "output": [{"type": "web_search_call", "action": {"type": "search"}}, {"role": "assistant", "content": [TEXT]}],
    "usage": responses_usage(9, 1, 2, 4),
    "service_tier": "flex",
    "tools": [{"type": "image_generation", "model": "gpt-image-1"}],
    "tool_usage": {"web_search": {"num_requests": 1}, "image_gen": {"output_tokens": 5}},
    "prompt_cache_diagnostics": {"reason": "input_changed"},
}

CONVERSE_URL = f"{BEDROCK}/us.anthropic.claude-opus-5-5/converse"
CONVERSE_REQUEST = {
    "toolConfig": {"tools": [{"toolSpec": {"name": "f"}}, CACHE_POINT], "toolChoice": {"any": {}}},
    "system": [{"text": "Rules"}, CACHE_POINT],
    "messages": [{"role": "user", "content": [{"toolResult": {"content": [{"json": {"a": 1}}]}}]}],
    "additionalModelRequestFields": {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
    "outputConfig": {"effort": "low"},
}
CONVERSE = {
    "usage": converse_usage(1, 2, 3, 4) | {"cacheDetails": [{"ttl": "1h", "inputTokens": 2}]},
    "serviceTier": {"type": "flex"},
}

GEMINI_URL = f"{GEMINI}/models/gemini-4-neon:generateContent"
CONTENTS = [{"role": "model", "parts": [{"functionCall": {"name": "f", "args": {"a": 1}}}, {"text": "Hi"}]}]
GEMINI_REQUEST = {
    "tools": [{"functionDeclarations": [{"name": "f"}]}, {"googleSearch": {}}],
    "systemInstruction": {"parts": [{"text": "Rules"}]},
    "contents": CONTENTS,
    "generationConfig": {"thinkingConfig": {"thinkingBudget": 1}},
}
GEMINI_RESPONSE = {
    "candidates": [{"groundingMetadata": {"webSearchQueries": ["a"]}}],
    "usageMetadata": {
        "promptTokenCount": 9,
        "toolUsePromptTokenCount": 2,
        "promptTokensDetails": [{"modality": "AUDIO", "tokenCount": 3}],
        "trafficType": "ON_DEMAND",
    },
}
SDK_REQUEST = {"model": "gemini-4-neon", "contents": "Hi", "config": {"system_instruction": "Rules", "tools": [{}]}}
SDK_RESPONSE = {
    "candidates": [{"grounding_metadata": {"web_search_queries": ["a"]}}],
    "usage_metadata": {"prompt_token_count": 9, "prompt_tokens_details": [{"modality": "AUDIO", "token_count": 3}]},
}
INTERACTIONS = f"{GEMINI}/interactions"
STEPS = [{"type": "user_input", "content": [TEXT]}, {"type": "function_call", "name": "f"}]
INTERACTION_REQUEST = {"model": "gemini-4-neon", "input": STEPS, "tools": [{}], "previous_interaction_id": "i0"}
INTERACTION_USAGE = {
    "total_input_tokens": 9,
    "input_tokens_by_modality": [{"modality": "audio", "tokens": 3}],
    "grounding_tool_count": [{"type": "google_search", "count": 1}],
}
INTERACTION_EVENTS = [{"index": 0, "delta": TEXT}, {"interaction": {"id": "i", "usage": INTERACTION_USAGE}}]

# A call, and how its response is written once it has been damaged.
CALLS = {
    "anthropic": (call(MESSAGES, CLAUDE_REQUEST, CLAUDE), None),
    "anthropic, streamed": (call(MESSAGES, CLAUDE_REQUEST, CLAUDE_EVENTS), sse),
    "anthropic, as events": (call(MESSAGES, CLAUDE_REQUEST, CLAUDE_EVENTS), None),
    "anthropic, in frames": (call(MESSAGES, CLAUDE_REQUEST, CLAUDE_EVENTS), invoke_stream),
    "anthropic-compatible": (call(MESSAGES, CLAUDE_REQUEST | {"model": "glm"}, {"usage": claude_usage(1)}), None),
    "chat": (call(LOCAL, CHAT_REQUEST, {"choices": [{"message": CHAT_REPLY}], "usage": CHAT_USAGE}), None),
    "chat, streamed": (call(LOCAL, CHAT_REQUEST, CHAT_EVENTS), sse),
    "completions": (call("/v1/completions", {"model": "m", "prompt": "Hi"}, {"usage": CHAT_USAGE}), None),
    "llama.cpp": (call(LOCAL, CHAT_REQUEST, {"timings": {"cache_n": 1, "prompt_n": 2, "prompt_ms": 3.5}}), None),
    "ollama, streamed": (call("/api/chat", CHAT_REQUEST, [OLLAMA | {"done": False}, OLLAMA]), json_lines),
    "responses": (call(RESPONSES, RESPONSES_REQUEST, RESPONSE), None),
    "responses, streamed": (call(RESPONSES, RESPONSES_REQUEST, [{"response": RESPONSE}]), sse),
    "converse": (call(CONVERSE_URL, CONVERSE_REQUEST, CONVERSE), None),
    "converse, streamed": (call(CONVERSE_URL, CONVERSE_REQUEST, [CONVERSE]), converse_stream),
    "gemini": (call(GEMINI_URL, GEMINI_REQUEST, GEMINI_RESPONSE), None),
    "gemini, streamed": (call(GEMINI_URL, GEMINI_REQUEST, [GEMINI_RESPONSE]), sse),
    "gemini's SDK": (call("", SDK_REQUEST, SDK_RESPONSE), None),
    "interactions": (call(INTERACTIONS, INTERACTION_REQUEST, {"steps": STEPS, "usage": INTERACTION_USAGE}), None),
    "interactions, streamed": (call(INTERACTIONS, INTERACTION_REQUEST, INTERACTION_EVENTS), sse),
}


def _records():
    request = {
        "model": "claude-opus-5-5",
        "tools": [],
        "system": "Rules",
        "messages": [{"role": "user", "content": "Hi"}],
    }
    reply = {"id": "m", "model": "claude-opus-5-5", "content": [], "usage": claude_usage(1, 2, 3, 4)}
    line = call(MESSAGES, request, reply)
    logged = {"headers": {"anthropic-beta": "a"}, "response_headers": {"request-id": "r"}, "status": 200}
    failed = {"status": "failure", "error_information": {"error_code": "429"}, "api_base": MESSAGES}

    def first(write):
        return json.loads(write([line]).split(b"\n")[0])

    return {
        "exchange log": ("RequestLog", line | logged | {"duration_ms": 5, "first_byte_ms": 1}),
        "home-made": ("RequestLog", first(formats.home_made)),
        "claude-trace": ("RequestLog", first(formats.claude_trace)),
        "claude-tap": ("RequestLog", first(formats.claude_tap)),
        "a bare response": ("RequestLog", reply),
        "a batch result": ("RequestLog", {"custom_id": "a", "result": {"type": "succeeded", "message": reply}}),
        "a paired request": ("PairedLog", first(formats.paired)),
        "a paired response": ("PairedLog", {"type": "response", "id": 0, "time": 5, "status": 200, "response": reply}),
        "har": ("Har", json.loads(formats.har([line]))["log"]["entries"][0] | {"timings": {"wait": 1}}),
        "litellm": ("LiteLLM", first(formats.litellm) | failed),
        "bedrock": ("Bedrock", captures.invocations([line])[0] | {"identity": {"arn": "a"}, "requestMetadata": {}}),
        "vcr": ("Vcr", json.loads(captures.vcrpy_json([line]))["interactions"][0]),
    }


RECORDS = _records()


def swapped(value, path, odd):
    if not path:
        return odd
    value, key = copy.copy(value), path[0]
    value[key] = swapped(value[key], path[1:], odd)
    if value[key] is DELETED:
        del value[key]
    return value


def mutants(name):
    """The record with each odd value in each place, and then with some in several places at once."""
    record, write = CALLS.get(name) or (RECORDS[name][1], None)
    dice, paths = random.Random(name), list(paths_in(record))[1:]
    damaged = [swapped(record, path, odd) for path in paths for odd in ODD_VALUES]
    for once in dice.sample(damaged, min(300, len(damaged))):
        damaged.append(swapped(once, dice.choice(list(paths_in(once))[1:]), dice.choice(ODD_VALUES)))
    for each in [record, *damaged]:
        streams = write and isinstance(each.get("response"), list)
        yield each | {"response": write(each["response"])} if streams else each


def read_to_the_end(reader, digester, record):
    """All that is ever asked of a record. Returns its call."""
    if isinstance(record, dict):
        reader.recognises(record)
    exchange = reader.feed(json.dumps(record).encode(), 1, 0) or next(iter(reader.flush()), None)
    found = exchange and digester.call(exchange)
    if found and found.outline:
        dialect = DIALECTS[found.route.dialect]
        sections = dialect.sections(exchange.request)
        for section in (*sections, reply_section(sections, dialect.reply(events(exchange.response)))):
            list(items_of(section))
    return found


def reader_for(name):
    return FORMATS[RECORDS[name][0] if name in RECORDS else "RequestLog"]("log", lambda line, message: None)


def test_the_calls_cover_every_dialect():
    calls = [read_to_the_end(reader_for(name), Digester(), next(mutants(name))) for name in CALLS]
    assert all(each.usage for each in calls)
    assert {each.route.dialect for each in calls} == set(DIALECTS) - {"traced"}  # which only spans have


@pytest.mark.parametrize("name", [*CALLS, *RECORDS])
def test_a_wrong_shape_raises_only_a_value_error(name):
    reader, digester, read = reader_for(name), Digester(), []
    records = [*mutants(name), *ODD_VALUES[1:]]
    for record in records:
        with suppress(ValueError, UnreadableError):
            read.append(read_to_the_end(reader, digester, record))
    assert 0 < len(list(filter(None, read))) < len(records)


@pytest.mark.parametrize("name", [name for name in (*CALLS, *RECORDS) if name != "vcr"])  # a cassette has no lines
def test_each_damaged_line_is_read_or_reported(report, tmp_path, name):
    sound, *damaged = mutants(name)
    records = [sound, *random.Random(name).sample(damaged, min(150, len(damaged)))]
    result = report("".join(json.dumps(record) + "\n" for record in records).encode())
    assert {problem["file"] for problem in result["problems"]} == {str(tmp_path / "log.jsonl")}
    if name in CALLS:  # in the other formats, damage can make a line look like another endpoint's
        told = {each["line"] for kind in ("turns", "failures", "problems") for each in result[kind]}
        with_a_prompt = {line for line, record in enumerate(records, 1) if _has_a_prompt(record)}
        assert with_a_prompt <= told


def _has_a_prompt(record):
    request = record.get("request")
    if not isinstance(request, dict):
        return False
    keys = ("messages", "contents", "input") if request.get("model") else ("messages", "contents")
    return any(isinstance(request.get(key), list) for key in keys)
