"""How much cache self-hosted traffic needs: its hit rate at every size, and the size that it had."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import NamedTuple

from cachetui.analysis.cache.lru import Weights
from cachetui.analysis.cache.reuse import Reuse
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.turns import Turns
from cachetui.analysis.thresholds import EXACT_NOISE
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.causes.servers import Evicted
from cachetui.providers.rules import Rules

_SMALLEST = 10  # the power of two at which the curve starts


class Point(NamedTuple):
    tokens: int
    hit_rate: float


class Size(NamedTuple):
    tokens: int
    is_estimate: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Capacity:
    """With several servers or models, each is taken to have a cache of the size in question."""

    turns: Turns  # self-hosted

    @property
    def rules(self) -> Rules:
        """Of the server that evicted last, or else of the one that answered last."""
        return (self.evicted or self.turns)[-1].rules

    @cached_property
    def evicted(self) -> list[Turn]:
        return [turn for turn in self.turns if any(reason.cause is Evicted for reason in turn.verdict.reasons[:1])]

    @cached_property
    def ceiling(self) -> float:
        return sum(tokens for _, tokens in self._runs) / self._sent

    @cached_property
    def curve(self) -> list[Point]:
        """At each power of two, up to one that holds all that was sent."""
        largest = max(_SMALLEST, (self._sent - 1).bit_length())
        whole, partly = defaultdict[int, int](int), defaultdict[int, int](int)
        for depth, tokens in self._runs:
            fits_from = max(_SMALLEST, (depth + tokens - 1).bit_length())
            whole[fits_from] += tokens
            for power in range(depth.bit_length(), fits_from):
                partly[power] += 2**power - depth
        points, read = [], 0
        for power in range(_SMALLEST, max([largest, *whole]) + 1):
            read += whole[power]
            points.append(Point(2**power, (read + partly[power]) / self._sent))
        return points

    def hit_rate_at(self, size: int) -> float:
        return sum(min(tokens, size - depth) for depth, tokens in self._runs if depth < size) / self._sent

    @cached_property
    def longest(self) -> int:
        """Of the calls, with its reply."""
        return max(turn.bill.prompt + turn.bill.output for turn in self.turns)

    @cached_property
    def needed(self) -> int | None:
        """The least size that loses nothing worth naming. None if nothing of the kind was sent again."""
        depths = [reuse.depth for turn in self.turns if (reuse := turn.reuse) and reuse.tokens >= EXACT_NOISE]
        return max(self.longest, *depths) if depths else None

    @cached_property
    def slots(self) -> int:
        """The most conversations that were under way on one server, from one turn of any to its next."""
        caches, most = defaultdict[tuple[str, str], Weights](Weights), 1
        latest: dict[tuple[Weights, Conversation], int] = {}
        for turn in self.turns:
            under_way = caches[turn.cache_name]
            if before := latest.get((under_way, turn.conversation)):
                most = max(most, under_way.behind(before) + 1)
                under_way.add(before, -1)
            latest[under_way, turn.conversation] = under_way.append(1)
        return most

    @cached_property
    def common_share(self) -> float:
        """The most of its first prompt that a conversation which was later evicted read from another."""
        evicted = {turn.conversation for turn in self.evicted}
        firsts = (turn.bill for turn in self.turns if not turn.continues and turn.conversation in evicted)
        return max((bill.read / bill.prompt for bill in firsts if bill.prompt), default=0)

    @cached_property
    def size(self) -> Size | None:
        """As configured, or else the depth at which evictions cut reads off."""
        if self.rules.cache_tokens:
            return Size(self.rules.cache_tokens)
        its_own = (turn for turn in self.evicted if turn.cache_name == self.evicted[-1].cache_name)
        edges = [turn.reuse.edge for turn in its_own if turn.reuse and turn.reuse.edge]
        return Size(round(median(edges)), True) if edges and self.rules.own_server.pooled else None

    @cached_property
    def _sent(self) -> int:
        return max(1, sum(turn.bill.prompt for turn in self.turns))

    @cached_property
    def _runs(self) -> list[tuple[int, int]]:
        return [run for turn in self.turns if turn.reuse for run in _runs_of(turn.reuse)]


def capacity_of(findings: Findings) -> Capacity | None:
    """None without self-hosted traffic whose log shows what was sent again."""
    turns = findings.turns.only(_shows_its_reuse)
    return Capacity(turns) if turns else None


def _shows_its_reuse(turn: Turn) -> bool:
    return turn.reuse is not None and bool(turn.prompt or turn.call.lineage) and not turn.bill.summed


def _runs_of(reuse: Reuse) -> Iterator[tuple[int, int]]:
    """The depth at which each run of tokens that could have been read began, and its length."""
    end = 0
    for stretch in reuse.stretches:
        if stretch.start < (end := min(stretch.end, reuse.tokens)):
            yield stretch.depth(stretch.start), end - stretch.start
    if end < reuse.tokens:  # read from a reply, or from calls that are not in the log
        yield reuse.depth, reuse.tokens - end
