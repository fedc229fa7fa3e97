"""Events from the text of a streamed response."""

import base64
import json
import re
from collections.abc import Iterable, Iterator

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
            response = next(_parsed([response]), None) or list(_parsed(response.split("\n")))
        else:
            # Not splitlines(): text may hold U+0085 and U+2028.
            lines = [line[5:] for line in response.split("\n") if line.startswith("data:")]
            response = list(_parsed(lines or _aws_payloads(response)))
    return [event for event in (response if isinstance(response, list) else [response]) if isinstance(event, dict)]


def billing_events(response: Json) -> list[Object]:
    """The events that carry usage, found without parsing the hundreds between them."""
    if type(response) is dict:
        return [response]
    lines = []
    if type(response) is str:
        for match in _USAGE.finditer(response):
            start, end = response.rfind("\n", 0, match.start()) + 1, response.find("\n", match.end())
            if response.startswith("data:", start):
                lines.append(response[start + 5 : end if end > 0 else None])
    return [event for event in _parsed(lines) if type(event) is dict] or events(response)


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


def _parsed(texts: Iterable[str | bytes]) -> Iterator[Json]:
    for text in texts:
        try:
            event = decode(_ANY, text)
        except ValueError:
            continue  # "[DONE]", or a stream cut short
        if isinstance(event, dict | list):
            yield event
