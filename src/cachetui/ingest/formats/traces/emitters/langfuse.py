"""Langfuse's generations. Their input and usage have whatever shape the integration gave them."""

import msgspec
from msgspec import Raw, Struct

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import ABSENT, Body, Json
from cachetui.ingest.formats.traces.content import Attributes, TracedBody, elements, encoded, object_in
from cachetui.ingest.formats.traces.emitters.emitter import RECORD, REWORDED, Emitter
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.formats.traces.usage import Usage, count, providers_own, split_writes, usage_of
from cachetui.ingest.formats.traces.values import json_in
from cachetui.ingest.gaps import Gap, Part

_READ = ("input_cached_tokens", "input_cache_read", "cache_read_input_tokens")
_WRITE = ("input_cache_creation", "cache_creation_input_tokens", "cache_write_input_tokens", "input_cache_write_tokens")
_SPLIT = ("input_cache_creation_5m", "input_cache_creation_1h")
_NO_MESSAGES = Gap(Part.REQUEST, "the generation's input is no list of messages", "log the request as its input")
_NO_TOOLS = Gap(Part.TOOLS | REWORDED.parts, "the generation's input lacks them", "log the request as its input")
_AS_LOGGED = Gap(REWORDED.parts, "Langfuse's integrations leave some out", RECORD)


class _Message(Struct, gc=False):
    role: str
    content: Raw = ABSENT
    tool_call_id: Json = None


_MESSAGE = msgspec.json.Decoder(_Message)
_ARGUMENTS = msgspec.json.Decoder(TracedBody)


class LangfuseSdk(Emitter):
    no_content = Gap(Part.REQUEST, "the generation has no input", "log the request as its input")
    tags = Emitter.tags | {
        "langfuse.trace.name": "trace_name",
        "langfuse.environment": "environment",
        "langfuse.release": "release",
        "langfuse.version": "version",
        "langfuse.observation.prompt.name": "prompt_name",
        "langfuse.observation.prompt.version": "prompt_version",
    }

    def is_a_call(self, attributes: Attributes) -> bool:
        model = str(attributes.get("langfuse.observation.model.name"))
        return attributes.get("langfuse.observation.type", "generation") == "generation" and "embed" not in model

    def response(self, attributes: Attributes) -> dict[str, Json]:
        details = object_in(attributes.get("langfuse.observation.usage_details"))
        return {
            "model": attributes.get("langfuse.observation.model.name"),
            "usage": providers_own(details) or _usage(details),
            "reply": attributes.get("langfuse.observation.output"),
        }

    def request(self, record: Record) -> tuple[Body | None, Gap | None]:
        if not (text := json_in(record.attributes.get("langfuse.observation.input"))):
            return self.without_content(record)
        if not text.startswith((b"{", b"[")):
            return None, _NO_MESSAGES
        try:
            body = decode(_ARGUMENTS, text) if text.startswith(b"{") else TracedBody(elements(text))
            if not (isinstance(body.messages, list) and body.messages):
                return None, _NO_MESSAGES
            messages = [_MESSAGE.decode(each) for each in body.messages]
        except msgspec.ValidationError:
            return None, _NO_MESSAGES
        tools: list[Raw] = []
        while messages and _defines_a_tool(messages[-1]):
            tools.insert(0, messages.pop().content)
        if tools:
            body.tools, body.messages = encoded(tools), body.messages[: len(messages)]
        lacks_tools = body.tools is ABSENT and any(call in text for call in (b'"tool_use"', b'"tool_call_id"'))
        return body, _NO_TOOLS if lacks_tools else _AS_LOGGED


class StoredByLangfuse(LangfuseSdk):
    no_content = Gap(Part.REQUEST, "Langfuse gave no input", "ask its API for the io fields, or export them")


def _defines_a_tool(message: _Message) -> bool:
    """LangChain's integration appends the definitions to the messages."""
    return message.role == "tool" and message.tool_call_id is None and bytes(message.content).startswith(b"{")


def _usage(details: dict[str, Json]) -> Usage | None:
    """Each token should stand under one name. Where they do not add up, the total is trusted over `input`."""
    # ClickHouse, which writes the exports, may put an integer in quotes.
    counts = {
        name: count(value) or 0 for name, value in details.items() if type(value) is float or str(value).isdecimal()
    }
    if not any(counts.values()):
        return None
    total = counts.pop("total", 0)
    short, long = (counts.get(name, 0) for name in _SPLIT)
    read = max(counts.get(name, 0) for name in _READ)
    write = max(short + long, *(counts.get(name, 0) for name in _WRITE))
    others = {name: tokens for name, tokens in counts.items() if name not in _READ + _WRITE + _SPLIT}
    output = sum(tokens for name, tokens in others.items() if name.startswith("output"))
    prompt = read + write + sum(tokens for name, tokens in others.items() if name.startswith("input"))
    if total != sum(counts.values()) and total - output >= max(read + write, 1):
        prompt = total - output
    usage = usage_of(prompt, output, read if others != counts else None, write or None)
    if usage and short + long:
        split_writes(usage, short, long)
    return usage
