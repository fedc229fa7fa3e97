"""OpenAI Chat Completions, and the servers and gateways that speak it."""

from itertools import takewhile

import msgspec

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import Item, Kind, Section, lifetime_of
from cachetui.providers.call import MESSAGES, SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.dialect import (
    Settings,
    cut_content,
    cut_tools,
    listed,
    marker_on,
    role_of,
    unless,
)
from cachetui.providers.dialects.openai import PLAIN_TEXT, USUAL_VERBOSITY, OpenAI
from cachetui.providers.shapes import Object, as_array, as_index, as_object, as_objects, member

_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking_blocks", "thinking")


class _Speaker(msgspec.Struct, gc=False):
    role: Json = None


_SPEAKER = msgspec.json.Decoder(_Speaker)


def is_instruction(message: msgspec.Raw) -> bool:
    return _SPEAKER.decode(message).role in ("system", "developer")


def _cut_message(value: Json) -> list[Item]:
    message = as_object(value)
    role = role_of(message)
    if role in ("tool", "function"):
        return [Item("", "user", Kind.TOOL_RESULT, message, marker_on(message))]
    items = [Item(f".{key}", role, Kind.THINKING, message[key]) for key in _REASONING_KEYS if message.get(key)][:1]
    items += cut_content(message.get("content"), role, ".content")
    if images := message.get("images"):  # Ollama's own API
        items += [Item(f".images[{index}]", role, Kind.IMAGE, image) for index, image in enumerate(as_array(images))]
    for index, call in enumerate(as_objects(message.get("tool_calls"))):
        call.pop("index", None)
        items.append(Item(f".tool_calls[{index}]", role, Kind.TOOL_USE, call, marker_on(call)))
    if items and message.get("cache_control"):
        items[-1].lifetime = lifetime_of(message["cache_control"])
    return items


class OpenAIChat(OpenAI):
    name = "openai-chat"

    def sections(self, body: Body) -> list[Section]:
        messages = listed(body.messages)
        lead = list(takewhile(is_instruction, messages))
        return [
            Section(TOOLS, "tools", (body.tools,), cut_tools),
            Section(SYSTEM, "messages", lead, _cut_message, 0),
            Section(MESSAGES, "messages", messages[len(lead) :], _cut_message, len(lead)),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        return super().settings(body, headers) | {
            "response_format": (SUSPECT, unless(body.response_format, PLAIN_TEXT)),
            "reasoning_effort": (SUSPECT, body.reasoning_effort),
            "verbosity": (SUSPECT, unless(body.verbosity, USUAL_VERBOSITY)),
            "thinking": (SUSPECT, body.thinking),
            "chat_template_kwargs": (SUSPECT, body.chat_template_kwargs),
            "think": (SUSPECT, body.think),
            "options.num_ctx": (SUSPECT, member(body.options, "num_ctx")),  # Ollama loads the model anew
        }

    def reply(self, events: list[Object]) -> list[Json]:
        message: Object = {}
        calls: dict[int, Object] = {}
        for choice in (choice for event in events for choice in _first_choice(event)):
            if "message" in choice:
                return [choice["message"]]
            delta = as_object(choice.get("delta") or {})
            _extend(message, delta, ("content", "reasoning_content", "reasoning", "thinking"))
            for piece in as_objects(delta.get("tool_calls")):
                call = calls.setdefault(as_index(piece.get("index") or 0), {"type": "function", "function": {}})
                _extend(call, piece, ("id",))
                _extend(call["function"], as_object(piece.get("function") or {}), ("name", "arguments"))
        return [{"role": "assistant", **message, "tool_calls": list(calls.values())}]


def _first_choice(event: Object) -> list[Object]:
    if "done" in event:  # Ollama's own API, whole or streamed
        return [{"delta": event.get("message")}]
    return as_objects(event.get("choices"))[:1]


def _extend(whole: Object, piece: Object, keys: tuple[str, ...]) -> None:
    for key in keys:
        if isinstance(piece.get(key), str):
            whole[key] = whole.get(key, "") + piece[key]
