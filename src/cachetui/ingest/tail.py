"""Notices which files have changed. It polls; file events only hasten the next look."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from cachetui.ingest.files import Found, find, identity, may_be_log, may_be_log_under

POLL = 0.1  # seconds between looks at the files that changed last
_FULL_SCAN_SHARE = 0.005  # of the time, at most, goes to looking at every file
# Not opens and closes: our own reads would raise those.
_WRITES = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirMovedEvent,
]


def _version(found: Found) -> tuple[object, int, int]:
    """Survives a rename. An inode alone would not do, since a new file is often given that of a deleted one."""
    path, status = found
    return identity(path, status), status.st_size, status.st_mtime_ns


def _is_rotation(path: Path, of: Path) -> bool:
    named_after = path.parent == of.parent and path.name.startswith((f"{of.name}.", f"{of.name}-"))
    return named_after and may_be_log(str(path.parent), path.name)


class Tail(events.FileSystemEventHandler):
    def __init__(self, roots: list[str], complain: Callable[[str, str], None]) -> None:
        self._roots, self._complain = roots, complain
        named = {_version(found) for found in find(filter(os.path.isfile, roots), complain)}
        rotations = {_version(found): found[0] for found in find(self._rotations(), complain)}
        self._old_rotations = rotations.keys() - named
        for version in self._old_rotations:
            complain(rotations[version], "was rotated before the start, and is not read; follow its folder to have it")
        self._real_roots = {root: Path(os.path.realpath(root)) for root in roots}  # as file events spell them
        self._touched: set[str] = set()
        self._wake = threading.Event()
        self._observer = Observer()
        self._next_full_scan = 0.0

    def watch(self) -> None:
        with suppress(OSError):  # out of inotify watches, say: polling still finds everything
            for root in self._real_roots.values():
                if root.exists():
                    folder = root if root.is_dir() else root.parent
                    self._observer.schedule(self, str(folder), recursive=root.is_dir(), event_filter=_WRITES)
            self._observer.start()

    def close(self) -> None:
        self._wake.set()
        if self._observer.is_alive():
            self._observer.stop()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._touched.add(os.fsdecode(event.dest_path or event.src_path))
        self._wake.set()

    def wait(self) -> None:
        self._wake.wait(POLL)
        self._wake.clear()

    def look(self, *, everywhere: bool = False) -> list[Found]:
        """Files that may have changed, oldest first."""
        touched = [Path(self._touched.pop()) for _ in range(len(self._touched))]
        started = time.monotonic()
        if everywhere or started >= self._next_full_scan:
            found = list(find([*self._roots, *self._rotations()], self._complain))
            self._next_full_scan = started + (time.monotonic() - started) / _FULL_SCAN_SHARE
        else:
            found = list(find(self._as_followed(touched), self._complain, named=False))
        found = [each for each in found if _version(each) not in self._old_rotations]
        return sorted(found, key=lambda each: each[1].st_mtime_ns)

    def _as_followed(self, touched: list[Path]) -> Iterable[str]:
        for root, real in self._real_roots.items():
            inside = [path.relative_to(real).parts for path in touched if path.is_relative_to(real)]
            for parts in inside:
                if may_be_log_under(str(real), parts):
                    yield os.path.join(root, *parts)  # noqa: PTH118
            if not real.is_dir():
                yield from (str(Path(root).parent / path.name) for path in touched if _is_rotation(path, real))

    def _rotations(self) -> Iterable[str]:
        """A followed `a.log` may turn into `a.log.1` with lines that we have not yet read."""
        for root in (Path(root) for root in self._roots if not Path(root).is_dir()):
            with suppress(OSError):
                yield from [str(path) for path in root.parent.iterdir() if _is_rotation(path, root)]
