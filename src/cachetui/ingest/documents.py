"""Files that are one JSON document and not one record a line: arrays, HAR, claude-tap's export, jq's output."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import ABSENT

MAX_DOCUMENT = 2**30
_HEAD = 2**22  # tools and system may come before the first message
_TOO_LARGE = f"one JSON document over the limit of {MAX_DOCUMENT >> 30} GiB; write a record a line"

_WRAPPED = re.compile(rb'\s*\{\s*("log"\s*:\s*\{|"__claude_tap_compact)')
_PRETTY_OR_ARRAY = re.compile(rb'\s*(\[\s*\{\s*"|\{[ \t\r]*\n\s*")')
_MENTIONS_A_CALL = re.compile(rb'"(messages|contents|input|entries|sessionId|payload)\\?"\s*:')
_BLOB_REFERENCE = re.compile(rb'\{\s*"__claude_tap_blob_ref__"\s*:\s*\{[^{}]*?"hash"\s*:\s*"([^"]*)"[^{}]*\}\s*\}')
_CLOSES_AN_OBJECT = b"\n}"  # only at the top level of pretty-printed JSON


class _HarLog(Struct):
    entries: list[Raw]


class _TapEntry(Struct):
    record: Raw = ABSENT
    payload: Raw = ABSENT


class _Wrapper(Struct):
    log: _HarLog | str | None = None
    records: list[Raw] | None = None
    blobs: dict[str, _TapEntry] | None = None


_ARRAY = msgspec.json.Decoder(list[Raw])
_WRAPPER = msgspec.json.Decoder(_Wrapper)
_TAP_ENTRY = msgspec.json.Decoder(_TapEntry)


def is_document(head: bytes) -> bool:
    return bool(_WRAPPED.match(head) or _PRETTY_OR_ARRAY.match(head))


def entries(stream: BinaryIO) -> Iterator[bytes]:
    head = stream.read(_HEAD).removeprefix(codecs.BOM_UTF8).lstrip()
    if not _MENTIONS_A_CALL.search(head):
        return
    data = bytearray(head)
    while piece := stream.read(_HEAD):
        data += piece
        if len(data) > MAX_DOCUMENT:
            raise UnreadableError(_TOO_LARGE)
    try:
        if data.startswith(b"["):
            yield from map(bytes, decode(_ARRAY, data))
        elif not _WRAPPED.match(data) and data.count(_CLOSES_AN_OBJECT) > 1:
            yield from (bytes(text) + b"}" for text in data.split(_CLOSES_AN_OBJECT) if text.strip())
        else:
            yield from _unwrap(data)
    except MALFORMED as error:
        raise UnreadableError("looks like one JSON document, but is damaged or cut short") from error


def _unwrap(data: bytearray) -> Iterator[bytes]:
    wrapper = decode(_WRAPPER, data)
    if isinstance(wrapper.log, _HarLog):
        yield from map(bytes, wrapper.log.entries)
    elif wrapper.records is not None and (blobs := wrapper.blobs) is not None:
        for entry in wrapper.records:
            inner = _TAP_ENTRY.decode(entry).record
            record = bytes(entry if inner is ABSENT else inner)
            yield _BLOB_REFERENCE.sub(partial(_blob, blobs), record)
    else:
        yield bytes(data)


def _blob(blobs: dict[str, _TapEntry], reference: re.Match[bytes]) -> bytes:
    if blob := blobs.get(reference[1].decode()):
        return bytes(blob.payload)
    raise ValueError("a record refers to a blob that is not there")
