"""Recognises a file's format, and feeds its records to that format's reader."""

import codecs
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import BinaryIO, Generic, NamedTuple, TypeVar

import msgspec

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest import documents
from cachetui.ingest.decoding import strict_json
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.files import is_archive, open_log
from cachetui.ingest.formats import FORMATS

T = TypeVar("T")

MAX_LINE = 2**28
MAX_NOISE = 200_000  # lines in a row with no record among them
_NOISY_LINE = 5000  # bytes; a longer line counts as several
_TOO_LONG = f"a line is longer than the limit of {MAX_LINE >> 20} MiB"
_HEAD = 2**13
_RECORDS_TO_RECOGNISE = 2000
_PADDING = codecs.BOM_UTF8 + b"\0 \t\r\n"  # NULs: truncated under a writer that kept its place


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
        raise UnreadableError(_TOO_LONG)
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


def _parsed(data: bytes) -> Json:
    try:
        return msgspec.json.decode(data)
    except ValueError:
        return msgspec.json.decode(_mend(data))


def _mend(data: bytes) -> bytes:
    """The record in a line that a logger has prefixed, or a lenient writer has written."""
    return strict_json(data[max(0, data.find(b'{"')) :])


def _complaint(error: Exception) -> str:
    if isinstance(error, UnreadableError):
        return str(error)
    if isinstance(error, RecursionError) or "ecursion limit" in str(error) or "depth limit" in str(error):
        return "nested deeper than the limit of 200 levels"
    if isinstance(error, UnicodeError) or "UTF-8" in str(error):
        return "not valid UTF-8"
    # The error's own text is left out: it may quote the log.
    return "a field has a type or value that this format does not allow"


class Scanner(Generic[T]):
    """Reads one file, in one go or as it grows. `convert` turns each exchange into what is kept of it."""

    def __init__(self, path: str, layout: Layout, convert: Callable[[Exchange], T | None], offset: int = 0) -> None:
        self.layout = layout
        self.offset = offset
        self.lines = 0  # line ends passed since the starting offset
        problems: list[tuple[int, str]] = []
        self.problems = problems
        self._convert = convert
        # Not through `self`: a reference cycle would keep every line of the file in memory.
        self._reader = FORMATS[layout.format](path, lambda line, message: problems.append((line, message)))
        self._found: list[T] = []
        self._noise = 0

    def read(self, stream: BinaryIO, *, until: float = float("inf"), growing: bool = False) -> list[T]:
        """Reads the lines that start before `until`. The half-written end of a `growing` file is left for later."""
        try:
            if self.layout.document:
                for number, data in enumerate(documents.entries(stream), 1):
                    self._feed(data, number)
            else:
                self._read_lines(stream, until, growing)
        except UnreadableError as error:
            self.problems.append((self.lines + 1, str(error)))
        for exchange in self._reader.flush():
            self._keep(exchange)
        found, self._found = self._found, []
        return found

    def _read_lines(self, stream: BinaryIO, until: float, growing: bool) -> None:
        for data in iter(partial(stream.readline, MAX_LINE), b""):
            if self.offset >= until:
                return
            if self._noise > MAX_NOISE:
                raise UnreadableError(
                    f"stopped here, after more than the limit of {MAX_NOISE:,} lines or 1 GB with no record"
                )
            if data[-1] == 10:
                self.lines += 1
                self._feed(data, self.lines)
            elif len(data) == MAX_LINE:
                if self.layout.archived:  # unpacking the rest of it could take minutes
                    raise UnreadableError(_TOO_LONG)
                self.lines += 1
                self.problems.append((self.lines, _TOO_LONG))
                self.offset += sum(_rest_of_line(stream))
            elif growing and not _is_whole(data):
                return
            else:
                self._feed(data, self.lines + 1)
            self.offset += len(data)

    def _feed(self, data: bytes, line: int) -> None:
        noise, self._noise = self._noise, 0
        try:
            try:
                exchange = self._reader.feed(data, line, self.offset)
            except msgspec.DecodeError as error:
                if isinstance(error, msgspec.ValidationError) and data.startswith(b"{"):
                    raise
                exchange = self._feed_mended(data, line)
                self._noise = 0 if b"{" in data else noise + 1 + len(data) // _NOISY_LINE
        except (UnreadableError, *MALFORMED) as error:
            self._noise = noise + 1 + len(data) // _NOISY_LINE
            self.problems.append((line, _complaint(error)))
        else:
            if exchange:
                self._keep(exchange)

    def _feed_mended(self, data: bytes, line: int) -> Exchange | None:
        if not data.strip(_PADDING):
            return None
        try:
            mended = _mend(data)
        except UnicodeError:
            raise
        except ValueError:
            cut_short = not self.layout.document and not data.endswith(b"\n")
            raise UnreadableError("not valid JSON" + ": the last line is cut short" * cut_short) from None
        exchange = self._reader.feed(mended, line, self.offset)
        return exchange and msgspec.structs.replace(exchange, length=len(data))

    def _keep(self, exchange: Exchange) -> None:
        try:
            if (kept := self._convert(exchange)) is not None:
                self._found.append(kept)
        except (UnreadableError, *MALFORMED) as error:
            self.problems.append((exchange.line, _complaint(error)))


def _is_whole(data: bytes) -> bool:
    try:
        return data.rstrip().endswith(b"}") and bool(msgspec.json.decode(data, type=msgspec.Raw))
    except MALFORMED:
        return False


def _rest_of_line(stream: BinaryIO) -> Iterator[int]:
    for piece in iter(partial(stream.readline, _HEAD), b""):
        yield len(piece)
        if piece.endswith(b"\n"):
            return
