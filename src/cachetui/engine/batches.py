"""The unit of reading: a part of a file, boiled down. It can come from any process, or from the index."""

import io
from functools import lru_cache, partial
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cachetui.errors import UnreadableError
from cachetui.ingest.containers.layout import Layout
from cachetui.ingest.exchange import Exchange
from cachetui.ingest.files import MAX_LINE, open_log
from cachetui.ingest.fingerprint import fingerprint
from cachetui.ingest.formats.reader import WHOLE, Seen, Share
from cachetui.ingest.recognition import recognise
from cachetui.ingest.scanner import Scanner
from cachetui.ingest.tags import Tags, digest_of
from cachetui.providers.blocks import Block
from cachetui.providers.call import Call
from cachetui.providers.digest import Digester


class Batch(Struct, array_like=True):
    layout: Layout | None  # None if the file is no log
    calls: list[Call] = []
    blocks: list[Block] = []
    problems: list[tuple[int, str]] = []
    start: int = 0
    end: int = 0
    lines: int = 0  # the calls' and problems' line numbers count from the start
    fingerprint: int = 0
    tags: dict[int, Tags] = {}  # by their digest. They are log text, and stay out of the index
    seen: Seen = {}


class Packed(NamedTuple):
    batch: bytes  # as the index keeps it
    tags: dict[int, Tags]


class Part(NamedTuple):
    path: str
    layout: Layout | None = None  # None leaves it to the reader to recognise
    start: int = 0
    until: float = float("inf")
    share: Share = WHOLE  # of a database


class Cursor:
    """Reads one file from an offset on, and can go on reading as it grows."""

    def __init__(self, path: str, layout: Layout, offset: int = 0, digester: Digester | None = None) -> None:
        self._digester = digester or Digester()
        self._digester.renderer.turn_to(path)
        self._tags: dict[int, Tags] = {}
        self._scanner = Scanner(path, layout, partial(_call, self._digester, self._tags), offset)
        self.reader = self._scanner.reader

    def read(self, stream: io.BufferedReader, *, until: float = float("inf"), growing: bool) -> Batch:
        scanner = self._scanner
        start = scanner.offset
        scanner.problems.clear()
        self._tags.clear()
        if scanner.layout.grows:
            stream.seek(start)
        calls = scanner.read(stream, until=until, growing=growing and scanner.layout.grows)
        blocks = self._digester.renderer.take_fresh()
        mark = fingerprint(stream, scanner.offset) if scanner.layout.grows else 0
        problems, tags, seen = scanner.problems.copy(), self._tags.copy(), self.reader.seen
        return Batch(scanner.layout, calls, blocks, problems, start, scanner.offset, scanner.lines, mark, tags, seen)


def _call(digester: Digester, tags: dict[int, Tags], exchange: Exchange) -> Call | None:
    call = digester.call(exchange)
    if call and exchange.tags:
        call.tags = digest_of(exchange.tags)
        tags[call.tags] = exchange.tags
    return call


def read_part(part: Part, growing: bool, digester: Digester | None = None) -> Batch:
    try:
        layout = part.layout or recognise(part.path)
        if layout is None:
            return Batch(None)
        with open_log(part.path) as stream:
            start = part.start
            if start:  # a line belongs to the part in which it starts
                stream.seek(start - 1)
                while (skipped := stream.readline(MAX_LINE)) and not skipped.endswith(b"\n"):
                    pass
                start = stream.tell()
            cursor = Cursor(part.path, layout, start + part.share.number, digester)  # a database's offsets count reads
            cursor.reader.share = part.share
            return cursor.read(stream, until=part.until, growing=growing)
    except UnreadableError as error:
        return Batch(None, problems=[(0, str(error))])


def read_packed(parts: list[Part], growing: bool, load: int) -> list[Packed]:
    batches = (read_part(part, growing, _digester(load)) for part in parts)
    return [Packed(msgspec.msgpack.encode(replace(batch, tags={})), batch.tags) for batch in batches]


@lru_cache(maxsize=1)
def _digester(load: int) -> Digester:
    """A process gets a file's parts in order, so a part need not repeat the blocks of those before it."""
    return Digester()


unpack = msgspec.msgpack.Decoder(Batch).decode
