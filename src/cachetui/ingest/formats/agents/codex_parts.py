"""What the lines of a Codex transcript put into prompts."""

import re

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import ABSENT, Json
from cachetui.ingest.formats.agents.codex_lines import Line
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Pieces, Topic, pack, server_of, target_of

SENT = ("response_item", "compacted", "session_meta")  # the kinds of line that have parts
_INJECTED = re.compile(rb'"\s*(<[\w ]+>|# AGENTS\.md)')
_OF_A_REPLY = (Topic.THINKING, Topic.REPLY, Topic.CALL)


class _Content(Struct, gc=False):
    text: Raw = ABSENT
    image_url: Raw = ABSENT


class _Item(Struct, gc=False):
    type: str = ""
    role: str = ""
    content: list[_Content] | None = None
    summary: list[_Content] | None = None
    name: str = ""
    call_id: str | None = None
    arguments: Json = None
    input: Json = None
    action: Json = None
    output: Raw = ABSENT
    tools: list[dict[str, Json]] = []
    base_instructions: _Content | None = None
    message: Raw = ABSENT
    replacement_history: Raw = ABSENT


_ITEM = msgspec.json.Decoder(Line[_Item])
_CONTENTS = msgspec.json.Decoder(list[_Content])


class Arrivals:
    """Between two counts lie a call's input, its reply, and perhaps the results of its tools."""

    def __init__(self) -> None:
        self._pieces = Pieces()
        self._instructions: Json = None

    def add(self, parts: list[Part], line: int, offset: int, length: int) -> None:
        if not parts or self._repeats_the_instructions(parts[0]):
            return
        pieces, packed = self._pieces, pack(parts, line, offset, length)
        if parts[0].topic is Topic.SUMMARY:
            self._pieces = Pieces(packed)
        elif parts[0].topic is Topic.USER:  # any reply before it was cut short, and got no count
            self._pieces = Pieces(pieces.brought + pieces.produced + packed)
        elif pieces.produced or parts[0].topic in _OF_A_REPLY:
            pieces.produced += packed
        else:
            pieces.brought += packed

    def _repeats_the_instructions(self, part: Part) -> bool:
        """A fork repeats its parent's opening, and recent versions also log them as a message."""
        if part.topic is Topic.SYSTEM and self._instructions is None:
            self._instructions = part.content
            return False
        return part.topic is Topic.SYSTEM or (part.topic is Topic.REMINDER and part.content == self._instructions)

    def take(self) -> Pieces:
        pieces, self._pieces = self._pieces, Pieces()
        return pieces


def parts_of(kind: str | None, record: bytes) -> list[Part]:
    """A line that cannot be taken apart has none, and shows in the profile as growth that the log does not explain."""
    try:
        item = _ITEM.decode(record).payload
        if kind == "compacted":
            summary = item.message if item.replacement_history is ABSENT else item.replacement_history
            return [Part(Topic.SUMMARY, summary, len(summary))]
        if kind == "session_meta":
            return [_content(Topic.SYSTEM, item.base_instructions)] if item.base_instructions else []
        return _item(item)
    except MALFORMED:
        return []


def _item(item: _Item) -> list[Part]:
    if item.type.endswith("_output"):
        return [Part(Topic.RESULT, item.output, _size(item.output), link=item.call_id or "")]
    if item.type.endswith("_call"):
        given = item.arguments or item.input or item.action
        return [Part(Topic.CALL, given, len(str(given)), item.name or item.type, target_of(given), item.call_id or "")]
    if item.type == "reasoning":
        return [Part(Topic.THINKING, item.summary[0].text if item.summary else "", 0)]
    if item.tools:
        return [_definition(tool) for group in item.tools for tool in group.get("tools") or [group]]
    return [_content(_topic(item.role, content), content) for content in item.content or ()]


def _definition(tool: Json) -> Part:
    name = str(tool.get("name") or tool.get("type")) if isinstance(tool, dict) else ""
    return Part(Topic.TOOL, tool, len(msgspec.json.encode(tool)), name, server_of(name))


def _topic(role: str, content: _Content) -> Topic:
    if role == "assistant":
        return Topic.REPLY
    return Topic.USER if role == "user" and not _INJECTED.match(memoryview(content.text)) else Topic.REMINDER


def _content(topic: Topic, content: _Content) -> Part:
    if content.image_url is not ABSENT:
        return Part(Topic.IMAGE, "image", IMAGE_SIZE)
    return Part(topic, content.text, len(content.text))


def _size(output: Raw) -> int:
    if memoryview(output)[0] != ord("["):
        return len(output)
    return sum(_content(Topic.RESULT, content).size for content in _CONTENTS.decode(output))
