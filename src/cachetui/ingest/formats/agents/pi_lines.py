"""The lines of a pi session, and what each puts into a prompt."""

import msgspec
from msgspec import UNSET, Struct, UnsetType

from cachetui.ingest.exchange import Json
from cachetui.ingest.formats.agents.billing import Bill, Count
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Topic, target_of

_TOPICS = {"user": Topic.USER, "assistant": Topic.REPLY, "toolResult": Topic.RESULT, "summary": Topic.SUMMARY}


class _Cost(Struct, gc=False):
    total: float | None = None


class Usage(Struct, gc=False):
    input: Count | None = None
    output: Count | None = None
    cacheRead: Count | None = None
    cacheWrite: Count | None = None
    cacheWrite1h: Count | None = None
    cost: _Cost | None = None

    @property
    def bill(self) -> Bill:
        write, long = self.cacheWrite or 0, self.cacheWrite1h
        return Bill(self.cacheRead or 0, write, self.input or 0, self.output or 0, long and min(long, write))


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    thinkingSignature: str | None = None
    id: str = ""
    name: str = ""
    arguments: Json = None
    data: str = ""


class Tool(Struct, gc=False):
    name: str
    description: str = ""
    parameters: Json = None


class Message(Struct, gc=False):
    role: str = ""
    content: list[Block] | str | None = None
    timestamp: Json = None
    usage: Usage | None = None
    # Of a call:
    provider: str | None = None
    model: str | None = None
    responseModel: str | None = None
    responseId: str | None = None
    stopReason: str | None = None
    thinkingLevel: str | None = None
    # Of a tool's result, or of a command that the user ran:
    toolCallId: str = ""
    toolName: str = ""
    command: str = ""
    output: str = ""
    excludeFromContext: bool | None = None
    # Of a change to the system prompt:
    sections: dict[str, str | None] | None = None
    toolsAdded: list[Tool] | None = None
    toolsRemoved: list[Tool] | None = None

    @property
    def blocks(self) -> list[Block]:
        if isinstance(self.content, list):
            return self.content
        text = self.content or (f"{self.command}\n{self.output}" if self.command else "")
        return [Block("text", text)] if text else []

    @property
    def is_sent(self) -> bool:
        return not self.excludeFromContext and self.stopReason not in ("error", "aborted")

    @property
    def parts(self) -> list[Part]:
        topic, parts = _TOPICS.get(self.role, Topic.REMINDER), []
        for block in self.blocks:
            if block.type == "text":
                parts.append(Part(topic, block.text, len(block.text), self.toolName, "", self.toolCallId))
            elif block.type == "toolCall":
                size, target = len(msgspec.json.encode(block.arguments)), target_of(block.arguments)
                parts.append(Part(Topic.CALL, block.arguments, size, block.name, target, block.id))
            elif block.type == "thinking":
                parts.append(Part(Topic.THINKING, block.thinking, 0))  # the log has a summary of it at most
            elif block.type == "image":
                parts.append(Part(Topic.IMAGE, "", IMAGE_SIZE))
        return parts


class Entry(Struct, gc=False):
    type: str = ""
    id: str | None = None
    parentId: str | UnsetType | None = UNSET  # the first version of the format is a plain list
    timestamp: Json = None
    message: Message | None = None
    thinkingLevel: str | None = None
    # Of the header, and of a renaming:
    cwd: str | None = None
    name: str | None = None
    title: str | None = None
    # Of a call that is no message:
    kind: str | None = None
    provider: str | None = None
    model: str | None = None
    usage: Usage | None = None
    # Of a summary, an extension's message, or an edit:
    summary: str | None = None
    firstKeptEntryId: str | None = None
    firstKeptEntryIndex: int | None = None
    systemMessage: Message | None = None
    content: list[Block] | str | None = None
    targetId: str | None = None
    replacement: Message | str | None = None

    @property
    def said(self) -> Message | None:
        """What it adds to the history."""
        if self.message:
            return self.message if self.message.is_sent else None
        if self.summary:
            return Message("summary", self.summary)
        return Message("custom", self.content) if self.type == "custom_message" else None


ENTRY = msgspec.json.Decoder(Entry, strict=False)
