"""Keeps what was read from unchanged files, so that reopening is quick. It holds no prompt text.

Any failure of the index only costs time: it may be deleted, locked by another process, or read-only.
"""

import os
import sqlite3
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import msgspec
from xxhash import xxh3_64_hexdigest

from cachetui.locations import cache_folder

MAX_SIZE = 2**29
_SETTLED = 2  # seconds; a file changed more recently could change again without its times showing it
_PARTS = msgspec.msgpack.Decoder(list[bytes])


class Index:
    def __init__(self) -> None:
        self._path = cache_folder() / "index.sqlite"
        self._code = _code_stamp()
        self._pending: list[tuple[str, str, bytes, int, float]] = []
        self._database: sqlite3.Connection | None = None

    def stamp(self, status: os.stat_result) -> str | None:
        """Differs after any change to the file. None if the file is too fresh to vouch for."""
        if abs(time.time() - max(status.st_ctime, status.st_mtime)) < _SETTLED:
            return None
        return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"

    def get(self, name: str, stamp: str) -> list[bytes] | None:
        with suppress(sqlite3.Error, OSError, ValueError):
            query = "SELECT parts, stamp FROM entries WHERE name = ?"
            row = self._connect().execute(query, (_hashed(name),)).fetchone()
            if row and row[1] == self._seal(stamp, row[0]):
                return _PARTS.decode(row[0])
        return None

    def put(self, name: str, stamp: str, parts: list[bytes]) -> None:
        """Takes the parts over, and empties the list."""
        if sum(map(len, parts)) < MAX_SIZE // 2:
            packed = msgspec.msgpack.encode(parts)
            self._pending.append((_hashed(name), self._seal(stamp, packed), packed, len(packed), time.time()))
        parts.clear()

    def save(self) -> None:
        pending, self._pending = self._pending, []
        try:
            if pending:
                with self._connect() as database:
                    database.executemany(
                        "REPLACE INTO entries (name, stamp, parts, size, saved) VALUES (?,?,?,?,?)", pending
                    )
                    database.execute(_EVICT, (MAX_SIZE,))
        except (sqlite3.OperationalError, OSError):
            pass
        except sqlite3.DatabaseError:  # damaged: the next run starts a new one
            self.close()
            with suppress(OSError):
                self._path.unlink()
        self.close()

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _seal(self, stamp: str, packed: bytes) -> str:
        return f"{self._code}:{stamp}:{xxh3_64_hexdigest(packed)}"

    def _connect(self) -> sqlite3.Connection:
        if self._database is None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=0.5, check_same_thread=False)
            self._database.executescript(_SCHEMA)
        return self._database


_SCHEMA = """
PRAGMA page_size = 16384;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS entries (name TEXT PRIMARY KEY, stamp TEXT, size INTEGER, saved REAL, parts BLOB);
"""
_EVICT = """
DELETE FROM entries WHERE name IN (
    SELECT name FROM (SELECT name, SUM(size) OVER (ORDER BY saved DESC, name) AS kept FROM entries) WHERE kept > ?
)
"""


def _hashed(name: str) -> str:
    return xxh3_64_hexdigest(os.fsencode(name))


def _code_stamp() -> str:
    """Covers the code that reads logs, and the price tables."""
    package, prices = Path(__file__).parents[1], find_spec("genai_prices")
    folders = [package / name for name in ("ingest", "ingest/formats", "providers", "providers/dialects", "engine")]
    folders += [Path(prices.origin).parent] if prices and prices.origin else []
    files = sorted((entry for folder in folders for entry in os.scandir(folder) if entry.is_file()), key=os.fspath)
    stamps = [(entry.name, entry.stat().st_size, entry.stat().st_mtime_ns) for entry in files]
    return xxh3_64_hexdigest(repr((sys.version, stamps)).encode())
