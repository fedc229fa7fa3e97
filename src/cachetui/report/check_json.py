"""Fills in the result of a check, for Python and for `check --json`."""

from cachetui.analysis.gate.evidence import is_judged
from cachetui.analysis.gate.limits import failed_on, hit_rate_of
from cachetui.analysis.gate.review import Review
from cachetui.analysis.summary.faults import Fault
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.outcome import Reason
from cachetui.display import encodable, safe
from cachetui.explain.plan import fix_for
from cachetui.report import check_results, results
from cachetui.report.check_report import check_report, notes_of, warnings_of
from cachetui.report.json_report import usd


def result_of(review: Review) -> check_results.CheckResult:
    findings, failures, hit_rate = review.findings, tuple(failed_on(review)), hit_rate_of(review.findings)
    reasons = {turn: fault.reasons[turn] for fault in review.faults for turn in fault.leading}
    return check_results.CheckResult(
        version=results.VERSION,
        ok=not failures,
        failed_on=failures,
        turns=findings.totals.turns,
        judged_turns=sum(map(is_judged, findings.billed)),
        hit_rate=hit_rate.share,
        hit_rate_is_estimate=hit_rate.is_estimate,
        faults=tuple(_fault(review, fault) for fault in (*review.faults, *review.known)),
        breaks=[_break(findings, turn, reasons[turn]) for turn in findings.judged if turn in reasons],
        trims=tuple(results.Address(*_address(findings, turn)) for turn in review.trims),
        refusals=tuple(results.Refusal(*_address(findings, turn), why) for turn, why in review.refused),
        clocks=tuple(
            check_results.Clock(*_address(findings, turn), reason.path, reason.byte, words, is_a_time)
            for turn, reason, words, is_a_time in review.clocks.clocks
        ),
        warnings=tuple(map(safe, warnings_of(review))),
        notes=tuple(map(safe, notes_of(review))),
        text="\n".join(map(safe, check_report(review, failures))),
    )


def _fault(review: Review, fault: Fault) -> check_results.Fault:
    findings, standing = review.findings, review.standing_of(fault)
    return check_results.Fault(
        cause=fault.reason.cause.name,
        pattern=fault.reason.pattern,
        path=fault.path,
        status=standing.status if standing else None,
        turns=len(fault.leading),
        also_in_turns=len(fault.reasons) - len(fault.leading),
        lost_tokens=fault.lost_tokens,
        lost_usd=usd(fault.lost_usd),
        fix=fix_for(findings, fault.group),
        places=tuple(results.Address(*_address(findings, turn)) for turn in fault.reasons),
    )


def _break(findings: Findings, turn: Turn, reason: Reason) -> check_results.Break:
    return check_results.Break(
        *_address(findings, turn),
        cause=reason.cause.name,
        pattern=reason.pattern,
        path=reason.path,
        byte=reason.byte,
        lost_tokens=turn.verdict.lost,
        lost_usd=usd(turn.lost_usd),
    )


def _address(findings: Findings, turn: Turn) -> tuple[str, int]:
    return encodable(findings.file_of(turn)), turn.call.line
