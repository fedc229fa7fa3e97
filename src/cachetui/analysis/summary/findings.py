"""A snapshot of the replay, with its totals and its causes grouped."""

from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from cachetools import cached

from cachetui.analysis.cache.markers import MarkerCache
from cachetui.analysis.prompt import Tree
from cachetui.analysis.summary.groups import CauseGroup, grouped
from cachetui.analysis.summary.pooling import pooled
from cachetui.analysis.summary.tally import Totals
from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.refusals import refusal
from cachetui.errors import Problem
from cachetui.ingest.library import Library

T = TypeVar("T")

CONVERSATION: Callable[[Turn], Conversation] = attrgetter("conversation")
_IS_UNLINKED: Callable[[Turn], bool] = attrgetter("is_unlinked")


class Omissions(NamedTuple):
    """What the logs hold that is no turn and no problem."""

    files: list[str]  # in no known format
    records: dict[str, int]  # by why they were left out
    copies: int  # of calls that another file has too


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """Its turns do not change when more calls are replayed."""

    turns: Turns  # failures included
    problems: list[Problem]
    omissions: Omissions
    tree: Tree
    cache_now: Callable[[], MarkerCache]  # a copy, as the latest call has left it
    library: Library
    chosen_from: "Findings | None" = None  # the whole log, if these are only some of its turns

    def where(self, test: Callable[[Turn], bool]) -> "Findings":
        """Of some of the turns, with the verdicts that the whole log gave them."""
        return self.of(self.turns.only(test))

    def of(self, turns: Turns) -> "Findings":
        return replace(self, turns=turns, chosen_from=self.chosen_from or self)

    def file_of(self, turn: Turn) -> str:
        return self.library.files[turn.call.file].name

    def address_of(self, turn: Turn) -> str:
        return f"{self.file_of(turn)}:{turn.call.line}"

    @property
    def billed(self) -> Turns:
        return self.turns if self.turns.tally.turns == len(self.turns) else self.turns.only(_is_billed)

    @property
    def judged(self) -> Turns:
        """The breaks and the compactions."""
        return self.turns.only(_is_judged)

    @cached_property
    def refused(self) -> list[tuple[Turn, str]]:
        return [(turn, refusal(turn) or "") for turn in self.turns.only(_is_refused)]

    @property
    def conversations(self) -> dict[Conversation, Turns]:
        return self.billed.by(CONVERSATION)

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
        tally = self.turns.tally
        estimated = sum(turn.bill.paid for turn in self.turns if turn.doubt and not turn.logged)
        return tally.write + tally.uncached + estimated - tally.lost_tokens - sum(self.excused.values())

    @property
    def unlinked(self) -> Turns:
        """Those that cannot show a break."""
        return self.billed.only(_IS_UNLINKED)

    @property
    def is_mostly_unlinked(self) -> bool:
        """If so, that it has no breaks says nothing."""
        return 2 * len(self.unlinked) > len(self.billed)

    @cached_property
    def totals(self) -> Totals:
        return self.turns.tally.totals

    @cached_property
    def cost_without_caching(self) -> float | None:
        if self.totals.cost_usd is None:
            return None
        by_rates = pooled((turn.rates, turn.call.usage) for turn in self.turns if not turn.doubt or turn.logged)
        return self.totals.cost_usd + sum(
            usage.prompt * rates.input - rates.prompt_cost(usage.read, usage.write, usage.write_long, usage.uncached)
            for rates, usage in by_rates.items()
            if rates
        )

    @cached_property
    def causes(self) -> list[CauseGroup]:
        return grouped(self.judged)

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


def once_per_findings(work: Callable[[Findings], T]) -> Callable[[Findings], T]:
    """Its result is kept for as long as the findings are."""
    return cached(WeakKeyDictionary[Findings, T](), key=lambda findings: findings)(work)


def _is_billed(turn: Turn) -> bool:
    return turn.number > 0


def _is_judged(turn: Turn) -> bool:
    return bool(turn.verdict.reasons)


def _is_refused(turn: Turn) -> bool:
    return bool((turn.doubt or not turn.number) and refusal(turn))
