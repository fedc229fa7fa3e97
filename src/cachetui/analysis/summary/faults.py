"""Faults as they are known from one run to the next, for `compare` and for a check against a baseline."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from cachetui.analysis.diff.inspection import differences_behind
from cachetui.analysis.diff.patterns import common_ends
from cachetui.analysis.diff.volatile import has_clock, has_id
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup, Key, common_path, key_of
from cachetui.analysis.thresholds import GROWTH_ERROR, NOTE_LENGTH
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import LAYER_CHANGED, SettingsChanged
from cachetui.analysis.verdict.outcome import Reason

_WORSE = 1 + GROWTH_ERROR  # two runs of one program differ by as much

Filter = Callable[[Turn, Reason], bool]


class Onset(NamedTuple):
    """The mean tokens of a fault's first break in each conversation."""

    lost: float
    history: float  # that the conversation had gathered by then


@dataclass(frozen=True, eq=False)
class Fault:
    findings: Findings
    reasons: dict[Turn, Reason]  # in the order sent
    leading: list[Turn]  # those of its turns in which it came first, and whose loss is counted with it

    @property
    def reason(self) -> Reason:
        return next(iter(self.reasons.values()))

    @property
    def path(self) -> str | None:
        return common_path({reason.path for reason in self.reasons.values() if reason.path})

    @property
    def lost_tokens(self) -> int:
        return sum(turn.verdict.lost for turn in self.leading)

    @property
    def lost_usd(self) -> float | None:
        losses = [turn.lost_usd for turn in self.leading if turn.lost_usd is not None]
        return sum(losses) if losses else None

    @property
    def onset(self) -> Onset:
        """Later losses grow with the length of the run, so only these compare."""
        firsts = {turn.conversation: turn for turn in reversed(self.reasons)}.values()
        growth = (turn.bill.prompt - self.findings.turns_beside(turn)[0].bill.prompt for turn in firsts)
        return Onset(fmean(turn.verdict.lost for turn in firsts), fmean(growth))

    @property
    def group(self) -> CauseGroup:
        """The report's row for it, which has its fix, with an example that is one of its own."""
        group = next(group for group in self.findings.causes if group.key == key_of(self.reason))
        if self.reasons.get(group.example) is group.reason:
            return group
        return group._replace(example=next(iter(self.reasons)), reason=self.reason)

    @cached_property
    def value(self) -> str | None:
        """Whether it is a clock or an id. One that follows the newest message shows as a note that comes and goes."""
        turn, reason = next(iter(self.reasons.items()))
        if reason.pattern in ("clock", "id"):
            return reason.pattern
        difference = differences_behind(turn, self.findings.tree, self.findings.library).get(reason)
        if reason.cause not in LAYER_CHANGED or difference is None:
            return None
        old, new = difference.spot.old, difference.spot.new
        start, end = common_ends(old, new)
        note = old[start : len(old) - end] or new[start : len(new) - end]
        if len(note) > NOTE_LENGTH:
            return None
        return "clock" if has_clock(note, 0, len(note)) else "id" if has_id(note) else None

    def is_worse_than(self, was: "Fault") -> bool:
        more_often = is_more_frequent(len(self.reasons), self.findings, len(was.reasons), was.findings)
        now, before = self.onset, was.onset
        # The same fault has more behind it if it happens to strike later, as a clock does.
        return more_often or now.lost > _WORSE * (before.lost + max(0, now.history - before.history))


class Pairing(NamedTuple):
    gone: list[Fault]
    remaining: list[tuple[Fault, Fault]]  # before and after
    new: list[Fault]


def identity(reason: Reason) -> Key:
    """An index or a path tells only where a fault stands. That of a setting tells which it is."""
    return reason.cause.name, reason.pattern, reason.path if reason.cause is SettingsChanged else None


def faults_of(findings: Findings, counts: Filter, key: Callable[[Reason], Key] = identity) -> list[Fault]:
    """Of the reasons that count, costliest first."""
    faults: dict[Key, Fault] = defaultdict(lambda: Fault(findings, {}, []))
    for turn in findings.judged:
        if reasons := [reason for reason in turn.verdict.faults if counts(turn, reason)]:
            faults[key(reasons[0])].leading.append(turn)
            for reason in reasons:
                faults[key(reason)].reasons.setdefault(turn, reason)
    return sorted(faults.values(), key=lambda fault: (-(fault.lost_usd or 0), -fault.lost_tokens))


def paired(before: list[Fault], after: list[Fault]) -> Pairing:
    """Those that stayed in their layer pair first, so that a second clock beside an old one is new."""
    gone, remaining, new = list(before), list[tuple[Fault, Fault]](), list(after)
    for is_the_same in (_has_the_same_identity, _is_the_same_value):
        for fault in list(new):
            if was := next((old for old in gone if is_the_same(old, fault)), None):
                remaining.append((was, fault))
                gone.remove(was)
                new.remove(fault)
    return Pairing(gone, remaining, new)


def _has_the_same_identity(one: Fault, other: Fault) -> bool:
    return identity(one.reason) == identity(other.reason)


def _is_the_same_value(one: Fault, other: Fault) -> bool:
    return one.value is not None and one.value == other.value


def is_more_frequent(count: int, findings: Findings, was: int, before: Findings) -> bool:
    """Per turn. What happens once does not get more frequent by the run being shorter."""
    return count > max(min(was, 1), _WORSE * was * _chances(findings) / _chances(before))


def _chances(findings: Findings) -> int:
    """A first turn has nothing to break, which in a short run is much of the rate."""
    return max(1, sum(turn.baseline is not None for turn in findings.billed))
