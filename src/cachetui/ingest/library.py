"""The files that were read, and the way back to a call in them."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from cachetui.errors import ChangedError, UnreadableError
from cachetui.ingest.containers import database
from cachetui.ingest.containers.layout import Layout
from cachetui.ingest.exchange import Exchange
from cachetui.ingest.files import is_at, open_log
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.reader import DatabaseReader, Label
from cachetui.ingest.messages import as_json
from cachetui.ingest.problems import Problems
from cachetui.ingest.rereading import Address, Rereader
from cachetui.ingest.tags import Tags, digest_of

_LABEL_BUFFER = 2**16
_ROTATED = re.compile(r"(?<=\.)(jsonl|ndjson|json|log)[.-][^/\\]*$")


class Logged(Protocol):
    """A call, as far as it says where it was read."""

    file: int
    line: int
    offset: int
    length: int
    part: int


def address_of(call: Logged) -> Address:
    return Address(call.file, call.line, call.offset, call.length, call.part)


@dataclass(eq=False)
class LogFile:
    number: int
    path: str  # follows a rename
    name: str  # as shown
    layout: Layout
    status: os.stat_result  # when it was found
    noted: Problems = field(default_factory=Problems)
    replaced: bool = False  # its path now holds something else

    def __post_init__(self) -> None:
        self.family = _ROTATED.sub(r"\1", self.name)  # a.jsonl, for a.jsonl.1 too
        self.scope = self.number + 1 if FORMATS[self.layout.format].has_own_cache else 0
        # Orders the calls that have no time.
        self.rank = self.family, self.status.st_mtime, self.family == self.name, self.name

    @property
    def is_in_place(self) -> bool:
        return not self.replaced and is_at(self.path, self.status)


class Library:
    def __init__(self) -> None:
        self.files: list[LogFile] = []
        self.copies: dict[tuple[int, int, int], Address] = {}  # where else a call stands, by its file, line and part
        self.rereader = Rereader()
        self.known_tags: dict[int, Tags] = {0: {}}  # by their digest
        self.tagged: dict[int, Address] = {}  # a call that has each set of tags whose text is not known
        self._joined: dict[int, tuple[int, ...]] = {}  # the digests that each made-up one stands for
        self._projects: dict[tuple[int, str], str] = {}

    def add(self, path: str, name: str, layout: Layout, status: os.stat_result) -> LogFile:
        self.files.append(LogFile(len(self.files), path, name, layout, status))
        return self.files[-1]

    def reread(self, call: Logged) -> Exchange:
        return self._reread(address_of(call))

    def record(self, number: int, line: int, offset: int, length: int) -> bytes:
        """One record, as its reader was fed it."""
        return self.rereader.record(self.files[number], Address(number, line, offset, length, 0))

    def label(self, number: int, session: str = "") -> Label:
        """The `session` matters in a database, which holds many."""
        file = self.files[number]
        reader = FORMATS[file.layout.format]
        if issubclass(reader, DatabaseReader):
            with database.connect(file.path, reader.tables) as connection:
                return reader.label_in(connection, session)
        with open_log(file.path, _LABEL_BUFFER) as stream:
            return reader.label(stream)

    def tags(self, digest: int) -> Tags:
        """Those of a call, by `Call.tags`. Empty if they came from the index and the log has since changed."""
        if digest in self._joined and digest not in self.known_tags:
            parts = map(self.tags, reversed(self._joined[digest]))
            self.known_tags[digest] = dict(sorted({name: part[name] for part in parts for name in part}.items()))
        if digest not in self.known_tags:
            tags = None
            with suppress(UnreadableError):
                tags = self._reread(self.tagged[digest]).tags
            self.known_tags[digest] = tags if tags and digest_of(tags) == digest else {}
        return self.known_tags[digest]

    def join_tags(self, digests: Iterable[int]) -> int:
        """A digest for the tags of them all. Where they disagree, the first counts."""
        parts = tuple(dict.fromkeys(filter(None, digests)))
        if len(parts) < 2:
            return sum(parts)
        self._joined[hash(parts)] = parts
        return hash(parts)

    def project(self, number: int, session: str = "") -> str:
        """Unlike a title, it never changes, so it is read once."""
        key = number, "" if self.files[number].layout.has_lines else session
        if key not in self._projects:
            try:
                self._projects[key] = self._project(number, session)
            except UnreadableError:
                self._projects[key] = ""
        return self._projects[key]

    def _project(self, number: int, session: str) -> str:
        file = self.files[number]
        if not file.layout.has_lines:
            return self.label(number, session).project
        with open_log(file.path, _LABEL_BUFFER) as stream:
            return FORMATS[file.layout.format].project(stream)

    def _reread(self, at: Address) -> Exchange:
        """After a rotation, a call is read from the copy that is left of it."""
        if (copy := self.copies.get((at.file, at.line, at.part))) and not self.files[at.file].is_in_place:
            at = copy
        if found := self.rereader.exchange(self.files[at.file], at):
            return found
        raise ChangedError

    def text(self, call: Logged) -> bytes:
        """What the log holds of a call, for searching."""
        at, file = address_of(call), self.files[call.file]
        reader = FORMATS[file.layout.format]
        if file.layout.has_lines and reader.self_contained and not (reader.shares_lines or file.layout.wrapped):
            return self.rereader.span(file, at)
        body = self._reread(at).request
        messages = body and next((each for each in (body.messages, body.input, body.contents) if each), None)
        values = (body.tools, body.system, *(messages if isinstance(messages, list) else ())) if body else ()
        return b"".join(map(as_json, values))
