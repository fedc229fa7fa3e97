"""The text and the names behind a share, reread from the log."""

from collections.abc import Iterator

import orjson

from cachetui.analysis.diff.texts import Texts, readable
from cachetui.analysis.profile.shares import Heading, Share
from cachetui.analysis.turn import Turn
from cachetui.errors import MALFORMED, ChangedError, UnreadableError
from cachetui.ingest.decoding import as_if_logged, is_whole, mend
from cachetui.ingest.exchange import Json
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.library import Library
from cachetui.ingest.messages import parsed
from cachetui.ingest.pieces import Part, Piece, Topic, unpack
from cachetui.providers.blocks import Block, Item, digest_of_item
from cachetui.providers.call import MESSAGES, SYSTEM, TOOLS
from cachetui.providers.dialects import DIALECTS
from cachetui.providers.shapes import member


class Contents:
    """Raises `UnreadableError` if the log no longer holds what was read from it."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self._latest: tuple[Turn | None, dict[int, Item], Iterator[Item]] = None, {}, iter(())

    def part(self, share: Share) -> Part | None:
        """None for a share that is no one text."""
        if isinstance(share.source, tuple):
            return part_behind(Piece(*share.source), share.logged_by or share.turn, self._library)
        return self._item(share.source, share).part if share.source else None

    def named(self, share: Share) -> Part | None:
        """The part that names its tool and target. A transcript's line is quicker to reread than its request."""
        share = share.call or share
        earlier = share.turn.baseline
        if share.heading is Heading.CALLS and earlier and earlier.call.pieces:
            for piece in unpack(earlier.call.pieces.produced):
                if (piece.tool, piece.target) == (share.tool, share.target):
                    return part_behind(piece, earlier, self._library)
        return self.part(share)

    def _item(self, block: Block, share: Share) -> Item:
        turn, items, rest = self._latest
        if turn is not share.turn:
            turn, items, rest = self._latest = share.turn, {}, newest_first(share.turn, self._library)
        while block.digest not in items and (item := next(rest, None)):
            items[digest_of_item(item)] = item
        if block.digest in items:
            return items[block.digest]
        layer = {Heading.TOOLS: TOOLS, Heading.SYSTEM: SYSTEM}.get(share.heading, MESSAGES)
        return Texts(share.turn, self._library).item(layer, block)  # it is further back in a thread


def part_behind(piece: Piece, turn: Turn, library: Library) -> Part:
    reader = FORMATS[library.files[turn.call.file].layout.format]
    record = library.record(turn.call.file, piece.line, piece.offset, piece.length)
    try:
        part = reader.parts(record if is_whole(record) else mend(record))[piece.place]
    except (IndexError, *MALFORMED) as error:
        raise ChangedError from error
    if (part.topic, part.size) != (piece.topic, piece.size):
        raise ChangedError
    return part


def newest_first(turn: Turn, library: Library) -> Iterator[Item]:
    """The blocks of a request, and then the reply that it continues. What a turn brings is usually at its end."""
    try:
        body = library.reread(turn.call).request
        for section in reversed(DIALECTS[turn.call.route.dialect].sections(body) if body else ()):
            for value in reversed(section.values):
                yield from reversed(list(section.cut(parsed(value))))
    except MALFORMED as error:
        raise ChangedError from error
    if turn.parent:
        yield from reversed(Texts(turn.parent, library).reply())


def text_in(part: Part) -> str:
    try:
        content = as_if_logged(part.content)
        return readable(content) if part.topic == Topic.CALL else _flattened(content)
    except (*MALFORMED, orjson.JSONEncodeError) as error:
        raise UnreadableError("holds JSON that cannot be shown") from error


def _flattened(content: Json) -> str:
    """Messages and results are shown as the text that they hold."""
    if isinstance(content, list):
        return "\n".join(map(_flattened, content))
    inner = member(content, "content") or member(content, "output")
    return _flattened(inner) if inner else readable(content)
