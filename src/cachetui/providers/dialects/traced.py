"""Prompts as tracing libraries write them down, whichever API they went to.

One application often mixes their shapes, so each part is known by its type, and becomes the block that it stands for.
No shape is refused: the usage beside it must still count.
"""

from collections.abc import Iterator
from itertools import takewhile

from msgspec import Raw

from cachetui.ingest.exchange import ABSENT, Body, Json
from cachetui.ingest.formats.traces.content import first, object_in, parsed
from cachetui.providers.blocks import Item, Kind, Section, lifetime_of
from cachetui.providers.call import MESSAGES, SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.anthropic import thinking_mode
from cachetui.providers.dialects.dialect import Settings, kind_of, listed, marker_on
from cachetui.providers.dialects.openai import OpenAI
from cachetui.providers.dialects.openai_chat import is_instruction
from cachetui.providers.shapes import Object, member

_ROLES = {"model": "assistant", "ai": "assistant", "human": "user", "tool": "user", "function": "user"}
_MEDIA = ("blob", "uri", "file")


def _cut_tools(tools: Json) -> Iterator[Item]:
    for index, tool in enumerate(_objects(tools)):
        if not tool.get("defer_loading"):
            yield Item(f"[{index}]", "tools", Kind.TOOL, _without_options(tool), _marker(tool))


def _cut_system(system: Json) -> list[Item]:
    return _cut_parts(system, "system", "")


def _cut_message(value: Json) -> list[Item]:
    message = value if type(value) is dict else {"content": value}
    named, key = str(message.get("role")), "parts" if "parts" in message else "content"
    role = _ROLES.get(named, named)
    if "tool_call_id" in message:
        items = [Item("", role, Kind.TOOL_RESULT, _result(message["tool_call_id"], message.get(key)), _marker(message))]
    else:
        items = _cut_parts(message.get(key), role, f".{key}")
    if not any(item.kind is Kind.TOOL_USE for item in items):  # LangChain has them in both places
        for index, call in enumerate(_objects(message.get("tool_calls"))):
            items.append(Item(f".tool_calls[{index}]", role, Kind.TOOL_USE, _call(call)))
    if items and (lifetime := _own_marker(message)) is not None:
        items[-1].lifetime = lifetime
    return items


def _cut_parts(parts: Json, role: str, path: str) -> list[Item]:
    if not isinstance(parts, list):
        return [Item(path, role, Kind.TEXT, parts)] if parts else []
    return [
        Item(f"{path}[{index}]", role, *_block(part), _marker(part))
        if type(part) is dict
        else Item(f"{path}[{index}]", role, Kind.TEXT, part)
        for index, part in enumerate(parts)
    ]


def _block(part: Object) -> tuple[Kind, Json]:
    kind = part.get("type")
    if kind == "text":
        return Kind.TEXT, first(part, ("content", "text")) or ""
    if kind in ("tool_call", "tool-call"):
        return Kind.TOOL_USE, _call(part)
    if kind in ("tool_call_response", "tool-result"):
        return Kind.TOOL_RESULT, _result(
            first(part, ("id", "toolCallId")), first(part, ("response", "result", "output"))
        )
    is_an_image = kind in _MEDIA and str(first(part, ("modality", "mediaType"))).startswith("image")
    return Kind.IMAGE if is_an_image else kind_of(part), _without_options(part)


def _call(call: Object) -> Object:
    function = object_in(call.get("function")) or call
    name, arguments = first(function, ("name", "toolName")), first(function, ("arguments", "input", "args"))
    return {"type": "tool_use", "id": first(call, ("id", "toolCallId")), "name": name, "input": arguments}


def _result(call: Json, content: Json) -> Object:
    return {"type": "tool_result", "tool_use_id": call, "content": content}


def _objects(values: Json) -> list[Object]:
    return [object_in(each) or {"name": each} for each in values] if type(values) is list else []


def _is_instruction(message: Raw) -> bool:
    return memoryview(message)[0] == ord("{") and is_instruction(message)


def _marker(part: Object) -> int | None:
    own = _own_marker(part)
    return marker_on(part) if own is None else own


def _own_marker(part: Object) -> int | None:
    """The Vercel AI SDK keeps it among the options for each provider."""
    if type(options := part.get("providerOptions")) is dict:
        for each in options.values():
            if marker := member(each, "cacheControl") or member(each, "cache_control") or member(each, "cachePoint"):
                return lifetime_of(object_in(marker))
    return lifetime_of(object_in(part.get("cache_control")))


def _without_options(part: Object) -> Object:
    return {key: value for key, value in part.items() if key != "providerOptions"}


class Traced(OpenAI):
    name = "traced"

    def sections(self, body: Body) -> list[Section]:
        messages, tools = listed(body.messages), Section(TOOLS, "tools", (body.tools,), _cut_tools)
        if body.system is not ABSENT:
            system, lead = Section(SYSTEM, "system", (body.system,), _cut_system), []
        else:
            lead = list(takewhile(_is_instruction, messages))
            system = Section(SYSTEM, "messages", lead, _cut_message, 0)
        return [tools, system, Section(MESSAGES, "messages", messages[len(lead) :], _cut_message, len(lead))]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        return super().settings(body, headers) | {
            "thinking": (SUSPECT, thinking_mode(body.thinking)),
            "reasoning_effort": (SUSPECT, body.reasoning_effort),
            "betas": (SUSPECT, body.betas),
        }

    def reply(self, events: list[Object]) -> list[Json]:
        reply = parsed(events[0].get("reply")) if events else None
        if isinstance(reply, list):
            return reply[:1]
        return [reply if isinstance(reply, dict) else {"role": "assistant", "content": reply}]
