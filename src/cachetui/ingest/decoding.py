"""JSON as programs really write them."""

import json
import re
from typing import TypeVar

import msgspec
import orjson

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import Json
from cachetui.ingest.times import LAST_SECOND

T = TypeVar("T")

_SURROGATE = re.compile("[\ud800-\udfff]")


def decode(decoder: msgspec.json.Decoder[T], data: bytes | bytearray | str) -> T:
    try:
        return decoder.decode(data)
    except msgspec.ValidationError:
        raise
    except msgspec.DecodeError:
        return decoder.decode(strict_json(data))


def strict_json(data: bytes | bytearray | str) -> bytes:
    """Rewrites what only lenient writers allow: NaN, and half a surrogate pair."""
    value = json.loads(data, parse_constant=lambda _: None)
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def as_if_logged(value: Json) -> Json:
    """Raw parts are parsed, and an integer beyond 64 bits becomes a float, as in any request that is read."""
    return orjson.loads(msgspec.json.encode(value))


def mend(data: bytes) -> bytes:
    """The record in a line that a logger has prefixed, or a lenient writer has written."""
    return strict_json(data[len(prefix_of(data)) :])


def prefix_of(data: bytes) -> bytes:
    return data[: max(0, data.find(b'{"'))]


def is_whole(data: bytes) -> bool:
    """Whether it is one JSON object, with its end."""
    try:
        return data.rstrip().endswith(b"}") and bool(msgspec.json.decode(data, type=msgspec.Raw))
    except MALFORMED:
        return False


def seconds(milliseconds: Json) -> float | None:
    """None for anything but a duration: no call is dropped over this."""
    try:
        duration = float(milliseconds) / 1000 if isinstance(milliseconds, int | float | str) else 0
    except MALFORMED:
        return None
    return duration if 0 < duration < LAST_SECOND else None
