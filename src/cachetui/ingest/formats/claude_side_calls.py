"""Claude Code's record of the calls that it makes beside a session, such as compaction."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
import orjson
from msgspec import Raw

from cachetui.errors import MALFORMED, UnreadableError
from cachetui.ingest.exchange import Body, Exchange, Json, Lineage
from cachetui.ingest.files import open_log
from cachetui.ingest.formats.claude_code import CLIENT, ClaudeCode, Reply
from cachetui.ingest.formats.claude_requests import as_message
from cachetui.ingest.formats.reader import Reader


class ClaudeSideCalls(Reader):
    independent_lines = False
    self_contained = False

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._records: dict[str, Json] = {}
        self._session = ClaudeCode(path, lambda line, message: None)
        self._session_read = 0

    @staticmethod
    def recognises(record: Json) -> bool:
        return bool(record.get("agentId") == "model-calls")

    def feed(self, data: bytes, line: int, offset: int) -> Exchange | None:
        record = msgspec.json.decode(data)
        self._records[record["uuid"]] = record
        came = record.get("attachment", {}).get("came")
        if not came or not came.get("usage"):
            return None
        opening, prompts = self._opening_of(record)
        sent = opening["attachment"]["sent"]
        response = {"model": sent.get("model"), "usage": came["usage"]}
        exchange = Exchange(line, offset, len(data), None, response, request_id=came.get("requestId"))
        exchange.started = self.time(opening.get("timestamp"), line)
        key = came.get("requestId") or record["uuid"]
        exchange.lineage = lineage = Lineage(CLIENT, key, record.get("sessionId") or "")
        if opening["attachment"].get("source") != "compact":
            lineage.agent = key
        elif previous := self._last_reply(sent):
            lineage.previous = previous.message.id
            exchange.request = self._rebuild(previous, prompts)
        return exchange

    def _opening_of(self, record: Json) -> tuple[Json, list[Json]]:
        prompts: list[Json] = []
        for _ in self._records:
            record = self._records.get(record.get("parentUuid"), {})
            if "sent" in record.get("attachment", {}):
                return record, prompts
            if record.get("type") == "user":
                prompts.insert(0, record["message"])
        raise UnreadableError("an answer to no call in this file")

    def _last_reply(self, sent: Json) -> Reply | None:
        """The last call of the history that was sent, from the session's own transcript."""
        with suppress(UnreadableError, *MALFORMED):
            self._read_session()
            line = self._session.lines[sent["from"]["runs"][0]["last"]]
            for _ in self._session.lines:
                if line.message and line.message.id in self._session.replies:
                    return self._session.replies[line.message.id]
                line = self._session.lines[line.parentUuid]
        return None

    def _read_session(self) -> None:
        with open_log(f"{Path(self.path).absolute().parents[2]}.jsonl") as stream:
            stream.seek(self._session_read)
            for data in stream:
                if data.endswith(b"\n"):
                    self._session_read += len(data)
                    with suppress(*MALFORMED):
                        self._session.feed(data, 0, 0)

    def _rebuild(self, previous: Reply, prompts: list[Json]) -> Body | None:
        """The last request and its reply, then the instruction to summarise, which is sent unmarked."""
        requests, reference = self._session.requests, previous.first.requestRef
        if reference is None or reference not in requests.by_id:
            return None
        reply = as_message("assistant", previous.parts)
        for block in reply["content"][-1:]:
            block["cache_control"] = next((m["value"] for m in reversed(requests.by_id[reference].cacheControl)), None)
        body = requests.rebuild(reference)
        if body and isinstance(body.messages, list):
            body.messages += [Raw(orjson.dumps(message)) for message in (reply, *prompts)]
        return body
