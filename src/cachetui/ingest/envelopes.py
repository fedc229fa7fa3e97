"""A program's lines as Docker, Kubernetes, CloudWatch, journald or Google Cloud Logging keep them.

Each wraps a line in an envelope of its own, and splits a long one over several.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest.decoding import decode, is_whole, prefix_of
from cachetui.ingest.exchange import Body, Exchange, Json
from cachetui.ingest.files import MAX_LINE, TOO_LONG
from cachetui.ingest.gaps import Gap, Part

EVENT_LISTS = ("events", "logEvents")  # in which CloudWatch's documents hold their envelopes
KEYS = ("log", "message", "@message", "MESSAGE", "textPayload", "jsonPayload")

_SHORTEST_SPLIT = 16_000  # bytes; nothing splits a line sooner
_KUBERNETES = re.compile(rb"(\d{4}-\S+) (stdout|stderr) ([PF]) ")
_REPLACEMENT = "\ufffd".encode()
_NO_MESSAGE = "journalctl left out this long message; export with --all"
_NO_KEY_ORDER = Gap(Part.KEY_ORDER, "Cloud Logging keeps none in a jsonPayload", "log the request as a string")
_GARBLED = Gap(Part.REQUEST, "the logger split a line inside a character", "write the JSON with ASCII escapes")


class _Split(Struct, gc=False):
    uid: str = ""
    index: int = 0
    totalSplits: int = 1


class _Envelope(Struct, gc=False):
    log: str | None = None  # Docker
    stream: str | None = None
    time: Json = None
    message: str | None = None  # CloudWatch
    logStreamName: str | None = None
    timestamp: Json = None
    queried: Json = msgspec.field(default=None, name="@message")  # CloudWatch Logs Insights
    queried_at: Json = msgspec.field(default=None, name="@timestamp")
    MESSAGE: str | list[int] | None = None  # journald, with bytes where it is no UTF-8
    received: str | None = msgspec.field(default=None, name="__REALTIME_TIMESTAMP")
    writer: str | None = msgspec.field(default=None, name="_STREAM_ID")
    line_break: str | None = msgspec.field(default=None, name="_LINE_BREAK")
    CONTAINER_ID: str | None = None
    CONTAINER_PARTIAL_MESSAGE: str | None = None
    textPayload: str | None = None  # Google Cloud Logging
    jsonPayload: dict[str, Json] | None = None
    split: _Split | None = None


_ENVELOPE = msgspec.json.Decoder(_Envelope)


@dataclass
class Line:
    """One of the program's, with the address of the envelopes that hold it."""

    number: int
    start: int
    end: int
    time: Json = None
    gap: Gap | None = None
    pieces: dict[int, bytes] = field(default_factory=dict)  # by their place

    @property
    def data(self) -> bytes:
        return b"".join(piece for _, piece in sorted(self.pieces.items())).rstrip(b"\n") + b"\n"

    def claim(self, exchange: Exchange) -> None:
        """For the call that was read from it."""
        exchange.offset, exchange.length = self.start, self.end - self.start
        if exchange.request and self.gap is _GARBLED:  # or it would seem edited, at another place each time
            exchange.request = Body(model=exchange.request.model, modelId=exchange.request.modelId)
        exchange.gap = self.gap if self.gap is _GARBLED else exchange.gap or self.gap


class _Piece(Struct, gc=False):
    data: bytes
    time: Json = None
    stream: str | None = None
    is_last: bool | None = None  # None where the envelope does not say
    split: _Split | None = None
    gap: Gap | None = None


class Unwrapper:
    def __init__(self) -> None:
        self._open: dict[str | None, Line] = {}  # by their stream

    def take(self, data: bytes, number: int, offset: int) -> Iterator[Line]:
        """The lines that an envelope completes. What is no envelope is a line as it stands."""
        piece = _piece(data)
        if piece.is_last is None and not piece.split and piece.stream in self._open and is_whole(piece.data):
            yield self._open.pop(piece.stream)  # it was cut short, and not split
        line = self._open.pop(piece.stream, None) or Line(number, offset, offset, piece.time, piece.gap)
        place = piece.split.index if piece.split else len(line.pieces)
        if line.pieces.get(place - 1, b"").endswith(_REPLACEMENT) and piece.data.startswith(_REPLACEMENT):
            line.gap = _GARBLED
        line.pieces[place], line.end = piece.data, offset + len(data)
        if line.end - line.start > MAX_LINE:
            raise UnreadableError(TOO_LONG)
        if _is_complete(line, piece):
            yield line
        else:
            self._open[piece.stream] = line

    def rest(self) -> list[Line]:
        """Those whose end never came."""
        unfinished, self._open = self._open, {}
        return list(unfinished.values())


def is_from_kubernetes(head: bytes) -> bool:
    return bool(_KUBERNETES.match(head))


def _is_complete(line: Line, last: _Piece) -> bool:
    if last.split:
        return len(line.pieces) >= last.split.totalSplits
    if last.is_last is not None:
        return last.is_last
    may_go_on = len(last.data) >= _SHORTEST_SPLIT
    return not may_go_on or (last.data.rstrip().endswith(b"}") and _is_a_record(line.data))


def _is_a_record(data: bytes) -> bool:
    return is_whole(data[len(prefix_of(data)) :])


def _piece(data: bytes) -> _Piece:
    if head := _KUBERNETES.match(data):
        return _Piece(data[head.end() :].rstrip(b"\r\n"), head[1].decode(), head[2].decode(), head[3] == b"F")
    envelope = _Envelope()
    with suppress(*MALFORMED):
        envelope = decode(_ENVELOPE, data.removeprefix(codecs.BOM_UTF8))
    if envelope.log is not None:
        is_last = envelope.log.endswith("\n")
        return _Piece(envelope.log.encode(), envelope.time, envelope.stream, is_last or None)
    if envelope.received:
        return _from_journald(envelope)
    payload = envelope.message or envelope.queried or envelope.textPayload or envelope.jsonPayload
    time, split = envelope.timestamp or _in_utc(envelope.queried_at), envelope.split
    if isinstance(payload, dict) and isinstance(payload.get("message"), str) and '{"' in payload["message"]:
        payload = payload["message"]
    if isinstance(payload, str):
        return _Piece(payload.encode(), time, split.uid if split else envelope.logStreamName, split=split)
    if payload is None:
        return _Piece(data, is_last=True, stream="unwrapped")
    if payload is envelope.jsonPayload:
        return _Piece(msgspec.json.encode(payload, order="sorted"), time, is_last=True, gap=_NO_KEY_ORDER)
    return _Piece(msgspec.json.encode(payload), time, is_last=True)


def _from_journald(envelope: _Envelope) -> _Piece:
    if envelope.MESSAGE is None:
        raise UnreadableError(_NO_MESSAGE)
    data = envelope.MESSAGE.encode() if isinstance(envelope.MESSAGE, str) else bytes(envelope.MESSAGE)
    goes_on = envelope.line_break == "line-max" or envelope.CONTAINER_PARTIAL_MESSAGE == "true"
    return _Piece(data, envelope.received, envelope.writer or envelope.CONTAINER_ID, not goes_on)


def _in_utc(time: Json) -> Json:
    return f"{time}Z" if isinstance(time, str) and time[-4:-3] == "." else time
