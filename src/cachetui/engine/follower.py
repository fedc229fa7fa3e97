"""Keeps a session up with files that grow, rotate, shrink and vanish."""

import io
import os
import sys
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from cachetui.engine.batches import Batch, Cursor, Part, read_part
from cachetui.engine.loader import Loader, Source
from cachetui.engine.session import Session
from cachetui.errors import NOT_THERE_YET, UnreadableError
from cachetui.ingest.containers.layout import Container, Layout
from cachetui.ingest.files import BUFFER, Found, archive_around, find, identity, is_at, open_log, reason
from cachetui.ingest.fingerprint import fingerprint
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.library import LogFile
from cachetui.ingest.recognition import recognise
from cachetui.ingest.tail import Tail, signature

_ACTIVE_FILES = 24
_DELETED_AND_QUIET = 600  # seconds
_RETRY_EVERY, _LATEST_BODY = 10, 300  # seconds; Bedrock writes a large body up to a minute after its record
_FIRST_TASTE = 2**19  # bytes read ahead of the rest, to have something to show at once


@dataclass(eq=False)
class _Followed:
    source: Source
    file: LogFile | None = None
    offset: int = 0
    lines: int = 0
    fingerprint: int = 0
    # Only while it is among the files that changed last:
    cursor: Cursor | None = None
    lines_before_cursor: int = 0
    handle: io.FileIO | None = None  # held, so that lines written just before a deletion are not lost


class Follower:
    def __init__(self, roots: list[str], session: Session, *, follow: bool, workers: int = 1) -> None:
        self._session = session
        self.tail = Tail(roots, session.unreadable.__setitem__) if follow else None
        found = sorted(find(roots, session.unreadable.__setitem__), key=lambda each: -each[1].st_mtime_ns)
        self._followed = {identity(*each): _Followed(Source(*each)) for each in found}
        self._active: OrderedDict[_Followed, None] = OrderedDict()
        self._incomplete: dict[_Followed, float] = {}  # with when each was last read
        self._databases: set[str] = set()
        sources = [followed.source for followed in self._followed.values()]
        self.loader = Loader(sources, session.index, growing=follow, workers=workers, background=True)

    def load(self) -> Iterator[None]:
        """Reads what was there at the start, newest first. Yields after each step."""
        if self.loader.sources and self.loader.total > _FIRST_TASTE:
            source = self.loader.sources[0]
            with suppress(UnreadableError):
                if layout := recognise(source.path, documents_too=False):
                    taste = read_part(Part(source.path, layout, 0, _FIRST_TASTE), growing=True)
                    self._take(self._of(source), taste, 0)
                    yield
        for source, batch in self.loader:
            followed = self._of(source)
            self._take(followed, batch, followed.lines if batch.start else 0)
            yield
        for source in reversed(self.loader.sources[:_ACTIVE_FILES]) if self.tail else ():
            self._activate(self._of(source))

    def poll(self, *, everywhere: bool = False) -> bool:
        """Reads whatever is new. True if there was anything."""
        assert self.tail
        changed = False
        for followed in list(self._active):
            if followed.handle:
                status = os.fstat(followed.handle.fileno())
                changed |= self._update(followed, (followed.source.path, status))
                if not status.st_nlink and time.time() - status.st_ctime > _DELETED_AND_QUIET:
                    _retire(followed)  # or its disk space would never be freed
        changed |= self._look_for_late_bodies(at_once=everywhere)
        databases = find(
            self._databases, self._session.unreadable.__setitem__
        )  # their journals raise no event for them
        for found in [*databases, *self.tail.look(everywhere=everywhere)]:
            known = self._followed.get(identity(*found))
            followed = known or self._followed.setdefault(identity(*found), _Followed(Source(*found)))
            changed |= self._update(followed, found, is_new=known is None)
        return changed

    def close(self) -> None:
        self.loader.close()
        if self.tail:
            self.tail.close()
        while self._active:
            _retire(self._active.popitem()[0])

    def _look_for_late_bodies(self, *, at_once: bool) -> bool:
        now, changed = time.time(), False
        for followed, tried in list(self._incomplete.items()):
            if (file := followed.file) and (at_once or now - tried > _RETRY_EVERY):
                del self._incomplete[followed]
                problems = file.problems
                with suppress(UnreadableError):
                    self._read_again(followed, file)
                changed |= file.problems != problems
        return changed

    def _of(self, source: Source) -> _Followed:
        return self._followed[identity(source.path, source.status)]

    def _update(self, followed: _Followed, found: Found, *, is_new: bool = False) -> bool:
        path, status = found
        moved = path != followed.source.path and not is_at(followed.source.path, status)
        known, source = followed.source, Source(path if moved else followed.source.path, status)
        if not (is_new or moved) and (signature(status), source.journal) == (signature(known.status), known.journal):
            return False
        followed.source = source
        if is_new and not status.st_ino:
            self._session.unreadable.pop(str(archive_around(path)), None)  # it may have been seen half-written
        try:
            self._read(followed)
        except FileNotFoundError:
            pass
        except OSError as error:
            self._session.unreadable[path] = reason(error)
        return True

    def _read(self, followed: _Followed) -> None:
        file, path = followed.file, followed.source.path
        if file and file.layout.grows:
            handle = self._activate(followed) or io.FileIO(path)
            try:
                if self._read_on(followed, file, handle):
                    if path != file.path:  # only now is it known to be renamed, and not a new file
                        file.path = file.name = path
                    return
            finally:
                if handle is not followed.handle:
                    handle.close()
        if file and _is_revised_in_place(file.layout):
            with suppress(UnreadableError):
                self._read_again(followed, file)
                return
        if file:
            file.replaced, file.problems = True, file.problems if file.layout.grows else []
        _retire(followed)
        followed.file = None
        self._take(followed, read_part(Part(path), growing=True), 0)
        self._activate(followed)

    def _read_on(self, followed: _Followed, file: LogFile, handle: io.FileIO) -> bool:
        """False if the file is no longer the one that was read."""
        stream: io.BufferedReader = io.BufferedReader(io.FileIO(handle.fileno(), closefd=False), BUFFER)
        with stream:  # a new buffer each time, so that nothing in it is stale
            if fingerprint(stream, followed.offset) != followed.fingerprint:
                return False
            if followed.cursor is None:
                # A format whose lines lean on earlier ones is read again; the ledger drops what it has seen.
                offset, followed.lines_before_cursor = (
                    (followed.offset, followed.lines) if file.layout.splits else (0, 0)
                )
                followed.cursor = Cursor(file.path, file.layout, offset)
            self._take(followed, followed.cursor.read(stream, growing=True), followed.lines_before_cursor)
        return True

    def _read_again(self, followed: _Followed, file: LogFile) -> None:
        """A database's reader is kept, since it knows which rows it has had."""
        file.path = file.name = followed.source.path
        if followed.cursor is None or file.layout.container is not Container.DATABASE:
            followed.cursor, followed.lines_before_cursor = Cursor(file.path, file.layout), 0
        self._session.library.rereader.forget(file.number)
        with open_log(file.path) as stream:
            self._take(followed, followed.cursor.read(stream, growing=True), 0)

    def _take(self, followed: _Followed, batch: Batch, lines_before: int) -> None:
        followed.file = followed.file or self._session.open_file(followed.source, batch)
        if followed.file:
            if followed.file.layout.container is Container.DATABASE:
                self._databases.add(followed.file.path)
            is_recent = time.time() - followed.source.status.st_ctime < _LATEST_BODY
            if is_recent and any(why == NOT_THERE_YET for _, why in batch.problems):
                self._incomplete[followed] = time.time()
            self._session.take(followed.file, batch, lines_before)
            followed.offset, followed.lines, followed.fingerprint = (
                batch.end,
                lines_before + batch.lines,
                batch.fingerprint,
            )

    def _activate(self, followed: _Followed) -> io.FileIO | None:
        if not (followed.file and followed.file.layout.grows):
            return None
        self._active[followed] = None
        self._active.move_to_end(followed)
        if len(self._active) > _ACTIVE_FILES:
            _retire(self._active.popitem(last=False)[0])
        if followed.handle is None and sys.platform != "win32":  # there, an open file cannot be rotated
            with suppress(OSError):
                followed.handle = io.FileIO(followed.source.path)
                if not os.path.samestat(os.fstat(followed.handle.fileno()), followed.source.status):
                    _retire(followed)
        return followed.handle


def _is_revised_in_place(layout: Layout) -> bool:
    """A session that is saved whole, again and again, stays the same log."""
    return not (layout.has_lines or FORMATS[layout.format].independent_lines)


def _retire(followed: _Followed) -> None:
    if followed.handle:
        followed.handle.close()
    followed.cursor = followed.handle = None
