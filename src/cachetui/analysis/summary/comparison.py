"""Whether a fix worked. Figures are per turn, so that runs of unlike length compare."""

from typing import NamedTuple

from cachetui.analysis.summary.faults import Pairing, faults_of, paired
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Compacted, Expired
from cachetui.analysis.verdict.outcome import Reason


class Run(NamedTuple):
    turns: int
    unpriced_turns: int
    unlinked_turns: int
    is_mostly_unlinked: bool
    cost: float | None
    cost_per_turn: float | None  # as billed
    cost_per_turn_without_expiries: float | None
    lost_per_turn: float | None
    lost_tokens_per_turn: float
    prompt_per_turn: float
    hit_rate: float | None
    expiries: int
    lost_to_expiries: float | None


class Comparison(NamedTuple):
    before: Run
    after: Run
    faults: Pairing


def compare(before: Findings, after: Findings) -> Comparison:
    return Comparison(_run(before), _run(after), paired(faults_of(before, _is_waste), faults_of(after, _is_waste)))


def _is_waste(_: Turn, reason: Reason) -> bool:
    return reason.cause is not Compacted


def _run(findings: Findings) -> Run:
    totals, count = findings.totals, max(1, findings.totals.turns)
    priced = [turn for turn in findings.billed if turn.cost is not None]
    expired = [turn for turn in findings.judged if turn.verdict.reasons[0].cause is Expired]
    idle_usd = sum(turn.lost_usd or 0 for turn in expired if turn.cost is not None)
    cost = totals.cost_usd if priced else None
    return Run(
        turns=totals.turns,
        unpriced_turns=totals.turns - len(priced),
        unlinked_turns=len(findings.unlinked),
        is_mostly_unlinked=findings.is_mostly_unlinked,
        cost=cost,
        cost_per_turn=None if cost is None else cost / len(priced),
        cost_per_turn_without_expiries=None if cost is None else (cost - idle_usd) / len(priced),
        lost_per_turn=None if totals.lost_usd is None else totals.lost_usd / count,
        lost_tokens_per_turn=totals.lost_tokens / count,
        prompt_per_turn=sum(turn.usage.prompt for turn in findings.billed) / count,
        hit_rate=totals.hit_rate,
        expiries=len(expired),
        lost_to_expiries=None if cost is None else idle_usd,
    )
