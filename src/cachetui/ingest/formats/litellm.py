"""LiteLLM's standard logging payload."""

import re

import msgspec
from msgspec import Raw

from cachetui.errors import LeftOut
from cachetui.ingest.exchange import Body, Exchange, Json, http_status, is_billed
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.gaps import Gap, Part
from cachetui.ingest.tags import Request, Tags, tags_among

_ENDPOINTS = {"anthropic_messages": "/v1/messages", "responses": "/v1/responses", "completion": "/chat/completions"}
_TAKES_NO_PROMPT = re.compile("embed|moderation|rerank|image|speech|transcri|batch|get_|retrieve|list_|cancel")
_TRANSLATED = Gap(Part.REQUEST, "LiteLLM logs its native and pass-through calls in another form")
_NO_MESSAGES = Gap(Part.REQUEST, "LiteLLM's message logging is off", "set turn_off_message_logging to false")
_NO_SYSTEM = Gap(Part.SYSTEM, "LiteLLM does not log one that is sent as blocks to /v1/messages")


class _Error(msgspec.Struct, gc=False):
    error_code: Json = None


class _Metadata(msgspec.Struct, gc=False):
    user_api_key_team_alias: Json = None
    requester_metadata: Json = None
    spend_logs_metadata: Json = None


class _Payload(msgspec.Struct, gc=False):
    call_type: str
    model: str | None = None
    messages: list[Raw] | str | dict[str, Raw] | None = None
    model_parameters: Request | None = None
    response: Json = None
    status: str | None = None
    cache_hit: Json = None
    api_base: str | None = None
    error_information: _Error | None = None
    startTime: Json = None
    endTime: Json = None
    completionStartTime: Json = None
    end_user: Json = None
    model_group: Json = None
    session_id: Json = None
    request_tags: Json = None
    metadata: _Metadata | str | list[Raw] | None = None


_PAYLOAD = msgspec.json.Decoder(_Payload)
_ROLE = msgspec.json.Decoder(dict[str, Raw])


class LiteLLM(Reader):
    @staticmethod
    def recognises(record: Json) -> bool:
        return isinstance(record, dict) and "call_type" in record and "startTime" in record

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        payload = _PAYLOAD.decode(data)
        endpoint = _ENDPOINTS.get(payload.call_type) or _ENDPOINTS.get(payload.call_type.removeprefix("a"))
        if payload.cache_hit is True:
            return self.leave_out(line, LeftOut.ANSWERED_FROM_A_CACHE)
        if endpoint is None and (_TAKES_NO_PROMPT.search(payload.call_type) or not is_billed(payload.response)):
            return self.leave_out(line)
        origin = "/".join((payload.api_base or "").split("/")[:3])
        request = payload.model_parameters or Request()
        request.model = payload.model
        exchange = Exchange(line, offset, len(data), request, payload.response, url=origin + (endpoint or ""))
        exchange.tags = _tags(payload, request)
        if endpoint is None:
            exchange.gap = _TRANSLATED
        elif not isinstance(payload.messages, list) or b"redacted-by-litellm" in data:
            exchange.gap = _NO_MESSAGES
        elif endpoint == "/v1/responses":
            request.input = payload.messages
        else:
            request.messages = payload.messages
            if endpoint == "/v1/messages" and not _has_system(request, payload.messages):
                exchange.gap = _NO_SYSTEM
        if payload.status == "failure":
            exchange.status = http_status((payload.error_information or _Error()).error_code) or 500
        if started := self.time(payload.startTime, line):
            exchange.started = started
            exchange.duration = (self.time(payload.endTime, line) or started) - started or None
            exchange.first_byte = (self.time(payload.completionStartTime, line) or started) - started or None
        return exchange


def _tags(payload: _Payload, request: Request) -> Tags | None:
    """What the caller attached. The payload's other fields are LiteLLM's own bookkeeping."""
    metadata = payload.metadata if isinstance(payload.metadata, _Metadata) else _Metadata()
    fields = {"model_group": payload.model_group, "session_id": payload.session_id}
    fields["team"] = metadata.user_api_key_team_alias
    for tag in payload.request_tags if isinstance(payload.request_tags, list) else ():
        name, colon, value = str(tag).partition(":")
        fields[name] = value.strip() if colon else True
    for attached in (metadata.spend_logs_metadata, metadata.requester_metadata):
        fields |= attached if isinstance(attached, dict) else {}
    return tags_among(fields | {"user": payload.end_user or request.end_user or fields.get("user")})


def _has_system(request: Body, messages: list[Raw]) -> bool:
    leads = bool(messages) and bytes(_ROLE.decode(messages[0]).get("role", b"")) == b'"system"'
    return leads or bytes(request.system) != b"null"
