"""Turns and conversations: calls with all that the replay found out about them. None changes once it is made."""

from msgspec import Struct

from cachetui.analysis.cache.entries import Entry, IdleEntry
from cachetui.analysis.cache.reuse import Reuse
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.analysis.verdict.outcome import ALL_NEW, Verdict
from cachetui.ingest.gaps import Part
from cachetui.providers.blocks import Block
from cachetui.providers.call import HOUR, Call, Usage
from cachetui.providers.rates import Rates
from cachetui.providers.rules import Rules

_HIDES_MARKERS = Part.MARKERS | Part.PROMPT


class Conversation(Struct, frozen=True, eq=False, gc=False):
    id: str
    first: int = 0  # the id of its first turn
    opening: Block | None = None  # the last block of that turn's prompt
    session: str = ""
    is_side: bool = False  # a subagent, or a call that the client makes beside the main thread


class Request(Struct, frozen=True, eq=False):
    """A call as it was sent."""

    call: Call
    rules: Rules
    prompt: Prompt | None  # None where the log does not hold the whole of it
    parent: "Turn | None"  # the turn whose response a continuation names

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"  # the default would follow every baseline

    @property
    def id(self) -> int:
        """The same in every replay of one session."""
        return self.call.serial

    @property
    def session(self) -> str:
        return self.call.lineage.session if self.call.lineage else ""

    def lacks(self, parts: Part) -> bool:
        """Whether its reader says that the log leaves out any of these."""
        return self.call.gap is not None and bool(self.call.gap.parts & parts)

    @property
    def shows_markers(self) -> bool:
        """If not, the markers of its prompt are assumed. A layer that is left out takes its markers with it."""
        return self.prompt is not None and not self.lacks(_HIDES_MARKERS)

    @property
    def cache_name(self) -> tuple[str, str]:
        """Of a self-hosted server: each model at each address has a cache of its own."""
        return self.call.route.host, self.call.route.model

    def since(self, earlier: "Request") -> float | None:
        return self.call.started - earlier.call.started if self.call.started and earlier.call.started else None


class Turn(Request, frozen=True, eq=False):
    conversation: Conversation
    bill: Usage  # what is judged: the first pass of the usage, or the replay's own figures where that is in doubt
    doubt: Doubt | None = None
    number: int = 0  # failures have none
    rates: Rates | None = None
    cost: float | None = None
    baseline: "Turn | None" = None
    continues: bool = False  # its baseline's conversation, and not merely its kind of request
    kind: int = 0  # of request
    shared: int = 0  # the weight of the prefix that it has in common with the baseline
    expected_read: int | None = None
    expected_exactly: bool = True
    hit: Entry | None = None
    idle: float | None = None
    idle_entries: tuple[IdleEntry, ...] = ()
    entry: Entry | None = None  # the longest that it left behind
    lifetime: int | None = None
    reuse: Reuse | None = None  # on a self-hosted server
    opens_soundly: bool = False  # the first span of its session, which read a prefix or had none to read
    verdict: Verdict = ALL_NEW

    @property
    def logged(self) -> Usage | None:
        """The usage in the log, unless it is made up."""
        return None if self.doubt is Doubt.STUB else self.call.usage

    @property
    def usage(self) -> Usage:
        """All that was billed, or the replay's own figures if nothing was."""
        return self.logged or self.bill

    @property
    def read_is_known(self) -> bool:
        return self.doubt is None or self.doubt is Doubt.COUNTED_TWICE

    @property
    def read(self) -> int | None:
        """As reported. Hosted APIs leave out a count of 0, and a self-hosted server any count until a flag is set."""
        usage = self.logged
        return usage.read if usage and (usage.counted or not self.rules.self_hosted) else None

    @property
    def excused(self) -> dict[str, int]:
        excused = dict(self.verdict.excused)
        if self.doubt and (miscounted := self.usage.paid - self.bill.paid) > 0:
            excused["miscounted"] = miscounted
        return excused

    @property
    def new_tokens(self) -> int:
        return self.usage.paid - self.verdict.lost - sum(self.excused.values())

    @property
    def lost_usd(self) -> float | None:
        return max(0, self.rates.surcharge(self.bill, self.verdict.lost)) if self.rates else None

    @property
    def is_break(self) -> bool:
        return self.verdict.lost > 0

    @property
    def is_unlinked(self) -> bool:
        """No break can show: it has no request, no baseline, and no transcript to say that it opens a conversation."""
        if self.prompt or self.baseline or self.opens_soundly:
            return False
        return self.bill.summed or not (self.call.client or 0 < self.bill.prompt < self.rules.minimum)

    @property
    def is_compaction(self) -> bool:
        return bool(self.verdict.reasons) and not self.verdict.lost

    @property
    def cached(self) -> int:
        """The tokens that the next turn can hope to read."""
        return self.bill.read + self.bill.write if self.rules.markers else self.rules.cacheable(self.bill.prompt)

    @property
    def expires(self) -> float | None:
        return self.call.started + self.lifetime if self.call.started and self.lifetime else None

    def has_lapsed(self, now: float | None) -> bool:
        """Whether all that it could have left in the cache is gone by then."""
        asked = max((marker.lifetime for marker in self.prompt.markers), default=0) if self.prompt else 0
        lifetime = asked or self.rules.lifetime or self.rules.fades_after
        return bool(lifetime and now and self.call.started and now - self.call.started > lifetime)

    def lapse_cost(self, tokens: int) -> float | None:
        """What it would cost, above a read, to send these tokens again once their entry is gone."""
        if self.rates is None:
            return None
        write = self.rates.write_long if (self.lifetime or 0) >= HOUR else self.rates.write
        return tokens * ((write if self.rules.markers else self.rates.input) - self.rates.read)
