"""What the lines of a Codex transcript put into prompts."""

import re

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import ABSENT, Json
from cachetui.ingest.formats.agents.codex_lines import LINE, Kind, Line
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Pieces, Topic, pack, server_of, target_of

_HAS_PARTS = re.compile(rb'"type": ?"(?:response_item|compacted|session_meta)"').search
_HEADING = 120  # bytes at the start of a line, which hold its time and its type
_INJECTED = re.compile(rb'"\s*(<[\w ]+>|# AGENTS\.md)')
# Every item needs these, and looking one up on its enum takes as long as a function call.
_RESULT, _CALL, _THINKING, _SUMMARY, _SYSTEM = Topic.RESULT, Topic.CALL, Topic.THINKING, Topic.SUMMARY, Topic.SYSTEM
_OF_A_REPLY = (_THINKING, Topic.REPLY, _CALL)


class _Content(Struct, gc=False):
    text: Raw = ABSENT
    image_url: Raw = ABSENT


class Item(Kind, gc=False):
    content: list[_Content] | None = None
    summary: list[_Content] | None = None
    name: str = ""
    call_id: str | None = None
    arguments: Json = None
    input: Json = None
    action: Json = None
    output: Raw = ABSENT
    tools: tuple[dict[str, Json], ...] = ()
    base_instructions: _Content | None = None
    message: Raw = ABSENT
    replacement_history: Raw = ABSENT


_ITEM = msgspec.json.Decoder(Line[Item])
_CONTENTS = msgspec.json.Decoder(list[_Content])


class Arrivals:
    """Between two counts lie a call's input, its reply, and perhaps the results of its tools."""

    def __init__(self) -> None:
        self._pieces = Pieces()
        self._instructions: Json = None

    def add(self, parts: list[Part], line: int, offset: int, length: int) -> None:
        if not parts:
            return
        pieces, topic, packed = self._pieces, parts[0].topic, pack(parts, line, offset, length)
        if topic in _OF_A_REPLY or (topic is _RESULT and pieces.produced):
            pieces.produced += packed
        elif topic is _SUMMARY:
            self._pieces = Pieces(packed)
        elif topic is Topic.USER:  # any reply before it was cut short, and got no count
            self._pieces = Pieces(pieces.brought + pieces.produced + packed)
        elif topic is _RESULT or not self._repeats_the_instructions(parts[0]):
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


def parse(record: bytes) -> Line[Kind] | Line[Item]:
    """In one pass. What is no item that we know shows in the profile as growth that the log does not explain."""
    try:
        return (_ITEM if _HAS_PARTS(record, 0, _HEADING) else LINE).decode(record)
    except msgspec.ValidationError:
        return LINE.decode(record)


def parts_of(kind: str | None, item: Item) -> list[Part]:
    if item.output is not ABSENT:
        size = len(item.output) if len(item.output) < IMAGE_SIZE else _size(item.output)
        return [Part(_RESULT, item.output, size, "", "", item.call_id or "")]
    if item.type.endswith("_call"):
        given = item.arguments or item.input or item.action
        return [Part(_CALL, given, len(str(given)), item.name or item.type, target_of(given), item.call_id or "")]
    if item.type == "reasoning":
        return [Part(_THINKING, item.summary[0].text if item.summary else "", 0)]
    if kind == "compacted":
        summary = item.message if item.replacement_history is ABSENT else item.replacement_history
        return [Part(_SUMMARY, summary, len(summary))]
    if item.base_instructions:
        return [_content(_SYSTEM, item.base_instructions)]
    if item.tools:
        return [_definition(tool) for group in item.tools for tool in _members(group)]
    return [_content(_topic(item.role, content), content) for content in item.content or ()]


def _members(group: dict[str, Json]) -> list[Json]:
    """A namespace holds tools."""
    return members if isinstance(members := group.get("tools"), list) else [group]


def _definition(tool: Json) -> Part:
    name = str(tool.get("name") or tool.get("type")) if isinstance(tool, dict) else ""
    return Part(Topic.TOOL, tool, len(msgspec.json.encode(tool)), name, server_of(name))


def _topic(role: str | None, content: _Content) -> Topic:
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
    try:
        return sum(_content(_RESULT, content).size for content in _CONTENTS.decode(output))
    except MALFORMED:
        return len(output)
