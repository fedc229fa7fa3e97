"""Langfuse's observations: its exports, and the replies of its API."""

from datetime import UTC

import msgspec
from msgspec import Raw

from cachetui.ingest.exchange import ABSENT, Exchange, Json
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.traces.content import Attributes, first
from cachetui.ingest.formats.traces.emitters.langfuse import StoredByLangfuse
from cachetui.ingest.formats.traces.record import Record

# The columns that hold what a span of Langfuse's own SDK has as attributes. The API names them in camel case.
_ATTRIBUTES = {
    "langfuse.observation.input": ("input",),
    "langfuse.observation.output": ("output",),
    "langfuse.observation.model.name": ("provided_model_name", "providedModelName", "model"),
    "langfuse.observation.model.parameters": ("model_parameters", "modelParameters"),
    "langfuse.observation.usage_details": ("usage_details", "usageDetails", "usage"),
    "langfuse.observation.prompt.name": ("prompt_name", "promptName"),
    "langfuse.observation.prompt.version": ("prompt_version", "promptVersion"),
    "langfuse.trace.name": ("trace_name", "traceName"),
    "langfuse.environment": ("environment",),
    "langfuse.release": ("release",),
    "langfuse.version": ("version",),
    "user.id": ("user_id", "userId"),
    "session.id": ("session_id", "sessionId"),
}
_OWN_COLUMNS = {"usage_details", "usageDetails", "parent_observation_id", "parentObservationId"}
_EMPTY = ("", "null", "{}", "\\N")  # the last is a null in ClickHouse's CSV
_ROW = msgspec.json.Decoder(dict[str, Raw])
_ROWS = msgspec.json.Decoder(list[dict[str, Raw]] | None)
_TEXT = msgspec.json.Decoder(str)
_EMITTER = StoredByLangfuse()


class Langfuse(Reader):
    shares_lines = True  # a whole trace lists its observations
    zone = UTC
    syntaxes = ("json", "csv")
    listed_under = "data"
    mentions = ("traceId", "trace_id")

    @staticmethod
    def recognises(record: Json) -> bool:
        if isinstance(listed := record.get("observations"), list):
            return any(isinstance(each, dict) and Langfuse.recognises(each) for each in listed)
        is_timed = {"start_time", "trace_id"} <= record.keys() or {"startTime", "traceId"} <= record.keys()
        return is_timed and "type" in record and not _OWN_COLUMNS.isdisjoint(record)

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | list[Exchange] | None:
        outer, exchanges = _ROW.decode(data), []
        inherited = {key: outer[key] for key in ("userId", "sessionId", "release") if key in outer}
        for part, raw in enumerate(_ROWS.decode(outer.get("observations", ABSENT)) or [outer]):
            row = {key: text for key, value in (inherited | raw).items() if (text := _text(value)) not in _EMPTY}
            attributes = {name: value for name, keys in _ATTRIBUTES.items() if (value := first(row, keys))}
            if row.get("type", "").strip().upper() == "GENERATION" and _EMITTER.is_a_call(attributes):
                exchanges.append(Exchange(line, offset, len(data), part=part))
                _EMITTER.fill(exchanges[-1], self._record(row, attributes, line))
        return exchanges or self.leave_out(line)

    def _record(self, row: dict[str, str], attributes: Attributes, line: int) -> Record:
        started = self.time(first(row, ("start_time", "startTime")), line)
        ended = self.time(first(row, ("end_time", "endTime")), line)
        return Record(
            attributes,
            row.get("name", ""),
            row.get("name", ""),  # all that tells one library's observations from another's
            {},
            first(row, ("trace_id", "traceId")) or "",
            row.get("id", ""),
            first(row, ("parent_observation_id", "parentObservationId")) or "",
            started,
            ended - started if started and ended and ended > started else None,
            failed=row.get("level") == "ERROR",
        )


def _text(value: Raw) -> str:
    """One export has an object where another has its JSON as a string."""
    data = bytes(value)
    return _TEXT.decode(data) if data.startswith(b'"') else data.decode()
