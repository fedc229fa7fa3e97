"""Codex transcripts, which hold usage and no requests."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC
from pathlib import PureWindowsPath
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import Exchange, Json, Lineage
from cachetui.ingest.formats.agents import codex_lines as lines
from cachetui.ingest.formats.agents.codex_lines import Context, Counts, Tally, Thread, UsageRecord
from cachetui.ingest.formats.agents.codex_parts import Arrivals, Item, parse, parts_of
from cachetui.ingest.formats.reader import Label, Reader
from cachetui.ingest.pieces import Part

_COPYING = 0.5  # seconds between two lines, within which no call could have been made


class _Recorded(Struct, gc=False):
    """A call that has its usage record, and may yet get its `token_count`."""

    exchange: Exchange
    counts: Counts
    is_handed_over: bool = False


class Codex(Reader):
    """Names a call by the running total that it brings, which a fork carries on.

    Each call has a `token_count`. Recent versions write a usage record first, and for a compaction only that.
    """

    independent_lines = False
    zone = UTC

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._thread = Thread()
        self._origin = ""  # the thread that a fork's history began in
        self._context = Context()
        self._tier: str | None = None
        self._total = Counts(0)
        self._recorded: _Recorded | None = None
        self._responses: set[tuple[str | None, Counts]] = set()
        self._keys: set[str] = set()
        self._previous: str | None = None
        self._events: list[str] = []
        self._prompted = self._sent = None
        self._previous_end = 0
        self._copied_at: float | None = None
        self._arrivals = Arrivals()

    @staticmethod
    def recognises(record: Json) -> bool:
        kinds = ("session_meta", "turn_context", "event_msg", "response_item", "token_usage_record")
        return "payload" in record and record.get("type") in kinds

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        entry = parse(data)
        kind, payload = entry.type, entry.payload
        if type(payload) is Item:
            self._arrivals.add(parts_of(kind, payload), line, offset, len(data))
        if kind == "response_item":
            if payload.is_input:
                self._prompted = entry.timestamp
            else:  # a call's count can come after the results of the tools that it called
                self._sent = self._sent or self._prompted
        elif payload.type == "token_count":
            tally = lines.TOKEN_COUNT.decode(data).payload.info
            return self._count(tally, entry.timestamp, line, offset + len(data)) if tally else None
        elif kind == "event_msg":
            self._note_event(payload.type, entry.timestamp, data)
        elif kind == "token_usage_record":
            return self._record(lines.USAGE_RECORD.decode(data).payload, entry.timestamp, line, offset + len(data))
        elif kind == "session_meta":
            self._open(lines.THREAD.decode(data).payload, self.time(entry.timestamp, line))
        elif kind == "turn_context":
            self._change_context(lines.CONTEXT.decode(data).payload)
        elif kind == "compacted":
            self._events.append("compaction")
            self._prompted, self._sent = entry.timestamp, None
        return None

    def _note_event(self, event: str, timestamp: Json, data: bytes) -> None:
        if event == "user_message":
            self._prompted = timestamp
        elif event == "task_started":  # the call before it may have been cut short, with no count
            self._prompted, self._sent = timestamp, None
        elif event == "thread_settings_applied":
            self._tier = lines.SETTINGS.decode(data).payload.thread_settings.service_tier

    def flush(self) -> Iterable[Exchange]:
        if not self._recorded or self._recorded.is_handed_over:
            return ()
        self._recorded.is_handed_over = True
        return [self._recorded.exchange]

    def _open(self, thread: Thread, when: float | None) -> None:
        self._origin = thread.forked_from_id or thread.id
        if not self._thread.id:  # a fork repeats its parent's after its own
            self._thread = thread
            self._copied_at = when if (thread.forked_from_id or thread.parent) and not thread.history_base else None

    def _change_context(self, context: Context) -> None:
        if self._context.model and context.effort != self._context.effort:
            self._events.append("effort")
        self._context = context

    def _record(self, record: UsageRecord, timestamp: Json, line: int, end: int) -> Exchange | None:
        """Returns the call before it, if that never got a count."""
        if (record.response_id, record.usage) in self._responses or not record.usage.input_tokens:
            return None
        self._responses.add((record.response_id, record.usage))
        uncounted = next(iter(self.flush()), None)
        key = _key(record.thread_id or self._origin, self._total.plus(record.usage))
        key = f"{key}:{record.response_id}" if key in self._keys else key  # a compaction leaves the total as it was
        self._keys.add(key)
        exchange = self._exchange(key, record.usage, timestamp, line, end)
        exchange.response |= {"id": record.response_id, "model": record.model or self._context.model}
        self._recorded = _Recorded(exchange, record.usage)
        return uncounted

    def _count(self, tally: Tally, timestamp: Json, line: int, end: int) -> Exchange | None:
        total, last = tally.total_token_usage, tally.last_token_usage
        repeated, self._total = total == self._total, total
        if repeated or not last.input_tokens:
            return None
        if self._recorded and self._recorded.counts.input_tokens == last.input_tokens:
            exchange, self._recorded = self._recorded.exchange, None
            lineage = self._linked_to_base(exchange.lineage, total.plus(last, times=-1))
            return replace(exchange, line=line, length=end - exchange.offset, lineage=lineage)
        # An older fork or child replays its parent's counts, so nothing else can name a call.
        # Two runs of one prompt can open with the same counts, though.
        is_copy = self._copied_at is not None and self._is_copy(self._copied_at, timestamp, line)
        scope = self._opener(is_copy) if total == last else "codex"
        exchange = self._exchange(_key(scope, total), last, timestamp, line, end)
        if is_copy:
            exchange.started = None  # the time of the copy says nothing of the call
        return exchange

    def _opener(self, is_copy: bool) -> str:
        """The thread that made the first call. A child may replay its parent without repeating the parent's name."""
        parent = self._thread.parent
        return parent if parent and is_copy and self._origin == self._thread.id else self._origin

    def _is_copy(self, copied_at: float, timestamp: Json, line: int) -> bool:
        """Whether the line was written in the burst with which the thread began, or is dated before that."""
        written = self.time(timestamp, line)
        self._copied_at = max(copied_at, written) if written and written - copied_at < _COPYING else None
        return self._copied_at is not None

    def _linked_to_base(self, lineage: Lineage | None, total_before: Counts) -> Lineage | None:
        """A recent fork copies nothing. Its first call follows the one that brought its parent to this total."""
        if lineage and not lineage.previous and (base := self._thread.history_base):
            return replace(lineage, previous=_key(base.thread_id, total_before))
        return lineage

    def _exchange(self, key: str, counts: Counts, timestamp: Json, line: int, end: int) -> Exchange:
        tier = "priority" if self._tier == "fast" else self._tier  # Codex's own name for it
        response = {"model": self._context.model, "service_tier": tier, "usage": counts.as_usage()}
        exchange = Exchange(line, self._previous_end, end - self._previous_end, None, response)
        exchange.started = self.time(self._sent or self._prompted or timestamp, line)
        thread = self._thread
        session, agent = (thread.parent, thread.id) if thread.parent else (thread.id, "")
        exchange.lineage = Lineage("codex", key, session, agent, self._previous, tuple(self._events))
        exchange.pieces = self._arrivals.take()
        if self._sent in (None, self._prompted):
            self._prompted = None
        self._previous, self._previous_end, self._events, self._sent = key, end, [], None
        return exchange

    @staticmethod
    def parts(record: bytes) -> list[Part]:
        entry = parse(record)
        return parts_of(entry.type, entry.payload) if isinstance(entry.payload, Item) else []

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        project = ""
        for data in stream:
            with suppress(*MALFORMED):
                prose = lines.PROSE.decode(data).payload
                project = project or PureWindowsPath(prose.cwd or "").name
                if prose.prompt:
                    return Label(prose.prompt, project)
        return Label("", project)


def _key(scope: str, total: Counts) -> str:
    return f"{scope}:{total.input_tokens}:{total.output_tokens}:{total.cached_input_tokens or 0}"
