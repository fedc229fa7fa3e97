"""Fills in the results, for Python and for the JSON report."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from typing import Any, overload

from msgspec.structs import replace

from cachetui.analysis.summary.breakdown import breakdown
from cachetui.analysis.summary.capacity import capacity_of
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.summary.onset import onset_of
from cachetui.analysis.summary.waiting import extra_wait
from cachetui.analysis.turn import Turn
from cachetui.display import encodable
from cachetui.engine.metrics import Reading
from cachetui.explain.plan import Advice, fix_for, plan_of
from cachetui.report import results
from cachetui.report.server_results import capacity_result, metrics_result

_NO_TURNS = b'"turns":[]'
_AT_A_TIME = 2000
_NOTHING = results.Fields[Any]({})


def json_report(findings: Findings, by: str | None = None, reading: Reading | None = None) -> Iterator[bytes]:
    """In pieces: the turns of a long log would not fit in memory twice more."""
    before, after = _without_turns(findings, by, reading).to_json().split(_NO_TURNS, 1)
    yield before + _NO_TURNS[:-1]
    turns, comma = turns_of(findings), b""
    while some := list(islice(turns, _AT_A_TIME)):
        yield comma + results.as_json(some)[1:-1]
        comma = b","
    yield b"]" + after + b"\n"


def analysis_of(findings: Findings) -> results.Analysis:
    return replace(_without_turns(findings), turns=tuple(turns_of(findings)))


def _without_turns(findings: Findings, by: str | None = None, reading: Reading | None = None) -> results.Analysis:
    names, plan = _file_names(findings), plan_of(findings)
    return results.Analysis(
        version=results.VERSION,
        totals=_totals(findings),
        turns=(),
        failures=tuple(
            results.Failure(names[turn.call.file], turn.call.line, turn.call.failure)
            for turn in findings.turns
            if turn.call.failure
        ),
        passed_over=tuple(map(encodable, findings.omissions.files)),
        refusals=tuple(results.Refusal(names[turn.call.file], turn.call.line, why) for turn, why in findings.refused),
        causes=tuple(_cause(findings, group) for group in findings.causes),
        advice=tuple(map(_advice, plan.items)),
        plan=results.Plan(usd(plan.leaves_usd), usd(plan.a_month(plan.leaves_usd))),
        problems=tuple(results.Problem(encodable(file), line, message) for file, line, message in findings.problems),
        groups=tuple(groups_of(findings, by)) if by else (),
        capacity=capacity_result(capacity_of(findings), reading),
        metrics=metrics_result(reading),
    )


def turns_of(findings: Findings) -> Iterator[results.Turn]:
    names, tags = _file_names(findings), findings.library.tags
    return (_turn(turn, names, tags(turn.call.tags)) for turn in findings.billed)


def groups_of(findings: Findings, by: str) -> Iterator[results.Group]:
    for value, turns in breakdown(findings, by):
        totals = turns.tally.totals
        yield results.Group(
            key=encodable(value) or None,
            turns=totals.turns,
            cost_usd=usd(totals.cost_usd),
            lost_usd=usd(totals.lost_usd),
            lost_tokens=totals.lost_tokens,
            breaks=totals.breaks,
            hit_rate=totals.hit_rate,
        )


def _file_names(findings: Findings) -> list[str]:
    return [encodable(file.name) for file in findings.library.files]


def _totals(findings: Findings) -> results.Totals:
    totals = findings.totals
    return results.Totals(
        **totals._replace(cost_usd=usd(totals.cost_usd), lost_usd=usd(totals.lost_usd))._asdict(),
        cost_without_caching_usd=usd(findings.cost_without_caching),
        unpriced_turns=sum(turn.cost is None for turn in findings.billed),
        peak_tokens_per_minute=results.PeakRate(*findings.peak_per_minute or (None, None)),
        files_passed_over=len(findings.omissions.files),
        records_left_out=sum(findings.omissions.records.values()),
        copies_merged=findings.omissions.copies,
        new_tokens=findings.new_tokens,
        excused=results.Fields(findings.excused),
        unjudged_turns=len(findings.unlinked),
    )


def _turn(turn: Turn, names: list[str], tags: dict[str, str]) -> results.Turn:
    call, usage, verdict, baseline = turn.call, turn.logged, turn.verdict, turn.baseline
    reason, excused = verdict.reason, turn.excused
    return results.Turn(
        file=names[call.file],
        line=call.line,
        id=call.id,
        conversation=turn.conversation.id,
        started_at=_moment(call.started),
        model=call.route.model or None,
        read=turn.read,
        write=usage.write if usage else None,
        uncached=usage.uncached if usage else None,
        output=usage.output if usage else None,
        cost_usd=usd(turn.cost),
        expected_read=turn.expected_read,
        baseline=results.Address(names[baseline.call.file], baseline.call.line) if baseline else None,
        cause=reason.cause.name if reason else None,
        pattern=reason.pattern if reason else None,
        confidence=reason.confidence if reason else None,
        divergence=results.Divergence(reason.path, reason.byte) if reason and reason.path else None,
        new_tokens=turn.new_tokens,
        lost_tokens=verdict.lost,
        excused=results.Fields(excused) if excused else _NOTHING,
        lost_usd=usd(turn.lost_usd) if verdict.lost else 0 if turn.rates else None,
        lost_is_estimate=verdict.estimated,
        other_causes=tuple([other.cause.name for other in verdict.reasons[1:]]),
        usage_doubt=turn.doubt.value if turn.doubt else None,
        provider_diagnosis=call.diagnosis,
        extra_wait_s=extra_wait(turn),
        tags=results.Fields(tags) if tags else _NOTHING,
        prefill_s=call.prefill,
        queue_s=call.queued,
    )


def _cause(findings: Findings, group: CauseGroup) -> results.Cause:
    onset = onset_of(group.key, findings)
    times = [turn.call.started for turn in (*group.turns, *group.behind) if turn.call.started]
    return results.Cause(
        cause=group.reason.cause.name,
        pattern=group.reason.pattern,
        path=group.path,
        turns=len(group.turns),
        also_in_turns=len(group.behind),
        lost_tokens=group.lost_tokens,
        lost_usd=usd(group.lost_usd),
        fix=fix_for(findings, group),
        first_at=_moment(min(times, default=None)),
        last_at=_moment(max(times, default=None)),
        only_in=results.Fields(onset.accounted_by) if onset.is_exclusive else _NOTHING,
    )


def _moment(seconds: float | None) -> datetime | None:
    return datetime.fromtimestamp(round(seconds, 3), UTC) if seconds else None


def _advice(advice: Advice) -> results.Advice:
    examples = tuple(results.Example(encodable(before), encodable(after)) for before, after in advice.examples)
    saves = usd(advice.saves_usd)
    return results.Advice(advice.kind, advice.kinds, saves, advice.text, advice.assumes, examples, advice.needs)


@overload
def usd(amount: float) -> float: ...
@overload
def usd(amount: None) -> None: ...
def usd(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 8)
