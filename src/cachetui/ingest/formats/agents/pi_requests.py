"""Rebuilds requests from a pi session that holds its system prompt. They take Anthropic's shape for every provider."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Raw
from msgspec.json import encode
from msgspec.structs import replace

from cachetui.ingest.exchange import Body, Json
from cachetui.ingest.formats.agents.pi_lines import Block, Message, Tool

# As pi 1.12 lists them. These get a change to the system prompt as a message, and Claude a change to the tools too.
_TAKES_UPDATES = re.compile(r"claude-(opus-4[-.]8|(opus|fable)-5|\w+-(5[-.][1-9]\b|[6-9]))|gpt-(5\.[4-9]|[6-9])|k3")


@dataclass(frozen=True)
class Preamble:
    sections: dict[str | int, str | None] = field(default_factory=dict)  # text that is in none is numbered
    tools: dict[str, Tool] = field(default_factory=dict)

    def patched(self, update: Message) -> "Preamble":
        removed = {tool.name for tool in update.toolsRemoved or ()}
        tools = {name: tool for name, tool in self.tools.items() if name not in removed}
        tools |= {tool.name: tool for tool in update.toolsAdded or ()}
        sections = self.sections | {len(self.sections): _text_of(update)} | (update.sections or {})
        return Preamble({name: text for name, text in sections.items() if text is not None}, tools)

    @cached_property
    def sent_system(self) -> Raw:
        loose_first = sorted(self.sections.items(), key=lambda section: isinstance(section[0], str))
        return Raw(encode([{"type": "text", "text": "\n\n".join(text for _, text in loose_first if text)}]))

    @cached_property
    def sent_tools(self) -> Raw:
        return Raw(encode([_definition(tool) for tool in self.tools.values()]))


@dataclass
class Said:
    """A message in the history."""

    message: Message
    line: int
    pieces: bytes = b""

    def edited(self, replacement: Message | str) -> "Said":
        content = replacement if isinstance(replacement, str) else replacement.content
        return Said(replace(self.message, content=content), self.line)

    @cached_property
    def sent(self) -> Raw:
        message = self.message
        role, content = message.role, [_as_sent(block) for block in message.blocks]
        if role == "system":
            texts = (_text_of(message), *(message.sections or {}).values())
            content = [{"type": "text", "text": "\n\n".join(filter(None, texts))}]
            content += [{"type": "tool_addition", **_definition(tool)} for tool in message.toolsAdded or ()]
        elif role == "toolResult":
            content = [{"type": "tool_result", "tool_use_id": message.toolCallId, "content": content}]
        return Raw(encode({"role": role if role in ("assistant", "system") else "user", "content": content}))


def rebuild(model: str, first: Preamble, latest: Preamble, history: list[Said]) -> Body:
    """`first` is the preamble without the updates that stand in the history."""
    if _TAKES_UPDATES.search(model):
        tools = first.sent_tools if "claude" in model else latest.sent_tools
        return Body([said.sent for said in history], model=model, system=first.sent_system, tools=tools)
    messages = [said.sent for said in history if said.message.role != "system"]
    return Body(messages, model=model, system=latest.sent_system, tools=latest.sent_tools)


def _text_of(message: Message) -> str:
    return "\n".join(block.text for block in message.blocks)


def _definition(tool: Tool) -> dict[str, Json]:
    return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}


def _as_sent(block: Block) -> dict[str, Json]:
    match block.type:
        case "toolCall":
            return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
        case "thinking":
            return {"type": "thinking", "thinking": block.thinking, "signature": block.thinkingSignature}
        case "image":
            return {"type": "image", "source": {"type": "base64", "data": block.data}}
    return {"type": "text", "text": block.text}
