"""Tells a file's format from its content."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

import msgspec

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest.compression import is_zip_or_tar
from cachetui.ingest.containers import database, documents, rows
from cachetui.ingest.containers.layout import Container, Layout
from cachetui.ingest.decoding import mend
from cachetui.ingest.exchange import Json
from cachetui.ingest.files import MAX_LINE, MAX_NOISE, TOO_LONG, archive_around, is_archive, open_log
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.reader import DatabaseReader, Reader

_HEAD = 2**13
_RECORDS_TO_RECOGNISE = 2000
_FIELDS = msgspec.json.Decoder(dict[str, Json])
_HEADER_ROW = re.compile(rb'("?[A-Za-z_][\w ./()-]*"?[,;\t]){3}[^{\n]*\n')
_MENTIONED = "|".join(sorted({key for reader in FORMATS.values() for key in reader.mentions}))
_MENTIONS_A_CALL = re.compile(rf'"({_MENTIONED})\\?"\s*:'.encode())


def recognise(path: str, *, documents_too: bool = True) -> Layout | None:
    """None if the file is no log. Recognising a document means parsing all of it."""
    with open_log(path, _HEAD) as stream:
        head = stream.peek(_HEAD).removeprefix(codecs.BOM_UTF8)
        container = _container_of(head)
        if is_zip_or_tar(head) and archive_around(path):
            raise UnreadableError("is an archive inside an archive; unpack the outer one first")
        if container is None or not (documents_too or container is Container.LINES):
            return None
        if container is Container.DATABASE:
            return _database_layout(path, stream)
        if container is Container.CSV:
            name = _first_to_recognise((row for _, row in rows.rows(stream, lambda line, why: None)), "csv")
            return Layout(name, container, is_archive(stream)) if name else None
        if container is Container.DOCUMENT and not _mentions_a_call(path):
            return None
        lines = iter(partial(stream.readline, MAX_LINE), b"")
        records = documents.entries(stream) if container is Container.DOCUMENT else lines
        for record in _parsed(records):
            if name := _listing_format(record):  # even on one line, it is a document
                return Layout(name, Container.DOCUMENT, is_archive(stream))
            if name := _first_to_recognise([record], "json"):
                return Layout(name, container, is_archive(stream))
    return None


def _container_of(head: bytes) -> Container | None:
    if head.startswith(database.MAGIC):
        return Container.DATABASE
    if head.startswith(b"PAR1"):
        raise UnreadableError("is Parquet, which cachetui does not read; export it as JSONL, JSON or CSV")
    if head.startswith((b"7z\xbc\xaf", b"Rar!\x1a", b"\x04\x22\x4d\x18")):
        raise UnreadableError("is packed as 7z, RAR or LZ4, which cachetui does not read; unpack it first")
    if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"[\0") and b"{" in head[:200]:
        raise UnreadableError("is saved as UTF-16; save it as UTF-8")
    if b"}\r{" in head and b"\n" not in head:
        raise UnreadableError("has CR alone as its line end; save it with LF or CRLF")
    if b"\0" in head.lstrip(b"\0")[:512]:
        return None
    if documents.is_document(head):
        return Container.DOCUMENT
    return Container.CSV if _HEADER_ROW.match(head) else Container.LINES


def _mentions_a_call(path: str) -> bool:
    with open_log(path, _HEAD) as stream:
        return bool(_MENTIONS_A_CALL.search(stream.read(documents.HEAD)))


def _database_layout(path: str, stream: io.BufferedReader) -> Layout | None:
    if is_archive(stream):
        raise UnreadableError("is a database in an archive; unpack it first")
    tables = database.tables_in(path)
    fitting = (name for name, each in FORMATS.items() if issubclass(each, DatabaseReader) and each.tables <= tables)
    return next((Layout(name, Container.DATABASE) for name in fitting), None)


def _listing_format(document: dict[str, Json]) -> str | None:
    for name, reader in FORMATS.items():
        if reader.listed_under and isinstance(listed := document.get(reader.listed_under), list):
            records: list[Json] = [document | {reader.listed_under: []}, *listed[:_RECORDS_TO_RECOGNISE]]
            if any(isinstance(record, dict) and _recognises(reader, record) for record in records):
                return name
    return None


def _first_to_recognise(records: Iterable[dict[str, Json]], syntax: str) -> str | None:
    for record in islice(records, _RECORDS_TO_RECOGNISE):
        for name, reader in FORMATS.items():
            if syntax in reader.syntaxes and _recognises(reader, record):
                return name
    return None


def _recognises(reader: type[Reader], record: dict[str, Json]) -> bool:
    try:
        return reader.recognises(record)
    except MALFORMED:
        return False


def _parsed(records: Iterable[bytes]) -> Iterator[dict[str, Json]]:
    for data in islice(filter(_may_be_a_record, islice(records, MAX_NOISE)), _RECORDS_TO_RECOGNISE):
        try:
            yield _fields(data)
        except MALFORMED:
            continue


def _may_be_a_record(data: bytes) -> bool:
    if len(data) >= MAX_LINE:
        raise UnreadableError(TOO_LONG)
    return b"{" in data


def _fields(data: bytes) -> dict[str, Json]:
    try:
        return _FIELDS.decode(data)
    except ValueError:
        return _FIELDS.decode(mend(data))
