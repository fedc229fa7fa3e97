"""Bedrock Converse, and Nova's InvokeModel body, which has the same shape."""

from collections.abc import Iterator

import orjson

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import Item, Kind, Section, lifetime_of
from cachetui.providers.call import MESSAGES, SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.anthropic import thinking_mode
from cachetui.providers.dialects.dialect import Dialect, Settings, listed, role_of, unless
from cachetui.providers.shapes import Object, as_object, as_objects, member

_KINDS = {
    "text": Kind.TEXT,
    "image": Kind.IMAGE,
    "reasoningContent": Kind.THINKING,
    "toolSpec": Kind.TOOL,
    "toolUse": Kind.TOOL_USE,
    "toolResult": Kind.TOOL_RESULT,
}


def _cut(blocks: Json, role: str, path: str) -> Iterator[Item]:
    for index, block in enumerate(as_objects(blocks)):
        other = Kind.MARKER if list(block) == ["cachePoint"] else Kind.OTHER
        kind = next((_KINDS[key] for key in block if key in _KINDS), other)
        yield Item(f"{path}[{index}]", role, kind, block, lifetime_of(block.get("cachePoint")))


def _cut_tools(config: Json) -> Iterator[Item]:
    return _cut(member(config, "tools"), "tools", ".tools")


def _cut_system(system: Json) -> Iterator[Item]:
    return _cut(system, "system", "")


def _cut_message(value: Json) -> Iterator[Item]:
    message = as_object(value)
    return _cut(message.get("content"), role_of(message), ".content")


class Converse(Dialect):
    name = "converse"

    def sections(self, body: Body) -> list[Section]:
        return [
            Section(TOOLS, "toolConfig", (body.toolConfig,), _cut_tools),
            Section(SYSTEM, "system", (body.system,), _cut_system),
            Section(MESSAGES, "messages", listed(body.messages), _cut_message, 0),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        extra = body.additionalModelRequestFields
        config = member(extra, "output_config")
        choice = member(orjson.loads(bytes(body.toolConfig)), "toolChoice")
        return {
            "additionalModelRequestFields.thinking": (MESSAGES, thinking_mode(member(extra, "thinking"))),
            "additionalModelRequestFields.output_config.effort": (MESSAGES, member(config, "effort")),
            "additionalModelRequestFields.output_config.format": (SYSTEM, member(config, "format")),
            "outputConfig.effort": (MESSAGES, member(body.outputConfig, "effort")),
            "outputConfig.textFormat": (SYSTEM, member(body.outputConfig, "textFormat")),
            "toolConfig.toolChoice": (MESSAGES, unless(choice, {"auto": {}})),
            "additionalModelRequestFields.anthropic_beta": (SUSPECT, member(extra, "anthropic_beta")),
        }

    def reply(self, events: list[Object]) -> list[Json]:
        return [message for event in events if (message := member(event.get("output"), "message"))]
