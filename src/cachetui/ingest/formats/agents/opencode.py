"""OpenCode and Kilo: the database, an export of one session, and the files of older versions. They hold no requests."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, BinaryIO

from cachetui.errors import MALFORMED, LeftOut
from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.formats.agents.opencode_calls import Calls
from cachetui.ingest.formats.agents.opencode_messages import EXPORT, MESSAGE, Session, Times
from cachetui.ingest.formats.reader import DatabaseReader, Label, Reader
from cachetui.ingest.pieces import Part

if TYPE_CHECKING:
    from sqlite3 import Connection

# A message is written to until its reply ends, so a change to a session shows in its newest ones.
_SESSIONS = """
    SELECT id, parent_id, time_created, (
        SELECT group_concat(rowid || ':' || time_updated) FROM (
            SELECT rowid, time_updated FROM message WHERE session_id = s.id ORDER BY time_created DESC LIMIT 8
        )
    ) FROM session s WHERE rowid % :of = :number ORDER BY time_created
"""
# Each message as an export has it.
_MESSAGES = """
    SELECT rowid, CAST(data AS BLOB), (
        SELECT CAST(group_concat(data) AS BLOB) FROM (SELECT data FROM part WHERE message_id = m.id ORDER BY id)
    ) FROM message m WHERE {} ORDER BY time_created, id
"""


class OpenCodeExport(Reader):
    independent_lines = False
    listed_under = "messages"

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._calls = Calls(Session(path))

    @staticmethod
    def recognises(record: Json) -> bool:
        info = record.get("info")
        if not isinstance(info, dict):
            return False
        return "sessionID" in info if "parts" in record else "messages" in record and "projectID" in info

    def begin(self, header: bytes) -> None:
        self._calls = Calls(decode(EXPORT, header).info)

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        message = MESSAGE.decode(data)
        exchange = self._calls.add(message, line, offset, len(data))
        return self.leave_out(line, LeftOut.NO_TOKENS) if not exchange and message.info.has_failed else exchange

    @staticmethod
    def parts(record: bytes) -> list[Part]:
        return MESSAGE.decode(record).parts

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        with suppress(*MALFORMED):
            session = decode(EXPORT, stream.read().removeprefix(codecs.BOM_UTF8)).info
            return label_of(session.title, session.directory)
        return Label()


class OpenCodeDatabase(DatabaseReader):
    """A session that has changed is gone through again, since an undo deletes messages and a pruning edits them."""

    tables = frozenset({"session", "message", "part"})  # others hold credentials
    parts = staticmethod(OpenCodeExport.parts)

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._calls = Calls(Session(path))

    def rows(self, database: "Connection", only: int | None = None) -> Iterator[tuple[int, bytes]]:
        if only is not None:
            yield from _messages(database, "rowid = ?", only)
            return
        for session, parent, created, version in database.execute(_SESSIONS, self.share._asdict()).fetchall():
            if self.seen.get(str(session)) != version:
                self._calls = Calls(Session(str(session), parent and str(parent), time=Times(float(created or 0))))
                yield from _messages(database, "session_id = ?", session)
                self.seen[str(session)] = version

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        message = MESSAGE.decode(data)
        exchange = self._calls.add(message, line, offset, len(data))
        if not exchange and message.info.has_failed and line not in self.seen:
            self.seen[line] = None
            self.leave_out(line, LeftOut.NO_TOKENS)
        return exchange

    @staticmethod
    def label_in(database: "Connection", session: str) -> Label:
        row = database.execute("SELECT title, directory FROM session WHERE id = ?", (session,)).fetchone()
        return label_of(*map(str, row)) if row else Label()


def label_of(title: str, directory: str) -> Label:
    return Label(title, PureWindowsPath(directory).name)


def as_exported(info: bytes, parts: bytes) -> bytes:
    return b'{"info":%b,"parts":[%b]}' % (info, parts)


def _messages(database: "Connection", condition: str, value: str | int) -> Iterator[tuple[int, bytes]]:
    for number, info, parts in database.execute(_MESSAGES.format(condition), (value,)):
        yield number, as_exported(info or b"null", parts or b"")
