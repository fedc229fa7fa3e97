"""Whether a fix worked. Figures are per turn, and leave out what pauses cost, so that unlike runs compare."""

from typing import NamedTuple

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.verdict.causes import Compacted, Expired

_NOT_THE_CLIENTS_DOING = (Expired, Compacted)


class Run(NamedTuple):
    turns: int
    cost_per_turn: float | None
    lost_per_turn: float | None
    lost_tokens_per_turn: float
    prompt_per_turn: float
    hit_rate: float | None
    pauses: int
    lost_to_pauses: float | None


class Comparison(NamedTuple):
    before: Run
    after: Run
    gone: list[CauseGroup]
    remaining: list[tuple[CauseGroup, CauseGroup]]
    new: list[CauseGroup]


def compare(before: Findings, after: Findings) -> Comparison:
    old, new = (
        {group.key: group for group in findings.causes if group.reason.cause not in _NOT_THE_CLIENTS_DOING}
        for findings in (before, after)
    )
    return Comparison(
        _run(before),
        _run(after),
        [group for key, group in old.items() if key not in new],
        [(group, new[key]) for key, group in old.items() if key in new],
        [group for key, group in new.items() if key not in old],
    )


def _run(findings: Findings) -> Run:
    totals, count = findings.totals, max(1, findings.totals.turns)
    pauses = [group for group in findings.causes if group.reason.cause is Expired]
    idle_usd, idle_tokens = sum(group.lost_usd or 0 for group in pauses), sum(group.lost_tokens for group in pauses)
    prompts = sum(turn.usage.prompt for turn in findings.billed)
    return Run(
        totals.turns,
        None if totals.cost_usd is None else (totals.cost_usd - idle_usd) / count,
        None if totals.lost_usd is None else max(0, totals.lost_usd - idle_usd) / count,
        (totals.lost_tokens - idle_tokens) / count,
        prompts / count,
        None if totals.hit_rate is None else min(1, totals.hit_rate + idle_tokens / max(1, prompts)),
        sum(len(group.turns) for group in pauses),
        None if totals.cost_usd is None else idle_usd,
    )
