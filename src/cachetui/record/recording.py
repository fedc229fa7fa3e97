"""One call on its way into the log."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx2
import msgspec
import orjson
from msgspec import Raw

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Json
from cachetui.ingest.files import MAX_LINE
from cachetui.record import endpoints
from cachetui.record.headers import request_headers, response_headers
from cachetui.record.log import CallLog
from cachetui.record.scrubbing import public_url, secrets_of, without_known_keys, without_secrets
from cachetui.record.secret_fields import SecretFields

FORMAT = 1
_MEMBERS = msgspec.json.Decoder(dict[str, Raw])
_SHORTEST_SECRET = 12  # a shorter one, such as "dummy", would match ordinary words
_SHORTEST_IN_AN_ERROR = 6
_USAGE = re.compile(rb'"(usage|timings)"\s*:\s*\{')
_NO_USAGE = (
    'a stream came with no usage, so its cache reads are unknown. Send stream_options={"include_usage": true}. '
    "In LangChain, which stops asking once OPENAI_BASE_URL is set, that is ChatOpenAI(stream_usage=True)."
)


class _Request(NamedTuple):
    url: str
    headers: Mapping[str, str]
    body: bytes


class Recording:
    """One call, from its start until it is written. Nothing here ever raises into the recorded program."""

    def __init__(self, log: CallLog, call_site: str | None = None) -> None:
        self._chunks: list[bytes] = []
        self._log, self._call_site = log, call_site
        self._timestamp, self._started = time.time(), time.monotonic()
        self._first_byte: float | None = None
        self._request: _Request | None = None
        self._path = ""
        self._status: int | None = None
        self._headers: Mapping[str, str] = {}
        self._encoding = ""

    def sent(self, method: str, url: str, headers: Mapping[str, str], body: bytes) -> None:
        if method.upper() != "POST":
            return
        with self._never_raising():
            self._path = urlsplit(public_url(url)).path
            if not endpoints.is_logged(urlsplit(url).path):
                if endpoints.looks_like_a_model_call(self._path, body):
                    self._not_logged("cachetui does not read that API")
            elif len(body) > MAX_LINE:
                self._not_logged(f"it is over {MAX_LINE >> 20} MiB")
            else:
                self._request = _Request(url, headers, body)

    @property
    def wanted(self) -> bool:
        return self._request is not None

    def answered(self, status: int, headers: Mapping[str, str], *, still_encoded: bool) -> None:
        self._status, self._headers = status, headers
        self._encoding = headers.get("content-encoding", "") if still_encoded else ""

    def received(self, chunk: bytes) -> None:
        self._first_byte = self._first_byte or time.monotonic()
        if self.wanted:
            self._chunks.append(chunk)

    def finish(self, error: BaseException | None = None) -> None:
        request, self._request = self._request, None
        if request:
            with self._never_raising():
                response = _decompressed(b"".join(self._chunks), self._encoding)
                self._log.append(self._line(request, response, error))
                if self._path.endswith("/completions") and _ended_without_usage(response):
                    self._log.warn(_NO_USAGE)

    @contextmanager
    def _never_raising(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._log.warn(f"some calls will be missing from {self._log.folder}: {error}")
        except ValueError:
            self._not_logged("its body is not a JSON object")
        except Exception as error:
            self._not_logged(type(error).__name__)  # its message might quote the call

    def _not_logged(self, reason: str) -> None:
        self._log.warn(f"a call to {self._path} was forwarded but not logged: {reason}")

    def _line(self, request: _Request, response: bytes, error: BaseException | None) -> bytes:
        fields = SecretFields()
        body = _on_one_line(fields.remove(_members(request)))
        secrets = secrets_of(request.url, request.headers) | fields.secrets
        answer = orjson.dumps(_parsed(response) or (error and {"error": {"type": type(error).__name__}}))
        # Suspects stay in the prompt: taken out of only some calls, one would look like a break.
        suspects = {text for text in fields.suspects if text.encode() not in body}
        shortest = _SHORTEST_IN_AN_ERROR if self._status and self._status >= 400 else _SHORTEST_SECRET
        answer = without_secrets(answer, secrets | suspects, shortest)
        record = {
            "cachetui": FORMAT,
            "timestamp": datetime.fromtimestamp(self._timestamp, UTC).isoformat(timespec="milliseconds"),
            "duration_ms": round((time.monotonic() - self._started) * 1000, 1),
            "first_byte_ms": self._first_byte and round((self._first_byte - self._started) * 1000, 1),
            **({"call_site": self._call_site} if self._call_site else {}),
            "url": public_url(request.url),
            "headers": request_headers(request.headers),
            "request": orjson.Fragment(body),
            "status": self._status,
            "response_headers": response_headers(self._headers),
            "response": orjson.Fragment(answer),
        }
        line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        return without_known_keys(without_secrets(line, secrets, _SHORTEST_SECRET))


def _decompressed(body: bytes, encoding: str) -> bytes:
    """As much as there is: a stream that was left early has no end."""
    pieces: list[bytes] = []
    with suppress(httpx2.DecodingError):
        for piece in httpx2.Response(200, headers={"content-encoding": encoding}, content=[body]).iter_bytes():
            pieces.append(piece)
    return b"".join(pieces)


def _members(request: _Request) -> dict[str, Raw]:
    """Unparsed, so that each is logged as it was sent."""
    body = _decompressed(request.body, request.headers.get("content-encoding", ""))
    return decode(_MEMBERS, body.decode(errors="replace"))


def _on_one_line(members: dict[str, Raw]) -> bytes:
    return msgspec.json.encode(members).replace(b"\n", b" ").replace(b"\r", b" ")


def _parsed(response: bytes) -> Json:
    try:
        return orjson.loads(response)
    except ValueError:
        return response.decode(errors="replace")


def _ended_without_usage(stream: bytes) -> bool:
    return stream.rstrip().endswith(b"[DONE]") and not _USAGE.search(stream)
