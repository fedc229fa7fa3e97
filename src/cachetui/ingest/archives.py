"""Zip and tar files, read as the folders that they stand for: a member's path is `logs.zip/a/b.jsonl`.

A member's name only labels it. Nothing is ever written under that name.
"""

import io
import os
import stat
import tarfile
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest import compression
from cachetui.ingest.files import signature

MAX_MEMBERS = 200_000
_PIECE = 2**20  # bytes
_KEPT_OPEN = 8
_DAMAGE: tuple[type[Exception], ...] = (
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    *compression.DAMAGE,
    *MALFORMED,
)

Version = tuple[int, int, int]


def members(path: str, status: os.stat_result) -> tuple[dict[str, os.stat_result], str]:
    """Each member's name and a status made up for it, and what kept the rest from being listed."""
    sizes, problem = _listing(path, signature(status))
    times = {name: getattr(status, name) for name in ("st_mtime", "st_ctime", "st_mtime_ns", "st_ctime_ns")}
    # With no inode, a file is known by its path.
    return {name: os.stat_result((stat.S_IFREG, 0, 0, 1, 0, 0, size, 0, 0, 0), times) for name, size in sizes}, problem


def open_member(archive: Path, path: str) -> io.RawIOBase:
    opened = _opened(str(archive), signature(archive.stat()), os.getpid())  # a fork would share its place in the file
    return opened.open(Path(path).relative_to(archive).as_posix())


@lru_cache(maxsize=2**12)
def _listing(path: str, version: Version) -> tuple[list[tuple[str, int]], str]:
    archive = _opened(path, version, os.getpid())
    return [(name, _size(member)) for name, member in archive.members.items()], archive.problem


@lru_cache(maxsize=_KEPT_OPEN)
def _opened(path: str, version: Version, process: int) -> "_Archive":
    return _Archive(path)


def _size(member: zipfile.ZipInfo | tarfile.TarInfo) -> int:
    return member.file_size if isinstance(member, zipfile.ZipInfo) else member.size


class _Archive:
    def __init__(self, path: str) -> None:
        self.members: dict[str, zipfile.ZipInfo | tarfile.TarInfo] = {}
        self.problem = ""
        self._open, self._lock = ExitStack(), threading.Lock()
        self._file = self._open.enter_context(Path(path).open("rb"))  # noqa: SIM115
        try:
            with self._guard():
                self._take_stock()
        except UnreadableError as error:
            self.problem = str(error)  # what was listed before it is still read

    def __del__(self) -> None:
        self._open.close()

    def open(self, name: str) -> io.RawIOBase:
        if (member := self.members.get(name)) is None:
            raise FileNotFoundError("no such file in the archive")
        with self._guard():
            if isinstance(member, tarfile.TarInfo):
                return compression.Unpacked(self._tar.extractfile(member), self._guard)
            if member.flag_bits & 1:
                raise UnreadableError("is encrypted; unpack it first")
            return compression.Unpacked(self._zip.open(member), self._guard)

    def _take_stock(self) -> None:
        """A member's size is known before its content is unpacked, so a refusal is quick."""
        total = 0
        for count, (name, member) in enumerate(self._list()):
            if count >= MAX_MEMBERS:
                raise UnreadableError(f"holds more than the limit of {MAX_MEMBERS:,} files")
            if (total := total + _size(member)) > compression.MAX_UNPACKED:
                raise compression.too_large()
            parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
            label = "/".join(parts) or "unnamed"
            self.members[f"{label}.{count + 1}" if label in self.members else label] = member  # `tar -r` repeats names

    def _list(self) -> Iterator[tuple[str, zipfile.ZipInfo | tarfile.TarInfo]]:
        if self._file.peek(4).startswith(compression.ZIP):
            self._zip = zipfile.ZipFile(self._file)
            yield from ((member.filename, member) for member in self._zip.infolist() if not member.is_dir())
        else:
            self._tar = tarfile.TarFile(fileobj=self._seekable())
            yield from ((member.name, member) for member in self._tar if member.isreg())

    def _seekable(self) -> Any:
        if not compression.is_compressed(self._file.peek(16)):
            return self._file
        return self._open.enter_context(compression.Seekable(compression.unpacked(self._file, _PIECE)))

    @contextmanager
    def _guard(self) -> Iterator[None]:
        """The members share one place in the file, and the screen rereads while the rest is loading."""
        try:
            with self._lock:
                yield
        except NotImplementedError as error:
            raise UnreadableError("is packed by a method that cachetui lacks; unpack it first") from error
        except _DAMAGE as error:
            raise compression.damaged(error) from error
