"""One explanation for a turn, a cause or a piece of advice. The screen, the report and the check all draw it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from cachetui.analysis.advice.compacting import past_compaction
from cachetui.analysis.advice.scenario import Advice
from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import first_difference_of
from cachetui.analysis.summary.findings import CauseGroup, Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict import wording
from cachetui.analysis.verdict.causes import Cause, Verdict
from cachetui.analysis.verdict.fixes import fix


class Remark(NamedTuple):
    lead: str  # such as "Fix" or "Also"
    text: str
    aside: str = ""


@dataclass(frozen=True)
class Explanation:
    title: str
    sentence: str
    aside: str = ""
    source: str = ""  # file and line
    difference: Difference | None = None
    remarks: tuple[Remark, ...] = ()


def explain_turn(findings: Findings, turn: Turn) -> Explanation:
    verdict, source = turn.verdict, f"{findings.file_of(turn)}:{turn.call.line}"
    if verdict is None:
        word = wording.providers_word(turn)
        return Explanation("", "", source=source, remarks=(Remark("", word),) if word else ())
    reason, difference = verdict.reason, first_difference_of(turn, findings.tree, findings.library)
    remarks = tuple(_remarks(turn, verdict, difference))
    return Explanation(
        wording.label(reason), wording.sentence(turn, reason), reason.confidence, source, difference, remarks
    )


def explain_cause(findings: Findings, group: CauseGroup) -> Explanation:
    explanation = explain_turn(findings, group.turns[0])
    return replace(explanation, source=f"Costliest: {explanation.source}") if len(group.turns) > 1 else explanation


def explain_advice(advice: Advice) -> Explanation:
    return Explanation(advice.kind.replace("_", " "), advice.text, f"assumes {advice.assumes}")


def _remarks(turn: Turn, verdict: Verdict, difference: Difference | None) -> Iterator[Remark]:
    reason = verdict.reason
    if reason.cause is Cause.COMPACTED:
        yield Remark("", past_compaction(turn) or "")
        return
    yield Remark("Fix", fix(turn, reason, difference))
    for other in verdict.others:
        yield Remark("Also", wording.sentence(turn, other), other.confidence)
    if reason.cause is Cause.UNEXPLAINED:
        yield Remark("Ruled out", f"{', '.join(wording.ruled_out(turn))}.")
        yield Remark("Not in the log", f"{'; '.join(wording.not_in_the_log(turn))}.")
    if happened := wording.also_happened(turn):
        yield Remark("Just before, though rarely to blame", f"{', '.join(happened)}.")
    if word := wording.providers_word(turn):
        yield Remark("", word)
