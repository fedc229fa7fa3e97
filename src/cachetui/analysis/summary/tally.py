"""Counts and dollars that add up, so that a total can be kept running."""

from collections.abc import Iterable
from operator import add, sub
from typing import NamedTuple

from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.doubts import Doubt


class Totals(NamedTuple):
    """None stands for a figure that no turn gives."""

    turns: int
    read: int | None
    write: int | None
    uncached: int | None
    output: int | None
    cost_usd: float | None
    lost_usd: float | None
    lost_tokens: int
    breaks: int
    hit_rate: float | None


class Tally(NamedTuple):
    turns: int
    with_usage: int
    with_read: int
    with_cost: int
    with_priced_loss: int
    read: int
    write: int
    uncached: int
    output: int
    unmeasured: int  # prompt tokens with no cached count, which say nothing about the hit rate
    cost: float
    lost_usd: float
    lost_tokens: int
    breaks: int

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*map(add, self, other))

    def minus(self, other: "Tally") -> "Tally":
        return Tally(*map(sub, self, other))

    @property
    def prompt(self) -> int:
        return self.read + self.write + self.uncached

    @property
    def spend(self) -> tuple[float, int]:
        """To sort by: dollars, and tokens where there is no price."""
        return self.cost, self.prompt

    @property
    def loss(self) -> tuple[float, int]:
        return self.lost_usd, self.lost_tokens

    @property
    def totals(self) -> Totals:
        measured = self.prompt - self.unmeasured
        return Totals(
            self.turns,
            self.read if self.with_read else None,
            self.write if self.with_usage else None,
            self.uncached if self.with_usage else None,
            self.output if self.with_usage else None,
            self.cost if self.with_cost else None,
            self.lost_usd if self.with_cost or self.with_priced_loss else None,
            self.lost_tokens,
            self.breaks,
            self.read / measured if measured else None,
        )


def tally_of(turns: Iterable[Turn]) -> Tally:
    count = with_usage = with_read = with_cost = with_priced_loss = 0
    read = write = uncached = output = unmeasured = lost_tokens = breaks = 0
    cost = lost_usd = 0.0
    for turn in turns:
        if not turn.number:
            continue
        count += 1
        if usage := turn.logged if turn.doubt else turn.call.usage:
            with_usage += 1
            with_read += usage.counted or turn.read is not None
            read += usage.read
            write += usage.write
            uncached += usage.uncached
            output += usage.output
            if turn.doubt and turn.doubt is Doubt.NO_CACHED_COUNT:
                unmeasured += usage.prompt
        if turn.cost is not None:
            with_cost += 1
            cost += turn.cost
        if turn.verdict.lost:
            breaks += 1
            lost_tokens += turn.verdict.lost
            if (loss := turn.lost_usd) is not None:
                with_priced_loss += 1
                lost_usd += loss
    known = count, with_usage, with_read, with_cost, with_priced_loss
    return Tally(*known, read, write, uncached, output, unmeasured, cost, lost_usd, lost_tokens, breaks)
