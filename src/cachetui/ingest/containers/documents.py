"""Files that are JSON documents and not one record a line: arrays, HAR, exports, pages of an API, jq's output."""

import codecs
import hashlib
import io
import re
import threading
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, BinaryIO, cast

import msgspec
from cachetools import LRUCache, cached
from msgspec import Raw, Struct
from xxhash import xxh3_128

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import ABSENT
from cachetui.ingest.files import MAX_DOCUMENT, is_archive, read_up_to

HEAD = 2**22  # tools and system may come before the first message
_TOO_LARGE = f"one JSON document over the limit of {MAX_DOCUMENT >> 30} GiB; write a record a line"
_DAMAGED = "looks like one JSON document, but is damaged or cut short"

_WRAPPED = re.compile(rb'\s*\{\s*("log"\s*:\s*\{|"__claude_tap_compact)')
_PRETTY_OR_ARRAY = re.compile(rb'\s*(\[\s*\{\s*"|\{[ \t\r]*\n\s*"|\{\s*"messageType")')
_BLOB_REFERENCE = re.compile(rb'\{\s*"__claude_tap_blob_ref__"\s*:\s*\{[^{}]*?"hash"\s*:\s*"([^"]*)"[^{}]*\}\s*\}')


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
_OBJECT = msgspec.json.Decoder(dict[str, Raw])
_VALUES = msgspec.json.Decoder(Raw)
_WRAPPER = msgspec.json.Decoder(_Wrapper)
_TAP_ENTRY = msgspec.json.Decoder(_TapEntry)


def is_document(head: bytes) -> bool:
    return bool(_WRAPPED.match(head) or _PRETTY_OR_ARRAY.match(head))


def records(stream: BinaryIO, keys: Collection[str]) -> Iterator[tuple[int, bytes | Raw]]:
    """Numbered from 1. What stands around a list under one of the keys comes before it, with the number 0."""
    number = 0
    for entry in entries(stream):
        header, listed = _split(entry, keys)
        if header:
            yield 0, header
        for record in listed:
            number += 1
            yield number, record


def _split(entry: Raw, keys: Collection[str]) -> tuple[bytes, list[Raw]]:
    try:
        fields = decode(_OBJECT, bytes(entry)) if any(keys) else {}
        if key := next((key for key in keys if key in fields), None):
            return msgspec.json.encode(fields | {key: []}), _ARRAY.decode(fields[key])
    except MALFORMED:
        pass  # for the reader to report
    return b"", [entry]


def entries(stream: BinaryIO) -> list[Raw]:
    if is_archive(stream):
        stream = io.BytesIO(read_up_to(stream, MAX_DOCUMENT))
    if stream.seek(0, io.SEEK_END) > MAX_DOCUMENT:
        raise UnreadableError(_TOO_LARGE)
    try:
        return _entries_in(stream)
    except MALFORMED as error:
        raise UnreadableError(_DAMAGED) from error


def _digest(stream: Any) -> object:
    stream.seek(0)
    return hashlib.file_digest(stream, cast(Any, xxh3_128)).digest()


@cached(LRUCache(1), key=_digest, lock=threading.Lock())  # to recognise, read and reread it in one parse
def _entries_in(stream: BinaryIO) -> list[Raw]:
    stream.seek(0)
    data = stream.read().removeprefix(codecs.BOM_UTF8).lstrip()
    if _WRAPPED.match(data):
        return _unwrapped(data)
    arrays = (_ARRAY.decode(value) if memoryview(value)[0] == ord("[") else [value] for value in _values(data))
    return [entry for array in arrays for entry in array]


def _values(data: bytes) -> list[Raw]:
    """One after another, however they are laid out."""
    try:
        return _VALUES.decode_lines(data)
    except msgspec.DecodeError:
        if not data.startswith(b"{") or data.count(b"\n}") < 2:
            return [decode(_VALUES, data)]
    # Pretty-printed records, of which the good ones can still be read. Only the top level closes at a line's start.
    return [Raw(text + b"}") for text in data.split(b"\n}") if text.strip()]


def _unwrapped(data: bytes) -> list[Raw]:
    wrapper = decode(_WRAPPER, data)
    if isinstance(wrapper.log, _HarLog):
        return wrapper.log.entries
    if wrapper.records is None or wrapper.blobs is None:
        return [Raw(data)]
    inner = ((entry, _TAP_ENTRY.decode(entry).record) for entry in wrapper.records)
    resolve = partial(_blob, wrapper.blobs)
    return [Raw(_BLOB_REFERENCE.sub(resolve, bytes(entry if each is ABSENT else each))) for entry, each in inner]


def _blob(blobs: dict[str, _TapEntry], reference: re.Match[bytes]) -> bytes:
    if blob := blobs.get(reference[1].decode()):
        return bytes(blob.payload)
    raise ValueError("a record refers to a blob that is not there")
