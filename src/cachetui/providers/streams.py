"""Events from the text of a streamed response."""

import base64
import re
from collections.abc import Iterable, Iterator

import msgspec

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Json
from cachetui.providers.shapes import Object

_ANY = msgspec.json.Decoder()
_USAGE = re.compile(r'"usage(?:Metadata)?" ?: ?\{')
_AWS_CHUNK = re.compile(r'\{"bytes":"([\w+/=]+)"')


def events(response: Json) -> list[Object]:
    """A whole response counts as one event."""
    if isinstance(response, str):
        if response.lstrip()[:1] in ("{", "["):
            response = next(_parsed([response]), None) or list(_parsed(response.split("\n")))
        else:
            # Not splitlines(): text may hold U+0085 and U+2028.
            lines = [line[5:] for line in response.split("\n") if line.startswith("data:")]
            response = list(_parsed(lines or map(base64.b64decode, _AWS_CHUNK.findall(response))))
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


def _parsed(texts: Iterable[str | bytes]) -> Iterator[Json]:
    for text in texts:
        try:
            event = decode(_ANY, text)
        except ValueError:
            continue  # "[DONE]", or a stream cut short
        if isinstance(event, dict | list):
            yield event
