"""Feeds a file's records to the reader of its format, and reports those that cannot be read."""

import codecs
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO, Generic, TypeVar

import msgspec

from cachetui.errors import MALFORMED, LeftOut, UnreadableError
from cachetui.ingest.containers import CONTAINERS, Records
from cachetui.ingest.containers.layout import Layout
from cachetui.ingest.decoding import is_whole, mend, prefix_of
from cachetui.ingest.envelopes import Line, Unwrapper
from cachetui.ingest.exchange import Exchange, Json
from cachetui.ingest.files import BUFFER, MAX_LINE, MAX_NOISE, TOO_LONG
from cachetui.ingest.formats import FORMATS
from cachetui.ingest.times import time_in

T = TypeVar("T")

_NOT_JSON = "not valid JSON"
TORN = f"{_NOT_JSON}: the last line is cut short"
_NOISY_LINE = 5000  # bytes; a longer line counts as several
_AT_A_TIME = 2**19  # bytes of log. To read some calls and then convert them is quicker than to take turns
_LONGEST_PREFIX = 500  # bytes in which a time is looked for
_ONLY_NOISE = f"stopped here, after more than the limit of {MAX_NOISE:,} lines or 1 GB with no record"
_PADDING = codecs.BOM_UTF8 + b"\0 \t\r\n"  # NULs: truncated under a writer that kept its place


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
        self.reader = FORMATS[layout.format](path, lambda line, message: problems.append((line, message)))
        self._found: list[T] = []
        self._waiting: list[Exchange] = []  # to be converted
        self._waiting_size = 0
        self._noise = 0
        self._unwrapper = Unwrapper() if layout.wrapped else None
        self._logged_at: dict[int, Json] = {}  # the time in a line's prefix or envelope, until its call is complete

    def read(self, stream: BinaryIO, *, until: float = float("inf"), growing: bool = False) -> list[T]:
        """Reads the lines that start before `until`. The half-written end of a `growing` file is left for later."""
        if not self.layout.has_lines:
            self.offset += 1  # so that a second read, which only a database has, goes on from the first
            return self.read_records(CONTAINERS[self.layout.container](stream, self.reader))
        try:
            self._read_lines(stream, until, growing)
        except UnreadableError as error:
            self.problems.append((self.lines + 1, str(error)))
        return self._finish(growing)

    def skim(self, stream: BinaryIO) -> None:
        """Only feeds the reader."""
        self._read_lines(stream, float("inf"), growing=False)

    def read_records(self, records: Records) -> list[T]:
        try:
            for number, data in records:
                if number:
                    self._feed(bytes(data), number)
                else:
                    self.reader.begin(bytes(data))
        except (UnreadableError, *MALFORMED) as error:
            self.problems.append((0, _complaint(error)))
        return self._finish()

    def _finish(self, growing: bool = False) -> list[T]:
        for line in self._unwrapper.rest() if self._unwrapper and not growing else ():
            self._feed_unwrapped(line)
        for exchange in self.reader.flush():
            self._keep(exchange)
        self._convert_waiting()
        found, self._found = self._found, []
        return found

    def _read_lines(self, stream: BinaryIO, until: float, growing: bool) -> None:
        while self.offset < until and (data := stream.readline(MAX_LINE)):
            if self._noise > MAX_NOISE:
                raise UnreadableError(_ONLY_NOISE)
            if data[-1] == 10:
                self.lines += 1
                self._feed(data, self.lines)
            elif len(data) == MAX_LINE:
                if self.layout.archived:  # unpacking the rest of it could take minutes
                    raise UnreadableError(TOO_LONG)
                self.lines += 1
                self.problems.append((self.lines, TOO_LONG))
                self.offset += sum(_rest_of_line(stream))
            elif growing and not is_whole(data):
                return
            else:
                self._feed(data, self.lines + 1)
            self.offset += len(data)

    def _feed(self, data: bytes, line: int) -> None:
        if self._unwrapper is None:
            for exchange in self._calls_in(data, line):
                self._keep(exchange)
            return
        try:
            for unwrapped in self._unwrapper.take(data, line, self.offset):
                self._feed_unwrapped(unwrapped)
        except (UnreadableError, *MALFORMED) as error:
            self.problems.append((line, _complaint(error)))

    def _feed_unwrapped(self, line: Line) -> None:
        data = line.data
        if line.time and b"{" in data:
            self._logged_at[line.number] = line.time
        for exchange in self._calls_in(data, line.number):
            if exchange.line == line.number:
                line.claim(exchange)
            self._keep(exchange)

    def _calls_in(self, data: bytes, line: int) -> list[Exchange]:
        if b"{" not in data and data.endswith(b"\n"):  # a program's own output, which is not worth an exception
            self._noise += 1 + len(data) // _NOISY_LINE
            self.problems += [(line, _NOT_JSON)] if data.strip(_PADDING) else []
            return []
        is_record = True
        try:
            try:
                found = self.reader.feed(data, line, self.offset)
            except msgspec.DecodeError as error:
                if isinstance(error, msgspec.ValidationError) and data.startswith(b"{"):
                    raise
                found, is_record = self._feed_mended(data, line), b"{" in data
        except (UnreadableError, *MALFORMED) as error:
            found, is_record = None, False
            self.problems.append((line, _complaint(error)))
        self._noise = 0 if is_record else self._noise + 1 + len(data) // _NOISY_LINE
        return _each(found) if found else []

    def _feed_mended(self, data: bytes, line: int) -> list[Exchange]:
        if not data.strip(_PADDING):
            return []
        try:
            mended = mend(data).ljust(len(data))  # readers take its length for that of the line
        except UnicodeError:
            raise
        except ValueError:
            is_torn = self.layout.has_lines and not data.endswith(b"\n")
            raise UnreadableError(TORN if is_torn else _NOT_JSON) from None
        if logged_at := time_in(prefix_of(data)[:_LONGEST_PREFIX].decode(errors="replace")):
            self._logged_at[line] = logged_at
        found = _each(self.reader.feed(mended, line, self.offset))
        return [msgspec.structs.replace(exchange, length=len(data)) for exchange in found]

    def _keep(self, exchange: Exchange) -> None:
        logged_at = self._logged_at.pop(exchange.line, None)
        if logged_at and exchange.started is None and (when := self.reader.time(logged_at, exchange.line)):
            exchange.started = when - (exchange.duration or 0)  # a line that knows its duration was written at the end
        self._waiting.append(exchange)
        self._waiting_size += exchange.length
        if self._waiting_size > _AT_A_TIME:
            self._convert_waiting()

    def _convert_waiting(self) -> None:
        waiting, self._waiting, self._waiting_size = self._waiting, [], 0
        for exchange in waiting:
            try:
                if (kept := self._convert(exchange)) is not None:
                    self._found.append(kept)
                else:
                    self.problems.append((exchange.line, LeftOut.NO_MODEL))
            except (UnreadableError, *MALFORMED) as error:
                self.problems.append((exchange.line, _complaint(error)))


def _each(found: Exchange | list[Exchange] | None) -> list[Exchange]:
    return found if isinstance(found, list) else [found] if found else []


def _rest_of_line(stream: BinaryIO) -> Iterator[int]:
    for piece in iter(partial(stream.readline, BUFFER), b""):
        yield len(piece)
        if piece.endswith(b"\n"):
            return
