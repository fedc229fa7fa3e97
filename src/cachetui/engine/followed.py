"""One file under a follower's eye, and how to read what is new in it."""

import io
import os
import sys
import time
from contextlib import suppress

from cachetui.engine.batches import Batch, Cursor, Part, read_part
from cachetui.engine.loader import Source
from cachetui.engine.session import Session
from cachetui.errors import NOT_THERE_YET, UnreadableError
from cachetui.ingest.containers.layout import Container
from cachetui.ingest.files import BUFFER, open_log
from cachetui.ingest.fingerprint import fingerprint
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.reader import Seen
from cachetui.ingest.library import LogFile
from cachetui.ingest.problems import Problems

_LATEST_BODY = 300  # seconds; Bedrock writes a large body about a minute after its record, and a sync adds its own


class Followed:
    def __init__(self, source: Source, session: Session) -> None:
        self.source = source
        self.file: LogFile | None = None
        self.lines = 0
        self.awaits_a_body = False
        self._session = session
        self._offset = self._fingerprint = 0
        self._seen: Seen = {}
        # Only while it is among the files that changed last:
        self.handle: io.FileIO | None = None  # held, so that lines written just before a deletion are not lost
        self._cursor: Cursor | None = None
        self._lines_before_cursor = 0

    @property
    def grows(self) -> bool:
        return bool(self.file and self.file.layout.grows)

    @property
    def is_a_database(self) -> bool:
        return bool(self.file and self.file.layout.container is Container.DATABASE)

    def take(self, batch: Batch, lines_before: int = 0) -> None:
        self.file = self.file or self._session.open_file(self.source, batch)
        if self.file:
            self._session.take(self.file, batch, lines_before)
            self._offset, self.lines, self._fingerprint = batch.end, lines_before + batch.lines, batch.fingerprint
            self._seen |= batch.seen
            is_recent = time.time() - self.source.status.st_ctime < _LATEST_BODY
            self.awaits_a_body = is_recent and NOT_THERE_YET in self.file.noted

    def read(self) -> None:
        """After a change to the file."""
        file = self.file
        if file and file.layout.grows and self._read_on(file):
            return
        if file and not file.layout.has_lines and (file.scope or not FORMATS[file.layout.format].independent_lines):
            self.read_again()  # a cassette or a session that is saved whole, again and again, stays the same log
            return
        if file:
            file.replaced, file.noted = True, file.noted if file.layout.grows else Problems()
        self.release()
        self.file, self._seen = None, {}
        self.take(read_part(Part(self.source.path), growing=True))

    def read_again(self) -> None:
        """From its start. Of a database, only what has changed."""
        if file := self.file:
            file.path = file.name = self.source.path
            self._cursor = Cursor(file.path, file.layout, self._offset if self.is_a_database else 0)
            self._cursor.reader.seen, self._lines_before_cursor = self._seen, 0
            self._session.library.rereader.forget(file.number)
            self.awaits_a_body = False
            file.noted.read_again()
            with suppress(UnreadableError), open_log(file.path) as stream:  # it has gone, and its calls stay
                self.take(self._cursor.read(stream, growing=True))

    def hold(self) -> None:
        if self.handle is None and sys.platform != "win32":  # there, an open file cannot be rotated
            with suppress(OSError):
                self.handle = io.FileIO(self.source.path)
                if not os.path.samestat(os.fstat(self.handle.fileno()), self.source.status):
                    self.release()

    def release(self) -> None:
        if self.handle:
            self.handle.close()
        self._cursor = self.handle = None

    def _read_on(self, file: LogFile) -> bool:
        """False if the file is no longer the one that was read."""
        self.hold()
        raw = io.FileIO(self.handle.fileno(), closefd=False) if self.handle else io.FileIO(self.source.path)
        stream: io.BufferedReader = io.BufferedReader(raw, BUFFER)
        with stream:  # a new buffer each time, so that nothing in it is stale
            if fingerprint(stream, self._offset) != self._fingerprint:
                return False
            if self.source.path != file.path:  # only now is it known to be renamed, and not a new file
                file.path = file.name = self.source.path
            if self._cursor is None:
                # A format whose lines lean on earlier ones is read again; the ledger drops what it has seen.
                offset, self._lines_before_cursor = (self._offset, self.lines) if file.layout.splits else (0, 0)
                self._cursor = Cursor(file.path, file.layout, offset)
            self.take(self._cursor.read(stream, growing=True), self._lines_before_cursor)
        return True
