"""HTTP archives from mitmproxy and browsers."""

import base64

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import UnreadableError
from cachetui.ingest.decoding import seconds
from cachetui.ingest.exchange import ABSENT, UNANSWERED, Exchange, Json, http_status
from cachetui.ingest.formats.captures import may_call_a_model, request_in
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.memo import unescaped
from cachetui.ingest.tags import tags_among


class _Content(Struct, gc=False):
    text: Raw = ABSENT
    encoding: str | None = None


class _Header(Struct, gc=False):
    name: str
    value: Json = None


class _Request(Struct, gc=False):
    method: str
    url: str
    headers: list[_Header] | None = None
    postData: _Content | None = None


class _Response(Struct, gc=False):
    status: Json = None
    headers: list[_Header] | None = None
    content: _Content | None = None


class _Timings(Struct, gc=False):
    wait: Json = None


class _Entry(Struct, gc=False):
    request: _Request
    response: _Response | None = None
    startedDateTime: Json = None
    time: Json = None
    timings: _Timings | None = None


_ENTRY = msgspec.json.Decoder(_Entry)


class Har(Reader):
    @staticmethod
    def recognises(record: Json) -> bool:
        return isinstance(record, dict) and "startedDateTime" in record and "request" in record

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        entry = _ENTRY.decode(data)
        request, response = entry.request, entry.response or _Response()
        if not may_call_a_model(request.method, request.url):
            return self.leave_out(line)
        sent, answer = _body(request.postData), _body(response.content).decode(errors="replace")
        if not sent:
            raise UnreadableError("the HAR was saved without bodies; capture again with bodies kept, not streamed")
        if (body := request_in(sent, request.url, answer)) is None:
            return self.leave_out(line)
        return Exchange(
            line,
            offset,
            len(data),
            body,
            answer if response.status else UNANSWERED,
            url=request.url,
            headers=_by_name(request.headers),
            status=http_status(response.status),
            started=self.time(entry.startedDateTime, line),
            duration=seconds(entry.time),
            first_byte=seconds(entry.timings.wait) if entry.timings else None,
            response_headers=_by_name(response.headers),
            tags=tags_among({"user": body.end_user}),
        )


def _body(content: _Content | None) -> bytes:
    string = bytes(content.text) if content else b""
    text = unescaped(string, 1, len(string) - 1) if string.startswith(b'"') else b""
    return base64.b64decode(text) if content and content.encoding == "base64" else text


def _by_name(headers: list[_Header] | None) -> dict[str, Json]:
    return {header.name: header.value for header in headers or ()}
