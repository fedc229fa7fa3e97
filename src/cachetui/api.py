"""The check for CI and for test suites."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Reason, Verdict
from cachetui.display import counted, dollars, safe
from cachetui.engine.reading import read_logs
from cachetui.explain.explanation import explain_turn
from cachetui.report import styled

_WIDTH = 100
_EXPLAINED = 20  # breaks; explaining one means rereading it


class Break(NamedTuple):
    file: str
    line: int
    cause: str
    pattern: str | None
    path: str | None
    byte: int | None
    lost_tokens: int
    lost_usd: float | None


@dataclass(frozen=True)
class CheckResult:
    """True if the check passed. As a string, it is what `cachetui check` prints."""

    ok: bool
    turns: int
    breaks: list[Break]
    text: str

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.text


def check(
    *paths: str | os.PathLike[str],
    allow: Iterable[str] = (),
    max_breaks: int | None = None,
    max_lost_tokens: int | None = None,
    max_lost_usd: float | None = None,
) -> CheckResult:
    """Fails on a break that the client could have avoided, and on logs with no turns.

    `allow` exempts causes, patterns, or paths in the request. With no budget, one break fails the check.
    Raises `cachetui.errors.UsageError` if no log can be read.
    """
    with read_logs(paths) as findings:
        return check_findings(findings, allow, max_breaks, max_lost_tokens, max_lost_usd)


def check_findings(
    findings: Findings, allow: Iterable[str], max_breaks: int | None, max_tokens: int | None, max_usd: float | None
) -> CheckResult:
    exemptions = [allow] if isinstance(allow, str) else list(allow)
    faults = [(turn, verdict, reason) for turn, verdict in findings.judged if (reason := _fault(verdict, exemptions))]
    breaks = [
        Break(
            findings.file_of(turn),
            turn.call.line,
            str(why.cause),
            why.pattern,
            why.path,
            why.byte,
            loss.lost,
            loss.lost_usd,
        )
        for turn, loss, why in faults
    ]
    lost_tokens, lost_usd = sum(each.lost_tokens for each in breaks), sum(each.lost_usd or 0 for each in breaks)
    budgets = [(len(breaks), max_breaks), (lost_tokens, max_tokens), (lost_usd, max_usd)]
    within = [spent <= budget for spent, budget in budgets if budget is not None] or [not breaks]
    unpriced = max_usd is not None and any(each.lost_usd is None for each in breaks)
    turns = findings.totals.turns
    ok = turns > 0 and all(within) and not unpriced

    lines = [
        line for turn, verdict, reason in faults[:_EXPLAINED] for line in _explain(findings, turn, verdict, reason)
    ]
    if len(faults) > _EXPLAINED:
        lines += [f"… and {len(faults) - _EXPLAINED:,} more.", ""]
    lines += [f"warning: {problem}" for problem in findings.problems]
    if short := sum(turn.bill.prompt < turn.rules.minimum for turn in findings.billed):
        lines.append(f"note: {counted(short, 'turn')} too short for the model to cache, where no break can show.")
    if unpriced:
        lines.append("A model here has no price, so a budget in dollars cannot be checked.")
    loss = f" ({lost_tokens:,} tokens{f', {dollars(lost_usd)}' if lost_usd else ''})" if breaks else ""
    outcome = (
        f"{counted(len(breaks), 'avoidable break')}{loss} in {counted(turns, 'turn')}" if turns else "no turns found"
    )
    lines.append(f"{'ok' if ok else 'FAILED'}: {outcome}{', within budget' if ok and breaks else ''}.")
    return CheckResult(ok, turns, breaks, "\n".join(map(safe, lines)))


def _fault(verdict: Verdict, exemptions: list[str]) -> Reason | None:
    reason = verdict.reason
    if not reason.avoidable:
        return None
    path = f"{reason.path}."
    exempt = any(
        name in (reason.cause, reason.pattern) or path.startswith((f"{name}.", f"{name}[")) for name in exemptions
    )
    return None if exempt else reason


def _explain(findings: Findings, turn: Turn, verdict: Verdict, reason: Reason) -> list[str]:
    explanation = explain_turn(findings, turn)
    place = f" ({reason.pattern})" * bool(reason.pattern) + f" at {reason.path}" * bool(reason.path)
    place += f", byte {reason.byte}" * (reason.byte is not None)
    loss = f" It loses {'~' * verdict.estimated}{verdict.lost:,} tokens."
    details = [*styled.evidence_lines(explanation, _WIDTH)[1:], *styled.remark_lines(explanation)]
    body = [explanation.sentence + loss, *(text.plain for text in details)]
    return [f"{explanation.source}: {reason.cause}{place}", *(f"  {text}" for text in body), ""]
