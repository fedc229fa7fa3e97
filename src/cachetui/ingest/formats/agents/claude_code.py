"""Claude Code transcripts: usage always, and the whole request where the version records it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC
from pathlib import PureWindowsPath
from typing import BinaryIO

import msgspec

from cachetui.errors import MALFORMED
from cachetui.ingest import gaps
from cachetui.ingest.exchange import Exchange, Json, Lineage
from cachetui.ingest.formats.agents.claude_lines import (
    FAILURE,
    PROSE,
    Detail,
    Line,
    Message,
    events_between,
    nested_in,
    parse,
)
from cachetui.ingest.formats.agents.claude_parts import Arrivals, parts_of
from cachetui.ingest.formats.agents.claude_replies import Replies, Reply
from cachetui.ingest.formats.agents.claude_requests import Requests, as_message
from cachetui.ingest.formats.reader import Label, Reader
from cachetui.ingest.pieces import Part

CLIENT = "claude-code"
_INCOMPLETE = gaps.Gap(gaps.Part.REQUEST, "a part of it is missing from this transcript")
_OF_A_REQUEST = Line("api-request")
_OPENING_TYPES = ("summary", "file-history-snapshot")


class ClaudeCode(Reader):
    independent_lines = False
    zone = UTC
    recalls = True

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self.requests = Requests()
        self.lines: dict[str | None, Line] = {}
        self.replies = Replies()
        self._changed: dict[int, Reply] = {}  # by their first line
        self._unlinked: dict[int, Reply] = {}  # a parent can be written after its child
        self._last_nested: dict[str, str | None] = {}  # each subagent's latest line
        self._previous_end = 0
        self._by_line: dict[int, Reply] = {}
        self._arrivals = Arrivals()

    @staticmethod
    def recognises(record: Json) -> bool:
        if record.get("type") in _OPENING_TYPES:
            return "leafUuid" in record or "messageId" in record
        return "type" in record and ("sessionId" in record or "parentUuid" in record)

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        entry = _OF_A_REQUEST if data.startswith(b'{"type":"api-request') else parse(data)  # these can be long
        if entry.uuid:
            self.lines[entry.uuid] = entry
        if entry.message and entry.type in ("user", "assistant"):
            self._add_message(entry, entry.message, data, line, offset)
        elif entry.attachment:
            self._arrivals.add_input(entry, data, line, offset)
        elif entry.data and entry.data.type == "agent_progress":
            nested = self._unnest(entry, entry.data)
            if nested.message:
                self._add_message(nested, nested.message, data, line, offset)
        elif entry.type and entry.type.startswith("api-request"):
            with suppress(msgspec.ValidationError):  # the call says that its request is missing
                self.requests.feed(data)
        elif entry.subtype == "api_error" and entry.uuid:
            return self._failure(entry, data, line, offset)
        return None

    def _unnest(self, outer: Line, progress: Detail) -> Line:
        """A subagent's line as its own file would have it. Where that file was not kept, this is the only record."""
        entry, outer.data = nested_in(progress), None
        entry.isSidechain, entry.sessionId, entry.version = True, outer.sessionId, outer.version
        entry.agentId = agent = progress.agentId or "subagent"
        entry.uuid, entry.timestamp = entry.uuid or f"{outer.uuid}:nested", entry.timestamp or outer.timestamp
        if repeated := self.lines.get(entry.uuid):
            entry.parentUuid = repeated.parentUuid
        else:
            entry.parentUuid, self._last_nested[agent] = self._last_nested.get(agent), entry.uuid
        self.lines[entry.uuid] = entry
        return entry

    def _failure(self, entry: Line, data: bytes, line: int, offset: int) -> Exchange:
        exchange = Exchange(line, offset, len(data), None, {"error": "error"}, started=self.time(entry.timestamp, line))
        exchange.status = FAILURE.decode(data).status
        exchange.lineage = Lineage(CLIENT, str(entry.uuid), entry.sessionId or "", entry.agentId or "")
        return exchange

    def _add_message(self, entry: Line, message: Message, data: bytes, line: int, offset: int) -> None:
        if entry.type == "user":
            self.requests.unhashed[line] = "user", [message.content]
            self._arrivals.add_input(entry, data, line, offset)
        if entry.type != "assistant" or message.model == "<synthetic>":
            return
        message.id = message.id or entry.requestId or entry.uuid or f"{self.path}:{line}"
        reply = self.replies.add(entry, message, line, self._previous_end)
        self.requests.unhashed[reply.line] = "assistant", reply.parts
        self._arrivals.add_output(entry, reply, data, line, offset)
        reply.end = self._previous_end = offset + len(data)
        self._changed[reply.line] = self._by_line[reply.line] = reply

    def flush(self) -> Iterator[Exchange]:
        linked = {line: reply for line, reply in self._unlinked.items() if self._walk_back(reply)[0]}
        changed, self._changed = self._changed | linked, {}
        for reply in changed.values():
            self._unlinked.pop(reply.line, None)
            try:
                usage = reply.usage
            except MALFORMED:
                self.warn(reply.line, "its usage cannot be read")
                continue
            if usage or bytes(reply.message.usage) == b"null":
                yield self._exchange(reply, usage)

    def recall(self, line: int) -> Exchange | None:
        reply = self._by_line.get(line)
        return self._exchange(reply, reply.usage) if reply else None

    def _exchange(self, reply: Reply, usage: Json) -> Exchange:
        key, first, message = reply.key, reply.first, reply.message
        previous, between = self._walk_back(reply)
        if first.isSidechain:
            reply.agent = first.agentId or (previous and previous.agent) or key
        lineage = Lineage(CLIENT, key, first.sessionId or "", reply.agent)
        if previous:
            lineage.previous, lineage.events = previous.key, events_between(previous.first, between, first)
        elif (between[-1] if between else first).parentUuid:
            self._unlinked[reply.line] = reply
        response = {"id": message.id, "model": message.model, "usage": usage, "diagnostics": message.diagnostics}
        passes = usage.get("iterations") if usage else None
        if message.stop_reason == "refusal" or (isinstance(passes, list) and len(passes) > 1):  # some refusals are free
            content = as_message("assistant", reply.parts)["content"]
            response |= {"stop_reason": message.stop_reason, "stop_details": message.stop_details, "content": content}
        exchange = Exchange(reply.line, reply.offset, reply.end - reply.offset, None, response)
        exchange.lineage, exchange.request_id, sent = lineage, first.requestId, first.timestamp
        exchange.pieces = self._arrivals.pieces(previous, between, reply)
        for line in between:
            if line.type == "user":
                sent = line.timestamp
                break
        if first.requestRef:
            if request := self.requests.by_id.get(first.requestRef):
                exchange.request, sent = self.requests.rebuild(request.id), request.timestamp
            if exchange.request is None:
                exchange.gap = _INCOMPLETE
        exchange.started = self.time(sent, reply.line)
        return exchange

    def _walk_back(self, reply: Reply) -> tuple[Reply | None, list[Line]]:
        """The call before this one, and the lines between them, newest first."""
        between: list[Line] = []
        lines, line = self.lines, reply.first
        for _ in lines:  # no further, should the parents form a cycle
            if not (parent := lines.get(line.parentUuid or line.logicalParentUuid)):
                break
            line, previous = parent, self.replies.by_uuid.get(parent.uuid)
            if previous and previous is not reply:
                return previous if previous.first.isSidechain == reply.first.isSidechain else None, between
            between.append(line)
        return None, between[: len(lines) - 1]

    @staticmethod
    def parts(record: bytes) -> list[Part]:
        entry = parse(record)
        return parts_of(nested_in(entry.data) if entry.data and not entry.message else entry, record)

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        custom_title = title = prompt = folder = None
        for data in stream:
            if not prompt or b'Title"' in data[:80]:
                with suppress(*MALFORMED):
                    prose = PROSE.decode(data)
                    custom_title, title = prose.customTitle or custom_title, prose.aiTitle or title
                    prompt, folder = prompt or prose.prompt, folder or prose.cwd
        return Label(custom_title or title or prompt or "", PureWindowsPath(folder or "").name)

    @classmethod
    def project(cls, stream: BinaryIO) -> str:
        for data in stream:
            with suppress(*MALFORMED):
                if folder := PROSE.decode(data).cwd:
                    return PureWindowsPath(folder).name
        return ""
