"""One view of a response, whether it came whole or as a stream."""

from msgspec import Struct

from cachetui.ingest.exchange import Json
from cachetui.providers.shapes import Object, as_object
from cachetui.providers.streams import billing_events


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
    for event in billing_events(logged):
        inner = event.get("message") or event.get("response") or event.get("metadata")
        if type(inner) is dict and "usage" in inner:
            event = inner
        fields |= {name: value for name, value in event.items() if value}
        if usage := event.get("usage") or event.get("usageMetadata"):
            counts |= {name: count for name, count in as_object(usage).items() if count is not None}
    return Response(fields, counts, logged)
