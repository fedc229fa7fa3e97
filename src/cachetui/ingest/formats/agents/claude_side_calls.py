"""Claude Code's record of the calls that it makes beside a session, such as compaction."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest.exchange import ABSENT, Body, Exchange, Json, Lineage
from cachetui.ingest.files import open_log
from cachetui.ingest.formats.agents.claude_code import CLIENT, ClaudeCode
from cachetui.ingest.formats.agents.claude_replies import Reply
from cachetui.ingest.formats.agents.claude_requests import as_message
from cachetui.ingest.formats.reader import Reader
from cachetui.ingest.messages import built


class _Run(Struct, gc=False):
    last: str | None = None


class _History(Struct, gc=False):
    runs: list[_Run] = []


class _Sent(Struct, gc=False):
    model: str | None = None
    history: _History | None = field(name="from", default=None)


class _Came(Struct, gc=False):
    requestId: str | None = None
    usage: dict[str, Json] | None = None


class _Attachment(Struct, gc=False):
    source: str | None = None
    sent: _Sent | None = None
    came: _Came | None = None


class _Record(Struct, gc=False):
    uuid: str
    parentUuid: str | None = None
    type: str | None = None
    sessionId: str | None = None
    timestamp: Json = None
    message: Raw = ABSENT
    attachment: _Attachment = field(default_factory=_Attachment)


_RECORD = msgspec.json.Decoder(_Record)


class ClaudeSideCalls(Reader):
    independent_lines = False
    zone = UTC
    self_contained = False

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._records: dict[str | None, _Record] = {}
        self._session = ClaudeCode(path, lambda line, message: None)
        self._session_read = 0

    @staticmethod
    def recognises(record: Json) -> bool:
        return bool(record.get("agentId") == "model-calls")

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        record = _RECORD.decode(data)
        self._records[record.uuid] = record
        came = record.attachment.came
        if not came or not came.usage:
            return None
        opening, sent, prompts = self._opening_of(record)
        response = {"model": sent.model, "usage": came.usage}
        exchange = Exchange(line, offset, len(data), None, response, request_id=came.requestId)
        exchange.started = self.time(opening.timestamp, line)
        key = came.requestId or record.uuid
        exchange.lineage = lineage = Lineage(CLIENT, key, record.sessionId or "")
        if opening.attachment.source != "compact":
            lineage.agent = key
        elif previous := self._last_reply(sent):
            lineage.previous = previous.key
            exchange.request = self._rebuild(previous, prompts)
        return exchange

    def _opening_of(self, record: _Record) -> tuple[_Record, _Sent, list[Raw]]:
        prompts: list[Raw] = []
        for _ in self._records:  # no further, should the parents form a cycle
            if record.parentUuid not in self._records:
                break
            record = self._records[record.parentUuid]
            if record.attachment.sent:
                return record, record.attachment.sent, prompts
            if record.type == "user":
                prompts.insert(0, record.message)
        raise UnreadableError("an answer to no call in this file")

    def _last_reply(self, sent: _Sent) -> Reply | None:
        """The last call of the history that was sent, from the session's own transcript."""
        if not (sent.history and sent.history.runs):
            return None
        with suppress(UnreadableError):
            self._read_session()
        uuid = sent.history.runs[0].last
        for _ in self._session.lines:
            if not (line := self._session.lines.get(uuid)):
                break
            if reply := self._session.replies.by_uuid.get(uuid):
                return reply
            uuid = line.parentUuid
        return None

    def _read_session(self) -> None:
        with open_log(f"{Path(self.path).absolute().parent.parent.parent}.jsonl") as stream:
            stream.seek(self._session_read)
            for data in stream:
                if data.endswith(b"\n"):
                    self._session_read += len(data)
                    with suppress(*MALFORMED):  # it is reported where that file is read for itself
                        self._session.feed(data, self._session_read, 0)  # any number that no other line has

    def _rebuild(self, previous: Reply, prompts: list[Raw]) -> Body | None:
        """The last request and its reply, then the instruction to summarise, which is sent unmarked."""
        requests, reference = self._session.requests, previous.first.requestRef
        if reference is None or reference not in requests.by_id:
            return None
        try:
            reply = as_message("assistant", previous.parts)
        except MALFORMED:
            return None
        markers = requests.by_id[reference].cacheControl
        if markers and reply["content"]:
            reply["content"][-1]["cache_control"] = markers[-1].value
        return requests.rebuild(reference, [built(reply), *prompts])
