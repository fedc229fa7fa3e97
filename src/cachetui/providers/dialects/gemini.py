"""Gemini's generateContent."""

from collections.abc import Iterator

import orjson

from cachetui.ingest.exchange import ABSENT, Body, Json
from cachetui.providers.blocks import Item, Kind, Section
from cachetui.providers.call import MESSAGES, SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.dialect import Dialect, Settings, cut_system, listed
from cachetui.providers.shapes import Object, as_array, as_object, as_objects, member

_KINDS = {
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), Kind.IMAGE),
    **dict.fromkeys(("functionCall", "function_call"), Kind.TOOL_USE),
    **dict.fromkeys(("functionResponse", "function_response"), Kind.TOOL_RESULT),
}


def _one_or_many(value: Json) -> list[Object]:
    return [value] if isinstance(value, dict) else as_objects(value)


def _cut_tools(tools: Json) -> Iterator[Item]:
    for index, tool in enumerate(_one_or_many(tools)):
        key = next((key for key in ("functionDeclarations", "function_declarations") if tool.get(key)), None)
        if key is None:
            yield Item(f"[{index}]", "tools", Kind.TOOL, tool)
        else:
            for number, function in enumerate(as_array(tool[key])):
                yield Item(f"[{index}].{key}[{number}]", "tools", Kind.TOOL, function)


def _cut_parts(content: Object, role: str) -> Iterator[Item]:
    for index, part in enumerate(_one_or_many(content.get("parts"))):
        plain = Kind.THINKING if part.get("thought") else Kind.TEXT
        yield Item(f".parts[{index}]", role, next((_KINDS[key] for key in _KINDS if part.get(key)), plain), part)


def _cut_system(system: Json) -> list[Item]:
    return list(_cut_parts(system, "system")) if isinstance(system, dict) else cut_system(system)


def _cut_message(value: Json) -> Iterator[Item]:
    content = as_object(value)
    return _cut_parts(content, "assistant" if content.get("role") == "model" else "user")


class Gemini(Dialect):
    name = "gemini"

    def sections(self, body: Body) -> list[Section]:
        system = "systemInstruction" if body.system_instruction is ABSENT else "system_instruction"
        return [
            Section(TOOLS, "tools", (body.tools,), _cut_tools),
            Section(SYSTEM, system, (getattr(body, system),), _cut_system),
            Section(MESSAGES, "contents", listed(body.contents), _cut_message, 0),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        return {
            "cachedContent": (TOOLS, body.cachedContent),
            "toolConfig": (SUSPECT, orjson.loads(bytes(body.toolConfig))),
            "generationConfig.thinkingConfig": (SUSPECT, member(body.generationConfig, "thinkingConfig")),
            "generationConfig.responseSchema": (SUSPECT, member(body.generationConfig, "responseSchema")),
        }
