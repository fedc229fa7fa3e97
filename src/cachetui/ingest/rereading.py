"""The way back from a call's address to its exchange, in every kind of file."""

import io
import threading
from contextlib import suppress
from typing import NamedTuple, Protocol

from cachetools import LRUCache

from cachetui.errors import MALFORMED
from cachetui.ingest.containers import CONTAINERS, database
from cachetui.ingest.containers.layout import Container, Layout
from cachetui.ingest.exchange import Exchange
from cachetui.ingest.files import open_log, read_span
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.kept import Exchanges, Unpacking, WholeFiles
from cachetui.ingest.scanner import Scanner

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


class Rereader:
    def __init__(self) -> None:
        self._whole = WholeFiles()
        self._lines = LRUCache[Address, tuple[Scanner[Exchange], bytes]](
            _LINE_BYTES_KEPT, lambda kept: min(len(kept[1]), _LINE_BYTES_KEPT // 3)
        )
        self._unpacked = LRUCache[int, Unpacking](_ARCHIVES_KEPT)
        self._lock = threading.RLock()  # the UI rereads while the log is still loading

    def exchange(self, file: Source, at: Address) -> Exchange | None:
        reader, layout = FORMATS[file.layout.format], file.layout
        if layout.container is Container.DATABASE:
            scanner = _scanner(file)
            found = _by_place(scanner.read_records(database.rows(scanner.reader, only=at.line)))
        elif layout.has_lines and (reader.independent_lines or reader.spans_suffice):
            found = self._of_shared_line(file, at) if reader.shares_lines else self._of_span(file, at)
        elif reader.independent_lines and not (reader.listed_under or reader.shares_lines or layout.wrapped):
            found = _by_place(_scanner(file).read_records([(at.line, self.record(file, at))]))
        elif reader.recalls and layout.has_lines and not layout.wrapped and (recalled := self._recalled(file, at)):
            return recalled
        else:
            found = self._of_whole_file(file, at)
        return found.get((at.line, at.part))

    def record(self, file: Source, at: Address) -> bytes:
        if file.layout.container is Container.DATABASE:
            return dict(database.rows(_scanner(file).reader, only=at.line)).get(at.line, b"")
        if file.layout.has_lines:
            return self.span(file, at)
        with self._lock:  # or two threads would each parse the document
            whole = self._whole.get(at.file)
            if not whole.records:
                with open_log(file.path) as stream:
                    whole.records = dict(CONTAINERS[file.layout.container](stream, _scanner(file).reader))
                    whole.size = stream.tell()
                self._whole.keep(at.file, whole)
            return bytes(whole.records.get(at.line, b""))

    def span(self, file: Source, at: Address) -> bytes:
        if not file.layout.archived:
            return read_span(file.path, at.offset, at.length)
        with self._lock:
            if at.file not in self._unpacked:
                self._unpacked[at.file] = Unpacking(file.path)
            return self._unpacked[at.file].read(at.offset, at.length)

    def forget(self, number: int) -> None:
        with self._lock:
            self._whole.forget(number)

    def _of_span(self, file: Source, at: Address) -> Exchanges:
        scanner = _scanner(file)
        scanner.lines = at.line - 1
        return _by_place(scanner.read(io.BytesIO(self.span(file, at))))

    def _of_shared_line(self, file: Source, at: Address) -> Exchanges:
        """A batch of spans can hold hundreds of calls, and the next one wanted is likely among them."""
        with self._lock:
            if (key := at._replace(part=0)) not in self._lines:
                self._lines[key] = _scanner(file), self.span(file, at)
            scanner, data = self._lines[key]
            scanner.lines, scanner.reader.wanted = at.line - 1, at.part
            return _by_place(scanner.read(io.BytesIO(data)))

    def _recalled(self, file: Source, at: Address) -> Exchange | None:
        """The file is read no further than the call."""
        with self._lock:
            whole = self._whole.get(at.file)
            scanner = whole.skimmer = whole.skimmer or _scanner(file)
            if (unread := at.offset + at.length - scanner.offset) > 0:
                scanner.skim(io.BytesIO(self.span(file, at._replace(offset=scanner.offset, length=unread))))
                whole.size = max(whole.size, scanner.offset)
                self._whole.keep(at.file, whole)
            with suppress(*MALFORMED):
                return scanner.reader.recall(at.line)
            return None

    def _of_whole_file(self, file: Source, at: Address) -> Exchanges:
        with self._lock:
            whole, place = self._whole.get(at.file), (at.line, at.part)
            if whole.scanner and place not in whole.exchanges:
                with open_log(file.path) as stream:
                    stream.seek(whole.scanner.offset)
                    whole.exchanges |= _by_place(whole.scanner.read(stream, growing=True))
            if place not in whole.exchanges:
                scanner = _scanner(file)
                whole.scanner = scanner if whole.exchanges and file.layout.grows else None
                with open_log(file.path) as stream:
                    whole.exchanges, whole.size = _by_place(scanner.read(stream)), stream.tell()
                self._whole.keep(at.file, whole)
            return whole.exchanges


def _by_place(exchanges: list[Exchange]) -> Exchanges:
    return {(each.line, each.part): each for each in exchanges}


def _scanner(file: Source) -> Scanner[Exchange]:
    return Scanner(file.path, file.layout, lambda each: each)
