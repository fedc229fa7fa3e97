"""The check for CI and for test suites."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict import refusals
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import counted, dollars, safe
from cachetui.engine.reading import read_logs
from cachetui.report.check_report import check_report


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
    """Fails on a break that the client could have avoided, on markers that the API refuses, and on logs with no turns.

    `allow` exempts causes, patterns, or paths in the request. With no budget, one break fails the check.
    Raises `cachetui.errors.UsageError` if no log can be read.
    """
    with read_logs(paths) as findings:
        return check_findings(findings, allow, max_breaks, max_lost_tokens, max_lost_usd)


def check_findings(
    findings: Findings, allow: Iterable[str], max_breaks: int | None, max_tokens: int | None, max_usd: float | None
) -> CheckResult:
    exemptions = [allow] if isinstance(allow, str) else list(allow)
    faults = [(turn, reason) for turn in findings.judged if (reason := _fault(turn, exemptions))]
    refused = [] if refusals.NAME in exemptions else findings.refused
    breaks = [
        Break(
            findings.file_of(turn),
            turn.call.line,
            reason.cause.name,
            reason.pattern,
            reason.path,
            reason.byte,
            turn.verdict.lost,
            turn.lost_usd,
        )
        for turn, reason in faults
    ]
    lost_tokens, lost_usd = sum(each.lost_tokens for each in breaks), sum(each.lost_usd or 0 for each in breaks)
    budgets = [(len(breaks), max_breaks), (lost_tokens, max_tokens), (lost_usd, max_usd)]
    within = [spent <= budget for spent, budget in budgets if budget is not None] or [not breaks]
    unpriced = max_usd is not None and any(each.lost_usd is None for each in breaks)
    turns = findings.totals.turns
    ok = turns > 0 and all(within) and not unpriced and not refused

    lines = list(check_report(findings, faults, refused))
    if unpriced:
        lines.append("A model here has no price, so a budget in dollars cannot be checked.")
    loss = f" ({lost_tokens:,} tokens{f', {dollars(lost_usd)}' if lost_usd else ''})" if breaks else ""
    outcome = (
        f"{counted(len(breaks), 'avoidable break')}{loss} in {counted(turns, 'turn')}" if turns else "no turns found"
    )
    if refused:
        outcome += f", and {counted(len(refused), 'request')} that the API refuses"
    lines.append(f"{'ok' if ok else 'FAILED'}: {outcome}{', within budget' if ok and breaks else ''}.")
    return CheckResult(ok, turns, breaks, "\n".join(map(safe, lines)))


def _fault(turn: Turn, exemptions: list[str]) -> Reason | None:
    """An unavoidable or an exempt cause hides no other."""
    faults = (reason for reason in turn.verdict.faults if reason.avoidable)
    return next((reason for reason in faults if not any(_is_named(reason, name) for name in exemptions)), None)


def _is_named(reason: Reason, name: str) -> bool:
    return name in (reason.cause.name, reason.pattern) or f"{reason.path}.".startswith((f"{name}.", f"{name}["))
