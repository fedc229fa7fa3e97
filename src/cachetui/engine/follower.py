"""Keeps a session up with files that grow, rotate, shrink and vanish."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress

from cachetools import LRUCache

from cachetui.engine.batches import Part, read_part
from cachetui.engine.followed import Followed
from cachetui.engine.loader import Loader, Source
from cachetui.engine.session import Session
from cachetui.errors import UnreadableError
from cachetui.ingest.files import Found, archive_around, find, identity, is_at, reason, signature
from cachetui.ingest.recognition import recognise
from cachetui.ingest.tail import Tail

_ACTIVE_FILES = 24
_DELETED_AND_QUIET = 600  # seconds
_FIRST_TASTE = 2**19  # bytes read ahead of the rest, to have something to show at once
_RETRY_EVERY = 10  # seconds, for a body that has not come
# A file that has to be read from its start rests this many times as long as the last read took.
_REST_OF_A_LOG, _REST_OF_ANOTHER_FILE = 4, 50


class _Active(LRUCache[Followed, None]):
    """The files that changed last, which are held open."""

    def popitem(self) -> tuple[Followed, None]:
        followed, _ = super().popitem()
        followed.release()
        return followed, None


class Follower:
    def __init__(self, roots: list[str], session: Session, *, follow: bool, workers: int = 1) -> None:
        self._session, self._complain = session, session.unreadable.__setitem__
        self.tail = Tail(roots, self._complain) if follow else None
        found = sorted(find(roots, self._complain), key=lambda each: -each[1].st_mtime_ns)
        self._followed = {identity(*each): Followed(Source(*each), session) for each in found}
        self._active = _Active(_ACTIVE_FILES)
        self._watched: dict[Followed, None] = {}  # no event tells when these are due, so they are looked at each time
        self._due: dict[Followed, float] = {}
        sources = [followed.source for followed in self._followed.values()]
        self.loader = Loader(sources, session.index, growing=follow, workers=workers, background=True)

    def load(self) -> Iterator[None]:
        """Reads what was there at the start, newest first. Yields after each step."""
        if self.loader.sources and self.loader.total > _FIRST_TASTE:
            source = self.loader.sources[0]
            with suppress(UnreadableError):
                if (layout := recognise(source.path, documents_too=False)) and layout.has_lines:
                    self._of(source).take(read_part(Part(source.path, layout, 0, _FIRST_TASTE), growing=True))
                    yield
        for source, batch in self.loader:
            followed = self._of(source)
            followed.take(batch, followed.lines if batch.start else 0)
            self._watch_if_needed(followed)
            yield
        for source in reversed(self.loader.sources[:_ACTIVE_FILES]) if self.tail else ():
            self._activate(self._of(source))

    def poll(self, *, everywhere: bool = False) -> bool:
        """Reads whatever is new. True if there was anything."""
        assert self.tail
        if everywhere:
            self._due.clear()
        changed = False
        for followed in list(self._active):
            if followed.handle:
                status = os.fstat(followed.handle.fileno())
                changed |= self._update(followed, (followed.source.path, status))
                if not status.st_nlink and time.time() - status.st_ctime > _DELETED_AND_QUIET:
                    followed.release()  # or its disk space would never be freed
        watched, self._watched = self._watched, {}
        for followed in watched:
            changed |= self._look_for_its_bodies(followed)
        again = find([followed.source.path for followed in watched], self._complain, named=False)
        for found in [*again, *self.tail.look(everywhere=everywhere)]:
            key = identity(*found)
            if is_new := key not in self._followed:
                self._followed[key] = Followed(Source(*found), self._session)
            changed |= self._update(self._followed[key], found, is_new=is_new)
        return changed

    def close(self) -> None:
        self.loader.close()
        if self.tail:
            self.tail.close()
        while self._active:
            self._active.popitem()

    def _of(self, source: Source) -> Followed:
        return self._followed[identity(source.path, source.status)]

    def _update(self, followed: Followed, found: Found, *, is_new: bool = False) -> bool:
        path, status = found
        moved = path != followed.source.path and not is_at(followed.source.path, status)
        known, source = followed.source, Source(path if moved else followed.source.path, status)
        if not (is_new or moved) and (signature(status), source.journal) == (signature(known.status), known.journal):
            self._watch_if_needed(followed)
            return False
        if not (followed.grows or moved) and time.monotonic() < self._due.get(followed, 0):
            self._watched[followed] = None
            return False
        if is_new and not status.st_ino:
            self._session.unreadable.pop(str(archive_around(path)), None)  # it may have been seen half-written
        followed.source, before = source, self._unread()
        self._read(followed)
        return bool(followed.file) or self._unread() != before

    def _read(self, followed: Followed) -> None:
        started = time.monotonic()
        try:
            followed.read()
        except FileNotFoundError:
            pass
        except OSError as error:
            self._complain(followed.source.path, reason(error))
        if not followed.grows:
            rest = _REST_OF_A_LOG if followed.file else _REST_OF_ANOTHER_FILE
            self._due[followed] = time.monotonic() + rest * (time.monotonic() - started)
        self._activate(followed)
        self._watch_if_needed(followed)

    def _look_for_its_bodies(self, followed: Followed) -> bool:
        if not followed.awaits_a_body:
            return False
        self._watched[followed] = None
        if time.monotonic() < self._due.get(followed, 0):
            return False
        followed.read_again()
        self._due[followed] = time.monotonic() + (_RETRY_EVERY if followed.awaits_a_body else 0)
        return True

    def _unread(self) -> tuple[int, dict[str, str]]:
        return len(self._session.passed_over), self._session.unreadable.copy()

    def _watch_if_needed(self, followed: Followed) -> None:
        if followed.is_a_database or followed.awaits_a_body:
            self._watched[followed] = None

    def _activate(self, followed: Followed) -> None:
        if followed.grows:
            self._active[followed] = None
            followed.hold()
