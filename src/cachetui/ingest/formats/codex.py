"""Codex transcripts, which hold usage and no requests."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import BinaryIO

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import ABSENT, Exchange, Json, Lineage
from cachetui.ingest.formats.reader import Label, Reader

_COPYING = 0.5  # seconds between two lines, within which no call could have been made
_CARRIES_A_PROMPT = {"user_message", "function_call_output", "custom_tool_call_output"}


class _Payload(Struct, gc=False):
    type: Json = None
    id: Json = None
    parent_thread_id: Json = None
    forked_from_id: Json = None
    source: Json = None
    model: Json = None
    effort: Json = None
    cwd: Json = None
    info: Json = None
    message: Raw = ABSENT


class _Line(Struct, gc=False):
    type: str | None = None
    timestamp: Json = None
    payload: _Payload | None = None


_LINE = msgspec.json.Decoder(_Line)


class Codex(Reader):
    independent_lines = False

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._session = self._agent = self._origin = ""
        self._context = _Payload()
        self._total: Json = None
        self._previous: str | None = None
        self._events: list[str] = []
        self._prompted = self._sent = None
        self._previous_end = 0
        self._copied_at: float | None = None

    @staticmethod
    def recognises(record: Json) -> bool:
        kinds = ("session_meta", "turn_context", "event_msg", "response_item")
        return "payload" in record and record.get("type") in kinds

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        entry = _LINE.decode(data)
        payload = entry.payload or _Payload()
        if entry.type == "session_meta":
            self._open(payload, self.time(entry.timestamp, line))
        elif entry.type == "turn_context":
            if self._context.model and payload.effort != self._context.effort:
                self._events.append("effort")
            self._context = payload
        elif entry.type == "compacted":
            self._events.append("compaction")
        elif payload.type in _CARRIES_A_PROMPT:
            self._prompted = entry.timestamp
        elif entry.type == "response_item" and payload.type != "message":
            # A call's count can come after the results of the tools that it called.
            self._sent = self._sent or self._prompted
        elif payload.type == "token_count" and payload.info:
            return self._count(entry, payload.info, line, offset + len(data))
        return None

    def _open(self, meta: _Payload, when: float | None) -> None:
        self._origin = str(meta.forked_from_id or meta.id)
        if self._session:  # a fork repeats its parent's after its own
            return
        self._copied_at = when if meta.forked_from_id else None
        parent = meta.parent_thread_id
        with suppress(*MALFORMED):
            parent = parent or meta.source["subagent"]["thread_spawn"]["parent_thread_id"]
        self._session, self._agent = (str(parent), str(meta.id)) if parent else (str(meta.id), "")

    def _count(self, entry: _Line, info: Json, line: int, end: int) -> Exchange | None:
        total, last = info["total_token_usage"], info["last_token_usage"]
        repeated, self._total = total == self._total, total
        if repeated or not last.get("input_tokens"):
            return None
        # A fork replays its parent's counts under new times, so the counts are all that names a call.
        # Two runs of one prompt can open with the same counts, though.
        scope = self._origin if total == last else "codex"
        names = ("input_tokens", "cached_input_tokens", "output_tokens")
        key = ":".join([scope, *(str(usage.get(name)) for usage in (total, last) for name in names)])
        details = {"cached_tokens": last.get("cached_input_tokens")}
        details["cache_write_tokens"] = last.get("cache_write_input_tokens")
        response = {"model": self._context.model, "usage": {**last, "input_tokens_details": details}}
        exchange = Exchange(line, self._previous_end, end - self._previous_end, None, response)
        exchange.started = self.time(self._sent or self._prompted or entry.timestamp, line)
        if self._copied_at and (written := self.time(entry.timestamp, line)) and written - self._copied_at < _COPYING:
            self._copied_at, exchange.started = written, None  # the time of the copy says nothing of the call
        exchange.lineage = Lineage("codex", key, self._session, self._agent, self._previous, tuple(self._events))
        if self._sent in (None, self._prompted):
            self._prompted = None
        self._previous, self._previous_end, self._events, self._sent = key, end, [], None
        return exchange

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        project = ""
        for data in stream:
            with suppress(*MALFORMED):
                payload = _LINE.decode(data).payload or _Payload()
                project = project or PureWindowsPath(payload.cwd or "").name
                if payload.type == "user_message":
                    return Label(msgspec.json.decode(payload.message, type=str), project)
        return Label("", project)
