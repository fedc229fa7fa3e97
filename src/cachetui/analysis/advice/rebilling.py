"""Bills the turns of a conversation again, under a policy."""

from collections.abc import Hashable

from cachetui.analysis.advice.batches import Stretch
from cachetui.analysis.advice.changes import PING_EVERY, Lifetime, Markers, Policy, Way
from cachetui.analysis.advice.compacting import cost_of_compacting
from cachetui.analysis.advice.history import History
from cachetui.analysis.advice.steps import Step, Stream, marks_its_history, read_with
from cachetui.analysis.summary.groups import Key
from cachetui.analysis.verdict.causes import MarkerIgnored
from cachetui.analysis.verdict.causes.changes import MessagesChanged
from cachetui.providers.call import HOUR, Usage


class Rebilling:
    """With no change, each turn gets the bill in the log."""

    def __init__(self, stream: Stream, policy: Policy) -> None:
        self._stream, self._markers, self._compact = stream, policy.markers, policy.compact
        self._drops_tools, self._caps_results = policy.drops_tools, policy.caps_results
        self._mends = {mend.fault: mend for mend in policy.mends}
        self._behind = sum(mend.amount for mend in policy.mends if mend.way is Way.BEHIND)
        self._pings = policy.lifetime.pings if policy.lifetime else 0
        self._bought = policy.lifetime.seconds if policy.lifetime else None
        mended = [stream.examples[fault] for fault in self._mends]
        self._honoured = any(reason.cause is MarkerIgnored for _, reason in mended)
        if any(reason.sign == "shortened" for _, reason in mended):
            self._bought = self._bought or HOUR
        self._lifetime = self._bought and Lifetime(self._bought, self._pings).bridges
        frees_the_preamble = stream.marks_its_preamble and any(reason.pattern for _, reason in mended)
        self._marks_stable = (
            bool(policy.markers) or frees_the_preamble or any(mend.adds_a_marker for mend in policy.mends)
        )
        self._keeps_layout = not (policy.markers or self._honoured or self._pings)

    def effect_on(self, faults: frozenset[Key]) -> Hashable:
        """Policies with the same effect give a conversation that has these faults the same bill."""
        mends = frozenset(mend for fault, mend in self._mends.items() if fault in faults)
        layout = self._markers, self._honoured, self._marks_stable, self._behind
        return mends, layout, self._bought, self._pings, self._compact, self._drops_tools, self._caps_results

    def cost(self, stretches: list[Stretch]) -> float:
        """Of their input, and of the calls that the policy adds."""
        total, history, compact = 0.0, History(stretches[0].steps[0].size), self._compact
        for stretch in stretches:
            last = stretch.steps[-1]
            if stretch.bill and self._is_as_logged(last) and not (compact and last.size + history.extra > compact.at):
                total += self._cost_as_logged(stretch.bill, len(stretch.steps), last, history)
                continue
            for step in stretch.steps:
                total += self._cost_of_step(step, history)
        return total

    def _is_as_logged(self, step: Step) -> bool:
        """For a turn that only appends. A note behind a marker moves tokens between its bill's parts, and no more."""
        return self._keeps_layout and (
            not self._behind or (step.turn.rules.markers and step.turn.bill.read > self._behind)
        )

    def _cost_as_logged(self, bill: Usage, turns: int, last: Step, history: History) -> float:
        """Most turns: only the lifetime of their write, and the length of what they read, can have changed."""
        self._move_on(history, last, turns)
        behind = turns * self._behind
        read, uncached = bill.read + turns * (history.extra - history.cut) - behind, max(bill.uncached, behind)
        write = bill.paid + behind - uncached
        if self._bought is None:
            return last.rates.prompt_cost(read, write, write * bill.write_long / (bill.write or 1), uncached)
        return last.rates.prompt_cost(read, write, write if self._bought == HOUR else 0, uncached)

    def _cost_of_step(self, step: Step, history: History) -> float:
        cost, compact = 0.0, self._compact
        is_clear = not (step.is_stuck or (step.faults and step.faults.difference(self._mends)))
        if step.faults and is_clear:
            cost += step.added * step.rates.read * history.turns  # it is there from the first turn
            if history.put_off + 1 >= self._drops_at_once(step) > 0:
                history.extra, history.put_off, is_clear = 0, 0, False
            elif any(self._mends[fault].way in (Way.KEPT, Way.IN_STEPS) for fault in step.faults):
                history.extra, history.put_off = history.extra + step.dropped, history.put_off + 1
        most_read = step.size + history.extra
        if compact and step.size < history.previous - compact.down_to:  # it was compacted in the log, or rewound
            history.extra = 0
        elif compact and (length := history.previous + history.extra - history.cut) > compact.at:
            cost += cost_of_compacting(step.rates, length)
            history.extra, history.summarised = compact.down_to - history.previous, step.carried
            most_read = history.opening  # only the preamble outlasts it
        is_whole = most_read == step.size + history.extra and not step.excess
        if step.only_appends and is_whole and self._is_as_logged(step):
            return cost + self._cost_as_logged(step.turn.bill, 1, step, history)
        self._move_on(history, step, 1)
        return cost + self._cost_of(step, history, min(most_read, self._read(step, history.extra, is_clear)))

    def _move_on(self, history: History, step: Step, turns: int) -> None:
        history.previous, history.turns = step.size, history.turns + turns
        if self._drops_tools:
            history.tools_cut = step.idle
        if self._caps_results:
            history.cut_results(step)

    def _drops_at_once(self, step: Step) -> int:
        mends = (self._mends[fault] for fault in step.faults)
        return next((mend.amount for mend in mends if mend.way is Way.IN_STEPS), 0)

    def _cost_of(self, step: Step, history: History, read: int) -> float:
        turn, size = step.turn, step.size + history.extra
        bill, rules = turn.bill, turn.rules
        cached = self._cached(step, size, history.extra) if rules.markers else size
        if history.cut:
            read, cached, size = (history.left_of(tokens, step) for tokens in (read, cached, size))
        if not rules.markers:
            read = bill.read if read == bill.read else rules.cacheable(min(read, size))
            return step.rates.prompt_cost(read, 0, 0, size - read)
        read = min(read, cached)
        write = cached - read
        if self._bought or not bill.write:
            long = write if (self._bought or turn.lifetime or 0) >= HOUR else 0
        else:
            long = write * bill.write_long // bill.write
        pings = min(self._pings, step.next_gap // PING_EVERY) if step.next_gap < HOUR else self._pings
        return step.rates.prompt_cost(read + pings * cached, write, long, size - cached)

    def _read(self, step: Step, extra: int, is_clear: bool) -> int:
        turn, baseline = step.turn, step.turn.baseline
        read = read_with(step, self._lifetime) if self._lifetime else turn.bill.read
        if not step.faults:
            reads_its_history = turn.continues and read == step.reusable
            read = max(0, read - self._behind + (extra if reads_its_history else 0))
        is_within_reach = not step.is_far_behind or self._markers is Markers.PREVIOUS
        if not (baseline and step.reusable > turn.bill.read):
            return read
        lifetime = self._lifetime or baseline.lifetime or turn.rules.lifetime or turn.rules.fades_after or step.gap
        is_kept_warm = turn.continues and step.stable_gap <= lifetime and step.set_apart_by.issubset(self._mends)
        if not (is_clear and is_within_reach):
            is_freed = step.preamble and (step.gap <= lifetime or is_kept_warm) and self._frees_the_preamble(step)
            return max(read, step.preamble - self._behind) if is_freed else read
        if step.gap <= lifetime:
            return max(read, self._left_by(step, baseline.cached, extra))
        return max(read, step.stable) if is_kept_warm and self._marks_stable else read

    def _frees_the_preamble(self, step: Step) -> bool:
        """Then it is read, even though the history still breaks."""
        is_mended = all(fault in self._mends or fault[0] == MessagesChanged.name for fault in step.faults)
        return is_mended and (self._marks_stable or not step.turn.rules.markers)

    def _left_by(self, step: Step, baseline_cached: int, extra: int) -> int:
        """Of what it could reuse, what its baseline would have left in the cache."""
        if not step.turn.rules.markers or self._markers or self._honoured:
            return step.reusable + extra
        if step.turn.continues:
            return min(step.reusable, baseline_cached) + _in_the_cache(extra, step)
        was_marked = step.faults and not any(pattern for _, pattern, _ in step.faults)  # and missed for another cause
        return step.reusable if self._marks_stable or was_marked else 0

    def _cached(self, step: Step, size: int, extra: int) -> int:
        """The tokens in front of its last marker."""
        turn, stable = step.turn, max(step.stable, self._stream.stable)
        if self._markers is Markers.NONE:
            return 0
        if self._markers or self._honoured:
            cached = min(stable if self._markers is Markers.STABLE else size, size - self._behind)
            return cached if cached >= turn.rules.minimum else 0
        if not turn.cached:
            return 0
        cached = max(turn.cached + _in_the_cache(extra, step), stable if self._marks_stable else 0)
        return max(0, min(cached, size - self._behind))


def _in_the_cache(extra: int, step: Step) -> int:
    """Of the tokens that its history has more, with its markers as logged."""
    return extra if extra and marks_its_history(step.turn) else 0
