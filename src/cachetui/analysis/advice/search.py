"""Finds the changes that pay best for one stream of requests, and what each of them saves."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

from cachetui.analysis.advice.batches import Batch, batches_of
from cachetui.analysis.advice.changes import Change, Lifetime, Mend, Policy, Way
from cachetui.analysis.advice.compacting import Compactions, options_to_compact
from cachetui.analysis.advice.options import costliest_faults, lifetimes_to_try, markers_to_try, ways_to_mend
from cachetui.analysis.advice.rebilling import Rebilling
from cachetui.analysis.advice.steps import Stream
from cachetui.analysis.summary.groups import Key
from cachetui.analysis.thresholds import GROWTH_ERROR, WORTH_SAYING
from cachetui.providers.call import HOUR, SHORT

NO_GAIN = 1e-9  # US dollars


class Proposal(NamedTuple):
    changes: tuple[Change, ...]  # several, if they pay only together
    saves: float
    stream: Stream


class Search:
    def __init__(self, stream: Stream, compactions: Compactions, slimmings: Iterable[Change]) -> None:
        self._stream = stream
        self._batches = batches_of(stream)
        self._costs: dict[tuple[int, Hashable], float] = {}
        self._totals: dict[Policy, float] = {}
        self._mends = [self._best_way(fault) for fault in costliest_faults(stream)]
        self._lifetimes = list(lifetimes_to_try(stream))
        self._best = self._cheapest()
        for change in slimmings:  # first, since the best size to compact at depends on how fast prompts grow
            self._best = self._better(self._best, [*self._best, change])
        options = ([*self._best, compact] for compact in options_to_compact(stream, compactions))
        self._best = self._better(self._best, min(options, key=self._cost, default=self._best))

    def taken(self) -> Iterator[Proposal]:
        """Each time, the fewest changes that pay on their own; mends come first."""
        done: list[Change] = []
        left = self._best
        while left:
            for count in range(1, min(len(left), 3) + 1):
                if paying := [each for each in combinations(left, count) if self.gain(done, each) > NO_GAIN]:
                    break
            changes = max(paying or [tuple(left)], key=lambda each: (isinstance(each[0], Mend), self.gain(done, each)))
            yield Proposal(changes, self.gain(done, changes), self._stream)
            done, left = [*done, *changes], [change for change in left if change not in changes]

    def declined(self) -> Iterator[Proposal]:
        """The usual fixes that the best policy does without."""
        has_lifetime = any(isinstance(change, Lifetime) for change in self._best)
        lifetimes = [] if has_lifetime else [each for each in self._lifetimes if not each.pings]
        unmended = [mend for mend in self._mends if mend not in self._best]
        usual: list[Change] = [*unmended, *lifetimes]
        for change in usual:
            together = [mend for mend in unmended if change in unmended and self._go_together(change, mend)]
            yield Proposal((change,), self.gain(self._best, together or [change]), self._stream)

    def gain(self, done: Sequence[Change], changes: Sequence[Change]) -> float:
        return self._cost(done) - self._cost([*done, *changes])

    def _cheapest(self) -> list[Change]:
        """With every fault mended, the best markers and lifetime. Then, without all that does not pull its weight."""
        best: list[Change] = list(self._mends)
        plain = [each for each in self._lifetimes if not each.pings]
        for markers, lifetime in product([None, *markers_to_try(self._stream)], [None, *plain]):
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
            best = without if self._cost(without) - self._cost(best) < NO_GAIN else best
        return best

    def _at_stake_in_pauses(self) -> float:
        paused = (step for step in self._stream.steps if SHORT < step.gap <= HOUR)
        return sum((step.reusable - step.turn.bill.read) * (step.rates.write - step.rates.read) for step in paused)

    def _margin(self, change: Change, policy: list[Change]) -> float:
        """What a change must save. A mend that makes prompts dearer must clearly outweigh that."""
        if not isinstance(change, Mend):
            return WORTH_SAYING * self._cost(policy)
        if change.way is Way.AS_IT_IS:
            return NO_GAIN
        faulty = (step for step in self._stream.faulty if change.fault in step.faults)
        losses = (step.turn.lost_usd or 0 for step in faulty if step.gap <= SHORT)
        return max(NO_GAIN, GROWTH_ERROR * sum(losses))

    def _go_together(self, one: Change, other: Change) -> bool:
        if not (isinstance(one, Mend) and isinstance(other, Mend)):
            return False
        both = {one.fault, other.fault}
        return all(both <= step.faults for step in self._stream.faulty if step.faults & both)

    def _better(self, known: list[Change], rival: list[Change]) -> list[Change]:
        return rival if self._beats(rival, known) else known

    def _beats(self, rival: Sequence[Change], known: Sequence[Change]) -> bool:
        """A rival has to win by more than the replay's own error."""
        return self._cost(rival) < (1 - WORTH_SAYING) * self._cost(known)

    def _cost(self, changes: Sequence[Change]) -> float:
        policy = Policy.of(changes)
        if policy not in self._totals:
            self._totals[policy] = self._bill(policy)
        return self._totals[policy]

    def _bill(self, policy: Policy) -> float:
        """A batch is billed again only if the policy has a new effect on it."""
        total = 0.0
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

    def _best_way(self, fault: Key) -> Mend:
        """Each is tried with the faults that come with it mended too, or they would hide what it saves."""
        usual, *rivals = ways_to_mend(self._stream, fault)
        if not rivals:
            return usual
        first = next(step for step in self._stream.faulty if fault in step.faults and step.turn.continues)
        others = [Mend(other) for other in first.faults - {fault}]
        for rival in rivals:
            if self._beats([rival, *others], [usual, *others]):
                usual = rival
        return usual
