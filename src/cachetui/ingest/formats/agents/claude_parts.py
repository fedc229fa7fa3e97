"""What the lines of a Claude Code transcript put into prompts."""

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import ABSENT, Json
from cachetui.ingest.formats.agents.claude_lines import MARKUP, Line
from cachetui.ingest.formats.agents.claude_replies import Reply
from cachetui.ingest.pieces import IMAGE_SIZE, Part, Pieces, Topic, pack, target_of

_SIGNATURE_ALONE = 200  # characters of a signature that stand for no thinking
# Attachments that are kept for the user or for Claude Code itself.
_NOT_SENT = frozenset(
    ("command_permissions", "deferred_tools_record", "hook_non_blocking_error", "hook_success", "hook_system_message")
) | {"prompt_snapshot"}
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


_BLOCKS = msgspec.json.Decoder(list[_Block] | _Block | None)
_ATTACHED = msgspec.json.Decoder(_Attached)


class Arrivals:
    """Sorts a file's parts by the call whose prompt is the first to hold them."""

    def __init__(self) -> None:
        self._inputs: dict[str | None, bytes] = {}  # by the uuid of their line
        self._results: dict[str, bytes] = {}  # by the id of their call

    def add(self, entry: Line, reply: Reply | None, record: bytes, line: int, offset: int) -> None:
        parts = parts_of(entry, record)
        packed = pack(parts, line, offset, len(record))
        if reply:
            reply.produced[entry.uuid or line] = packed
            reply.calls += [part.link for part in parts if part.link]
            return
        self._inputs[entry.uuid] = packed
        for part in parts:
            if part.link:
                self._results[part.link] = packed

    def pieces(self, previous: Reply | None, between: list[Line], reply: Reply) -> Pieces:
        """The results of parallel calls hang on different lines, so not all of them lie between two replies."""
        inputs = []
        for line in between:
            if line.subtype == "compact_boundary":
                previous = None
                break
            inputs.append(self._inputs.get(line.uuid, b""))
        results = [self._results.get(call, b"") for call in previous.calls] if previous else []
        return Pieces(b"".join(dict.fromkeys(results + inputs[::-1])), b"".join(reply.produced.values()))


def parts_of(entry: Line, record: bytes) -> list[Part]:
    """A line that cannot be taken apart has none, and shows in the profile as growth that the log does not explain."""
    try:
        if entry.message and entry.type in ("user", "assistant"):
            return _said(entry, entry.message.content)
        return _attached(entry.attachment.type or "", record) if entry.attachment else []
    except MALFORMED:
        return []


def _said(entry: Line, content: Raw) -> list[Part]:
    parts = []
    for block in (blocks := _blocks(content)):
        kind = block.type
        if block.tool_use_id:
            parts.append(Part(_RESULT, block.content, _size(block.content), link=block.tool_use_id))
        elif block.name:
            size = len(content) if len(blocks) == 1 else len(msgspec.json.encode(block.input))
            parts.append(Part(_CALL, block.input, size, block.name, target_of(block.input), block.id))
        elif kind == "text":
            parts.append(Part(_topic_of_text(entry, block.text), block.text, len(block.text)))
        elif kind.endswith("thinking"):  # its signature holds all of it, and its text a summary or nothing
            size = max(len(block.thinking) - len(_EMPTY), (len(block.signature) - _SIGNATURE_ALONE) * 3 // 4)
            parts.append(Part(_THINKING, block.thinking, size))
        else:
            parts.append(Part(Topic.IMAGE if kind == "image" else Topic.OTHER, kind, IMAGE_SIZE))
    return parts


def _blocks(content: Raw) -> list[_Block]:
    if memoryview(content)[0] == ord('"'):
        return [_Block("text", content)]
    blocks: list[_Block] | _Block | None = _BLOCKS.decode(content)
    return [blocks] if isinstance(blocks, _Block) else blocks or []


def _size(result: Raw) -> int:
    if len(result) < IMAGE_SIZE:
        return len(result)
    blocks = _blocks(result)
    media = sum(block.type in ("image", "document") for block in blocks)
    return sum(len(block.text) for block in blocks) + media * IMAGE_SIZE if media else len(result)


def _topic_of_text(entry: Line, text: Raw) -> Topic:
    if entry.type == "assistant":
        return _REPLY
    if entry.isCompactSummary:
        return Topic.SUMMARY
    return Topic.REMINDER if entry.isMeta or MARKUP.match(str(memoryview(text)[1:60], "latin-1")) else Topic.USER


def _attached(kind: str, record: bytes) -> list[Part]:
    line = _ATTACHED.decode(record)
    if bytes(line.rendered) != b"null":
        return [Part(Topic.REMINDER, line.rendered, len(line.rendered), kind)]
    return [] if kind in _NOT_SENT else [Part(Topic.REMINDER, line.attachment, len(line.attachment), kind)]
