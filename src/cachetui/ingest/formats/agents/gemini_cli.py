"""Gemini CLI's sessions: lines that log each change, or in older versions one document. They hold no requests."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from cachetui.errors import MALFORMED, LeftOut
from cachetui.ingest import gaps
from cachetui.ingest.decoding import decode
from cachetui.ingest.exchange import Exchange, Json, Lineage
from cachetui.ingest.formats.agents.gemini_records import RECORD, Message, Record, Tokens
from cachetui.ingest.formats.reader import Label, Reader
from cachetui.ingest.pieces import Part, Pieces, Topic, pack

_GAP = gaps.Gap(gaps.Part.REQUEST, "Gemini CLI logs no system prompt and no tools")
_LEFT_BY_COMPRESSION = 0.5  # of a prompt, at most. It keeps 30% of the history, and older versions do not log it
_HASH = re.compile("[0-9a-f]{64}")  # the name of a project's folder, in older versions


class _History(Struct, frozen=True, gc=False):
    last_call: str | None = None
    last_prompt: int = 0  # tokens
    latest_input: Json = None  # its time, which is when the next call starts
    # Since that call:
    brought: bytes = b""
    events: tuple[str, ...] = ()


class GeminiCli(Reader):
    independent_lines = False
    listed_under = "messages"
    zone = UTC

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._session, self._agent = path, ""
        self._history = _History()
        self._before: dict[str, _History] = {}  # each message
        self._calls: dict[str, Exchange] = {}
        self._changed: dict[str, Exchange] = {}

    @staticmethod
    def recognises(record: Json) -> bool:
        is_the_header = "sessionId" in record and "projectHash" in record
        return is_the_header or (record.get("type") == "gemini" and "id" in record)

    def begin(self, header: bytes) -> None:
        self.feed(header, 0, 0)

    def feed(self, data: bytes, line: int, offset: int) -> None:
        record = RECORD.decode(data)
        if record.sessionId:
            self._open(record.sessionId, record.kind)
        elif record.rewind_to:  # the calls that it undoes were billed all the same
            self._history = self._before.get(record.rewind_to, self._history)
        elif record.update and record.update.sessionId:
            self._note("resume")
        parts = _parts_of(record)
        pieces = pack(parts, line, offset, len(data))
        if any(part.topic == Topic.SUMMARY for part in parts) and not self._has_all(record.held):
            self._note("compaction")
        elif not record.id and self._before:  # the history once more
            pieces = b""
        for part, message in enumerate(record.held):
            self._take(message, Exchange(line, offset, len(data), part=part), b"" if part else pieces)

    def flush(self) -> Iterable[Exchange]:
        changed, self._changed = self._changed, {}
        return changed.values()

    def _open(self, session: str, kind: str | None) -> None:
        """A subagent's file lies in a folder that is named for its parent. It once bore its parent's id instead."""
        self._session, file = session, Path(self.path).absolute()
        if kind == "subagent":
            self._agent = file.name.partition(".")[0]
            self._session = file.parent.name if file.parent.parent.name == "chats" else session

    def _note(self, event: str) -> None:
        self._history = replace(self._history, events=(*self._history.events, event))

    def _has_all(self, messages: list[Message]) -> bool:
        return all(message.id in self._before for message in messages)

    def _take(self, message: Message, exchange: Exchange, pieces: bytes) -> None:
        """A message is logged again, whole, each time that it changes."""
        is_new = message.id not in self._before
        before = self._before.setdefault(message.id, self._history)
        if known := self._calls.get(message.id):
            if pieces and known.pieces:
                self._changed[message.id] = replace(known, pieces=Pieces(known.pieces.brought, pieces))
        elif message.tokens and message.tokens.input:
            exchange.pieces = Pieces(before.brought, pieces)
            self._calls[message.id] = self._changed[message.id] = self._call(message, message.tokens, before, exchange)
            self._history = _History(message.id, message.tokens.input)
        elif is_new:
            sent = message.timestamp if message.type == "user" else before.latest_input
            self._history = replace(before, latest_input=sent, brought=before.brought + pieces)
            if message.tokens:
                self.leave_out(exchange.line, LeftOut.NO_TOKENS)
        if message.toolCalls and message.id == self._history.last_call:
            self._history = replace(self._history, latest_input=message.toolCalls[-1].timestamp)

    def _call(self, message: Message, tokens: Tokens, before: _History, exchange: Exchange) -> Exchange:
        events = before.events
        if tokens.input < _LEFT_BY_COMPRESSION * before.last_prompt:
            events += ("compaction",)
        sent, answered = self.time(before.latest_input, exchange.line), self.time(message.timestamp, exchange.line)
        exchange.started = answered
        if sent and answered and sent <= answered:
            exchange.started, exchange.duration = sent, answered - sent
        exchange.response, exchange.gap = {"modelVersion": message.model, "usageMetadata": tokens.as_usage()}, _GAP
        exchange.lineage = Lineage("gemini-cli", message.id, self._session, self._agent, before.last_call, events)
        return exchange

    @staticmethod
    def parts(record: bytes) -> list[Part]:
        return _parts_of(RECORD.decode(record))

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        summary = prompt = ""
        for record in _records(stream.read().removeprefix(codecs.BOM_UTF8)):
            summary = (record.update or record).summary or summary
            prompt = prompt or next((part.content for part in _parts_of(record) if part.topic == Topic.USER), "")
        folders = Path(getattr(stream, "name", "")).absolute().parents
        project = next((folder.parent.name for folder in folders if folder.name == "chats"), "")
        return Label(summary or prompt, "" if _HASH.fullmatch(project) else project)


def _parts_of(record: Record) -> list[Part]:
    return [part for message in record.held for part in message.parts]


def _records(data: bytes) -> Iterator[Record]:
    is_pretty = data[:3].rstrip() == b"{"
    for text in [data] if is_pretty else data.splitlines():
        with suppress(*MALFORMED):
            yield decode(RECORD, text)
