"""One call a line: the exchange log, its home-made variations, claude-trace, claude-tap and the results of batches."""

import re
from collections.abc import Callable
from contextlib import suppress

import msgspec

from cachetui.errors import UnreadableError
from cachetui.ingest.decoding import seconds
from cachetui.ingest.exchange import MODEL_CALL, UNANSWERED, Exchange, Json, http_status, is_billed, is_completion
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.formats.repeats import WORTH_SKIPPING, Repeats
from cachetui.ingest.formats.request_lines import (
    FIELDS,
    RECORD,
    UNTAGGED,
    Record,
    other_fields,
    request_in,
    response_in,
)
from cachetui.ingest.tags import Tags, tags_among

REQUEST_KEYS = ("request", "req", "request_body", "body")
_ONLY_IN_REQUESTS = {"model", "modelId", "anthropic_version", "inferenceConfig", "contents", "max_tokens", "system"}
_NAMES_A_MODEL = re.compile(rb'"model(?:Version|_version|Id)?\\*":')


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
        wrapper, request = request_in(line)
        if request is not None or is_completion(wrapper.url or line.url or "", wrapper):
            return True
        names_its_model = _NAMES_A_MODEL.search(data) or MODEL_CALL.search(line.url or "")
        return bool(names_its_model) and is_billed(response_in(line, data))

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        record, wrapper, request = self._decode(data, offset)
        url = wrapper.url or record.url or (wrapper.path if isinstance(wrapper.path, str) else "")
        if request or is_completion(url, wrapper):
            request = request or wrapper
            response = {"usage": record.usage} if record.usage and not is_billed(record.answer) else record.answer
        else:
            request, response = wrapper, response_in(record, data)  # the wrapper may still name the model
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
                wrapper, request = request_in(record)
                if self._repeats.restore(request):
                    return record, wrapper, request
        record = self._record(data)
        return record, *request_in(record)

    def _record(self, data: bytes) -> Record:
        if not self._has_other_fields:
            with suppress(msgspec.ValidationError):
                return UNTAGGED.decode(data)
        record, self._has_other_fields = RECORD.decode(data), True
        self._other_fields = other_fields(FIELDS.decode(data))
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
