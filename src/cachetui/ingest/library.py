"""The files that were read, and the way back to a call's bytes in them."""

import os
import re
import tempfile
import threading
from collections import OrderedDict
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache

from cachetui.errors import UnreadableError
from cachetui.ingest import documents
from cachetui.ingest.exchange import Exchange
from cachetui.ingest.files import BUFFER, is_at, open_log, read_span, reason
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.reader import Label
from cachetui.ingest.recognition import Layout
from cachetui.ingest.scanner import Scanner

_ROTATED = re.compile(r"(?<=\.)(jsonl|ndjson|json|log)[.-][^/\\]*$")
_WHOLE_FILES_KEPT = 6
_ARCHIVES_KEPT = 16

Span = tuple[int, int, int, int]  # file, line, offset and length


@dataclass(eq=False)
class LogFile:
    number: int
    path: str  # follows a rename
    name: str  # as shown
    layout: Layout
    status: os.stat_result  # when it was found
    problems: list[tuple[int, str]] = field(default_factory=list)
    replaced: bool = False  # its path now holds something else

    def __post_init__(self) -> None:
        self.family = _ROTATED.sub(r"\1", self.name)  # a.jsonl, for a.jsonl.1 too
        # Orders the calls that have no time.
        self.rank = self.family, self.status.st_mtime, self.family == self.name, self.name

    @property
    def is_in_place(self) -> bool:
        return not self.replaced and is_at(self.path, self.status)


class Library:
    def __init__(self) -> None:
        self.files: list[LogFile] = []
        self.copies: dict[tuple[int, int], Span] = {}  # where else a line stands, by its file and number
        self._whole: OrderedDict[int, dict[int, Exchange]] = OrderedDict()
        self._entries = lru_cache(_WHOLE_FILES_KEPT)(_entries)
        self._unpacked: OrderedDict[int, _Unpacking] = OrderedDict()
        self._lock = threading.RLock()  # the UI rereads while the log is still loading

    def add(self, path: str, name: str, layout: Layout, status: os.stat_result) -> LogFile:
        self.files.append(LogFile(len(self.files), path, name, layout, status))
        return self.files[-1]

    def exchange(self, number: int, line: int, offset: int, length: int) -> Exchange:
        """After a rotation, a call is read from the copy that is left of it."""
        if (number, line) in self.copies and not self.files[number].is_in_place:
            number, line, offset, length = self.copies[number, line]
        file = self.files[number]
        if FORMATS[file.layout.format].independent_lines:
            record = self._entry(file, line) if file.layout.document else self._bytes(file, offset, length)
            found = Scanner(file.path, file.layout, lambda each: each).read_one(record)
        else:
            found = self._from_whole_file(file, line)
        if found is None:
            raise UnreadableError("has changed since it was read")
        return found

    def raw(self, number: int, line: int, offset: int, length: int) -> bytes:
        """What the log holds of a call, for searching."""
        file = self.files[number]
        if file.layout.document or not FORMATS[file.layout.format].self_contained:
            body = self.exchange(number, line, offset, length).request
            values = (
                (body.tools, body.system, *(body.messages if isinstance(body.messages, list) else ())) if body else ()
            )
            return b"".join(values)
        return self._bytes(file, offset, length)

    def label(self, number: int) -> Label:
        file = self.files[number]
        with open_log(file.path) as stream:
            return FORMATS[file.layout.format].label(stream)

    def _entry(self, file: LogFile, number: int) -> bytes:
        with self._lock:  # or two threads would each parse the document
            return self._entries(file).get(number, b"")

    def _from_whole_file(self, file: LogFile, line: int) -> Exchange | None:
        with self._lock:
            exchanges = self._whole.pop(file.number, {})
            if line not in exchanges:
                with open_log(file.path) as stream:
                    read = Scanner(file.path, file.layout, lambda each: each).read(stream)
                exchanges = {exchange.line: exchange for exchange in read}
            self._whole[file.number] = exchanges
            if len(self._whole) > _WHOLE_FILES_KEPT:
                self._whole.popitem(last=False)
            return exchanges.get(line)

    def _bytes(self, file: LogFile, offset: int, length: int) -> bytes:
        if not file.layout.archived:
            return read_span(file.path, offset, length)
        with self._lock:
            copy = self._unpacked[file.number] = self._unpacked.get(file.number) or _Unpacking(file.path)
            self._unpacked.move_to_end(file.number)
            if len(self._unpacked) > _ARCHIVES_KEPT:
                self._unpacked.popitem(last=False)[1].close()
            return copy.read(offset, length)


def _entries(file: LogFile) -> dict[int, bytes]:
    with open_log(file.path) as stream:
        return dict(enumerate(documents.entries(stream), 1))


class _Unpacking:
    """An archive cannot seek, so it is unpacked, as far as is needed, to a nameless private file."""

    def __init__(self, path: str) -> None:
        self._open = ExitStack()
        self._archive = self._open.enter_context(open_log(path))
        self._copy = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.close = self._open.close

    def read(self, offset: int, length: int) -> bytes:
        try:
            self._copy.seek(0, os.SEEK_END)
            while self._copy.tell() < offset + length and (piece := self._archive.read1(BUFFER)):
                self._copy.write(piece)
        except OSError as error:
            raise UnreadableError(reason(error)) from error
        self._copy.seek(offset)
        return self._copy.read(length)
