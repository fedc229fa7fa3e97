"""Turns and conversations: calls with all that the replay found out about them."""

from msgspec import Struct

from cachetui.analysis.cache.markers import Entry, Rung
from cachetui.analysis.prompt import Prompt
from cachetui.analysis.verdict.causes import Cause, Verdict
from cachetui.providers.call import HOUR, Call, Usage
from cachetui.providers.rates import Rates
from cachetui.providers.rules import Rules


class Conversation(Struct, eq=False):
    id: str
    session: str = ""
    is_side: bool = False  # a subagent, or a call that the client makes beside the main thread
    turns: list["Turn"] = []

    def __repr__(self) -> str:
        return f"<Conversation {self.id}>"


class Turn(Struct, eq=False):
    call: Call
    rules: Rules
    bill: Usage  # what is judged: the first pass of the usage, or the replay's own figures if none was logged
    conversation: Conversation
    number: int = 0  # failures have none
    rates: Rates | None = None
    cost: float | None = None
    prompt: Prompt | None = None
    baseline: "Turn | None" = None
    parent: "Turn | None" = None  # the turn whose response a continuation names
    continues: bool = False  # its baseline's conversation, and not merely its preamble
    shared: int = 0  # the weight of the prefix that it has in common with the baseline
    expected_read: int | None = None
    expected_exactly: bool = True
    hit: Entry | None = None
    entry: Entry | None = None  # the longest that it left behind
    lifetime: int | None = None
    idle: float | None = None
    ladder: tuple[Rung, ...] = ()  # after a pause: what each lifetime would have kept
    verdict: Verdict | None = None

    def __repr__(self) -> str:
        return f"<Turn {self.number}>"  # the default would follow every baseline

    @property
    def is_break(self) -> bool:
        return self.verdict is not None and self.verdict.reason.cause is not Cause.COMPACTED

    @property
    def is_compaction(self) -> bool:
        return self.verdict is not None and self.verdict.reason.cause is Cause.COMPACTED

    @property
    def usage(self) -> Usage:
        """All that was billed, or the replay's own figures if nothing was logged."""
        return self.call.usage or self.bill

    @property
    def cached(self) -> int:
        """The tokens that the next turn can hope to read."""
        return self.bill.read + self.bill.write if self.rules.markers else self.rules.cacheable(self.bill.prompt)

    @property
    def expires(self) -> float | None:
        return self.call.started + self.lifetime if self.call.started and self.lifetime else None

    def lapse_cost(self, tokens: int) -> float | None:
        """What it would cost, above a read, to send these tokens again once their entry is gone."""
        if self.rates is None:
            return None
        write = self.rates.write_long if (self.lifetime or 0) >= HOUR else self.rates.write
        return tokens * ((write if self.rules.markers else self.rates.input) - self.rates.read)

    @property
    def read_is_known(self) -> bool:
        """Hosted APIs leave out a count of 0. A self-hosted server leaves it out until a flag is set."""
        usage = self.call.usage
        return usage is not None and (usage.counted or not self.rules.self_hosted)

    def since(self, earlier: "Turn") -> float | None:
        return self.call.started - earlier.call.started if self.call.started and earlier.call.started else None
