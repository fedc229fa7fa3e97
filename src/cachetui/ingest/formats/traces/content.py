"""Prompts in attributes, which hold JSON as text. Each function raises `ValueError` for text that is not whole."""

from collections.abc import Iterable
from contextlib import suppress

import msgspec
from msgspec import Raw

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import ABSENT, Body, Json

Attributes = dict[str, Json]

_ANY = msgspec.json.Decoder()
_RAW = msgspec.json.Decoder(Raw)
_ARRAY = msgspec.json.Decoder(list[Raw])


class TracedBody(Body, gc=False):
    """A request in a tracing library's own terms, and not in those of the API that it went to."""


def whole(text: bytes) -> Raw:
    return decode(_RAW, text) if text else ABSENT


def elements(text: bytes) -> list[Raw]:
    return decode(_ARRAY, text)


def encoded(value: Json) -> Raw:
    return Raw(msgspec.json.encode(value))


def parsed(value: Json) -> Json:
    """The object or array that a text spells out. Anything else stays as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return decode(_ANY, value)
    return value


def object_in(value: Json) -> dict[str, Json]:
    found = parsed(value)
    return found if isinstance(found, dict) else {}


def numbered(attributes: Attributes, prefix: str) -> list[Attributes]:
    """Of `prefix.0.role`, `prefix.1.role` and so on: the attributes under each number, in its order."""
    entries: dict[int, Attributes] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key[len(prefix) :].partition(".")
            if number.isdecimal():
                entries.setdefault(int(number), {})[rest] = value
    return [entries[number] for number in sorted(entries)]


def first(attributes: Attributes, keys: Iterable[str]) -> Json:
    for key in keys:
        if key in attributes:
            return attributes[key]
    return None
