"""OpenTelemetry's OTLP JSON: batches of spans, or of log records."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

import msgspec
from msgspec import Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.traces.content import Attributes
from cachetui.ingest.formats.traces.emitters import emitter_of
from cachetui.ingest.formats.traces.record import Record
from cachetui.ingest.formats.traces.values import PLAIN, Attribute
from cachetui.ingest.times import LAST_SECOND

T = TypeVar("T")

_LAST_NANOSECOND = LAST_SECOND * 1e9
_ERROR = (2, "STATUS_CODE_ERROR")
# Long, and wanted only of a call. They stay undecoded for `json_in`.
_PROMPTS = {
    "gen_ai.tool.definitions",
    "gen_ai.system_instructions",
    "gen_ai.input.messages",
    "input.value",
    "ai.prompt",
    "ai.prompt.tools",
    "ai.prompt.messages",
    "langfuse.observation.input",
}
_SERVICE_TAGS = {
    "service.name": "service",
    "service.version": "version",
    "deployment.environment": "environment",
    "deployment.environment.name": "environment",
}

_Time = str | int | float | None  # any field may be null, in place of its default


class _Status(Struct, gc=False):
    code: Json = None


class _Span(Struct, gc=False):
    """Or a log record."""

    name: str | None = None
    traceId: str | None = None
    spanId: str | None = None
    parentSpanId: str | None = None
    startTimeUnixNano: _Time = None
    endTimeUnixNano: _Time = None
    timeUnixNano: _Time = None
    observedTimeUnixNano: _Time = None
    attributes: list[Attribute] | None = None
    droppedAttributesCount: Json = 0
    status: _Status | None = None


class _Named(Struct, gc=False):
    name: str | None = None
    attributes: list[Attribute] | None = None


class _Scope(Struct, gc=False):
    scope: _Named | None = None
    spans: list[_Span] | None = None
    logRecords: list[_Span] | None = None


class _Resource(Struct, gc=False):
    resource: _Named | None = None
    scopeSpans: list[_Scope] | None = None
    scopeLogs: list[_Scope] | None = None


class _Batch(Struct, gc=False):
    resourceSpans: list[_Resource] | None = None
    resourceLogs: list[_Resource] | None = None


_Placed = tuple[_Span, str, dict[str, str]]  # with the name of its scope, and the tags of its service
_BATCH = msgspec.json.Decoder(_Batch)


class Otlp(Reader):
    shares_lines = True
    mentions = ("resourceSpans", "resourceLogs")
    _reread: list[_Placed] | None = None

    @staticmethod
    def recognises(record: Json) -> bool:
        return any(isinstance(record.get(key), list) for key in Otlp.mentions)

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | list[Exchange] | None:
        exchanges = []
        for part, (span, scope, tags) in self._wanted_of(data):
            try:
                attributes = _attributes(span.attributes)
                if emitter := emitter_of(attributes, scope):
                    exchange = Exchange(line, offset, len(data), part=part)
                    emitter.fill(exchange, _record(span, attributes, scope, tags))
                    exchanges.append(exchange)
            except MALFORMED:
                self.warn(line, f"span {part + 1} has an attribute of a type or value that its name does not allow")
        return exchanges or self.leave_out(line)

    def _wanted_of(self, data: bytes) -> Iterable[tuple[int, _Placed]]:
        if self.wanted is None:
            return enumerate(_spans(_BATCH.decode(data)))
        if self._reread is None:  # this reader is kept for this line
            self._reread = list(_spans(_BATCH.decode(data)))
        return enumerate(self._reread[self.wanted : self.wanted + 1], self.wanted)


def _record(span: _Span, attributes: Attributes, scope: str, tags: dict[str, str]) -> Record:
    start = int(span.startTimeUnixNano or span.timeUnixNano or span.observedTimeUnixNano or 0)
    end = int(span.endTimeUnixNano or 0)
    is_timed = 0 < start < _LAST_NANOSECOND
    return Record(
        attributes,
        span.name or "",
        scope,
        tags,
        span.traceId or "",
        span.spanId or "",
        span.parentSpanId or "",
        start / 1e9 if is_timed else None,
        (end - start) / 1e9 if is_timed and start < end < _LAST_NANOSECOND else None,
        span.status is not None and span.status.code in _ERROR,
        bool(span.droppedAttributesCount),
    )


def _spans(batch: _Batch) -> Iterator[_Placed]:
    for each in _both(batch.resourceSpans, batch.resourceLogs):
        service = _attributes(each.resource.attributes) if each.resource else {}
        tags = {tag: str(service[key]) for key, tag in _SERVICE_TAGS.items() if key in service}
        for scope in _both(each.scopeSpans, each.scopeLogs):
            name = (scope.scope and scope.scope.name) or ""
            for span in _both(scope.spans, scope.logRecords):
                yield span, name, tags


def _both(of_spans: list[T] | None, of_logs: list[T] | None) -> list[T]:
    return (of_spans or []) + (of_logs or [])


def _attributes(attributes: list[Attribute] | None) -> Attributes:
    return {each.key: each.value if each.key in _PROMPTS else PLAIN[bytes(each.value)] for each in attributes or ()}
