"""Home-made logs with the request on one line and its response on another, joined by an id."""

from collections.abc import Callable, Iterable

import msgspec

from cachetui.ingest.exchange import Exchange, Json, is_billed
from cachetui.ingest.formats.request_lines import FIELDS, other_fields
from cachetui.ingest.formats.request_log import REQUEST_KEYS, RequestLog
from cachetui.ingest.tags import tags_among

_ID_KEYS = ("request_id", "call_id", "correlation_id", "req_id", "id", "trace_id")
_RESPONSE_KEYS = ("response", "resp", "response_body")
_KIND_KEYS = ("type", "event", "kind", "direction")
_TIME_KEYS = ("timestamp", "ts", "time")


class PairedLog(RequestLog):
    independent_lines = False

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._waiting: dict[str, Exchange] = {}
        self._unreported: dict[int, Exchange] = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        if not isinstance(record, dict) or _first(record, _ID_KEYS) is None:
            return False
        unanswered = not any(key in record for key in (*_RESPONSE_KEYS, "usage"))
        unasked = _is_response(record) and "custom_id" not in record  # after a rotation, a file may open with one
        return (unanswered or unasked) and RequestLog.recognises(record)

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        fields = FIELDS.decode(data)
        if _is_response(fields):
            alone = Exchange(line, offset, len(data), tags=tags_among(other_fields(fields)))
            return self._answer(msgspec.json.decode(data), alone)
        exchange = super().feed(data, line, offset)
        if exchange is None or exchange.response:
            return exchange
        self._waiting[_id_of(fields)] = self._unreported[line] = exchange
        return None

    def flush(self) -> Iterable[Exchange]:
        unanswered, self._unreported = self._unreported, {}
        return unanswered.values()

    def _answer(self, record: dict[str, Json], alone: Exchange) -> Exchange | None:
        """`alone` stands for the call if its request is not in this file."""
        wrapped = _first(record, (*_RESPONSE_KEYS, "body", "data"))
        response = wrapped or record
        exchange = self._waiting.pop(_id_of(record), alone)
        if exchange is alone and not is_billed(response):
            self.warn(alone.line, "a response to no request in this file")
            return None
        self._unreported.pop(exchange.line, None)
        if alone.tags and wrapped:  # else its fields are the response's own
            exchange.tags = alone.tags | (exchange.tags or {})
        self.add_response(exchange, response, _first(record, ("status", "status_code")))
        ended = self.time(_first(record, _TIME_KEYS), alone.line)
        if exchange is alone:
            exchange.started = ended
        elif exchange.started and ended:
            exchange.duration = max(0, ended - exchange.started)
        return exchange


def _first(record: dict[str, Json], keys: tuple[str, ...]) -> Json:
    values = (record.get(key) for key in keys)
    parsed = (msgspec.json.decode(value) if isinstance(value, msgspec.Raw) else value for value in values)
    return next((value for value in parsed if value is not None), None)


def _id_of(record: dict[str, Json]) -> str:
    return str(_first(record, _ID_KEYS))


def _is_response(record: dict[str, Json]) -> bool:
    if "response" in str(_first(record, _KIND_KEYS)).lower():
        return True
    return _first(record, _RESPONSE_KEYS) is not None and _first(record, (*REQUEST_KEYS, "messages")) is None
