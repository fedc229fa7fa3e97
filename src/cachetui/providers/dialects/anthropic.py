"""Anthropic Messages, also on Vertex and Bedrock InvokeModel, and message threads."""

from contextlib import suppress

import orjson

from cachetui.ingest.exchange import Body, Json
from cachetui.providers.blocks import Item, Section, canonical
from cachetui.providers.call import MESSAGES, SUSPECT, SYSTEM, TOOLS
from cachetui.providers.dialects.dialect import (
    Dialect,
    Settings,
    cut_content,
    cut_system,
    cut_tools,
    listed,
    role_of,
    unless,
)
from cachetui.providers.shapes import Object, as_array, as_index, as_object, as_objects, as_string, member

ATTRIBUTION = "x-anthropic-billing-header:"


def _cut_message(value: Json) -> list[Item]:
    message = as_object(value)
    return cut_content(message.get("content"), role_of(message), ".content")


def _cut_system_behind_attribution(system: Json) -> list[Item]:
    items = cut_system(system)
    attributed = isinstance(system, list) and items and str(canonical(items[0].value)).startswith(ATTRIBUTION)
    return items[1:] if attributed else items


def thinking_mode(thinking: Json) -> Json:
    """Without how the thinking is shown, which is no part of the prompt."""
    return {key: value for key, value in as_object(thinking).items() if key != "display"} if thinking else None


class Anthropic(Dialect):
    name = "anthropic"
    continuation_keeps_head = True
    _cut_system = staticmethod(_cut_system_behind_attribution)

    def sections(self, body: Body) -> list[Section]:
        return [
            Section(TOOLS, "tools", (body.tools,), cut_tools),
            Section(SYSTEM, "system", (body.system,), self._cut_system),
            Section(MESSAGES, "messages", listed(body.messages), _cut_message, 0),
        ]

    def settings(self, body: Body, headers: dict[str, Json]) -> Settings:
        betas = body.betas or body.anthropic_beta or headers.get("anthropic-beta")
        if betas:
            names = betas.split(",") if isinstance(betas, str) else as_array(betas)
            betas = sorted({as_string(name).strip() for name in names})
        config = body.output_config
        # With per-turn control, effort travels in the messages and costs nothing behind it.
        per_turn = betas and any(beta.startswith("per-turn-control") for beta in betas)
        return {
            "output_config.format": (SYSTEM, member(config, "format") or body.output_format),
            "thinking": (MESSAGES, thinking_mode(body.thinking)),
            "output_config.effort": (SUSPECT if per_turn else MESSAGES, member(config, "effort")),
            "tool_choice": (MESSAGES, unless(body.tool_choice, {"type": "auto"})),
            "speed": (SUSPECT, unless(body.speed, "standard")),
            "output_config.task_budget": (SUSPECT, member(config, "task_budget")),
            "inference_geo": (SUSPECT, body.inference_geo),
            "context_management": (SUSPECT, body.context_management),
            "betas": (SUSPECT, betas),
        }

    def continues(self, body: Body) -> str | None:
        previous = member(body.thread, "previous_message_id")
        return str(previous) if previous else None

    def can_be_continued(self, body: Body) -> bool:
        return member(body.thread, "type") in ("create", "continue")

    def reply(self, events: list[Object]) -> list[Json]:
        blocks: dict[int, Object] = {}
        for event in events:
            if "content" in event:
                blocks = dict(enumerate(as_objects(event["content"])))
            elif "content_block" in event:
                blocks[as_index(event.get("index"))] = dict(as_object(event["content_block"]))
            elif event.get("type") == "content_block_delta":
                _apply(as_object(blocks.get(as_index(event.get("index")))), as_object(event.get("delta")))
        for block in blocks.values():
            with suppress(ValueError):
                block["input"] = orjson.loads(block.pop("partial_json", ""))
        return [{"role": "assistant", "content": list(blocks.values())}]


def _apply(block: Object, delta: Object) -> None:
    for key, piece in delta.items():
        if key == "citation":
            block["citations"] = [*as_array(block.get("citations")), piece]
        elif key != "type" and isinstance(piece, str):
            block[key] = as_string(block.get(key) or "") + piece


class AnthropicCompatible(Anthropic):
    """Another server behind the same API. To it, Claude Code's attribution block is prompt like any other."""

    name = "anthropic-compatible"
    _cut_system = staticmethod(cut_system)
