"""The sessions of pi, and of the agents built on it: usage always, and the prompt where the version records it."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC
from pathlib import PureWindowsPath
from typing import BinaryIO

from msgspec import UNSET
from msgspec.structs import replace

from cachetui.errors import MALFORMED, LeftOut
from cachetui.ingest import gaps
from cachetui.ingest.exchange import Exchange, Json, Lineage
from cachetui.ingest.formats.agents.billing import Providers
from cachetui.ingest.formats.agents.pi_branches import Branch, LastCall
from cachetui.ingest.formats.agents.pi_lines import ENTRY, Entry, Message, Usage
from cachetui.ingest.formats.agents.pi_requests import Said
from cachetui.ingest.formats.reader import Label, Reader
from cachetui.ingest.pieces import Part, Pieces, pack

_REBUILT = gaps.Gap(gaps.Part.MARKERS | gaps.Part.SETTINGS, "pi logs the prompt, and not the request as it was sent")
_OLD = gaps.Gap(gaps.Part.REQUEST, "older versions of pi log no system prompt", "upgrade pi")
# A subagent's file lies in a folder that is named like its parent's file.
_PARENT = re.compile(r"\d-\d{3}Z_([\w-]+)[/\\]")

Address = tuple[int, int, int]  # line, offset and length


class Pi(Reader):
    independent_lines = False
    zone = UTC
    recalls = True

    def __init__(self, path: str, warn: Callable[[int, str], None]) -> None:
        super().__init__(path, warn)
        self._session, self._agent, self._created = path, "", 0.0
        self._providers = Providers()
        self._branch = Branch()  # of the line above
        self._branches: dict[str, Branch] = {}
        self._lines: dict[str | None, int] = {}
        self._calls: dict[int, Exchange] = {}  # by line, and with no request until one is asked for
        self._sent: dict[int, LastCall] = {}
        self._fresh: list[int] = []

    @staticmethod
    def recognises(record: Json) -> bool:
        if record.get("type") == "session":
            return "cwd" in record and "id" in record and "timestamp" in record
        message = record.get("message")
        usage = message.get("usage") if record.get("type") == "message" and isinstance(message, dict) else None
        return isinstance(usage, dict) and "cacheRead" in usage

    def feed(self, data: bytes, line: int, offset: int) -> None:
        entry, address = ENTRY.decode(data), (line, offset, len(data))
        if entry.type == "session":
            self._open(entry, line)
        elif entry.parentId is not UNSET:  # past a damaged line, the best guess is the line above
            self._branch = self._branches.get(entry.parentId, self._branch) if entry.parentId else Branch()
        exchange, message = None, entry.message
        if message and message.role == "assistant":
            exchange = self._call(entry, message, address)
        elif usage := entry.usage or (message and message.usage):
            exchange = self._other_call(entry, usage, address)
        self._grow(entry, address, exchange if message and message.role == "assistant" else None)
        if entry.id:
            self._branches[entry.id], self._lines[entry.id] = self._branch, line
        if exchange:
            self._calls[line] = exchange
            self._fresh.append(line)

    def flush(self) -> Iterator[Exchange]:
        fresh, self._fresh = self._fresh, []
        return filter(None, map(self.recall, fresh))

    def recall(self, line: int) -> Exchange | None:
        exchange, call = self._calls.get(line), self._sent.get(line)
        try:
            return replace(exchange, request=call.sender.request(call.model)) if exchange and call else exchange
        except MALFORMED:
            self.warn(line, "its request cannot be rebuilt")
            return exchange

    def _open(self, header: Entry, line: int) -> None:
        own, parent = header.id or self.path, _PARENT.search(self.path)
        self._session, self._agent = (parent[1], own) if parent else (own, "")
        self._created, self._branch = self.time(header.timestamp, line) or 0, Branch()

    def _grow(self, entry: Entry, address: Address, call: Exchange | None) -> None:
        """`call` is the one that wrote the entry."""
        branch, line = self._branch, address[0]
        if message := entry.said:
            # A request shows all that its prompt holds, but not the reply to it.
            said = Said(message, line, pack(message.parts, *address) if call or not branch.latest else b"")
            if entry.type == "compaction":
                first_kept = self._lines.get(entry.firstKeptEntryId) or (entry.firstKeptEntryIndex or line) + 1
                branch = branch.after_compaction(said, first_kept, entry.systemMessage)
            else:
                branch = branch.after(said)
            if call and call.pieces:
                call.pieces.produced, branch = said.pieces, replace(branch, brought=b"")
        elif entry.type == "context_edit":
            branch = branch.after_edit(self._lines.get(entry.targetId, -1), entry.replacement)
        elif entry.thinkingLevel:
            branch = replace(branch, level=entry.thinkingLevel)
        self._branch = branch

    def _call(self, entry: Entry, message: Message, address: Address) -> Exchange | None:
        branch, last = self._branch, self._branch.last_call
        provider, model = message.provider or "", message.responseModel or message.model or ""
        exchange = self._exchange(entry, message.usage or Usage(), provider, model, address)
        if not (exchange and exchange.lineage):
            return None
        level = message.thinkingLevel or branch.level
        if branch.compacted:
            exchange.lineage.events += ("compaction",)
        if last and level != last.level:
            exchange.lineage.events += ("setting:thinkingLevel",)
        self._send(exchange, LastCall(exchange.lineage.key, provider, model, level, branch), branch.brought)
        self._branch = replace(self._branch, brought=b"", compacted=False)
        return exchange

    def _other_call(self, entry: Entry, usage: Usage, address: Address) -> Exchange | None:
        """A keep-alive, a summary, or the work of a tool or an extension."""
        last, is_summary = self._branch.last_call, bool(entry.summary)
        provider, model = (last.provider, last.model) if last and is_summary else ("", "")
        exchange = self._exchange(entry, usage, entry.provider or provider, entry.model or model, address)
        if not (exchange and exchange.lineage):
            return None
        if last and entry.kind == "cache_warm":
            self._send(exchange, replace(last, key=exchange.lineage.key), b"")
            return exchange
        exchange.lineage.agent = exchange.lineage.key
        if not exchange.response["model"]:  # nothing but pi's own figure can price it
            exchange.response["usage"]["cost"] = (usage.cost and usage.cost.total) or None
        return exchange

    def _send(self, exchange: Exchange, call: LastCall, brought: bytes) -> None:
        """Makes it the latest call of the branch."""
        if exchange.lineage and (last := self._branch.last_call):
            exchange.lineage.previous = last.key
        exchange.gap, exchange.pieces = (_REBUILT, Pieces()) if call.sender.latest else (_OLD, Pieces(brought))
        self._sent[exchange.line] = call
        self._branch = replace(self._branch, last_call=call)

    def _exchange(self, entry: Entry, usage: Usage, provider: str, model: str, address: Address) -> Exchange | None:
        line, bill, message = address[0], usage.bill, entry.message or Message()
        if not any(bill):
            return self.leave_out(line, LeftOut.NO_TOKENS)
        exchange = self._providers.exchange(provider, model, bill, *address)
        exchange.response["id"] = message.responseId
        started, ended = self.time(message.timestamp, line), self.time(entry.timestamp, line)
        exchange.started = started or ended
        if started and ended and started <= ended:
            exchange.duration = ended - started
        # No entry id for a reply: an old session gets new ones when it is resumed, and its forks do not.
        name = message.responseId if message.role == "assistant" else entry.id
        key = f"pi:{name or ''}:{message.timestamp}:{entry.timestamp or line}"
        inherited = bool(ended and ended < self._created)
        exchange.lineage = Lineage("pi", key, self._session, self._agent, inherited=inherited)
        return exchange

    @staticmethod
    def parts(record: bytes) -> list[Part]:
        message = ENTRY.decode(record).said
        return message.parts if message else []

    @staticmethod
    def label(stream: BinaryIO) -> Label:
        """A fork is named by the first prompt of its own."""
        header, name, prompt, own_prompt = Entry(), "", "", ""
        for data in stream:
            if not own_prompt or b'"session_info"' in data[:40]:
                with suppress(*MALFORMED):
                    entry = ENTRY.decode(data)
                    header, name = entry if entry.type == "session" else header, entry.name or entry.title or name
                    if entry.message and entry.message.role == "user":
                        text = "".join(block.text for block in entry.message.blocks)
                        is_its_own = str(entry.timestamp) >= str(header.timestamp)
                        prompt, own_prompt = prompt or text, text if is_its_own else ""
        return Label(name or own_prompt or prompt, PureWindowsPath(header.cwd or "").name)

    @classmethod
    def project(cls, stream: BinaryIO) -> str:
        for data in stream:
            with suppress(*MALFORMED):
                if (entry := ENTRY.decode(data)).type == "session":
                    return PureWindowsPath(entry.cwd or "").name
        return ""
