"""One explanation for a turn, a cause or a piece of advice. The screen, the report and the check all draw it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import differences_behind
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Compacted, Unexplained
from cachetui.analysis.verdict.causes.servers import Evicted
from cachetui.analysis.verdict.excuses import WORDS
from cachetui.analysis.verdict.outcome import Reason
from cachetui.analysis.verdict.refusals import refusal
from cachetui.display import dollars, span
from cachetui.explain import wording
from cachetui.explain.call_sites import call_sites
from cachetui.explain.capacity import in_between
from cachetui.explain.compaction import past_compaction
from cachetui.explain.plan import Advice, Plan, plan_of

_SITES_NAMED = 3
_WEEK = 7 * 86_400  # seconds. A shorter log misses quiet days or busy ones


class Remark(NamedTuple):
    lead: str  # such as "Fix" or "Also"
    text: str
    aside: str = ""


class Share(NamedTuple):
    """A part of the input tokens that a turn paid for."""

    place: str  # "new", "lost" or "excused"
    tokens: int
    why: str = ""


@dataclass(frozen=True)
class Explanation:
    title: str
    sentence: str
    aside: str = ""
    source: str = ""  # file and line
    difference: Difference | None = None
    remarks: tuple[Remark, ...] = ()
    shares: tuple[Share, ...] = ()


def explain_turn(
    findings: Findings,
    turn: Turn,
    reason: Reason | None = None,
    told_elsewhere: Sequence[Reason] = (),
    plan: Plan | None = None,
    like_turns: Sequence[Turn] = (),
) -> Explanation:
    """It leads with `reason`, or else with the cause. It names where the turn, or all `like_turns`, were called."""
    reason = reason or turn.verdict.reason
    differences = differences_behind(turn, findings.tree, findings.library)
    others = [other for other in turn.verdict.reasons if other is not reason and other not in told_elsewhere]
    remarks = list(_what_the_provider_says(turn))
    if reason:
        about_the_reason = _remarks(findings, plan or plan_of(findings), turn, reason, others, differences)
        remarks = [*about_the_reason, *remarks, *_called_from(findings, turn, like_turns)]
    excused = (Share("excused", tokens, WORDS[name]) for name, tokens in turn.excused.items())
    return Explanation(
        title=reason.label if reason else "",
        sentence=reason.cause.sentence(turn, reason) if reason else "",
        aside=reason.confidence if reason else "",
        source=findings.address_of(turn),
        difference=next((differences[each] for each in (reason, *others) if each in differences), None),
        remarks=tuple(remarks),
        shares=(Share("new", turn.new_tokens), Share("lost", turn.verdict.lost), *excused),
    )


def explain_cause(findings: Findings, group: CauseGroup) -> Explanation:
    example, turns = group.example, [*group.turns, *group.behind]
    explanation = explain_turn(findings, example, group.reason, example.verdict.faults, like_turns=turns)
    if len(turns) == 1:
        return explanation
    remarks = (*explanation.remarks, *_help_for_others(plan_of(findings), group))
    return replace(explanation, source=f"Costliest: {explanation.source}", remarks=remarks)


def explain_advice(advice: Advice) -> Explanation:
    shown = [each for old, new in advice.examples for each in (Remark("Before", old), Remark("After", new))]
    return Explanation(advice.title, advice.text, f"assumes {advice.assumes}", remarks=tuple(shown))


def explain_outcome(plan: Plan) -> str | None:
    """The bill that the whole plan would leave."""
    if not (plan.items and plan.spent_usd and plan.leaves_usd is not None):
        return None
    less = 1 - plan.leaves_usd / plan.spent_usd
    words = f"With all of it, the bill would have been {dollars(plan.leaves_usd)} and not {dollars(plan.spent_usd)}"
    words += f", {less:.0%} less."
    if month := plan.a_month(plan.saves_usd):
        about = _rounded(month, digits=2 if plan.span >= _WEEK else 1)
        words += f" At the pace of these {span(plan.span)}, that saves about {about} a month."
    return words


def _rounded(usd: float, digits: int) -> str:
    amount = float(f"{usd:.{digits}g}")
    return f"${amount:,.0f}" if amount.is_integer() else dollars(amount)


def _help_for_others(plan: Plan, group: CauseGroup) -> Iterator[Remark]:
    """Where the plan would not have helped the example."""
    if plan.advice_on(group.example, group.reason):
        return
    helped = Counter(advice.title for turn in group.turns if (advice := plan.advice_on(turn, turn.verdict.reasons[0])))
    for title, count in helped.most_common(1):
        yield Remark("", f"The advice “{title}” would have helped {count:,} of the other turns.")


def _remarks(
    findings: Findings,
    plan: Plan,
    turn: Turn,
    reason: Reason,
    others: list[Reason],
    differences: dict[Reason, Difference],
) -> Iterator[Remark]:
    if reason.cause is Compacted:
        yield Remark("", past_compaction(findings, turn) or "")
        return
    its_fix = plan.fix(turn, reason, differences)
    yield Remark("Fix", its_fix)
    for other in others:
        more = plan.fix(turn, other, differences) if other.avoidable else its_fix
        place = f", byte {other.byte:,}" if other.byte is not None else ""
        yield Remark(
            "Also",
            other.cause.sentence(turn, other) + ("" if more == its_fix else f" {more}"),
            other.confidence + place,
        )
    if reason.cause is Evicted and (others_ran := in_between(findings, turn)):
        yield Remark("In between", others_ran)
    if reason.cause is Unexplained:
        yield Remark("Ruled out", f"{', '.join(wording.ruled_out(turn))}.")
        yield Remark("Not in the log", f"{'; '.join(wording.not_in_the_log(turn))}.")
    if happened := wording.also_happened(turn):
        yield Remark("Just before, though rarely to blame", f"{', '.join(happened)}.")


def _what_the_provider_says(turn: Turn) -> Iterator[Remark]:
    if why := refusal(turn):
        yield Remark("The API refuses this request", why)
    if word := wording.providers_word(turn):
        yield Remark("", word)


def _called_from(findings: Findings, turn: Turn, like_turns: Sequence[Turn]) -> Iterator[Remark]:
    if its_own := call_sites(findings, [turn]):  # most logs have none, and then no others are reread
        sites = call_sites(findings, like_turns) or its_own
        yield Remark("Called from", ", ".join(sites[:_SITES_NAMED]) + (" and others" if sites[_SITES_NAMED:] else ""))
