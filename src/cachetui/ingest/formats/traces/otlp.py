"""OpenTelemetry's OTLP JSON: batches of spans, or of log records."""

from collections.abc import Iterator
from functools import lru_cache

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.traces.content import Attributes
from cachetui.ingest.formats.traces.emitters import emitter_of
from cachetui.ingest.formats.traces.record import Record

_ERROR = (2, "STATUS_CODE_ERROR")
_SERVICE_TAGS = {
    "service.name": "service",
    "service.version": "version",
    "deployment.environment": "environment",
    "deployment.environment.name": "environment",
}


class _Values(Struct, gc=False):
    values: list[Raw] = []


class _Value(Struct, gc=False):
    stringValue: Json = None
    intValue: Json = None
    doubleValue: Json = None
    boolValue: Json = None
    bytesValue: Json = None
    arrayValue: _Values | None = None
    kvlistValue: _Values | None = None


class _Attribute(Struct, gc=False):
    key: str = ""
    value: _Value = msgspec.field(default_factory=_Value)


class _Status(Struct, gc=False):
    code: Json = None


class _Span(Struct, gc=False):
    """Or a log record."""

    name: str = ""
    traceId: str = ""
    spanId: str = ""
    parentSpanId: str | None = None
    startTimeUnixNano: str | int | float = 0
    endTimeUnixNano: str | int | float = 0
    timeUnixNano: str | int | float = 0
    observedTimeUnixNano: str | int | float = 0
    attributes: list[_Attribute] = []
    droppedAttributesCount: Json = 0
    status: _Status | None = None


class _Named(Struct, gc=False):
    name: str = ""
    attributes: list[_Attribute] = []


class _Scope(Struct, gc=False):
    scope: _Named | None = None
    spans: list[_Span] = []
    logRecords: list[_Span] = []


class _Resource(Struct, gc=False):
    resource: _Named | None = None
    scopeSpans: list[_Scope] = []
    scopeLogs: list[_Scope] = []


class _Batch(Struct, gc=False):
    resourceSpans: list[_Resource] = []
    resourceLogs: list[_Resource] = []


_BATCH = msgspec.json.Decoder(_Batch)
_VALUE = msgspec.json.Decoder(_Value)
_ATTRIBUTE = msgspec.json.Decoder(_Attribute)


class Otlp(Reader):
    shares_lines = True
    mentions = ("resourceSpans", "resourceLogs")

    @staticmethod
    def recognises(record: Json) -> bool:
        return any(isinstance(record.get(key), list) for key in Otlp.mentions)

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | list[Exchange] | None:
        exchanges = []
        for part, (span, scope, tags) in enumerate(_spans(_BATCH.decode(data))):
            try:
                attributes = _attributes(span.attributes)
                if emitter := emitter_of(attributes, scope):
                    exchange = Exchange(line, offset, len(data), part=part)
                    emitter.fill(exchange, self._record(span, attributes, scope, tags, line))
                    exchanges.append(exchange)
            except MALFORMED:
                self.warn(line, f"span {part + 1} has an attribute of a type or value that its name does not allow")
        return exchanges or self.leave_out(line)

    def _record(self, span: _Span, attributes: Attributes, scope: str, tags: dict[str, str], line: int) -> Record:
        started = self.time(int(span.startTimeUnixNano or span.timeUnixNano or span.observedTimeUnixNano), line)
        duration = (int(span.endTimeUnixNano) - int(span.startTimeUnixNano)) / 1e9
        return Record(
            attributes,
            span.name,
            scope,
            tags,
            span.traceId,
            span.spanId,
            span.parentSpanId or "",
            started or None,
            duration if started and 0 < duration < started / 2 else None,
            span.status is not None and span.status.code in _ERROR,
            bool(span.droppedAttributesCount),
        )


def _spans(batch: _Batch) -> Iterator[tuple[_Span, str, dict[str, str]]]:
    for each in batch.resourceSpans + batch.resourceLogs:
        named = each.resource.attributes if each.resource else []
        tags = {_SERVICE_TAGS[one.key]: str(one.value.stringValue) for one in named if one.key in _SERVICE_TAGS}
        for scope in each.scopeSpans + each.scopeLogs:
            name = scope.scope.name if scope.scope else ""
            for span in scope.spans + scope.logRecords:
                yield span, name, tags


def _attributes(attributes: list[_Attribute]) -> Attributes:
    """An array or an object becomes JSON text, as most libraries write one anyway."""
    return {each.key: each.value.stringValue or each.value.intValue or _other(each.value) for each in attributes}


def _other(value: _Value) -> Json:
    if value.arrayValue or value.kvlistValue:
        return _as_json(value).decode()
    return _scalar(value)


def _scalar(value: _Value) -> Json:
    for scalar in (value.stringValue, value.intValue, value.doubleValue, value.boolValue):
        if scalar is not None:
            return scalar
    return value.bytesValue


def _as_json(value: _Value) -> bytes:
    if value.arrayValue:
        return b"[%b]" % b",".join([_element(bytes(each)) for each in value.arrayValue.values])
    if value.kvlistValue:
        members = map(_ATTRIBUTE.decode, value.kvlistValue.values)
        return b"{%b}" % b",".join([msgspec.json.encode(each.key) + b":" + _as_json(each.value) for each in members])
    return msgspec.json.encode(int(value.intValue) if isinstance(value.intValue, str) else _scalar(value))


@lru_cache(maxsize=2048)  # each call repeats the messages of the one before
def _element(data: bytes) -> bytes:
    return _as_json(_VALUE.decode(data))
