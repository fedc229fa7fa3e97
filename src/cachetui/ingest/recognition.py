"""Tells a file's format from its content."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

import msgspec

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest import envelopes
from cachetui.ingest.compression import is_zip_or_tar
from cachetui.ingest.containers import database, documents, rows, trees
from cachetui.ingest.containers.layout import Container, Layout
from cachetui.ingest.decoding import mend
from cachetui.ingest.exchange import Json
from cachetui.ingest.files import MAX_LINE, MAX_NOISE, TOO_LONG, archive_around, is_archive, open_log
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.formats.reader import DatabaseReader, Reader

_HEAD = 2**13
_RECORDS_TO_RECOGNISE = 2000
_QUICK_TO_PARSE = 2**20  # bytes
_OPENS_AN_OBJECT = re.compile(rb'\{\s*"')
_FIELDS = msgspec.json.Decoder(dict[str, Json])
_YAML_KEY = re.compile(rb"(?<![^\r\n])(\w+):\s")
_MENTIONED = "|".join(sorted({key for reader in FORMATS.values() for key in reader.mentions}))
_MENTIONS_A_CALL = re.compile(rf'"({_MENTIONED})\\?"\s*:'.encode())
_REFUSED = {
    (b"PAR1",): "is Parquet, which cachetui does not read; export it as JSONL, JSON or CSV",
    (b"7z\xbc\xaf", b"Rar!\x1a", b"\x04\x22\x4d\x18"): "is packed as 7z, RAR or LZ4; unpack it first",
    (b"LPKSHHRH",): "is a binary journal; export it with journalctl --all -o json",
}


def recognise(path: str, *, documents_too: bool = True) -> Layout | None:
    """None if the file is no log. Recognising a document means parsing all of it."""
    with open_log(path, _HEAD) as stream:
        head = stream.read(_HEAD).removeprefix(codecs.BOM_UTF8)
        archived = is_archive(stream)
    _refuse_by_name(path, head)
    if head.startswith(database.MAGIC):
        layout = _database(path, archived)
    elif b"\0" in head.lstrip(b"\0")[:512]:
        layout = None
    elif documents.is_document(head):
        layout = _document(path) if documents_too else None
    else:
        layout = _yaml(path, head) or _csv(path, head) or _lines(path, head)
    return layout and layout._replace(archived=archived)


def _refuse_by_name(path: str, head: bytes) -> None:
    for magic, why in _REFUSED.items():
        if head.startswith(magic):
            raise UnreadableError(why)
    if is_zip_or_tar(head) and archive_around(path):
        raise UnreadableError("is an archive inside an archive; unpack the outer one first")
    is_wide = head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"[\0")
    narrowed = head[:400].replace(b"\0", b"")
    if is_wide and any(sign in narrowed for sign in (b"{", b"interactions:", b"Tokens", b"trace_id")):
        raise UnreadableError("is saved as UTF-16; save it as UTF-8")


def _database(path: str, archived: bool) -> Layout | None:
    if archived:
        raise UnreadableError("is a database in an archive; unpack it first")
    tables = database.tables_in(path)
    fitting = (name for name, each in FORMATS.items() if issubclass(each, DatabaseReader) and each.tables <= tables)
    return next((Layout(name, Container.DATABASE) for name in fitting), None)


def _document(path: str) -> Layout | None:
    with open_log(path, _HEAD) as stream:
        if not _MENTIONS_A_CALL.search(stream.read(documents.HEAD)):
            return None
    with open_log(path) as stream:
        return _among(map(bytes, documents.entries(stream)), Container.DOCUMENT)


def _yaml(path: str, head: bytes) -> Layout | None:
    keys = set() if head.startswith(b"{") else {key.decode() for key in _YAML_KEY.findall(head)}
    for name, reader in FORMATS.items() if keys else ():
        if "yaml" in reader.syntaxes and keys.intersection(reader.mentions):
            with open_log(path) as stream, suppress(*MALFORMED):
                first = islice(trees.records(stream, reader.listed_under), 1)
                if any(_recognises(reader, _fields(data)) for _, data in first):
                    return Layout(name, Container.YAML)
    return None


def _csv(path: str, head: bytes) -> Layout | None:
    if not rows.may_be_a_table(head):
        return None
    with open_log(path, _HEAD) as stream, suppress(UnreadableError):
        table = (data for _, data in rows.records(stream, lambda line, why: None))
        return _among(islice(table, _RECORDS_TO_RECOGNISE // 10), Container.CSV)
    return None


def _lines(path: str, head: bytes) -> Layout | None:
    with open_log(path, _HEAD) as stream:
        lines = iter(partial(stream.readline, MAX_LINE), b"")
        if envelopes.is_from_kubernetes(head):
            return _wrapped(islice(lines, MAX_NOISE), envelopes.Unwrapper(), Container.LINES)
        first = next(lines, b"")
        if b"}\r{" in first and not first.endswith(b"\n"):
            raise UnreadableError("has CR alone as its line end; save it with LF or CRLF")
        return _among(chain([first], lines), Container.LINES)


def _among(records: Iterable[bytes], container: Container) -> Layout | None:
    """That of the first record which a reader knows."""
    unwrapper, syntax = envelopes.Unwrapper(), "csv" if container is Container.CSV else "json"
    for data, record in _parsed(records):
        if layout := _listing(record):  # even on one line, it is a document
            return layout
        if name := _format_of(record, syntax):
            return Layout(name, container)
        if not record.keys().isdisjoint(envelopes.KEYS) and (layout := _wrapped([data], unwrapper, container)):
            return layout
    return None


def _listing(document: dict[str, Json]) -> Layout | None:
    for name, reader in FORMATS.items():
        if reader.listed_under and isinstance(listed := document.get(reader.listed_under), list):
            records: list[Json] = [document | {reader.listed_under: []}, *listed[:_RECORDS_TO_RECOGNISE]]
            if any(isinstance(record, dict) and _recognises(reader, record) for record in records):
                return Layout(name, Container.DOCUMENT)
    for key in envelopes.EVENT_LISTS:
        if isinstance(listed := document.get(key), list):
            return _wrapped(map(msgspec.json.encode, listed), envelopes.Unwrapper(), Container.EVENTS)
    return None


def _wrapped(records: Iterable[bytes], unwrapper: envelopes.Unwrapper, container: Container) -> Layout | None:
    with suppress(*MALFORMED):
        for _, record in _parsed(line.data for data in records for line in unwrapper.take(data, 0, 0)):
            if name := _format_of(record, "json"):
                return Layout(name, container, wrapped=True)
    return None


def _format_of(record: dict[str, Json], syntax: str) -> str | None:
    readers = ((name, reader) for name, reader in FORMATS.items() if syntax in reader.syntaxes)
    return next((name for name, reader in readers if _recognises(reader, record)), None)


def _recognises(reader: type[Reader], record: dict[str, Json]) -> bool:
    try:
        return reader.recognises(record)
    except MALFORMED:
        return False


def _parsed(records: Iterable[bytes]) -> Iterator[tuple[bytes, dict[str, Json]]]:
    for data in islice(filter(_may_be_a_record, islice(records, MAX_NOISE)), _RECORDS_TO_RECOGNISE):
        with suppress(*MALFORMED):
            yield data, _fields(data)


def _may_be_a_record(data: bytes) -> bool:
    if len(data) >= MAX_LINE:
        raise UnreadableError(TOO_LONG)
    if len(data) > _QUICK_TO_PARSE:
        return bool(_MENTIONS_A_CALL.search(data, endpos=documents.HEAD))
    return bool(_OPENS_AN_OBJECT.search(data))


def _fields(data: bytes) -> dict[str, Json]:
    try:
        return _FIELDS.decode(data)
    except ValueError:
        return _FIELDS.decode(mend(data))
