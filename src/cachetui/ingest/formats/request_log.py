"""One call a line: the exchange log, its home-made variations, claude-trace, claude-tap and the results of batches."""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec

from cachetui.errors import UnreadableError
from cachetui.ingest.decoding import decode, seconds
from cachetui.ingest.exchange import MODEL_CALL, UNANSWERED, Exchange, Json, http_status, is_billed, is_completion
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.repeats import WORTH_SKIPPING, Repeats
from cachetui.ingest.tags import Request, Tags, may_be_a_tag, tags_among

REQUEST_KEYS = ("request", "req", "request_body", "body")
_ONLY_IN_REQUESTS = {"model", "modelId", "anthropic_version", "inferenceConfig", "contents", "max_tokens", "system"}
_NAMES_A_MODEL = re.compile(rb'"model(?:Version|_version|Id)?\\*":')


class Record(Request, gc=False):
    """A line, the wrapper around its request, or the request itself: logs nest these in every way."""

    request: "Record | str | None" = None
    req: "Record | str | None" = None
    request_body: "Record | str | None" = None
    body: "Record | str | None" = None
    modelInput: "Record | str | None" = None  # a Bedrock batch
    modelOutput: Json = None
    response: Json = None
    resp: Json = None
    response_body: Json = None
    usage: Json = None
    timestamp: Json = None
    ts: Json = None
    time: Json = None
    started_at: Json = None
    start_time: Json = None
    created_at: Json = None
    duration_ms: Json = None
    first_byte_ms: Json = None
    url: str | None = None
    path: Json = None
    upstream_base_url: str | None = None
    headers: Json = None
    response_headers: Json = None
    status: Json = None
    status_code: Json = None
    logged_at: Json = None  # claude-trace
    cachetui: Json = None
    call_site: Json = None
    usageMetadata: Json = None
    usage_metadata: Json = None
    # The results of batches.
    custom_id: Json = None  # Anthropic and OpenAI
    key: Json = None  # Gemini
    recordId: Json = None  # Bedrock
    processed_time: Json = None  # Vertex
    result: Json = None
    error: Json = None

    @property
    def inner(self) -> "Record | None":
        inner = self.request or self.req or self.request_body or self.body or self.modelInput
        if isinstance(inner, str):
            return decode(RECORD, inner) if inner.lstrip().startswith("{") else None
        return inner

    @property
    def moment(self) -> Json:
        return self.timestamp or self.ts or self.time or self.started_at or self.start_time or self.created_at

    @property
    def is_of_a_batch(self) -> bool:
        """No platform gives a result a start time, so a line with one only uses the same names."""
        if self.moment:
            return False
        from_gemini = self.key and isinstance(self.response, dict) and "candidates" in self.response
        return bool(self.custom_id or self.recordId or self.processed_time or from_gemini)

    @property
    def answer(self) -> Json:
        if answer := self.response or self.resp or self.response_body or self.modelOutput:
            return answer
        if self.custom_id and isinstance(result := self.result, dict):
            return result.get("message") or {"error": {"type": result.get("type")}}
        return {"error": self.error} if self.error and self.is_of_a_batch else None


class _Untagged(Record, gc=False, forbid_unknown_fields=True):
    """A line with nothing beside its call."""


RECORD = msgspec.json.Decoder(Record)
_UNTAGGED = msgspec.json.Decoder(_Untagged)
_FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_OF_A_RECORD = frozenset(Record.__struct_fields__)
_GROUPS_OF_TAGS = ("tags", "labels")
_LONGEST_FIELD = 2**12  # bytes


class RequestLog(Reader):
    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._repeats = Repeats()
        self._has_other_fields = False  # once a line has, each is looked through for tags
        self._other_fields: dict[str, Json] = {}  # of the latest line

    @staticmethod
    def recognises(record: Json) -> bool:
        if not isinstance(record, dict):
            return False
        data = msgspec.json.encode(record)
        line = RECORD.decode(data)
        if line.has_prompt:
            return not _ONLY_IN_REQUESTS.isdisjoint(record)  # a training set has messages too
        wrapper, request = _request_in(line)
        if request is not None or is_completion(wrapper.url or line.url or "", wrapper):
            return True
        names_its_model = _NAMES_A_MODEL.search(data) or MODEL_CALL.search(line.url or "")
        return bool(names_its_model) and is_billed(_response_in(line, data))

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        record, wrapper, request = self._decode(data, offset)
        url = wrapper.url or record.url or (wrapper.path if isinstance(wrapper.path, str) else "")
        if request or is_completion(url, wrapper):
            request = request or wrapper
            response = {"usage": record.usage} if record.usage and not is_billed(record.answer) else record.answer
        else:
            request, response = wrapper, _response_in(record, data)  # the wrapper may still name the model
            if url and not (MODEL_CALL.search(url) and is_billed(response)):
                return self.leave_out(line)
            if not (is_billed(response) or (response and record.is_of_a_batch)):
                raise UnreadableError("holds no request and no usage")
        exchange = Exchange(line, offset, len(data), request, url=(record.upstream_base_url or "") + url)
        if isinstance(headers := wrapper.headers or record.headers, dict):
            exchange.headers = headers
        if isinstance(record.response_headers, dict):
            exchange.response_headers = record.response_headers
            exchange.request_id = record.response_headers.get("request-id")
        exchange.started = self.time(record.moment or wrapper.moment, line)
        exchange.duration, exchange.first_byte = seconds(record.duration_ms), seconds(record.first_byte_ms)
        if record.upstream_base_url is not None and exchange.started and exchange.duration:
            exchange.started -= exchange.duration  # claude-tap stamps the end
        if isinstance(record.call_site, str):
            exchange.call_site = record.call_site
        exchange.tags = self._tags(record, request)
        if record.is_of_a_batch:
            exchange.service_tier = "batch"
        response = response or (UNANSWERED if record.logged_at or record.cachetui else None)
        self.add_response(exchange, response, record.status or record.status_code)
        return exchange

    def _decode(self, data: bytes, offset: int) -> tuple[Record, Record, Record | None]:
        if offset and len(data) > WORTH_SKIPPING:  # a line that is reread alone has no offset
            with suppress(msgspec.DecodeError):
                record = self._record(self._repeats.shorten(data))
                wrapper, request = _request_in(record)
                if self._repeats.restore(request):
                    return record, wrapper, request
        record = self._record(data)
        return record, *_request_in(record)

    def _record(self, data: bytes) -> Record:
        if not self._has_other_fields:
            with suppress(msgspec.ValidationError):
                return _UNTAGGED.decode(data)
        record, self._has_other_fields = RECORD.decode(data), True
        self._other_fields = other_fields(_FIELDS.decode(data))
        return record

    def _tags(self, record: Record, request: Record) -> Tags | None:
        user = request.end_user or record.user
        if not (user or record.metadata or self._other_fields):
            return None
        beside = record.metadata if record is not request and isinstance(record.metadata, dict) else {}
        return tags_among(beside | self._other_fields | ({"user": user} if user else {}))

    def add_response(self, exchange: Exchange, response: Json, status: Json) -> None:
        if isinstance(response, dict) and ("body" in response or "body_raw" in response or "status_code" in response):
            status = response.get("status_code") or response.get("status") or status
            if exchange.started and (answered := self.time(response.get("timestamp"), exchange.line)):
                exchange.first_byte = max(0, answered - exchange.started)
            if isinstance(headers := response.get("headers"), dict):
                exchange.response_headers = headers
            response = response.get("body") or response.get("body_raw")
        exchange.response = response
        exchange.status = http_status(status)


def other_fields(line: dict[str, msgspec.Raw]) -> dict[str, Json]:
    """Those that may be tags."""
    found: dict[str, Json] = {}
    for name in line.keys() - _OF_A_RECORD:
        if may_be_a_tag(name) and len(line[name]) < _LONGEST_FIELD:
            with suppress(msgspec.ValidationError):  # a number out of range
                found[name] = msgspec.json.decode(line[name])
    groups = [group for name in _GROUPS_OF_TAGS if isinstance(group := found.get(name), dict)]
    return {name: value for fields in (*groups, found) for name, value in fields.items()}


def _request_in(record: Record) -> tuple[Record, Record | None]:
    """The request, and the object around it, which holds the URL and headers."""
    wrapper = record
    request: Record | None = record.inner or record
    while request is not None and not request.has_prompt:
        wrapper, request = request, request.inner
    return wrapper, request


def _response_in(record: Record, data: bytes) -> Json:
    """Of a line with no request, which may itself be the response."""
    is_bare = record.usage or record.usageMetadata or record.usage_metadata
    return msgspec.json.decode(data) if is_bare and not is_billed(record.answer) else record.answer
