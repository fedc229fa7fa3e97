"""Reads the bill out of a response. Its shape decides how: gateways answer one dialect in another."""

import re
from typing import Annotated

from msgspec import Meta, Struct, convert

from cachetui.ingest.decoding import seconds
from cachetui.ingest.exchange import Json
from cachetui.providers.call import HOUR, SHORT, Usage
from cachetui.providers.streams import billing_events

_SERVER_TOOLS = {"server_tool_use", "mcp_tool_use", "web_search_call", "file_search_call", "code_interpreter_call"}
_SERVER_TOOLS |= {"mcp_call", "image_generation_call"}
_SERVER_TOOL_EVENT = re.compile(r'"type": ?"(?:server|mcp)_tool_use"')
_OTHER_READ_KEYS = ("prompt_cache_hit_tokens", "num_cached_tokens", "cache_read_input_tokens", "cached_tokens")
_TOLD_AT_THE_END = ("timings", "context_management")
_MOST_TOKENS = 2**40
_NONE: dict[str, Json] = {}


class Answer(Struct, gc=False):
    usage: Usage | None = None
    id: str | None = None
    model: str | None = None
    upstream: str = ""
    takes_markers: bool | None = None
    pricing: tuple[tuple[str, str], ...] = ()
    diagnosis: str | None = None
    error: str | None = None
    prefill: float | None = None
    advisors: tuple[tuple[str, Usage], ...] = ()
    cleared: int | None = None


def read_answer(response: Json) -> Answer:
    fields, counts = _merge(response)
    get = fields.get
    answer = Answer(None, _text(get("id") or get("responseId")), _text(get("model") or get("modelVersion")))
    if timings := get("timings"):  # llama.cpp
        answer.prefill = seconds(timings.get("prompt_ms"))
        answer.takes_markers = False
        answer.usage = Usage(_int(timings, "cache_n"), 0, _int(timings, "prompt_n"), _int(timings, "predicted_n"))
    elif counts.get("prompt_tokens") is not None:
        answer.usage = _inclusive(counts, "prompt_tokens", "completion_tokens")
    elif "input_tokens_details" in counts and counts.get("input_tokens") is not None:
        answer.usage = _inclusive(counts, "input_tokens", "output_tokens")
    elif counts.get("input_tokens") is not None or counts.get("cache_read_input_tokens"):
        _anthropic_bill(answer, counts)
    elif "inputTokens" in counts:
        answer.usage = _converse(counts)
    elif "promptTokenCount" in counts:
        answer.usage = _gemini(counts)
    if usage := answer.usage:
        _note_server_tools(usage, fields, response)
        answer.pricing = _pricing(fields, counts)
    if error := get("error"):
        answer.error = _text(error.get("type") or error.get("code")) if isinstance(error, dict) else None
        answer.error = answer.error or "error"
    if edits := (get("context_management") or _NONE).get("applied_edits"):
        answer.cleared = sum(_int(edit, "cleared_input_tokens") for edit in edits)
    if provider := get("provider"):
        answer.upstream = _text(provider) or ""
    if diagnostics := get("diagnostics"):
        answer.diagnosis = _text((diagnostics.get("cache_miss_reason") or _NONE).get("type"))
    elif diagnostics := get("prompt_cache_diagnostics"):
        answer.diagnosis = _text(diagnostics.get("reason"))
    return answer


def _merge(response: Json) -> tuple[Json, Json]:
    """A response's fields and its counts. In a stream, a later count replaces an earlier one."""
    if type(response) is dict and type(usage := response.get("usage")) is dict:
        return response, usage
    fields: Json = {}
    counts: Json = {}
    for event in billing_events(response):
        inner = event.get("message") or event.get("response") or event.get("metadata")
        if type(inner) is dict and "usage" in inner:
            event = inner
        fields = {**event, **fields, **{key: event[key] for key in _TOLD_AT_THE_END if event.get(key)}}
        if usage := event.get("usage") or event.get("usageMetadata"):
            counts |= {name: count for name, count in usage.items() if count is not None}
    return fields, counts


def _anthropic_bill(answer: Answer, counts: Json) -> None:
    answer.usage = usage = _anthropic(counts)
    if usage.counted:
        answer.takes_markers = (usage.write > 0 or None) if "cache_creation_input_tokens" in counts else False
    passes = counts.get("iterations") or ()
    if len(passes) < 2:
        return
    own = [_anthropic(step) for step in passes if step.get("type") in ("message", "compaction", "fallback_message")]
    usage.first_pass = own[0] if own else None
    for step in passes:
        extra = _anthropic(step)
        if step.get("type") == "compaction":  # billed, but left out of the totals above it
            usage.read += extra.read
            usage.write += extra.write
            usage.write_long += extra.write_long
            usage.uncached += extra.uncached
            usage.output += extra.output
        elif step.get("type") == "advisor_message":
            answer.advisors += ((_text(step.get("model")) or "", extra),)


Count = Annotated[int, Meta(ge=0, lt=_MOST_TOKENS)] | None


class _Lifetimes(Struct, gc=False):
    ephemeral_5m_input_tokens: Count = 0
    ephemeral_1h_input_tokens: Count = 0


class _AnthropicCounts(Struct, gc=False):
    cache_read_input_tokens: Count = None
    cache_creation_input_tokens: Count = 0
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_creation: _Lifetimes | None = None
    server_tool_use: dict[str, Json] | None = None


def _anthropic(counts: Json) -> Usage:
    billed = convert(counts, _AnthropicCounts, strict=False)
    read, write = billed.cache_read_input_tokens, billed.cache_creation_input_tokens
    usage = Usage(read or 0, write or 0, billed.input_tokens or 0, billed.output_tokens or 0, counted=read is not None)
    if split := billed.cache_creation:
        _split(usage, split.ephemeral_5m_input_tokens or 0, split.ephemeral_1h_input_tokens or 0)
    if (tools := billed.server_tool_use) and any(tools.values()):
        usage.searches, usage.looped = _int(tools, "web_search_requests"), True
    return usage


def _inclusive(counts: Json, prompt_key: str, output_key: str) -> Usage:
    """OpenAI's convention, in which the prompt total includes what was read and written."""
    details = counts.get(f"{prompt_key}_details") or _NONE
    reads = (details.get("cached_tokens"), *map(counts.get, _OTHER_READ_KEYS))
    prompt, output = _int(counts, prompt_key), _int(counts, output_key)
    read = max(_int(details, "cached_tokens"), *(_int(counts, key) for key in _OTHER_READ_KEYS))
    write = _int(details, "cache_write_tokens") or _int(details, "cache_creation_tokens")
    write = write or _int(counts, "cache_creation_input_tokens")
    if read == write and read + write > prompt:  # OpenRouter on Gemini: what it has just stored, it also counts as read
        read = 0
    # A total smaller than its cached part cannot include it.
    usage = Usage(read, write, prompt - read - write if read + write <= prompt else prompt, output)
    usage.counted = any(count is not None for count in reads)
    reasoning = _int(counts.get(f"{output_key}_details") or _NONE, "reasoning_tokens")
    if counts.get("total_tokens") == prompt + output + reasoning:  # xAI counts reasoning beside the output
        usage.output += reasoning
    if split := details.get("cache_creation_token_details"):
        _split(usage, _int(split, "ephemeral_5m_input_tokens"), _int(split, "ephemeral_1h_input_tokens"))
    elif split := details.get("cache_write_tokens_details"):
        _split(usage, _int(split, "ttl_30m_tokens"), _int(split, "ttl_12h_tokens"), (1800, 12 * HOUR))
    return usage


def _converse(counts: Json) -> Usage:
    read = _int(counts, "cacheReadInputTokens") or _int(counts, "cacheReadInputTokenCount")
    write = _int(counts, "cacheWriteInputTokens") or _int(counts, "cacheWriteInputTokenCount")
    usage = Usage(read, write, _int(counts, "inputTokens"), _int(counts, "outputTokens"))
    split = {detail.get("ttl"): detail.get("inputTokens") for detail in counts.get("cacheDetails") or ()}
    _split(usage, _int(split, "5m"), _int(split, "1h"))
    return usage


def _gemini(counts: Json) -> Usage:
    read = _int(counts, "cachedContentTokenCount")
    output = _int(counts, "candidatesTokenCount") + _int(counts, "thoughtsTokenCount")
    return Usage(read, 0, max(0, _int(counts, "promptTokenCount") - read), output)


def _split(usage: Usage, short: int, long: int, lifetimes: tuple[int, int] = (SHORT, HOUR)) -> None:
    usage.write_long = min(long, usage.write)
    usage.lifetime = lifetimes[0] if short else lifetimes[1] if long else None


def _note_server_tools(usage: Usage, fields: Json, response: Json) -> None:
    blocks = fields.get("content") or fields.get("output")
    if type(blocks) is list:
        kinds = [block.get("type") for block in blocks]
        usage.looped |= not _SERVER_TOOLS.isdisjoint(kinds)
        usage.searches += kinds.count("web_search_call")
    elif type(response) is str and "r_tool_use" in response:
        usage.looped |= bool(_SERVER_TOOL_EVENT.search(response))


def _pricing(fields: Json, counts: Json) -> tuple[tuple[str, str], ...]:
    terms: tuple[tuple[str, str], ...] = ()
    tier = counts.get("service_tier") or fields.get("service_tier")
    if tier and tier not in ("standard", "default", "auto"):
        terms += (("processing" if tier == "batch" else "service_tier", str(tier)),)
    if counts.get("speed") == "fast":
        terms += (("speed", "fast"),)
    if counts.get("inference_geo") == "us":
        terms += (("inference_geo", "us"),)
    return terms


def _int(counts: Json, key: str) -> int:
    count = int(counts.get(key) or 0)
    if not 0 <= count < _MOST_TOKENS:
        raise ValueError("a token count is out of range")
    return count


def _text(value: Json) -> str | None:
    return str(value)[:200] if value else None
