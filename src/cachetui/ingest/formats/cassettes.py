"""What tests record of their HTTP calls: vcrpy, also as pydantic-ai writes it, go-vcr, Ruby's VCR and rig."""

import base64
from datetime import UTC

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import UnreadableError
from cachetui.ingest.compression import as_text
from cachetui.ingest.exchange import ABSENT, Exchange, Json, http_status
from cachetui.ingest.formats.captures import may_call_a_model, request_in
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.gaps import Gap, Part
from cachetui.ingest.tags import tags_among

_PARSED = Gap(Part.KEY_ORDER | Part.UNICODE, "the cassette keeps parsed bodies", "record with vcrpy's own serializer")
_SORTED = Gap(Part.KEY_ORDER, "rig sorts the keys in its cassettes")
_SETTING = "anthropic-beta"  # the one header of a request that is read, since a cache can depend on it


class _Body(Struct, gc=False):
    string: str | None = None
    base64_string: str | None = None


class _Message(Struct, gc=False):
    body: _Body | str | None = None
    content: str | None = None  # older vcrpy, with httpx
    parsed_body: Raw = ABSENT
    headers: dict[str, Json] | None = None

    @property
    def text(self) -> str:
        if self.parsed_body is not ABSENT:
            return bytes(self.parsed_body).decode()
        if not isinstance(self.body, _Body):
            return self.body or self.content or ""
        return self.body.string or as_text(base64.b64decode(self.body.base64_string or ""))

    @property
    def named_headers(self) -> dict[str, Json]:
        headers = (self.headers or {}).items()
        return {name.lower(): ",".join(map(str, each)) if isinstance(each, list) else each for name, each in headers}


class _Request(_Message, gc=False):
    method: str = "POST"
    uri: str = ""
    url: str = ""
    path: str = ""


class _Response(_Message, gc=False):
    status: Json = None
    code: Json = None
    status_code: Json = None


class _Interaction(Struct, gc=False):
    request: _Request | None = None
    response: _Response | None = None
    recorded_at: Json = None
    when: _Request | None = None  # rig
    then: _Response | None = None


_INTERACTION = msgspec.json.Decoder(_Interaction)


class Vcr(Reader):
    has_own_cache = True
    syntaxes = ("yaml",)  # and JSON documents, but never lines, where other logs look the same
    listed_under = "interactions"
    mentions = ("interactions",)
    zone = UTC

    @staticmethod
    def recognises(record: Json) -> bool:
        request = record.get("request")
        return isinstance(request, dict) and "method" in request

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        entry = _INTERACTION.decode(data)
        request, response = entry.request or entry.when, entry.response or entry.then or _Response()
        if request is None:
            raise UnreadableError("holds no request")
        url = request.uri or request.url or request.path
        if not may_call_a_model(request.method, url):
            return self.leave_out(line)
        sent, answer, headers = request.text, response.text, response.named_headers
        if not sent:
            raise UnreadableError("the cassette was recorded without the request's body")
        if (body := request_in(sent, url, answer)) is None:
            return self.leave_out(line)
        if headers.get("content-encoding") == "br" and "\ufffd" in answer:
            self.warn(line, "its response is packed with Brotli; record with decode_compressed_response=True")
        exchange = Exchange(line, offset, len(data), body, answer, url, response_headers=headers)
        exchange.headers = {name: value for name, value in request.named_headers.items() if name == _SETTING}
        status = response.status.get("code") if isinstance(response.status, dict) else response.status
        exchange.status = http_status(response.code or response.status_code or status)
        exchange.started = self.time(entry.recorded_at or headers.get("date"), line)
        exchange.gap = _SORTED if entry.when else None if request.parsed_body is ABSENT else _PARSED
        exchange.tags = tags_among({"user": body.end_user})
        return exchange


class RubyVcr(Vcr):
    listed_under = "http_interactions"
    mentions = ("http_interactions",)


class Rig(Vcr):
    listed_under = ""
    mentions = ("when",)

    @staticmethod
    def recognises(record: Json) -> bool:
        return isinstance(record.get("when"), dict) and "path" in record["when"] and "then" in record


CASSETTES: list[type[Reader]] = [Vcr, RubyVcr, Rig]
