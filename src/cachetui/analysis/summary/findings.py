"""A snapshot of the replay, with its totals and its causes grouped."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from cachetui.analysis.cache.markers import MarkerCache
from cachetui.analysis.diff.inspection import first_difference_of
from cachetui.analysis.prompt import Tree
from cachetui.analysis.summary.pooling import pooled, summed
from cachetui.analysis.turn import Conversation, Turn
from cachetui.analysis.verdict.causes import LAYER_CHANGED, Cause, Reason, Verdict
from cachetui.analysis.verdict.fixes import fix
from cachetui.errors import Problem
from cachetui.ingest.library import Library
from cachetui.providers.call import Usage
from cachetui.providers.rates import Rates

_MESSAGE_INDEX = re.compile(r"(?<=^messages\[)\d+|(?<=^input\[)\d+|(?<=^contents\[)\d+")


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


class CauseGroup(NamedTuple):
    reason: Reason  # of its costliest turn, which comes first
    path: str | None
    turns: list[Turn]
    lost_tokens: int
    lost_usd: float | None

    @property
    def key(self) -> tuple[Cause, str | None, str | None]:
        return _key(self.reason)

    def holds(self, reason: Reason) -> bool:
        return self.key == _key(reason)


@dataclass(eq=False, repr=False)
class Findings:
    turns: list[Turn]  # in the order sent, failures included
    problems: list[Problem]
    passed_over: int
    tree: Tree
    cache: MarkerCache
    library: Library

    def prepare(self) -> None:
        """Works out ahead what the screen needs, so that drawing it costs nothing."""
        _ = self.totals, self.causes, self.outline, self.largest_prompt

    def file_of(self, turn: Turn) -> str:
        return self.library.files[turn.call.file].name

    def fix_for(self, group: CauseGroup) -> str:
        turn = group.turns[0]
        return fix(turn, group.reason, first_difference_of(turn, self.tree, self.library))

    @cached_property
    def billed(self) -> list[Turn]:
        return [turn for turn in self.turns if turn.number]

    @cached_property
    def judged(self) -> list[tuple[Turn, Verdict]]:
        return [(turn, verdict) for turn in self.turns if (verdict := turn.verdict)]

    @cached_property
    def uncounted(self) -> list[Turn]:
        """Billed by a server that did not say how much it read."""
        return [turn for turn in self.turns if turn.rules.self_hosted and turn.call.usage and not turn.read_is_known]

    @cached_property
    def largest_prompt(self) -> int:
        return max(turn.usage.prompt for turn in self.turns) if self.turns else 0

    @cached_property
    def _by_rates(self) -> dict[Rates | None, Usage]:
        return pooled(map(attrgetter("rates", "call.usage"), self.turns))

    @cached_property
    def totals(self) -> Totals:
        usage, any_usage = summed(self._by_rates.values()), bool(self._by_rates)
        measured = usage.prompt - summed(turn.usage for turn in self.uncounted).prompt
        costs = [turn.cost for turn in self.turns if turn.cost is not None]
        cost = sum(costs) if costs else None
        losses = [verdict.lost_usd for _, verdict in self.judged if verdict.lost_usd is not None]
        return Totals(
            len(self.billed),
            usage.read if any(turn.read_is_known for turn in self.turns) else None,
            usage.write if any_usage else None,
            usage.uncached if any_usage else None,
            usage.output if any_usage else None,
            cost,
            sum(losses) if losses or cost is not None else None,
            sum(verdict.lost for _, verdict in self.judged),
            sum(turn.is_break for turn, _ in self.judged),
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
        """One row for each recurring cause, by money lost, or by tokens where there is no price."""
        groups: dict[object, list[tuple[Turn, Verdict]]] = defaultdict(list)
        for turn, verdict in self.judged:
            groups[_key(verdict.reason)].append((turn, verdict))
        return sorted(map(_group, groups.values()), key=lambda group: (-(group.lost_usd or 0), -group.lost_tokens))

    @cached_property
    def outline(self) -> list[tuple[Conversation, bool]]:
        """Conversations, newest first, each followed by its subagents and side calls (True)."""
        newest_first = list(dict.fromkeys(turn.conversation for turn in reversed(self.billed)))
        main: dict[str, Conversation] = {}
        for conversation in newest_first:
            if conversation.session and not conversation.is_side:
                rival = main.setdefault(conversation.session, conversation)
                main[conversation.session] = min(rival, conversation, key=lambda each: each.turns[0].number)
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
            if (now := turn.call.started) and (usage := turn.call.usage):
                window.append((now, usage.write + usage.uncached, usage.read))
                fresh, read = fresh + usage.write + usage.uncached, read + usage.read
                while window[0][0] <= now - 60:
                    _, was_fresh, was_read = window.popleft()
                    fresh, read = fresh - was_fresh, read - was_read
                peak = peak if peak > fresh + read else fresh + read
                peak_fresh = peak_fresh if peak_fresh > fresh else fresh
        return (peak, peak_fresh) if window else None


def _key(reason: Reason) -> tuple[Cause, str | None, str | None]:
    """The same fault at another place in the history is the same cause."""
    return reason.cause, reason.pattern, reason.path and _MESSAGE_INDEX.sub("*", reason.path)


def _group(members: list[tuple[Turn, Verdict]]) -> CauseGroup:
    members.sort(key=lambda member: (-(member[1].lost_usd or 0), -member[1].lost))
    reason = members[0][1].reason
    paths = {verdict.reason.path for _, verdict in members}
    several = len(paths) > 1 and reason.cause in LAYER_CHANGED and reason.path
    losses = [verdict.lost_usd for _, verdict in members if verdict.lost_usd is not None]
    return CauseGroup(
        reason,
        _MESSAGE_INDEX.sub("*", reason.path or "") if several else reason.path,
        [turn for turn, _ in members],
        sum(verdict.lost for _, verdict in members),
        sum(losses) if losses else None,
    )
