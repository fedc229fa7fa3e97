"""SQLite, read while its owner writes to it."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cachetui.errors import UnreadableError
from cachetui.ingest.formats.reader import DatabaseReader, Reader

MAGIC = b"SQLite format 3\0"
_WAL_MODE = 18, b"\2"  # in the header
_CATALOGUE = ("sqlite_master", "sqlite_schema", "json_each", "json_tree")
_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


def rows(reader: Reader, only: int | None = None) -> Iterator[tuple[int, bytes]]:
    assert isinstance(reader, DatabaseReader)
    with connect(reader.path, reader.tables) as database:
        yield from reader.rows(database, only)


def tables_in(path: str) -> set[str]:
    with connect(path, ()) as database:
        return {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


@contextmanager
def connect(path: str, tables: Collection[str]) -> Iterator[sqlite3.Connection]:
    """One consistent view of those tables alone: others may hold credentials."""

    def authorise(action: int, table: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_UPDATE and table in _CATALOGUE:
            return sqlite3.SQLITE_IGNORE  # asked for, and never done, when json_each is first used
        readable = action == sqlite3.SQLITE_READ and (table in tables or table in _CATALOGUE)
        return sqlite3.SQLITE_OK if readable or action in _HARMLESS else sqlite3.SQLITE_DENY

    file = Path(path).resolve()
    try:
        uri = f"{file.as_uri()}?{'immutable=1' if _is_at_rest(file) else 'mode=ro'}"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            database.execute("BEGIN")
            database.set_authorizer(authorise)
            yield database
    except (sqlite3.Error, OSError) as error:
        raise UnreadableError(f"the database cannot be read: {error}") from error


def _is_at_rest(file: Path) -> bool:
    """In WAL mode and closed. Even a read-only connection would then leave two new files beside it."""
    offset, flag = _WAL_MODE
    if Path(f"{file}-wal").exists():
        return False
    with file.open("rb") as stream:
        return stream.read(offset + 1).endswith(flag)
