"""One plan, to be followed from the top. A turn's fix is its part of the plan, so the two never disagree."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cachetui.analysis.advice import run_experiments
from cachetui.analysis.advice.changes import Change, Lifetime, Mend
from cachetui.analysis.advice.ranking import Piece, Ranked
from cachetui.analysis.advice.search import NO_GAIN
from cachetui.analysis.advice.steps import Stream
from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import differences_behind
from cachetui.analysis.summary.findings import Findings, once_per_findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import fix
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import dollars
from cachetui.explain.audience import audience
from cachetui.explain.recipes import example_of, recipe
from cachetui.explain.remedy import Remedy

_DAY, _MONTH = 86_400, 30 * 86_400  # seconds


class Advice(NamedTuple):
    title: str
    kinds: tuple[str, ...]  # several, if they pay only together
    saves_usd: float  # on the bill that the advice before it leaves
    text: str
    assumes: str
    examples: tuple[tuple[str, str], ...]  # before and after
    needs: tuple[int, ...]  # the indices of earlier advice without which it saves less

    @property
    def kind(self) -> str:
        return self.kinds[0]


@dataclass(frozen=True, repr=False)  # Textual takes the repr of all that a worker is given, on each key press
class Plan:
    items: list[Advice]
    spent_usd: float | None
    span: float  # seconds from the first turn to the last
    remedies: Mapping[int, list[Remedy]]  # by conversation: the advice, and then what would not have paid

    @property
    def saves_usd(self) -> float:
        return sum(item.saves_usd for item in self.items)

    @property
    def leaves_usd(self) -> float | None:
        return None if self.spent_usd is None else self.spent_usd - self.saves_usd

    def a_month(self, usd: float | None) -> float | None:
        """At the log's pace, if it covers a day."""
        return usd * _MONTH / self.span if usd is not None and self.span >= _DAY else None

    def advice_on(self, turn: Turn, reason: Reason) -> Advice | None:
        remedy = self._remedy(turn, reason)
        return self.items[remedy.position] if remedy and remedy.position is not None else None

    def fix(self, turn: Turn, reason: Reason, differences: Mapping[Reason, Difference]) -> str:
        """Where no experiment would have helped the turn, its cause's usual fix."""
        remedy = self._remedy(turn, reason)
        return remedy.text_for(turn, differences) if remedy else fix(turn, reason, differences.get(reason))

    def _remedy(self, turn: Turn, reason: Reason) -> Remedy | None:
        return next((each for each in self.remedies.get(turn.conversation.first, ()) if each.helps(turn, reason)), None)


NO_PLAN = Plan([], None, 0, {})


def fix_for(findings: Findings, group: CauseGroup) -> str:
    differences = differences_behind(group.example, findings.tree, findings.library)
    return plan_of(findings).fix(group.example, group.reason, differences)


@once_per_findings
def plan_of(findings: Findings) -> Plan:
    streams, taken, declined = run_experiments(findings)
    items: list[Advice] = []
    remedies: dict[int, list[Remedy]] = defaultdict(list)

    def offer(remedy: Remedy, to: Iterable[Stream]) -> None:
        for stream in to:
            for steps in stream.conversations:
                remedies[steps[0].turn.conversation.first].append(remedy)

    for piece in taken:
        advice, remedy = _worded(piece, items, streams, findings)
        items.append(advice)
        offer(remedy, piece.streams)
    for proposals in declined:
        offer(_why_not(proposals), (proposal.stream for proposal in proposals))
    return Plan(items, findings.totals.cost_usd, _span(findings), remedies)


def _span(findings: Findings) -> float:
    """The dates on which cassettes were recorded are no pace."""
    ends = (*findings.billed[:1], *findings.billed[-1:])
    times = [turn.call.started for turn in ends if turn.call.started and not turn.call.scope]
    return times[-1] - times[0] if times else 0


def _worded(piece: Ranked, above: list[Advice], streams: list[Stream], findings: Findings) -> tuple[Advice, Remedy]:
    recipes = {change: recipe(change, piece.streams, findings) for change in piece.changes}
    examples = {mend: example_of(mend, piece.streams, findings) for mend in piece.changes if isinstance(mend, Mend)}
    remarks = (
        "These pay only together." if len(recipes) > 1 else "",
        audience(piece.streams, streams, findings) if len(examples) < len(recipes) else "",  # a fault names its own
        _what_comes_first(piece, above),
    )
    texts = {change: each.text for change, each in recipes.items()}
    remedy = Remedy(texts, examples, tuple(filter(None, remarks)), len(above))
    advice = Advice(
        " + ".join(dict.fromkeys(_title(change, each.kind, piece) for change, each in recipes.items())),
        tuple(each.kind for each in recipes.values()),
        piece.saves,
        remedy.text,
        "; ".join(dict.fromkeys(each.assumes for each in recipes.values())),
        tuple((each.before, each.after) for each in recipes.values() if each.before),
        piece.needs,
    )
    return advice, remedy


def _title(change: Change, kind: str, piece: Ranked) -> str:
    if isinstance(change, Mend) and kind == "fix_cause":
        return f"fix {piece.streams[0].examples[change.fault].reason.label}"
    return kind.replace("_", " ")


def _what_comes_first(piece: Ranked, above: Sequence[Advice]) -> str:
    if not piece.needs:
        return ""
    titles = " and ".join(dict.fromkeys(f"“{above[index].title}”" for index in piece.needs))
    if piece.alone < -NO_GAIN:
        return f"Follow the advice {titles} first: alone, this adds {dollars(-piece.alone)} to the bill."
    alone = f"only {dollars(piece.alone)}" if piece.alone > NO_GAIN else "nothing"
    return f"The saving counts on the advice {titles}: alone, this saves {alone}."


def _why_not(proposals: Piece) -> Remedy:
    [change], saves = proposals[0].changes, sum(proposal.saves for proposal in proposals)
    tried = "The 1-hour lifetime" if isinstance(change, Lifetime) else "Keeping the prompt steady"
    balance = f"{dollars(-saves)} more than it saves" if saves < 0 else "about as much as it saves"
    return Remedy({change: f"None pays here. {tried} would cost {balance}."}, {})
