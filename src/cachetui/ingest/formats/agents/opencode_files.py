"""The `storage` folder of older versions of OpenCode, which has a file for each session, message and part."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from cachetui.errors import MALFORMED, LeftOut
from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.formats.agents.opencode import as_exported, label_of
from cachetui.ingest.formats.agents.opencode_calls import Calls
from cachetui.ingest.formats.agents.opencode_messages import MESSAGE, SESSION, Message, Session
from cachetui.ingest.formats.reader import Label, Reader


class OpenCodeFile(Reader):
    """One message, at `message/SESSION/ID.json`. Ids sort by time. Its parts are not read."""

    self_contained = False
    mentions = ("sessionID",)

    @staticmethod
    def recognises(record: Json) -> bool:
        return "sessionID" in record and "role" in record and "time" in record

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        message, file = MESSAGE.decode(as_exported(data, b"")), Path(self.path).absolute()
        if message.info.has_failed:
            return self.leave_out(line, LeftOut.NO_TOKENS)
        if message.info.role != "assistant":
            return None
        calls = Calls(_session_of(file) or Session(message.info.sessionID))
        for earlier in reversed(list(_back_to_a_call(file))):
            calls.add(earlier, 0, 0, 0)
        return calls.add(message, line, offset, len(data))

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        session = _session_of(Path(getattr(stream, "name", "")).absolute())
        return label_of(session.title, session.directory) if session else Label()


def _session_of(file: Path) -> Session | None:
    with suppress(OSError, *MALFORMED):
        for project in (file.parent.parent.parent / "session").iterdir():
            if (stored := project / f"{file.parent.name}.json").is_file():
                return decode(SESSION, stored.read_bytes())
    return None


def _back_to_a_call(file: Path) -> Iterator[Message]:
    """The messages before this one, newest first. A damaged one is reported where it is read for itself."""
    for name in sorted((each.name for each in file.parent.glob("msg_*.json") if each.name < file.name), reverse=True):
        with suppress(OSError, *MALFORMED):
            earlier = decode(MESSAGE, as_exported(file.with_name(name).read_bytes(), b""))
            yield earlier
            if any(earlier.info.tokens.bill) and not earlier.info.is_compaction:
                return
