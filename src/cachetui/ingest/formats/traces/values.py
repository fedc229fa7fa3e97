"""OTLP's typed values. Most recur from span to span, and a prompt repeats the one before, so each is decoded once."""

import re

import msgspec
from msgspec import Raw, Struct

from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Json
from cachetui.ingest.memo import Memo, unescaped

_STRING = re.compile(rb'\{\s*"stringValue"\s*:\s*"')


class Attribute(Struct, gc=False):
    key: str = ""
    value: Raw = Raw(b"{}")


class _Elements(Struct, gc=False):
    values: list[Raw] = []


class _Members(Struct, gc=False):
    values: list[Attribute] = []


class _Value(Struct, gc=False):
    stringValue: Json = None
    intValue: int | str | None = None
    doubleValue: Json = None
    boolValue: Json = None
    bytesValue: Json = None
    arrayValue: _Elements | None = None
    kvlistValue: _Members | None = None


_VALUE = msgspec.json.Decoder(_Value | None)


def _plain(data: bytes) -> Json:
    value = decode(_VALUE, data) or _Value()
    return _as_json(value).decode() if value.arrayValue or value.kvlistValue else _scalar(value)


def _scalar(value: _Value) -> Json:
    if value.intValue is not None:
        return int(value.intValue)
    for scalar in (value.stringValue, value.doubleValue, value.boolValue):
        if scalar is not None:
            return scalar
    return value.bytesValue


def _as_json(value: _Value | None) -> bytes:
    if value and value.arrayValue:
        return b"[%b]" % b",".join([_JSON[bytes(each)] for each in value.arrayValue.values])
    if value and value.kvlistValue:
        members = value.kvlistValue.values
        return b"{%b}" % b",".join(
            [msgspec.json.encode(each.key) + b":" + _JSON[bytes(each.value)] for each in members]
        )
    return msgspec.json.encode(value and _scalar(value))


PLAIN = Memo(_plain)  # an array or an object becomes JSON text, as most libraries write one anyway
_JSON = Memo(lambda data: _as_json(decode(_VALUE, data)))


def json_in(value: Json) -> bytes:
    """The JSON text that an attribute holds, decoded by now or not."""
    if not isinstance(value, Raw):
        return str(value).encode() if value else b""
    data = bytes(value)
    if not (opening := _STRING.match(data)):
        return _as_json(decode(_VALUE, data)).removeprefix(b"null")
    return unescaped(data, opening.end(), data.rindex(b'"'))
