"""Finds the changes that pay best for one stream of requests, and what each of them saves."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product
from math import ceil, sqrt
from statistics import median_low
from typing import NamedTuple

from cachetui.analysis.advice.changes import PING_EVERY, Change, Lifetime, Markers, Mend, Policy, Way
from cachetui.analysis.advice.compacting import Compactions, options_to_compact
from cachetui.analysis.advice.rebilling import Rebilling
from cachetui.analysis.advice.steps import Batch, Step, Stream, batches_of, ignores_markers
from cachetui.analysis.summary.groups import Key
from cachetui.analysis.thresholds import GROWTH_ERROR, TRIM_SHARE, TRIM_TURNS, WORTH_SAYING
from cachetui.analysis.verdict.causes import MARKER_FAULTS
from cachetui.providers.call import HOUR, SHORT

_MOST_PINGS = 12  # beyond these, pings cost more than writing the entry again
_MOST_FAULTS = 12  # of one stream; the costliest are tried
_LARGEST_STEP = 100  # turns
_NO_GAIN = 1e-9  # US dollars
_WAYS = {
    **dict.fromkeys(("clock", "id"), (Way.BEHIND,)),
    **dict.fromkeys(("edited", "removed"), (Way.BEHIND, Way.KEPT)),
    **dict.fromkeys(("window", "truncated", "image_dropped"), (Way.IN_STEPS,)),
    "thinking_dropped": (Way.KEPT,),
}


class Trial(NamedTuple):
    changes: tuple[Change, ...]  # several, if they pay only together
    saves: float
    streams: tuple[Stream, ...]


class Search:
    def __init__(self, stream: Stream, compactions: Compactions) -> None:
        self._stream = stream
        self._steps = [step for steps in stream.conversations for step in steps]
        self._batches = batches_of(stream)
        self._costs: dict[tuple[int, Hashable], float] = {}
        self._mends = [self._best_way(fault) for fault in self._costliest_faults()]
        self._lifetimes = list(self._lifetimes_to_try())
        self._best = self._cheapest()
        options = ([*self._best, compact] for compact in options_to_compact(stream, compactions))
        self._best = self._better(self._best, min(options, key=self._cost, default=self._best))

    def taken(self) -> Iterator[Trial]:
        """Each time, the fewest changes that pay on their own; mends come first."""
        done: list[Change] = []
        left = self._best
        while left:
            for count in range(1, min(len(left), 3) + 1):
                if paying := [each for each in combinations(left, count) if self._gain(done, each) > _NO_GAIN]:
                    break
            changes = max(paying or [tuple(left)], key=lambda each: (isinstance(each[0], Mend), self._gain(done, each)))
            yield Trial(changes, self._gain(done, changes), (self._stream,))
            done, left = [*done, *changes], [change for change in left if change not in changes]

    def declined(self) -> Iterator[Trial]:
        """The usual fixes that the best policy does without."""
        has_lifetime = any(isinstance(change, Lifetime) for change in self._best)
        lifetimes = [] if has_lifetime else [each for each in self._lifetimes if not each.pings]
        unmended = [mend for mend in self._mends if mend not in self._best]
        usual: list[Change] = [*unmended, *lifetimes]
        for change in usual:
            together = [mend for mend in unmended if change in unmended and self._go_together(change, mend)]
            yield Trial((change,), self._gain(self._best, together or [change]), (self._stream,))

    def _cheapest(self) -> list[Change]:
        """With every fault mended, the best markers and lifetime. Then, without all that does not pull its weight."""
        best: list[Change] = list(self._mends)
        plain = [each for each in self._lifetimes if not each.pings]
        for markers, lifetime in product([None, *self._markers_to_try()], [None, *plain]):
            settings: list[Change | None] = [markers, lifetime]
            best = self._better(best, [*self._mends, *filter(None, settings)])
        has_lifetime = any(isinstance(change, Lifetime) for change in best)  # it is preferred, since pings take code
        if not has_lifetime and self._at_stake_in_pauses() > WORTH_SAYING * self._cost(best):
            pinged = ([*best, lifetime] for lifetime in self._lifetimes if lifetime.pings)
            best = self._better(best, min(pinged, key=self._cost, default=best))
        for change in reversed(best):
            without = [other for other in best if other != change]
            best = without if self._cost(without) - self._cost(best) < self._margin(change, best) else best
        for mend in self._mends:  # those that pay only together, and not even so
            without = [other for other in best if not self._go_together(mend, other)]
            best = without if self._cost(without) - self._cost(best) < _NO_GAIN else best
        return best

    def _at_stake_in_pauses(self) -> float:
        paused = (step for step in self._steps if SHORT < step.gap <= HOUR)
        return sum((step.reusable - step.turn.bill.read) * (step.rates.write - step.rates.read) for step in paused)

    def _margin(self, change: Change, policy: list[Change]) -> float:
        """What a change must save. A mend that makes prompts dearer must clearly outweigh that."""
        if not isinstance(change, Mend):
            return WORTH_SAYING * self._cost(policy)
        if change.way is Way.AS_IT_IS:
            return _NO_GAIN
        losses = (step.turn.lost_usd or 0 for step in self._steps if change.fault in step.faults and step.gap <= SHORT)
        return max(_NO_GAIN, GROWTH_ERROR * sum(losses))

    def _go_together(self, one: Change, other: Change) -> bool:
        if not (isinstance(one, Mend) and isinstance(other, Mend)):
            return False
        both = {one.fault, other.fault}
        return all(both <= step.faults for step in self._steps if step.faults & both)

    def _better(self, known: list[Change], rival: list[Change]) -> list[Change]:
        """A rival has to win by more than the replay's own error."""
        return rival if self._cost(rival) < (1 - WORTH_SAYING) * self._cost(known) else known

    def _gain(self, done: Sequence[Change], changes: Sequence[Change]) -> float:
        return self._cost(done) - self._cost([*done, *changes])

    def _cost(self, changes: Sequence[Change]) -> float:
        """A batch is billed again only if the policy has a new effect on it."""
        policy, total = Policy.of(changes), 0.0
        for index, batch in enumerate(self._batches):
            billing = Rebilling(self._stream, self._as_it_bears(policy, batch))
            key = index, billing.effect_on(batch.faults)
            if key not in self._costs:
                self._costs[key] = sum(map(billing.cost, batch.conversations))
            total += self._costs[key]
        return total

    def _as_it_bears(self, policy: Policy, batch: Batch) -> Policy:
        """A program builds all its requests by the same code, so a mend of it bears on each of them."""
        mends = (mend for mend in policy.mends if mend.fault in batch.faults or not self._stream.sender.client)
        is_long = policy.compact and batch.peak > policy.compact.at
        return replace(policy, mends=frozenset(mends), compact=policy.compact if is_long else None)

    def _costliest_faults(self) -> list[Key]:
        at_stake = dict.fromkeys(self._stream.examples, 0)
        for step in self._steps:
            for fault in step.faults:
                at_stake[fault] += step.reusable - step.turn.bill.read
        return sorted(at_stake, key=at_stake.__getitem__, reverse=True)[:_MOST_FAULTS]

    def _best_way(self, fault: Key) -> Mend:
        cause, pattern, _ = fault
        stream, faulty = self._stream, [step for step in self._steps if fault in step.faults]
        steps = [step for step in faulty if step.turn.continues]
        if stream.sender.client:
            return Mend(fault)
        is_marked = stream.marks_its_preamble and cause != "messages_changed"
        adds_a_marker = bool(
            pattern and len(steps) < len(faulty) and stream.first.cached and stream.sender.markers and not is_marked
        )
        if not steps:
            return Mend(fault, adds_a_marker=adds_a_marker)
        dropped = median_low(step.dropped for step in steps)
        ways = (
            (Way.KEPT,)
            if (cause, pattern) == ("tools_changed", "removed")
            else _WAYS.get(pattern or "", (Way.AS_IT_IS,))
        )
        usual, *rivals = (
            Mend(fault, way, _turns_in_a_step(steps) if way is Way.IN_STEPS else dropped, adds_a_marker) for way in ways
        )
        others = [Mend(other) for other in steps[0].faults - {fault}]
        for rival in rivals:
            if self._cost([rival, *others]) < (1 - WORTH_SAYING) * self._cost([usual, *others]):
                usual = rival
        return usual

    def _markers_to_try(self) -> Iterator[Markers]:
        stream, turns = self._stream, [step.turn for step in self._steps]
        if not stream.sender.markers or stream.sender.client or not stream.first.prompt or ignores_markers(stream):
            return
        reasons = [reason for turn in turns for reason in turn.verdict.reasons or turn.verdict.dormant]
        rarely_read = len(turns) > 2 and sum(turn.bill.read for turn in turns) < 2 * sum(
            turn.bill.write for turn in turns
        )
        if rarely_read:
            yield Markers.NONE
        if rarely_read or any(reason.cause in MARKER_FAULTS for reason in reasons):
            if not stream.stable or any(turn.continues for turn in turns):
                yield Markers.NEWEST
            if stream.stable:
                yield Markers.STABLE
        if any(step.is_far_behind for step in self._steps):
            yield Markers.PREVIOUS

    def _lifetimes_to_try(self) -> Iterator[Lifetime]:
        stream, steps = self._stream, self._steps
        if not stream.sender.markers or stream.sender.marks_the_end or ignores_markers(stream):
            return
        if any(step.turn.entry and step.turn.entry.shortened for step in steps):
            return
        pauses = [step.gap for step in steps if SHORT < step.gap <= HOUR and step.reusable > step.turn.bill.read]
        if pauses:
            yield Lifetime(HOUR)
        if not stream.sender.client:
            needed = sorted({min(_MOST_PINGS, ceil((gap - SHORT) / PING_EVERY)) for gap in pauses})
            yield from (Lifetime(SHORT, pings) for pings in needed[:: max(1, len(needed) // 3)])
        times = [step.turn.call.started for step in steps if step.turn.lifetime == HOUR and step.turn.call.started]
        if times and max(times) - min(times) > SHORT:  # traffic too brief to hold one pause says nothing about pauses
            yield Lifetime(SHORT)


def _turns_in_a_step(steps: list[Step]) -> int:
    """A miss every n turns costs 1/n of one a turn, and n/2 turns' worth of drops are carried on average."""
    miss = sum(step.turn.lost_usd or 0 for step in steps)
    carrying = sum(step.dropped * step.rates.read for step in steps)
    if not carrying:
        return _LARGEST_STEP
    turns_kept = sum(step.turn.verdict.lost for step in steps) / sum(step.dropped for step in steps)
    passes_the_check = max(TRIM_TURNS, ceil(turns_kept * TRIM_SHARE / (1 - TRIM_SHARE)))
    return min(_LARGEST_STEP, max(passes_the_check, round(sqrt(2 * miss / carrying))))
