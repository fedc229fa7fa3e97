"""One view of a response, whether it came whole or as a stream."""

from msgspec import Struct

from cachetui.ingest.exchange import Json
from cachetui.providers.shapes import Object, as_object, member
from cachetui.providers.streams import billing_events

_ENVELOPES = ("message", "response", "metadata", "interaction")


class Response(Struct, gc=False):
    fields: Object
    counts: Object
    logged: Json  # for the little that only the rest of a stream tells


def merged(logged: Json) -> Response:
    """In a stream, a later value replaces an earlier one."""
    if type(logged) is dict and type(usage := logged.get("usage")) is dict:
        return Response(logged, usage, logged)
    fields: Object = {}
    counts: Object = {}
    for wrapped in billing_events(logged):
        event = _unwrapped(wrapped)
        _update(fields, event)
        if usage := event.get("usage") or _usage_elsewhere(event):
            _update(counts, as_object(usage))
    return Response(fields, counts, logged)


def _update(whole: Object, later: Object) -> None:
    for name, value in later.items():
        if value is not None and value != "":
            whole[name] = value


def _unwrapped(event: Object) -> Object:
    for key in _ENVELOPES:
        if type(inner := event.get(key)) is dict and "usage" in inner:
            return inner
    return event


def _usage_elsewhere(event: Object) -> Json:
    if usage := event.get("usageMetadata") or member(event.get("x_groq"), "usage"):
        return usage
    if member(dumped := event.get("usage_metadata"), "prompt_token_count") is not None:  # LangChain's is another
        return dumped
    choices = event.get("choices")
    return member(choices[0], "usage") if choices and type(choices) is list else None  # Kimi's streams
