"""What the lines of a Claude Code transcript put into prompts."""

from collections.abc import Callable

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import ABSENT, Json
from cachetui.ingest.formats.agents.claude_lines import MARKUP, Line
from cachetui.ingest.formats.agents.claude_replies import Reply
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Pieces, Topic, pack, target_of

_SIGNATURE_ALONE = 200  # characters of a signature that stand for no thinking
# Attachments that are kept for the user or for Claude Code itself.
_NOT_SENT = {
    "command_permissions",
    "deferred_tools_record",
    "hook_non_blocking_error",
    "hook_success",
    "hook_system_message",
    "prompt_snapshot",
}
_RESULT, _CALL, _THINKING, _REPLY = Topic.RESULT, Topic.CALL, Topic.THINKING, Topic.REPLY
_EMPTY = Raw(b'""')


class _Block(Struct, gc=False):
    type: str = ""
    text: Raw = _EMPTY
    thinking: Raw = _EMPTY
    signature: Raw = _EMPTY
    id: str = ""
    name: str = ""
    input: Json = None
    tool_use_id: str = ""
    content: Raw = _EMPTY


class _Attached(Struct, gc=False):
    attachment: Raw
    rendered: Raw = ABSENT


_BLOCKS = msgspec.json.Decoder(list[_Block])
_decode_content: Callable[[Raw], str | list[_Block]] = msgspec.json.Decoder(str | list[_Block]).decode
_ATTACHED = msgspec.json.Decoder(_Attached)


class Arrivals:
    """Sorts a file's parts by the call whose prompt is the first to hold them."""

    def __init__(self) -> None:
        self._inputs: dict[str | None, bytes] = {}  # by the uuid of their line
        self._results: dict[str, bytes] = {}  # by the id of their call

    def add_input(self, entry: Line, record: bytes, line: int, offset: int) -> None:
        parts = parts_of(entry, record)
        self._inputs[entry.uuid] = packed = pack(parts, line, offset, len(record))
        for part in parts:
            if part.link:
                self._results[part.link] = packed

    def add_output(self, entry: Line, reply: Reply, record: bytes, line: int, offset: int) -> None:
        parts = parts_of(entry, record)
        reply.produced[entry.uuid or line] = pack(parts, line, offset, len(record))
        for part in parts:
            if part.link:
                reply.calls.append(part.link)

    def pieces(self, previous: Reply | None, between: list[Line], reply: Reply) -> Pieces:
        """The results of parallel calls hang on different lines, so not all of them lie between two replies."""
        brought: list[bytes] = []  # newest first
        for line in between:
            if line.subtype == "compact_boundary":
                previous = None
                break
            brought.append(self._inputs.get(line.uuid, b""))
        for call in previous.calls if previous else ():
            if (result := self._results.get(call, b"")) not in brought:
                brought.append(result)
        return Pieces(b"".join(brought[::-1]), b"".join(reply.produced.values()))


def parts_of(entry: Line, record: bytes) -> list[Part]:
    """A line that cannot be taken apart has none, and shows in the profile as growth that the log does not explain."""
    try:
        if entry.message is None:
            return _attached(entry.attachment.type or "", record) if entry.attachment else []
        content, parts = entry.message.content, []
        blocks = _decode_content(content)
        if isinstance(blocks, str):
            return [Part(_topic_of_text(entry, content), blocks, len(content))]
        for block in blocks:
            if block.tool_use_id:
                size = len(block.content) if len(block.content) < IMAGE_SIZE else _size(block.content)
                parts.append(Part(_RESULT, block.content, size, "", "", block.tool_use_id))
            elif block.name:
                size = len(content) if len(blocks) == 1 else len(msgspec.json.encode(block.input))
                parts.append(Part(_CALL, block.input, size, block.name, target_of(block.input), block.id))
            else:
                parts.append(_prose(entry, block))
    except MALFORMED:
        return []
    return parts


def _prose(entry: Line, block: _Block) -> Part:
    if block.type == "text":
        return Part(_topic_of_text(entry, block.text), block.text, len(block.text))
    if block.type.endswith("thinking"):  # its signature holds all of it, and its text a summary or nothing
        size = max(len(block.thinking) - len(_EMPTY), (len(block.signature) - _SIGNATURE_ALONE) * 3 // 4)
        return Part(_THINKING, block.thinking, size)
    return Part(Topic.IMAGE if block.type == "image" else Topic.OTHER, block.type, IMAGE_SIZE)


def _size(result: Raw) -> int:
    if memoryview(result)[0] != ord("["):
        return len(result)
    blocks = _BLOCKS.decode(result)
    media = sum(block.type in ("image", "document") for block in blocks)
    return sum(len(block.text) for block in blocks) + media * IMAGE_SIZE if media else len(result)


def _topic_of_text(entry: Line, text: Raw) -> Topic:
    if entry.type == "assistant":
        return _REPLY
    if entry.isCompactSummary:
        return Topic.SUMMARY
    return Topic.REMINDER if entry.isMeta or MARKUP.match(str(memoryview(text)[1:60], "latin-1")) else Topic.USER


def _attached(kind: str, record: bytes) -> list[Part]:
    if kind in _NOT_SENT:
        return []
    line = _ATTACHED.decode(record)
    sent = line.attachment if line.rendered is ABSENT else line.rendered
    return [Part(Topic.REMINDER, sent, len(sent), kind)]
