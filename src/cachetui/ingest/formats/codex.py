"""Codex transcripts, which hold usage and no requests."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from pathlib import PureWindowsPath
from typing import BinaryIO

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import Exchange, Json, Lineage
from cachetui.ingest.formats.codex_lines import (
    CONTEXT,
    LINE,
    PROSE,
    THREAD,
    TOKEN_COUNT,
    Context,
    Counts,
    Tally,
    Thread,
)
from cachetui.ingest.formats.reader import Label, Reader

_COPYING = 0.5  # seconds between two lines, within which no call could have been made
_CARRIES_A_PROMPT = {"user_message", "function_call_output", "custom_tool_call_output"}


class Codex(Reader):
    independent_lines = False
    zone = UTC

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._session = self._agent = self._origin = ""
        self._context = Context()
        self._total: Counts | None = None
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
        entry = LINE.decode(data)
        payload = entry.payload
        if entry.type == "session_meta":
            self._open(THREAD.decode(data).payload, self.time(entry.timestamp, line))
        elif entry.type == "turn_context":
            context = CONTEXT.decode(data).payload
            if self._context.model and context.effort != self._context.effort:
                self._events.append("effort")
            self._context = context
        elif entry.type == "compacted":
            self._events.append("compaction")
        elif payload.type in _CARRIES_A_PROMPT:
            self._prompted = entry.timestamp
        elif entry.type == "response_item" and payload.type != "message":
            # A call's count can come after the results of the tools that it called.
            self._sent = self._sent or self._prompted
        elif payload.type == "token_count" and (tally := TOKEN_COUNT.decode(data).payload.info):
            return self._count(tally, entry.timestamp, line, offset + len(data))
        return None

    def _open(self, meta: Thread, when: float | None) -> None:
        self._origin = meta.forked_from_id or meta.id
        if self._session:  # a fork repeats its parent's after its own
            return
        self._copied_at = when if meta.forked_from_id else None
        self._session, self._agent = (meta.parent, meta.id) if meta.parent else (meta.id, "")

    def _count(self, tally: Tally, timestamp: Json, line: int, end: int) -> Exchange | None:
        total, last = tally.total_token_usage, tally.last_token_usage
        repeated, self._total = total == self._total, total
        if repeated or not last.input_tokens:
            return None
        # A fork replays its parent's counts under new times, so the counts are all that names a call.
        # Two runs of one prompt can open with the same counts, though.
        scope = self._origin if total == last else "codex"
        key = f"{scope}:{total.input_tokens}:{total.cached_input_tokens}:{total.output_tokens}:{last.input_tokens}"
        details = {"cached_tokens": last.cached_input_tokens, "cache_write_tokens": last.cache_write_input_tokens}
        usage = {
            "input_tokens": last.input_tokens,
            "input_tokens_details": details,
            "output_tokens": last.output_tokens,
        }
        response = {"model": self._context.model, "usage": usage}
        exchange = Exchange(line, self._previous_end, end - self._previous_end, None, response)
        exchange.started = self.time(self._sent or self._prompted or timestamp, line)
        if self._copied_at and (written := self.time(timestamp, line)) and written - self._copied_at < _COPYING:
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
                payload = PROSE.decode(data).payload
                project = project or PureWindowsPath(payload.cwd or "").name
                if payload.type == "user_message":
                    return Label(payload.message, project)
        return Label("", project)
