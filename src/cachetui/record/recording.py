"""One call on its way into the log."""

import time
from collections.abc import Mapping
from datetime import UTC, datetime

import httpx2
import msgspec
import orjson

from cachetui.errors import MALFORMED
from cachetui.ingest.decoding import strict_json
from cachetui.ingest.exchange import MODEL_CALL, Json
from cachetui.record import scrubbing
from cachetui.record.log import CallLog

FORMAT = 1


class Recording:
    """One call, from its start until it is written. Nothing here ever raises into the recorded program."""

    def __init__(self, log: CallLog) -> None:
        self._chunks: list[bytes] = []
        self._log = log
        self._timestamp, self._started = time.time(), time.monotonic()
        self._first_byte: float | None = None
        self._request: tuple[str, Mapping[str, str], bytes] | None = None
        self._status: int | None = None
        self._headers: Mapping[str, str] = {}
        self._encoding = ""

    def sent(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> None:
        if method.upper() == "POST" and MODEL_CALL.search(url):
            self._request = url, headers, body

    @property
    def wanted(self) -> bool:
        return self._request is not None

    def answered(self, status: int, headers: Mapping[str, str], *, still_encoded: bool) -> None:
        self._status, self._headers = status, headers
        self._encoding = headers.get("content-encoding", "") * still_encoded

    def received(self, chunk: bytes) -> None:
        self._first_byte = self._first_byte or time.monotonic()
        if self.wanted:
            self._chunks.append(chunk)

    def finish(self, error: BaseException | None = None) -> None:
        request, self._request = self._request, None
        if request:
            try:
                self._log.append(self._line(*request, error))
            except Exception as failure:
                self._log.warn(failure)

    def _line(self, url: str, headers: Mapping[str, str], body: bytes, error: BaseException | None) -> bytes:
        record = {
            "cachetui": FORMAT,
            "timestamp": datetime.fromtimestamp(self._timestamp, UTC).isoformat(timespec="milliseconds"),
            "duration_ms": round((time.monotonic() - self._started) * 1000, 1),
            "first_byte_ms": self._first_byte and round((self._first_byte - self._started) * 1000, 1),
            "url": scrubbing.public_url(url),
            "headers": scrubbing.request_headers(headers),
            "request": orjson.Fragment(_request(_decoded(body, headers.get("content-encoding", "")))),
            "status": self._status,
            "response_headers": scrubbing.response_headers(self._headers),
            "response": self._response() or (error and {"error": {"type": type(error).__name__}}),
        }
        line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        return scrubbing.without_keys(line, scrubbing.secrets_of(url, headers))

    def _response(self) -> Json:
        body = _decoded(b"".join(self._chunks), self._encoding)
        try:
            return orjson.loads(body)
        except ValueError:
            return body.decode(errors="replace")


def _decoded(body: bytes, encoding: str) -> bytes:
    return httpx2.Response(200, headers={"content-encoding": encoding}, content=body).content if encoding else body


def _request(body: bytes) -> bytes:
    """The bytes as they were sent, so that key order is kept, but on one line."""
    try:
        msgspec.json.decode(body, type=msgspec.Raw)
    except MALFORMED:
        body = strict_json(body)
    return scrubbing.without_secret_fields(body.replace(b"\n", b" ").replace(b"\r", b" "))
