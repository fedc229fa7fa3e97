"""Makes calls of the messages of one OpenCode session, taken in order."""

from cachetui.ingest import gaps
from cachetui.ingest.exchange import Exchange, Lineage
from cachetui.ingest.formats.agents.billing import Providers
from cachetui.ingest.formats.agents.opencode_messages import Info, Message, Session
from cachetui.ingest.pieces import Pieces, pack

_GAP = gaps.Gap(gaps.Part.REQUEST, "OpenCode logs no system prompt and no tools")


class Calls:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._providers = Providers()
        self._last: Info | None = None
        self._last_key: str | None = None
        self._prunings: set[float] = set()
        # Since the last call:
        self._brought = b""
        self._compacted = False

    def add(self, message: Message, line: int, offset: int, length: int) -> Exchange | None:
        """None for a user's message, and for a call with no tokens."""
        info, pieces, bill = message.info, pack(message.parts, line, offset, length), message.info.tokens.bill
        self._prunings.update(message.prunings)
        if info.role != "assistant" or not any(bill):
            self._brought += pieces
            return None
        exchange = self._providers.exchange(info.providerID, info.modelID, bill, line, offset, length)
        created, completed, session = info.time.created, info.time.completed, self.session
        exchange.started, exchange.gap = created / 1000 or None, _GAP
        if completed and completed >= created:
            exchange.duration = (completed - created) / 1000
        # A fork copies messages under new ids, with their times and tokens. Parallel subagents may share both.
        agent = session.id if session.parentID else ""
        key = f"opencode:{agent}:{created}:{bill.read}:{bill.write + bill.uncached}:{bill.output}"
        lineage = exchange.lineage = Lineage("opencode", key, session.parentID or session.id, agent)
        lineage.inherited = created < session.time.created
        if info.is_compaction:  # it has a prompt of its own, so nothing in the cache can serve it
            lineage.agent, self._brought, self._compacted = key, pieces, True
            return exchange
        lineage.previous, lineage.events = self._last_key, self._events(info)
        exchange.pieces = Pieces(self._brought, pieces)
        self._last, self._last_key, self._brought, self._compacted = info, key, b"", False
        return exchange

    def _events(self, info: Info) -> tuple[str, ...]:
        events = ["compaction"] if self._compacted else []
        if last := self._last:
            if (info.agent or info.mode) != (last.agent or last.mode):
                events.append("setting:agent")
            if info.variant != last.variant:
                events.append("setting:variant")
        if self._prunings and min(self._prunings) <= info.time.created:
            events.append("pruning")
            self._prunings = {when for when in self._prunings if when > info.time.created}
        return tuple(events)
