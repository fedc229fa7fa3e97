"""The shapes that a line of a request log can have."""

from contextlib import suppress

import msgspec

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Json, is_billed
from cachetui.ingest.tags import Request, may_be_a_tag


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
UNTAGGED = msgspec.json.Decoder(_Untagged)
FIELDS = msgspec.json.Decoder(dict[str, msgspec.Raw])  # leaves a request's history unparsed
_OF_A_RECORD = frozenset(Record.__struct_fields__)
_GROUPS_OF_TAGS = ("tags", "labels")
_LONGEST_FIELD = 2**12  # bytes


def other_fields(line: dict[str, msgspec.Raw]) -> dict[str, Json]:
    """Those that may be tags."""
    found: dict[str, Json] = {}
    for name in line.keys() - _OF_A_RECORD:
        if may_be_a_tag(name) and len(line[name]) < _LONGEST_FIELD:
            with suppress(msgspec.ValidationError):  # a number out of range
                found[name] = msgspec.json.decode(line[name])
    groups = [group for name in _GROUPS_OF_TAGS if isinstance(group := found.get(name), dict)]
    return {name: value for fields in (*groups, found) for name, value in fields.items()}


def request_in(record: Record) -> tuple[Record, Record | None]:
    """The request, and the object around it, which holds the URL and headers."""
    wrapper = record
    request: Record | None = record.inner or record
    while request is not None and not request.has_prompt:
        wrapper, request = request, request.inner
    return wrapper, request


def response_in(record: Record, data: bytes) -> Json:
    """Of a line with no request, which may itself be the response."""
    is_bare = record.usage or record.usageMetadata or record.usage_metadata
    return msgspec.json.decode(data) if is_bare and not is_billed(record.answer) else record.answer
