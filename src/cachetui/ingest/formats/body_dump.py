"""Claude Code's body dump: an index.jsonl that pairs request and response files."""

from datetime import UTC
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import msgspec

from cachetui.errors import UnreadableError
from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Body, Exchange, Json, Lineage
from cachetui.ingest.files import read_whole
from cachetui.ingest.formats.reader import Reader

T = TypeVar("T")


class _Entry(msgspec.Struct, gc=False):
    request_file: str | None = None
    response_file: str | None = None
    timestamp: Json = None
    session_id: str | None = None
    query_source: str | None = None
    request_id: str | None = None
    message_id: str | None = None


_ENTRY = msgspec.json.Decoder(_Entry)
_BODY = msgspec.json.Decoder(Body)
_ANY = msgspec.json.Decoder()


class BodyDump(Reader):
    self_contained = False
    zone = UTC

    @staticmethod
    def recognises(record: Json) -> bool:
        return "request_file" in record and "response_file" in record

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        entry = _ENTRY.decode(data)
        request = self._load(entry.request_file, _BODY, line)
        response = self._load(entry.response_file, _ANY, line)
        if request is None and response is None:
            return None
        source = entry.query_source or ""
        agent = source if source.startswith("agent") else ""
        return Exchange(
            line,
            offset,
            len(data),
            request,
            response or {"id": entry.message_id},
            started=self.time(entry.timestamp, line),  # the end, but the dump has nothing nearer
            request_id=entry.request_id,
            lineage=Lineage("", "", entry.session_id or "", agent),
        )

    def _load(self, name: str | None, decoder: msgspec.json.Decoder[T], line: int) -> T | None:
        # Only the last part of the name counts, so that an index cannot point outside its folder.
        path = Path(self.path).parent / PureWindowsPath(name or "").name
        try:
            if (data := read_whole(path)) is None:
                self.warn(line, "a body that it names is missing or too large")
                return None
            return decode(decoder, data)
        except ValueError as error:
            raise UnreadableError("a body that it names cannot be read as JSON") from error
