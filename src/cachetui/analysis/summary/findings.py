"""A snapshot of the replay, with its totals and its causes grouped."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cachetui.analysis.cache.markers import MarkerCache
from cachetui.analysis.prompt import Tree
from cachetui.analysis.summary.groups import CauseGroup, grouped
from cachetui.analysis.summary.pooling import pooled, summed
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.doubts import Doubt
from cachetui.analysis.verdict.refusals import refusal
from cachetui.errors import Problem
from cachetui.ingest.library import Library
from cachetui.providers.call import Usage
from cachetui.providers.rates import Rates


class Totals(NamedTuple):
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


class Omissions(NamedTuple):
    """What the logs hold that is no turn and no problem."""

    files: list[str]  # in no known format
    records: dict[str, int]  # by why they were left out
    copies: int  # of calls that another file has too


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """Nothing in it changes when more calls are replayed."""

    turns: list[Turn]  # in the order sent, failures included
    problems: list[Problem]
    omissions: Omissions
    tree: Tree
    cache: MarkerCache
    library: Library

    def prepare(self) -> None:
        """Works out ahead what the screen needs, so that drawing it costs nothing."""
        _ = self.totals, self.causes, self.outline, self.largest_prompt

    def file_of(self, turn: Turn) -> str:
        return self.library.files[turn.call.file].name

    def address_of(self, turn: Turn) -> str:
        return f"{self.file_of(turn)}:{turn.call.line}"

    @cached_property
    def billed(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.number]

    @cached_property
    def judged(self) -> list[Turn]:
        """The breaks and the compactions."""
        return [turn for turn in self.turns if turn.verdict.reasons]

    @cached_property
    def refused(self) -> list[tuple[Turn, str]]:
        return [(turn, why) for turn in self.turns if (turn.doubt or not turn.number) and (why := refusal(turn))]

    @cached_property
    def conversations(self) -> dict[Conversation, list[Turn]]:
        turns: dict[Conversation, list[Turn]] = defaultdict(list)
        for turn in self.billed:
            turns[turn.conversation].append(turn)
        return dict(turns)

    def turns_beside(self, turn: Turn) -> list[Turn]:
        """Those of its conversation."""
        return self.conversations.get(turn.conversation, [turn])

    @cached_property
    def excused(self) -> dict[str, int]:
        """By reason, largest first."""
        total: Counter[str] = Counter()
        for turn in self.turns:
            if turn.verdict.excused or turn.doubt:
                total.update(turn.excused)
        return dict(total.most_common())

    @cached_property
    def new_tokens(self) -> int:
        estimated = sum(turn.bill.paid for turn in self._doubted if not turn.logged)
        paid = summed(self._by_rates.values()).paid + estimated
        return paid - self.totals.lost_tokens - sum(self.excused.values())

    @cached_property
    def _doubted(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.doubt]

    @cached_property
    def largest_prompt(self) -> int:
        usages = [turn.usage if turn.doubt else turn.call.usage for turn in self.billed]
        return max([usage.prompt for usage in usages if usage], default=0)

    @cached_property
    def _by_rates(self) -> dict[Rates | None, Usage]:
        return pooled((turn.rates, turn.call.usage) for turn in self.turns if not turn.doubt or turn.logged)

    @cached_property
    def totals(self) -> Totals:
        usage, any_usage = summed(self._by_rates.values()), bool(self._by_rates)
        # A server that reports no cached count says nothing about its hit rate.
        uncounted = (turn.usage for turn in self._doubted if turn.doubt is Doubt.NO_CACHED_COUNT)
        measured = usage.prompt - summed(uncounted).prompt
        costs = [turn.cost for turn in self.turns if turn.cost is not None]
        cost = sum(costs) if costs else None
        losses = [loss for turn in self.judged if (loss := turn.lost_usd) is not None]
        return Totals(
            len(self.billed),
            usage.read if any(turn.read is not None for turn in self.turns) else None,
            usage.write if any_usage else None,
            usage.uncached if any_usage else None,
            usage.output if any_usage else None,
            cost,
            sum(losses) if losses or cost is not None else None,
            sum(turn.verdict.lost for turn in self.judged),
            sum(turn.is_break for turn in self.judged),
            usage.read / measured if measured else None,
        )

    @cached_property
    def cost_without_caching(self) -> float | None:
        if self.totals.cost_usd is None:
            return None
        return self.totals.cost_usd + sum(
            usage.prompt * rates.input - rates.prompt_cost(usage.read, usage.write, usage.write_long, usage.uncached)
            for rates, usage in self._by_rates.items()
            if rates
        )

    @cached_property
    def causes(self) -> list[CauseGroup]:
        return grouped(self.judged)

    @cached_property
    def outline(self) -> list[tuple[Conversation, bool]]:
        """Conversations, newest first, each followed by its subagents and side calls (True)."""
        newest_first = list(dict.fromkeys(turn.conversation for turn in reversed(self.billed)))
        main: dict[str, Conversation] = {}
        for conversation in newest_first:
            if conversation.session and not conversation.is_side:
                rival = main.setdefault(conversation.session, conversation)
                main[conversation.session] = min(
                    rival, conversation, key=lambda each: self.conversations[each][0].number
                )
        families: dict[Conversation, list[Conversation]] = defaultdict(list)
        for conversation in newest_first:
            families[main.get(conversation.session, conversation)].append(conversation)
        rows = []
        for parent, family in families.items():
            rows += [(parent, False), *((child, True) for child in family if child is not parent)]
        return rows

    @cached_property
    def peak_per_minute(self) -> tuple[int, int] | None:
        """The most input tokens sent within a minute: with cache reads, and without."""
        window: deque[tuple[float, int, int]] = deque()
        fresh = read = peak = peak_fresh = 0
        for turn in self.turns:
            if (now := turn.call.started) and (usage := turn.logged):
                window.append((now, usage.write + usage.uncached, usage.read))
                fresh, read = fresh + usage.write + usage.uncached, read + usage.read
                while window[0][0] <= now - 60:
                    _, was_fresh, was_read = window.popleft()
                    fresh, read = fresh - was_fresh, read - was_read
                peak = peak if peak > fresh + read else fresh + read
                peak_fresh = peak_fresh if peak_fresh > fresh else fresh
        return (peak, peak_fresh) if window else None
