"""Files that are one JSON document and not one record a line: arrays, HAR, claude-tap's export, jq's output."""

import codecs
import re
from functools import partial
from typing import BinaryIO

import msgspec
import orjson
from msgspec import Raw

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Json

MAX_DOCUMENT = 2**30
_HEAD = 2**22  # tools and system may come before the first message

_OPENING = re.compile(rb'\s*(\[\s*\{\s*"|\{[ \t\r]*\n\s*"|\{\s*"log"\s*:\s*\{|\{\s*"__claude_tap_compact)')
_MENTIONS_A_CALL = re.compile(rb'\\?"(messages|contents|input|entries|sessionId|payload)\\?"\s*:')
_NEXT_OBJECT = re.compile(rb"(?<=\n\})\s*(?=\{)")
_BLOB = "__claude_tap_blob_ref__"
_ARRAY = msgspec.json.Decoder(list[Raw])
_OBJECT = msgspec.json.Decoder(dict[str, Raw])


def is_document(head: bytes) -> bool:
    return bool(_OPENING.match(head))


def entries(stream: BinaryIO) -> list[bytes]:
    data = stream.read(_HEAD)
    if not _MENTIONS_A_CALL.search(data):
        return []
    for piece in iter(partial(stream.read, 2**26), b""):
        data += piece
        if len(data) > MAX_DOCUMENT:
            break
    if len(data) > MAX_DOCUMENT:
        raise UnreadableError(f"one JSON document over the limit of {MAX_DOCUMENT >> 30} GiB; write a record a line")
    data = data.removeprefix(codecs.BOM_UTF8).strip()
    try:
        if data.startswith(b"["):
            return list(map(bytes, decode(_ARRAY, data)))
        objects = _NEXT_OBJECT.split(data)
        return objects if len(objects) > 1 else _unwrap(data)
    except MALFORMED as error:
        raise UnreadableError("looks like one JSON document, but is damaged or cut short") from error


def _unwrap(data: bytes) -> list[bytes]:
    fields = decode(_OBJECT, data)
    if "log" in fields:
        return list(map(bytes, _ARRAY.decode(_OBJECT.decode(fields["log"])["entries"])))
    if "records" in fields and "blobs" in fields:
        blobs = msgspec.json.decode(fields["blobs"])
        records = (entry.get("record", entry) for entry in msgspec.json.decode(fields["records"]))
        return [orjson.dumps(_inline(record, blobs)) for record in records]
    return [data]


def _inline(value: Json, blobs: Json) -> Json:
    if isinstance(value, list):
        return [_inline(item, blobs) for item in value]
    if not isinstance(value, dict):
        return value
    if _BLOB in value:
        return blobs[value[_BLOB]["hash"]]["payload"]
    return {key: _inline(item, blobs) for key, item in value.items()}
