"""Tells a file's format from its content."""

import codecs
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import NamedTuple

import msgspec

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest import documents
from cachetui.ingest.decoding import mend
from cachetui.ingest.exchange import Json
from cachetui.ingest.files import MAX_LINE, MAX_NOISE, TOO_LONG, is_archive, open_log
from cachetui.ingest.formats import FORMATS

_HEAD = 2**13
_RECORDS_TO_RECOGNISE = 2000
_FIELDS = msgspec.json.Decoder(dict[str, Json])


class Layout(NamedTuple):
    format: str
    document: bool = False
    archived: bool = False

    @property
    def grows(self) -> bool:
        """Reading can go on from where it stopped."""
        return not (self.document or self.archived)

    @property
    def splits(self) -> bool:
        """Reading can start at any line."""
        return self.grows and FORMATS[self.format].independent_lines


def recognise(path: str, *, documents_too: bool = True) -> Layout | None:
    """None if the file is no log. Recognising a document means parsing all of it."""
    with open_log(path, _HEAD) as stream:
        head = stream.peek(_HEAD).removeprefix(codecs.BOM_UTF8)
        if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"{\0", b"[\0") and b"{" in head[:200]:
            raise UnreadableError("is saved as UTF-16; save it as UTF-8")
        if b"}\r{" in head and b"\n" not in head:
            raise UnreadableError("has CR alone as its line end; save it with LF or CRLF")
        if b"\0" in head.lstrip(b"\0")[:512]:
            return None
        document = documents.is_document(head)
        if document and not documents_too:
            return None
        records = documents.entries(stream) if document else iter(partial(stream.readline, MAX_LINE), b"")
        name = _format_of(islice(filter(_may_be_a_record, islice(records, MAX_NOISE)), _RECORDS_TO_RECOGNISE))
        return Layout(name, document, is_archive(stream)) if name else None


def _may_be_a_record(data: bytes) -> bool:
    if len(data) >= MAX_LINE:
        raise UnreadableError(TOO_LONG)
    return b"{" in data


def _format_of(records: Iterable[bytes]) -> str | None:
    for data in records:
        try:
            fields = _parsed(data)
            if name := next((name for name, reader in FORMATS.items() if reader.recognises(fields)), None):
                return name
        except MALFORMED:
            continue
    return None


def _parsed(data: bytes) -> dict[str, Json]:
    try:
        return _FIELDS.decode(data)
    except ValueError:
        return _FIELDS.decode(mend(data))
