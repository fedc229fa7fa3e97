"""Finding log files and opening them, archives included."""

import gzip
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cachetui.errors import UnreadableError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd
if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

MAX_UNPACKED = 64 * 2**30
MAX_DOCUMENT = 2**30
MAX_LINE = 2**28
MAX_NOISE = 200_000  # lines in a row with no record among them
TOO_LONG = f"a line is longer than the limit of {MAX_LINE >> 20} MiB"
BUFFER = 2**22  # a line longer than this is put together from pieces, at half the speed

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_NEVER_LOGS = {".git", ".gitignore", ".hg", ".venv", "node_modules", "__pycache__"}
# Read through the body dump's index, or as part of their session.
_COMPANION = re.compile(r"([0-9a-f-]{36}\.request|req_\w+\.response|agent-\w+\.meta)\.json$")
# What else these agents keep beside their sessions is no log, and some of it is keys.
_AGENT_FOLDER = re.compile(r"(gemini[/\\]tmp|openclaw[/\\]agents)[/\\][^/\\]+[/\\]?$")


def find(roots: Iterable[str], complain: Callable[[str, str], None]) -> Iterator[tuple[str, os.stat_result]]:
    """Every regular file at or under the roots, once, however many links lead to it."""
    seen: set[tuple[int, int] | str] = set()
    pending = list(roots)[::-1]
    while pending:
        path = pending.pop()
        try:
            status = os.stat(path)  # noqa: PTH116 - pathlib triples the cost of a scan
            if (key := identity(path, status)) in seen:
                continue
            seen.add(key)
            if stat.S_ISDIR(status.st_mode):
                names = sorted(os.listdir(path), reverse=True)  # noqa: PTH208
                pending += [os.path.join(path, name) for name in names if may_be_log(path, name)]  # noqa: PTH118
            elif stat.S_ISREG(status.st_mode):
                yield path, status
            else:
                complain(path, "is no regular file; to read a pipe, name it")
        except FileNotFoundError:
            if os.path.islink(path):  # noqa: PTH114
                complain(path, "is a link to nothing")
        except OSError as error:
            complain(path, reason(error))


def may_be_log(folder: str, name: str) -> bool:
    if _AGENT_FOLDER.search(folder):
        return name in ("chats", "sessions")
    if name.endswith(".response.json") and os.path.exists(os.path.join(folder, "index.jsonl")):  # noqa: PTH110, PTH118
        return False  # a body dump's, with a gateway's id
    if name.endswith(("-wal", "-shm")):
        return False  # read as part of their database
    return name not in _NEVER_LOGS and not (name.endswith(".json") and _COMPANION.match(name))


def identity(path: str, status: os.stat_result) -> tuple[int, int] | str:
    """Survives a rename, on file systems that number their files."""
    return (status.st_dev, status.st_ino) if status.st_ino else path


def journal_of(path: str) -> tuple[int, int] | None:
    """The size and time of SQLite's write-ahead log, which takes the writes while the database stays as it is."""
    try:
        status = os.stat(f"{path}-wal")  # noqa: PTH116
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def is_at(path: str, status: os.stat_result) -> bool:
    """Whether the path still leads to that file."""
    try:
        return os.path.samestat(os.stat(path), status)  # noqa: PTH116
    except OSError:
        return False


def reason(error: OSError) -> str:
    return f"cannot be read: {(error.strerror or str(error)).lower()}"


def is_archive(stream: io.BufferedReader) -> bool:
    return isinstance(stream.raw, _Unpacked)


@contextmanager
def open_log(path: str, buffer: int = BUFFER) -> Iterator[io.BufferedReader]:
    """The file's content, unpacked. Any failure to read it raises `UnreadableError`."""
    try:
        with io.FileIO(path) as raw:
            archived = raw.read(4).startswith((_GZIP, _ZSTD))
            raw.seek(0)
            file: io.BufferedReader = io.BufferedReader(raw, min(buffer, os.fstat(raw.fileno()).st_size + 2**12))
            yield io.BufferedReader(_Unpacked(file), buffer) if archived else file
    except OSError as error:
        raise UnreadableError(reason(error)) from error


def read_span(path: str, offset: int, length: int) -> bytes:
    """Of a file that is no archive. Unbuffered, since a search does this for every call."""
    try:
        with io.FileIO(path) as file:
            file.seek(offset)
            return file.read(length)
    except OSError as error:
        raise UnreadableError(reason(error)) from error


class _Unpacked(io.RawIOBase):
    def __init__(self, file: io.BufferedReader) -> None:
        self._size = 0
        unpack: Callable[..., io.BufferedIOBase] = gzip.open if file.peek(2).startswith(_GZIP) else zstd.open
        self._stream = unpack(file)

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._size

    def readinto(self, buffer: "WriteableBuffer") -> int:
        try:
            count = self._stream.readinto1(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError) as error:
            raise UnreadableError(f"the archive is damaged or cut short ({error})") from error
        self._size += count
        if self._size > MAX_UNPACKED:
            raise UnreadableError(f"unpacks to more than the limit of {MAX_UNPACKED >> 30} GiB")
        return count
