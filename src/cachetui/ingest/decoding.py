"""JSON and times as programs really write them."""

import json
import re
from datetime import UTC, datetime
from typing import TypeVar

import msgspec

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import Json

T = TypeVar("T")

_SURROGATE = re.compile("[\ud800-\udfff]")
_LAST_SECOND = 4e9  # the year 2096; a larger epoch time counts in a finer unit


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
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()


def mend(data: bytes) -> bytes:
    """The record in a line that a logger has prefixed, or a lenient writer has written."""
    return strict_json(data[max(0, data.find(b'{"')) :])


def seconds(milliseconds: Json) -> float | None:
    """None for anything but a duration: no call is dropped over this."""
    try:
        duration = float(milliseconds) / 1000 if isinstance(milliseconds, int | float | str) else 0
    except MALFORMED:
        return None
    return duration if 0 < duration < _LAST_SECOND else None


def epoch(value: Json) -> float | None:
    """Seconds since 1970 from ISO 8601, an HTTP date, or an epoch time in any unit. No zone means UTC."""
    if value is None or value == "":
        return None
    if type(value) not in (str, int, float):
        raise ValueError("a time is a string or a number")
    if type(value) is str and (":" in value or not value.replace(".", "", 1).isdigit()):
        moment = _moment(value)
        when = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    else:
        when = next((float(value) / unit for unit in (1, 1e3, 1e6, 1e9) if float(value) / unit < _LAST_SECOND), -1)
    if not 0 <= when < _LAST_SECOND:
        raise ValueError("the time is out of range")
    return when


def _moment(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if text[:4].isdigit():
            return datetime.fromisoformat(text.upper().removesuffix("UTC").replace("/", "-").strip())
        from email.utils import parsedate_to_datetime  # rare, and slow to import

        return parsedate_to_datetime(text)
