"""Gemini's generateContent."""

from collections.abc import Iterator

import orjson
from msgspec import Raw, Struct
from msgspec.json import Decoder

from cachetui.ingest.exchange import ABSENT, Body, Json
from cachetui.providers.blocks import Item, Kind, Section
from cachetui.providers.call import SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.dialect import Dialect, Settings, cut_system, history
from cachetui.providers.shapes import Object, as_array, as_object, as_objects, member

_KINDS = {
    **dict.fromkeys(("inlineData", "inline_data", "fileData", "file_data"), Kind.IMAGE),
    **dict.fromkeys(("functionCall", "function_call"), Kind.TOOL_USE),
    **dict.fromkeys(("functionResponse", "function_response"), Kind.TOOL_RESULT),
}


def _cut_tools(tools: Json) -> Iterator[Item]:
    for index, tool in enumerate([tools] if isinstance(tools, dict) else as_objects(tools)):
        key = next((key for key in ("functionDeclarations", "function_declarations") if tool.get(key)), None)
        if key is None:
            yield Item(f"[{index}]", "tools", Kind.TOOL, tool)
        else:
            for number, function in enumerate(as_array(tool[key])):
                yield Item(f"[{index}].{key}[{number}]", "tools", Kind.TOOL, function)


def _cut_part(path: str, role: str, part: Json) -> Item:
    if isinstance(part, str):
        return Item(path, role, Kind.TEXT, part)
    plain = Kind.THINKING if as_object(part).get("thought") else Kind.TEXT
    return Item(path, role, next((_KINDS[key] for key in _KINDS if part.get(key)), plain), part)


def _cut_content(content: Json, role: str) -> list[Item]:
    """The SDK takes a bare part, or a string, wherever the API takes a content."""
    if not isinstance(content, dict) or not content.keys() & {"parts", "role"}:
        return [_cut_part("", role, content)]
    parts = content.get("parts")
    parts = [parts] if isinstance(parts, dict) else as_array(parts)
    return [_cut_part(f".parts[{index}]", role, part) for index, part in enumerate(parts)]


def _cut_system(system: Json) -> list[Item]:
    return _cut_content(system, "system") if system and isinstance(system, dict) else cut_system(system)


def _cut_message(content: Json) -> list[Item]:
    return _cut_content(content, "assistant" if member(content, "role") == "model" else "user")


class _Config(Struct, gc=False):
    """The SDK's `config` argument, where a log holds the arguments and not what was sent."""

    tools: Raw = ABSENT
    system_instruction: Raw = ABSENT
    cached_content: Json = None
    tool_config: Json = None
    thinking_config: Json = None
    response_schema: Json = None
    response_json_schema: Json = None


_CONFIG = Decoder(_Config | None)


def _config_of(body: Body) -> _Config | None:
    as_sent = any(field is not ABSENT for field in (body.tools, body.systemInstruction, body.system_instruction))
    config: _Config | None = None if as_sent else _CONFIG.decode(body.config)
    return config


class Gemini(Dialect):
    name = "gemini"

    def sections(self, body: Body) -> list[Section]:
        if config := _config_of(body):
            tools, system = ("config.tools", config.tools), ("config.system_instruction", config.system_instruction)
        elif body.system_instruction is ABSENT:
            tools, system = ("tools", body.tools), ("systemInstruction", body.systemInstruction)
        else:
            tools, system = ("tools", body.tools), ("system_instruction", body.system_instruction)
        return [
            Section(TOOLS, tools[0], tools[1:], _cut_tools),
            Section(SYSTEM, system[0], system[1:], _cut_system),
            history("contents", body.contents, _cut_message),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        if config := _config_of(body):
            return {
                "config.cached_content": (TOOLS, config.cached_content),
                "config.tool_config": (SUSPECT, config.tool_config),
                "config.thinking_config": (SUSPECT, config.thinking_config),
                "config.response_schema": (SUSPECT, config.response_schema),
                "config.response_json_schema": (SUSPECT, config.response_json_schema),
            }
        generation = body.generationConfig
        return {
            "cachedContent": (TOOLS, body.cachedContent),
            "toolConfig": (SUSPECT, orjson.loads(bytes(body.toolConfig))),
            "generationConfig.thinkingConfig": (SUSPECT, member(generation, "thinkingConfig")),
            "generationConfig.responseSchema": (SUSPECT, member(generation, "responseSchema")),
            "generationConfig.responseJsonSchema": (SUSPECT, member(generation, "responseJsonSchema")),
        }

    def reply(self, events: list[Object]) -> list[Json]:
        parts: list[Object] = []
        for candidate in (candidate for event in events for candidate in as_objects(event.get("candidates"))[:1]):
            for part in as_objects(member(candidate.get("content"), "parts")):
                last = parts[-1] if parts else {}
                are_texts = type(last.get("text")) is str and type(part.get("text")) is str
                if are_texts and last.get("thought") == part.get("thought"):
                    last["text"] += part["text"]  # a stream cuts one text into many parts
                else:
                    parts.append(dict(part))
        return [{"role": "model", "parts": parts}] if parts else []
