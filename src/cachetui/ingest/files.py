"""Finding log files and opening them, also where they are compressed or in an archive."""

import io
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from cachetui.errors import UnreadableError
from cachetui.ingest.compression import is_compressed, is_zip_or_tar, unpacked

MAX_DOCUMENT = 2**30
MAX_LINE = 2**28
MAX_NOISE = 200_000  # lines in a row with no record among them
TOO_LONG = f"a line is longer than the limit of {MAX_LINE >> 20} MiB"
BUFFER = 2**22  # a line longer than this is put together from pieces, at half the speed

_PACKED_BUFFER = 2**20
_ARCHIVES = (".zip", ".tar")
_COMPRESSED_TARS = (".tgz", ".tbz2", ".txz", ".tzst", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst")
_LARGEST_UNASKED = 2**26  # bytes of a compressed tar that only lies in a folder: to list it is to unpack it all
_NEVER_LOGS = {".git", ".gitignore", ".hg", ".venv", "node_modules", "__pycache__", "__MACOSX"}
# Read through the body dump's index, or as part of their session.
_COMPANION = re.compile(r"([0-9a-f-]{36}\.request|req_\w+\.response|agent-\w+\.meta)\.json$")
_BEDROCK_BODY = re.compile(r"[0-9a-f]{12}_(input|output)[\w.]*\.json(\.gz)?$")
# What else these agents keep beside their sessions is no log, and some of it is keys.
_AGENT_FOLDER = re.compile(r"(gemini[/\\]tmp|openclaw[/\\]agents)[/\\][^/\\]+[/\\]?$")


Found = tuple[str, os.stat_result]
Complain = Callable[[str, str], None]


def find(roots: Iterable[str], complain: Complain, *, named: bool = True) -> Iterator[Found]:
    """Every regular file at or under the roots, once, however many links lead to it. An archive counts as a folder.

    One that the user has `named` is known by its content, and any other by its name.
    """
    seen: set[tuple[int, int] | str] = set()
    pending = list(roots)[::-1]
    asked_for = set(pending) if named else set()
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
            elif not stat.S_ISREG(status.st_mode):
                complain(path, "is no regular file; to read a pipe, name it")
            elif _holds_files(path) if path in asked_for else path.endswith(_ARCHIVES):
                yield from _members(path, status, complain)
            elif path in asked_for or not path.endswith(_COMPRESSED_TARS):
                yield path, status
            elif status.st_size > _LARGEST_UNASKED:
                complain(path, "is a large archive, and is not opened unless it is named")
            else:
                yield from _members(path, status, complain)
        except (FileNotFoundError, NotADirectoryError):
            if path in asked_for and (archive := archive_around(path)):
                members = find([str(archive)], complain)
                yield from (each for each in members if each[0] != str(archive) and Path(each[0]).is_relative_to(path))
            elif os.path.islink(path):  # noqa: PTH114
                complain(path, "is a link to nothing")
        except OSError as error:
            complain(path, reason(error))


def _holds_files(path: str) -> bool:
    with suppress(UnreadableError), open_log(path, 2**9) as stream:
        return is_zip_or_tar(stream.read(2**9))
    return False


def _members(path: str, status: os.stat_result, complain: Complain) -> Iterator[Found]:
    from cachetui.ingest import archives  # its libraries are slow to import

    members, problem = archives.members(path, status)
    if problem:
        complain(path, problem)
    for name, member in sorted(members.items()):
        if may_be_log_under(path, name.split("/")):
            yield os.path.join(path, *name.split("/")), member  # noqa: PTH118


def archive_around(path: str) -> Path | None:
    nearest = next((parent for parent in Path(path).parents if parent.exists()), None)
    return nearest if nearest and nearest.is_file() else None


def may_be_log_under(root: str, parts: Sequence[str]) -> bool:
    return all(may_be_log(os.path.join(root, *parts[:depth]), name) for depth, name in enumerate(parts))  # noqa: PTH118


def may_be_log(folder: str, name: str) -> bool:
    if _AGENT_FOLDER.search(folder):
        return name in ("chats", "sessions")
    if name.endswith(".response.json") and os.path.exists(os.path.join(folder, "index.jsonl")):  # noqa: PTH110, PTH118
        return False  # a body dump's, with a gateway's id
    if folder.endswith("data") and _BEDROCK_BODY.search(name):
        return False  # read through the record that names it
    if name.endswith(("-wal", "-shm")):
        return False  # read as part of their database
    return name not in _NEVER_LOGS and not (name.endswith(".json") and _COMPANION.match(name))


def identity(path: str, status: os.stat_result) -> tuple[int, int] | str:
    """Survives a rename, on file systems that number their files."""
    return (status.st_dev, status.st_ino) if status.st_ino else path


def signature(status: os.stat_result) -> tuple[int, int, int]:
    """Differs after a change to the file."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def journal_of(path: str) -> tuple[int, int] | None:
    """The size and time of SQLite's write-ahead log, which takes the writes while the database stays as it is."""
    try:
        status = os.stat(f"{path}-wal")  # noqa: PTH116
    except OSError:
        return None
    return (status.st_size, status.st_mtime_ns) if status.st_size else None  # a mere reader leaves an empty one


def is_at(path: str, status: os.stat_result) -> bool:
    """Whether the path still leads to that file."""
    try:
        return os.path.samestat(os.stat(path), status)  # noqa: PTH116
    except OSError:
        return False


def reason(error: OSError) -> str:
    return f"cannot be read: {(error.strerror or str(error)).lower()}"


def is_archive(stream: BinaryIO) -> bool:
    return not stream.seekable()


@contextmanager
def open_log(path: str, buffer: int = BUFFER) -> Iterator[io.BufferedReader]:
    """The file's content, unpacked. Any failure to read it raises `UnreadableError`."""
    try:
        with _open(path) as raw:
            if isinstance(raw, io.FileIO) and not _starts_compressed(raw):
                yield io.BufferedReader(raw, min(buffer, os.fstat(raw.fileno()).st_size + 2**12))
            else:
                yield unpacked(io.BufferedReader(raw, min(buffer, _PACKED_BUFFER)), min(buffer, _PACKED_BUFFER))
    except OSError as error:
        raise UnreadableError(reason(error)) from error


def _starts_compressed(raw: io.FileIO) -> bool:
    """Not by a peek, which would fill and copy a large buffer."""
    head = raw.read(16)
    raw.seek(0)
    return is_compressed(head)


def _open(path: str) -> io.RawIOBase:
    try:
        return io.FileIO(path)
    except (NotADirectoryError, FileNotFoundError):
        if (archive := archive_around(path)) is None or not _holds_files(str(archive)):
            raise
    from cachetui.ingest import archives

    return archives.open_member(archive, path)


def read_whole(path: Path) -> bytes | None:
    """A file that a log refers to. None if it is missing or too large."""
    if path.exists() and not path.is_file():
        return None  # a pipe would block
    try:
        with open_log(str(path), 2**16) as stream:
            data = read_up_to(stream, MAX_DOCUMENT)
    except UnreadableError:
        return None
    return data if len(data) <= MAX_DOCUMENT else None


def read_up_to(stream: BinaryIO, limit: int) -> bytes:
    """All of it, or a little more than the limit."""
    return b"".join(islice(iter(partial(stream.read, BUFFER), b""), limit // BUFFER + 1))


def read_span(path: str, offset: int, length: int) -> bytes:
    """Of a file that is no archive. Unbuffered, since a search does this for every call."""
    try:
        with io.FileIO(path) as file:
            file.seek(offset)
            return file.read(length)
    except OSError as error:
        raise UnreadableError(reason(error)) from error
