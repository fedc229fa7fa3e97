"""Events from the text of a streamed response."""

import base64
import json
import re
from collections.abc import Iterator

import msgspec

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Json
from cachetui.providers.shapes import Object

_ANY = msgspec.json.Decoder()
_USAGE = re.compile(r'"usage(?:Metadata|_metadata)?" ?: ?\{')
_AWS_FRAME = re.compile(r":message-type\x07([^{]*)")  # up to its payload, which can hold no such control character


def events(response: Json) -> list[Object]:
    """A whole response counts as one event."""
    if isinstance(response, str):
        if response.lstrip()[:1] in ("{", "["):
            response = _parsed(response) or list(map(_parsed, response.split("\n")))
        else:
            # Not splitlines(): text may hold U+0085 and U+2028.
            lines = [line[5:] for line in response.split("\n") if line.startswith("data:")]
            response = list(map(_parsed, lines or _aws_payloads(response)))
    return [event for event in (response if isinstance(response, list) else [response]) if isinstance(event, dict)]


def billing_events(response: Json) -> list[Object]:
    """The events that carry usage, found without parsing the hundreds between them."""
    if type(response) is dict:
        return [response]
    return (type(response) is str and _events_with_usage(response)) or events(response)


def _events_with_usage(stream: str) -> list[Object]:
    found = []
    at = stream.find('"usage')  # quicker than a search by the pattern
    while at >= 0:
        start, end = stream.rfind("\n", 0, at) + 1, stream.find("\n", at)
        end = end if end > 0 else len(stream)
        has_usage = stream.startswith("data:", start) and _USAGE.search(stream, at, end)
        if has_usage and type(event := _parsed(stream[start + 5 : end])) is dict:
            found.append(event)
        at = stream.find('"usage', end)
    return found


def _aws_payloads(stream: str) -> Iterator[str | bytes]:
    """Bedrock's binary frames. Logs hold them as text, which garbles their lengths, so each payload is sought."""
    decoder = json.JSONDecoder()
    for frame in _AWS_FRAME.finditer(stream):
        try:
            payload, end = decoder.raw_decode(stream, frame.end())
        except ValueError:
            continue  # cut short
        if "exception" in frame[1]:
            yield '{"error": {"type": "exception in the stream"}}'
        elif isinstance(wrapped := payload.get("bytes"), str):  # InvokeModel wraps the model's own events
            yield base64.b64decode(wrapped)
        else:
            yield stream[frame.end() : end]


def _parsed(text: str | bytes) -> Json:
    try:
        return decode(_ANY, text)
    except ValueError:
        return None  # "[DONE]", or a stream cut short
