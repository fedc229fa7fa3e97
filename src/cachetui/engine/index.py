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

from xxhash import xxh3_64_hexdigest

from cachetui.ingest.files import signature
from cachetui.locations import cache_folder

MAX_SIZE = 2**29
_SETTLED = 2  # seconds; a file changed more recently could change again without its times showing it
_MOST_PENDING = 2**21  # bytes
_EVERY_WEEK = range(1_700_000_000, 2_100_000_000, 7 * 86400)  # from 2023 to 2036


class Index:
    def __init__(self) -> None:
        self._path = cache_folder() / "index.sqlite"
        self._code = _code_stamp() + _zone_stamp()
        self._run = os.urandom(8)
        self._pending: list[tuple[str, int, bytes, str, int, float, bytes]] = []
        self._pending_size = 0
        self._writable = True
        self._database: sqlite3.Connection | None = None

    def stamp(self, status: os.stat_result, journal: tuple[int, int] | None) -> str | None:
        """Differs after any change to the file. None if the file is too fresh to vouch for."""
        changed = max(status.st_ctime, status.st_mtime, journal[1] / 1e9 if journal else 0)
        return None if abs(time.time() - changed) < _SETTLED else repr((status.st_ino, signature(status), journal))

    def get(self, name: str, stamp: str) -> list[bytes] | None:
        """All of an entry's parts, or None. A part leans on those before it, so one run must have written them all."""
        with suppress(sqlite3.Error, OSError, TypeError):
            rows = self._connect().execute(_SELECT, (_hashed(name),)).fetchall()
            sealed = all(seal == self._seal(stamp, len(rows), data) for _, seal, data in rows)
            if sealed and len({run for run, _, _ in rows}) == 1:
                return [data for _, _, data in rows]
        return None

    def put(self, name: str, stamp: str, data: bytes, part: int = 0, parts: int = 1) -> None:
        if self._writable and len(data) * parts < MAX_SIZE // 2:
            seal = self._seal(stamp, parts, data)
            self._pending.append((_hashed(name), part, self._run, seal, len(data), time.time(), data))
            self._pending_size += len(data)
            if self._pending_size > _MOST_PENDING:
                self._write()

    def save(self) -> None:
        self._write()
        self.close()

    def _write(self) -> None:
        pending, self._pending, self._pending_size = self._pending, [], 0
        try:
            if pending:
                with self._connect() as database:
                    database.executemany("DELETE FROM parts WHERE name = ?", [row[:1] for row in pending if not row[1]])
                    database.executemany("REPLACE INTO parts VALUES (?,?,?,?,?,?,?)", pending)
                    pages, free = (database.execute(f"PRAGMA {of}_count").fetchone()[0] for of in ("page", "freelist"))
                    if (pages - free) * _PAGE > MAX_SIZE:
                        database.execute(_EVICT, (MAX_SIZE * 3 // 4,))
        except (sqlite3.OperationalError, OSError):
            self._writable = False  # or each write would wait for the same lock
        except sqlite3.DatabaseError:  # damaged: the next run starts a new one
            self.close()
            with suppress(OSError):
                self._path.unlink()

    def close(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _seal(self, stamp: str, parts: int, data: bytes) -> str:
        return f"{self._code}:{stamp}:{parts}:{xxh3_64_hexdigest(data)}"

    def _connect(self) -> sqlite3.Connection:
        if self._database is None:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=0.5, check_same_thread=False)
            self._database.executescript(_SCHEMA)
        return self._database


_PAGE = 2**14
_SCHEMA = f"""
PRAGMA page_size = {_PAGE};
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS parts (
    name TEXT, part INTEGER, run BLOB, seal TEXT, size INTEGER, saved REAL, data BLOB, PRIMARY KEY (name, part)
);
"""
_SELECT = "SELECT run, seal, data FROM parts WHERE name = ? ORDER BY part"
_EVICT = """
DELETE FROM parts WHERE name IN (
    SELECT name FROM (SELECT name, SUM(size) OVER (ORDER BY saved DESC, name) AS kept FROM parts) WHERE kept > ?
)
"""


def _hashed(name: str) -> str:
    return xxh3_64_hexdigest(os.fsencode(name))


def _zone_stamp() -> str:
    """Times with no zone are read as local ones. A zone's name would not do: several share each."""
    offsets = [time.localtime(moment).tm_gmtoff for moment in _EVERY_WEEK]
    return xxh3_64_hexdigest(repr(offsets).encode())


def _code_stamp() -> str:
    """Covers the code that reads logs, and the price tables."""
    package, prices = Path(__file__).parents[1], find_spec("genai_prices")
    folders = [
        path.parent for name in ("ingest", "providers", "engine") for path in (package / name).rglob("__init__.py")
    ]
    folders += [Path(prices.origin).parent] if prices and prices.origin else []
    files = sorted((entry for folder in folders for entry in os.scandir(folder) if entry.is_file()), key=os.fspath)
    stamps = [(entry.name, entry.stat().st_size, entry.stat().st_mtime_ns) for entry in files]
    return xxh3_64_hexdigest(repr((sys.version, stamps)).encode())
