"""Claude Code transcripts: usage always, and the whole request where the version records it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC
from pathlib import PureWindowsPath
from typing import BinaryIO

import msgspec
from msgspec import Raw, Struct

from cachetui.errors import MALFORMED
from cachetui.ingest.exchange import Exchange, Json, Lineage
from cachetui.ingest.formats.claude_lines import FAILURE, LINE, PROSE, Line, Message, events_between, unfamiliar
from cachetui.ingest.formats.claude_requests import Requests
from cachetui.ingest.formats.reader import Label, Reader

CLIENT = "claude-code"
_OPENING_TYPES = ("summary", "file-history-snapshot")
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_USAGE = msgspec.json.Decoder(dict[str, Json] | None)


class Reply(Struct, gc=False):
    """The lines of one call."""

    first: Line
    usages: list[Raw]
    message: Message  # of its last line
    parts: list[Raw]
    line: int
    offset: int
    end: int
    agent: str = ""


class ClaudeCode(Reader):
    independent_lines = False
    zone = UTC

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self.requests = Requests()
        self.lines: dict[str | None, Line] = {}
        self.replies: dict[str, Reply] = {}
        self._changed: dict[str, Reply] = {}
        self._unlinked: dict[str, Reply] = {}  # a parent can be written after its child
        self._previous_end = 0

    @staticmethod
    def recognises(record: Json) -> bool:
        if record.get("type") in _OPENING_TYPES:
            return "leafUuid" in record or "messageId" in record
        return "type" in record and ("sessionId" in record or "parentUuid" in record)

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        try:
            entry = LINE.decode(data)
        except msgspec.ValidationError:
            entry = unfamiliar(data)
        if entry.uuid:
            self.lines[entry.uuid] = entry
        kind, message = entry.type, entry.message
        if kind == "assistant":
            if message and message.model != "<synthetic>":
                self._add_to_reply(entry, message, line, offset + len(data))
        elif kind == "user":
            if message:
                self.requests.unhashed.append(("user", [message.content]))
        elif kind and kind.startswith("api-request"):
            with suppress(msgspec.ValidationError):
                self.requests.feed(data)
        elif entry.subtype == "api_error" and entry.uuid:
            return self._failure(entry, data, line, offset)
        return None

    def _failure(self, entry: Line, data: bytes, line: int, offset: int) -> Exchange:
        exchange = Exchange(line, offset, len(data), None, {"error": "error"}, started=self.time(entry.timestamp, line))
        exchange.status = FAILURE.decode(data).status
        exchange.lineage = Lineage(CLIENT, str(entry.uuid), entry.sessionId or "", entry.agentId or "")
        return exchange

    def _add_to_reply(self, entry: Line, message: Message, line: int, end: int) -> None:
        key = message.id = message.id or entry.requestId or entry.uuid or f"{self.path}:{line}"
        reply = self.replies.get(key)
        if reply is None:
            reply = self.replies[key] = Reply(entry, [], message, [], line, self._previous_end, end)
        if key not in self._changed or self.requests.by_id:
            self.requests.unhashed.append(("assistant", reply.parts))
        reply.parts.append(message.content)
        reply.usages.append(message.usage)
        reply.message = message
        reply.end = self._previous_end = end
        self._changed[key] = reply

    def flush(self) -> Iterator[Exchange]:
        linked = {key: reply for key, reply in self._unlinked.items() if self._walk_back(key, reply)[0]}
        changed, self._changed = self._changed | linked, {}
        for key, reply in changed.items():
            self._unlinked.pop(key, None)
            try:
                # The last line has the final output count. A line copied across a compaction has only zeros.
                usage = next(filter(_is_billed, map(_USAGE.decode, reversed(reply.usages))), None)
                if usage or bytes(reply.usages[-1]) == b"null":
                    yield self._exchange(key, reply, usage)
            except MALFORMED:
                self.warn(reply.line, "its usage cannot be read")

    def _exchange(self, key: str, reply: Reply, usage: Json) -> Exchange:
        first, message = reply.first, reply.message
        previous, between = self._walk_back(key, reply)
        if first.isSidechain:
            reply.agent = first.agentId or (previous and previous.agent) or key
        lineage = Lineage(CLIENT, key, first.sessionId or "", reply.agent)
        if previous:
            lineage.previous, lineage.events = previous.message.id, events_between(previous.first, between, first)
        elif (between[-1] if between else first).parentUuid:
            self._unlinked[key] = reply
        response = {"id": key, "model": message.model, "usage": usage, "diagnostics": message.diagnostics}
        exchange = Exchange(reply.line, reply.offset, reply.end - reply.offset, None, response)
        exchange.lineage, exchange.request_id, sent = lineage, first.requestId, first.timestamp
        for line in between:
            if line.type == "user":
                sent = line.timestamp
                break
        if first.requestRef:
            if request := self.requests.by_id.get(first.requestRef):
                exchange.request, sent = self.requests.rebuild(request.id), request.timestamp
            if exchange.request is None:
                exchange.gap = "the request: a part of it is missing from this transcript"
        exchange.started = self.time(sent, reply.line)
        return exchange

    def _walk_back(self, key: str, reply: Reply) -> tuple[Reply | None, list[Line]]:
        """The call before this one, and the lines between them, newest first."""
        between: list[Line] = []
        lines, line = self.lines, reply.first
        for _ in lines:  # no further, should the parents form a cycle
            if not (parent := lines.get(line.parentUuid or line.logicalParentUuid)):
                break
            line, message = parent, parent.message
            if message and message.id and message.id != key and (previous := self.replies.get(message.id)):
                return previous if previous.first.isSidechain == reply.first.isSidechain else None, between
            between.append(line)
        return None, between[: len(lines) - 1]

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        custom_title = title = prompt = folder = None
        for data in stream:
            if not prompt or b'Title"' in data[:80]:
                with suppress(*MALFORMED):
                    prose = PROSE.decode(data)
                    custom_title, title = prose.customTitle or custom_title, prose.aiTitle or title
                    prompt, folder = prompt or prose.prompt, prose.cwd or folder
        return Label(custom_title or title or prompt or "", PureWindowsPath(folder or "").name)


def _is_billed(usage: dict[str, Json] | None) -> bool:
    return usage is not None and any(map(usage.get, _COUNTS))
