"""Rebuilds requests from a pi session that holds its system prompt. They take Anthropic's shape for every provider."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Raw, Struct
from msgspec.json import encode
from msgspec.structs import replace

from cachetui.ingest.decoding import as_if_logged
from cachetui.ingest.exchange import Body, Json
from cachetui.ingest.formats.agents.pi_lines import Block, Message, Tool
from cachetui.ingest.messages import built

# As pi 1.12 lists them. These get a change to the system prompt as a message, and Claude a change to the tools too.
_TAKES_UPDATES = re.compile(
    r"claude-(opus-4[-.]8|(opus|fable)-5|[a-z]+-(5[-.][1-9]\b|[6-9]))|gpt-(5\.[4-9]|[6-9])|(kimi-)?k3"
)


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


class Said(Struct, gc=False):
    """A message in the history."""

    message: Message
    line: int
    pieces: bytes = b""
    sent: Raw | None = None  # once a request has needed it

    def edited(self, replacement: Message | str) -> "Said":
        content = replacement if isinstance(replacement, str) else replacement.content
        return Said(replace(self.message, content=content), self.line)


@dataclass(slots=True)
class History:
    """It only grows, so that a request costs as much as it adds."""

    said: list[Said] = field(default_factory=list)
    _sent: list[Raw] = field(default_factory=list)
    _updates: list[int] = field(default_factory=list)  # where the changes to the preamble stand

    def sent(self, length: int, *, with_updates: bool) -> list[Raw]:
        for said in self.said[len(self._sent) : length]:
            if said.message.role == "system":
                self._updates.append(len(self._sent))
            said.sent = said.sent or _message_as_sent(said.message)
            self._sent.append(said.sent)
        messages = self._sent[:length]
        for index in () if with_updates else reversed(self._updates):
            del messages[index : index + 1]
        return messages


def rebuild(model: str, first: Preamble, latest: Preamble, history: History, length: int) -> Body:
    """`first` is the preamble without the updates that stand in the history."""
    takes_updates = bool(_TAKES_UPDATES.match(model))  # not under a router's prefix
    system = (first if takes_updates else latest).sent_system
    tools = (first if takes_updates and "claude" in model else latest).sent_tools
    return Body(messages=history.sent(length, with_updates=takes_updates), model=model, system=system, tools=tools)


def _message_as_sent(message: Message) -> Raw:
    role, content = message.role, [_block_as_sent(block) for block in message.blocks]
    if role == "system":
        texts = (_text_of(message), *(message.sections or {}).values())
        content = [{"type": "text", "text": "\n\n".join(filter(None, texts))}]
        content += [{"type": "tool_addition", **_definition(tool)} for tool in message.toolsAdded or ()]
    elif role == "toolResult":
        content = [{"type": "tool_result", "tool_use_id": message.toolCallId, "content": content}]
    return built({"role": role if role in ("assistant", "system") else "user", "content": content})


def _text_of(message: Message) -> str:
    return "\n".join(block.text for block in message.blocks)


def _definition(tool: Tool) -> dict[str, Json]:
    return {"name": tool.name, "description": tool.description, "input_schema": as_if_logged(tool.parameters)}


def _block_as_sent(block: Block) -> dict[str, Json]:
    match block.type:
        case "toolCall":
            return {"type": "tool_use", "id": block.id, "name": block.name, "input": as_if_logged(block.arguments)}
        case "thinking":
            return {"type": "thinking", "thinking": block.thinking, "signature": block.thinkingSignature}
        case "image":
            return {"type": "image", "source": {"type": "base64", "data": block.data}}
    return {"type": "text", "text": block.text}
