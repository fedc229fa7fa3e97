"""One ranked plan. A cause's fix is its part of the plan, so the two never disagree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cachetui.analysis.advice import run_experiments
from cachetui.analysis.advice.changes import Change, Lifetime, Markers, Mend
from cachetui.analysis.advice.search import Trial
from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import differences_behind
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup, Key, key_of
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import MARKER_FAULTS, Compacted, Expired, fix
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import dollars
from cachetui.explain.recipes import recipe
from cachetui.providers.call import HOUR

_DAY, _MONTH = 86_400, 30 * 86_400  # seconds


class Advice(NamedTuple):
    title: str
    kinds: tuple[str, ...]  # several, if they pay only together
    saves_usd: float
    text: str
    assumes: str
    examples: tuple[tuple[str, str], ...]  # before and after
    needs: tuple[int, ...] = ()  # the indices of earlier advice without which it saves less

    @property
    def kind(self) -> str:
        return self.kinds[0]


@dataclass(frozen=True, repr=False)  # Textual takes the repr of all that a worker is given, on each key press
class Plan:
    items: list[Advice]  # by money saved
    spent_usd: float | None
    span: float  # seconds from the first turn to the last
    fixes: dict[tuple[Key, int], Advice | str]  # by cause and conversation: the advice, or why there is none

    @property
    def leaves_usd(self) -> float | None:
        return None if self.spent_usd is None else self.spent_usd - sum(item.saves_usd for item in self.items)

    def a_month(self, usd: float | None) -> float | None:
        """At the log's pace, if it covers a day."""
        return usd * _MONTH / self.span if usd is not None and self.span >= _DAY else None

    def advice_on(self, turn: Turn, reason: Reason) -> Advice | None:
        found = self.fixes.get((key_of(reason), turn.conversation.first))
        return found if isinstance(found, Advice) else None

    def fix(self, turn: Turn, reason: Reason, difference: Difference | None) -> str:
        """Where no experiment covers it, the cause's usual fix."""
        found = self.fixes.get((key_of(reason), turn.conversation.first))
        return found.text if isinstance(found, Advice) else found or fix(turn, reason, difference)


NO_PLAN = Plan([], None, 0, {})
_plans: WeakKeyDictionary[Findings, Plan] = WeakKeyDictionary()


def plan_of(findings: Findings) -> Plan:
    if findings not in _plans:
        _plans[findings] = _plan(findings)
    return _plans[findings]


def fix_for(findings: Findings, group: CauseGroup) -> str:
    difference = differences_behind(group.example, findings.tree, findings.library).get(group.reason)
    return plan_of(findings).fix(group.example, group.reason, difference)


def _plan(findings: Findings) -> Plan:
    taken, declined = run_experiments(findings)
    items = [_advice(trial, findings) for trial in taken]
    fixes: dict[tuple[Key, int], Advice | str] = {}
    for trial in declined:
        fixes |= dict.fromkeys(_covered(trial), _why_not(trial, findings))
    for trial, item in zip(reversed(taken), reversed(items), strict=True):
        fixes |= dict.fromkeys(_covered(trial), item)
    times = [turn.call.started for turn in (*findings.billed[:1], *findings.billed[-1:]) if turn.call.started]
    return Plan(items, findings.totals.cost_usd, times[-1] - times[0] if times else 0, fixes)


def _advice(trial: Trial, findings: Findings) -> Advice:
    recipes = [recipe(change, trial.streams, findings) for change in trial.changes]
    text = " ".join(dict.fromkeys(each.text for each in recipes))
    if len(recipes) > 1:
        text += " These pay only together."
    if not (trial.streams[0].is_all or all(isinstance(change, Mend) for change in trial.changes)):
        like = ", ".join(str(stream.first.number) for stream in trial.streams[:3])
        text += f" This is for requests like turn {like}{' and others' if trial.streams[3:] else ''}."
    titles = (_title(change, each.kind, trial) for change, each in zip(trial.changes, recipes, strict=True))
    return Advice(
        " + ".join(dict.fromkeys(titles)),
        tuple(each.kind for each in recipes),
        trial.saves,
        text,
        "; ".join(dict.fromkeys(each.assumes for each in recipes)),
        tuple((each.before, each.after) for each in recipes if each.before),
    )


def _title(change: Change, kind: str, trial: Trial) -> str:
    if isinstance(change, Mend) and kind == "fix_cause":
        return f"fix {trial.streams[0].examples[change.fault].reason.label}"
    return kind.replace("_", " ")


def _why_not(trial: Trial, findings: Findings) -> str:
    [change] = trial.changes
    fix = "The 1-hour lifetime" if isinstance(change, Lifetime) else "Keeping the prompt steady"
    balance = f"{dollars(-trial.saves)} more than it saves" if trial.saves < 0 else "about as much as it saves"
    return f"None pays here. {fix} would cost {balance}."


def _covered(trial: Trial) -> Iterator[tuple[Key, int]]:
    """The causes that a trial bears on, in each conversation that has them."""
    for turn in (turn for stream in trial.streams for turn in stream.judged):
        for reason in turn.verdict.reasons:
            if reason.cause is not Compacted and any(_bears_on(change, reason) for change in trial.changes):
                yield key_of(reason), turn.conversation.first


def _bears_on(change: Change, reason: Reason) -> bool:
    match change:
        case Mend():
            return change.fault == key_of(reason)
        case Markers.NONE:
            return reason.cause in MARKER_FAULTS or reason.cause is Expired or bool(reason.pattern)
        case Markers():
            return reason.cause in MARKER_FAULTS
        case Lifetime():
            return reason.cause is Expired and (change.seconds == HOUR or change.pings > 0)
    return False
