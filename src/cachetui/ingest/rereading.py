"""The way back from a call's address to its exchange, in every kind of file."""

import io
import os
import tempfile
import threading
from contextlib import ExitStack
from typing import NamedTuple, Protocol

from cachetools import LRUCache

from cachetui.errors import UnreadableError
from cachetui.ingest.containers import CONTAINERS, database
from cachetui.ingest.containers.layout import Container, Layout
from cachetui.ingest.exchange import Exchange
from cachetui.ingest.files import BUFFER, open_log, read_span, reason
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.scanner import Scanner

_BYTES_KEPT = 2**28  # of the files that can only be read whole; any one file may stay, however large
_SMALLEST_FILE = 2**20  # bytes that a file counts as, at least
_LINE_BYTES_KEPT = 2**25  # of lines that hold many calls; any three may stay, however large
_ARCHIVES_KEPT = 16


class Address(NamedTuple):
    file: int
    line: int
    offset: int
    length: int
    part: int


class Source(Protocol):
    path: str
    layout: Layout


class _Whole(NamedTuple):
    size: int
    exchanges: dict[tuple[int, int], Exchange]  # by line and part
    records: dict[int, bytes]  # by line


class Rereader:
    def __init__(self) -> None:
        self._whole = LRUCache[int, _Whole](_BYTES_KEPT, lambda kept: min(max(kept.size, _SMALLEST_FILE), _BYTES_KEPT))
        self._lines = LRUCache[Address, _Whole](_LINE_BYTES_KEPT, lambda kept: min(kept.size, _LINE_BYTES_KEPT // 3))
        self._unpacked = LRUCache[int, _Unpacking](_ARCHIVES_KEPT)
        self._lock = threading.RLock()  # the UI rereads while the log is still loading

    def exchange(self, file: Source, at: Address) -> Exchange | None:
        reader, scanner = FORMATS[file.layout.format], _scanner(file)
        if reader.shares_lines and reader.independent_lines:
            return self._from_shared_line(file, at) if file.layout.has_lines else self._from_whole_file(file, at)
        if file.layout.container is Container.DATABASE:
            found = scanner.read_records(database.rows(scanner.reader, only=at.line))
        elif file.layout.has_lines and (reader.independent_lines or reader.spans_suffice):
            scanner.lines = at.line - 1
            found = scanner.read(io.BytesIO(self.span(file, at)))
        elif reader.independent_lines and not (reader.listed_under or file.layout.wrapped):
            found = scanner.read_records([(at.line, self._record(file, at))])
        else:
            return self._from_whole_file(file, at)
        return next((each for each in reversed(found) if (each.line, each.part) == (at.line, at.part)), None)

    def record(self, file: Source, at: Address) -> bytes:
        if file.layout.container is Container.DATABASE:
            return dict(database.rows(_scanner(file).reader, only=at.line)).get(at.line, b"")
        return self.span(file, at) if file.layout.has_lines else self._record(file, at)

    def span(self, file: Source, at: Address) -> bytes:
        if not file.layout.archived:
            return read_span(file.path, at.offset, at.length)
        with self._lock:
            if at.file not in self._unpacked:
                self._unpacked[at.file] = _Unpacking(file.path)
            return self._unpacked[at.file].read(at.offset, at.length)

    def forget(self, number: int) -> None:
        with self._lock:
            self._whole.pop(number, None)

    def _kept(self, at: Address) -> _Whole:
        return self._whole.get(at.file) or _Whole(0, {}, {})

    def _record(self, file: Source, at: Address) -> bytes:
        with self._lock:  # or two threads would each parse the document
            if not self._kept(at).records:
                with open_log(file.path) as stream:
                    records = dict(CONTAINERS[file.layout.container](stream, _scanner(file).reader))
                self._whole[at.file] = self._kept(at)._replace(size=sum(map(len, records.values())), records=records)
            return self._whole[at.file].records.get(at.line, b"")

    def _from_shared_line(self, file: Source, at: Address) -> Exchange | None:
        """A batch of spans can hold hundreds of calls, and the next one wanted is likely among them."""
        with self._lock:
            if (key := at._replace(part=0)) not in self._lines:
                scanner = _scanner(file)
                scanner.lines = at.line - 1
                exchanges = {(each.line, each.part): each for each in scanner.read(io.BytesIO(self.span(file, at)))}
                self._lines[key] = _Whole(at.length, exchanges, {})
            return self._lines[key].exchanges.get((at.line, at.part))

    def _from_whole_file(self, file: Source, at: Address) -> Exchange | None:
        with self._lock:
            if (at.line, at.part) not in self._kept(at).exchanges:
                with open_log(file.path) as stream:
                    exchanges = {(each.line, each.part): each for each in _scanner(file).read(stream)}
                    self._whole[at.file] = self._kept(at)._replace(size=stream.tell(), exchanges=exchanges)
            return self._whole[at.file].exchanges.get((at.line, at.part))


def _scanner(file: Source) -> Scanner[Exchange]:
    return Scanner(file.path, file.layout, lambda each: each)


class _Unpacking:
    """An archive cannot seek, so it is unpacked, as far as is needed, to a nameless private file."""

    def __init__(self, path: str) -> None:
        self._open = ExitStack()
        self._archive = self._open.enter_context(open_log(path))
        self._copy = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115

    def __del__(self) -> None:
        self._open.close()

    def read(self, offset: int, length: int) -> bytes:
        try:
            self._copy.seek(0, os.SEEK_END)
            while self._copy.tell() < offset + length and (piece := self._archive.read1(BUFFER)):
                self._copy.write(piece)
        except OSError as error:
            raise UnreadableError(reason(error)) from error
        self._copy.seek(offset)
        return self._copy.read(length)
