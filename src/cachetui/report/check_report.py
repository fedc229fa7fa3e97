"""What `check` prints."""

from collections.abc import Iterator, Sequence

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict import refusals
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import counted
from cachetui.explain import notes
from cachetui.explain.explanation import explain_turn
from cachetui.report import styled

_WIDTH = 100
_EXPLAINED = 20  # breaks; explaining one means rereading it


def check_report(
    findings: Findings, faults: Sequence[tuple[Turn, Reason]], refused: Sequence[tuple[Turn, str]]
) -> Iterator[str]:
    """All but the last line, which gives the outcome."""
    for turn, why in refused[:_EXPLAINED]:
        yield from (f"{findings.address_of(turn)}: {refusals.NAME}", f"  The API refuses this request. {why}", "")
    for turn, reason in faults[:_EXPLAINED]:
        yield from _explained(findings, turn, reason)
    if more := len(faults[_EXPLAINED:]) + len(refused[_EXPLAINED:]):
        yield from (f"… and {more:,} more.", "")
    yield from (f"warning: {problem}" for problem in findings.problems)
    yield from (f"warning: failed call at {failure}" for failure in notes.failed_calls(findings))
    yield from (f"warning: {words}" for words in notes.unread(findings))
    yield from (f"note: {words}" for words in notes.doubts(findings))
    if short := sum(turn.bill.prompt < turn.rules.minimum for turn in findings.billed):
        yield f"note: {counted(short, 'turn')} too short for the model to cache, where no break can show."


def _explained(findings: Findings, turn: Turn, reason: Reason) -> Iterator[str]:
    explanation, verdict = explain_turn(findings, turn, reason), turn.verdict
    heading = f"{explanation.source}: {reason.cause.name}"
    heading += f" ({reason.pattern})" if reason.pattern else ""
    heading += f" at {reason.path}" if reason.path else ""
    yield heading + ("" if reason.byte is None else f", byte {reason.byte}")
    yield f"  {explanation.sentence} It loses {'~' if verdict.estimated else ''}{verdict.lost:,} tokens."
    for text in (*styled.evidence_lines(explanation, _WIDTH)[1:], *styled.remark_lines(explanation)):
        yield f"  {text.plain}"
    yield ""
