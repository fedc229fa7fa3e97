"""The JSON report. Fields may be added; none is renamed or removed."""

from datetime import UTC, datetime

import orjson

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.waiting import extra_wait
from cachetui.analysis.turn import Turn
from cachetui.explain.plan import fix_for, plan_of
from cachetui.ingest.exchange import Json

VERSION = 1


def json_report(findings: Findings) -> bytes:
    names = [_encodable(file.name) for file in findings.library.files]
    totals, peaks = findings.totals, findings.peak_per_minute or (None, None)
    report = {
        "version": VERSION,
        "totals": {
            **totals._asdict(),
            "cost_usd": _usd(totals.cost_usd),
            "lost_usd": _usd(totals.lost_usd),
            "cost_without_caching_usd": _usd(findings.cost_without_caching),
            "unpriced_turns": sum(turn.cost is None for turn in findings.billed),
            "peak_tokens_per_minute": {"with_reads": peaks[0], "without_reads": peaks[1]},
            "files_passed_over": len(findings.omissions.files),
            "records_left_out": sum(findings.omissions.records.values()),
            "copies_merged": findings.omissions.copies,
            "new_tokens": findings.new_tokens,
            "excused": findings.excused,
        },
        "turns": [_turn(turn, names) for turn in findings.billed],
        "failures": [
            {"file": names[turn.call.file], "line": turn.call.line, "error": turn.call.failure}
            for turn in findings.turns
            if turn.call.failure
        ],
        "passed_over": list(map(_encodable, findings.omissions.files)),
        "refusals": [
            {"file": names[turn.call.file], "line": turn.call.line, "message": why} for turn, why in findings.refused
        ],
        "causes": [
            {
                "cause": group.reason.cause.name,
                "pattern": group.reason.pattern,
                "path": group.path,
                "turns": len(group.turns),
                "also_in_turns": len(group.behind),
                "lost_tokens": group.lost_tokens,
                "lost_usd": _usd(group.lost_usd),
                "fix": fix_for(findings, group),
            }
            for group in findings.causes
        ],
        "advice": [
            {
                "kind": advice.kind,
                "kinds": advice.kinds,
                "saves_usd": _usd(advice.saves_usd),
                "text": advice.text,
                "assumes": advice.assumes,
            }
            for advice in plan_of(findings).items
        ],
        "plan": {
            "leaves_usd": plan_of(findings).leaves_usd,
            "leaves_usd_a_month": plan_of(findings).a_month(plan_of(findings).leaves_usd),
        },
        "problems": [{**problem._asdict(), "file": _encodable(problem.file)} for problem in findings.problems],
    }
    return escape_controls(orjson.dumps(report, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE))


def escape_controls(data: bytes) -> bytes:
    """JSON lets C1 controls through, and some terminals obey them."""
    for code in range(0x80, 0xA0) if b"\xc2" in data else ():
        data = data.replace(chr(code).encode(), b"\\u%04x" % code)
    return data


def _turn(turn: Turn, names: list[str]) -> Json:
    call, usage, verdict, baseline = turn.call, turn.logged, turn.verdict, turn.baseline
    reason = verdict.reason
    return {
        "file": names[call.file],
        "line": call.line,
        "id": call.id,
        "conversation": turn.conversation.id,
        "started_at": call.started and datetime.fromtimestamp(round(call.started, 3), UTC),
        "model": call.route.model or None,
        "read": turn.read,
        "write": usage and usage.write,
        "uncached": usage and usage.uncached,
        "output": usage and usage.output,
        "cost_usd": _usd(turn.cost),
        "expected_read": turn.expected_read,
        "baseline": baseline and {"file": names[baseline.call.file], "line": baseline.call.line},
        "cause": reason and reason.cause.name,
        "pattern": reason and reason.pattern,
        "confidence": reason and reason.confidence,
        "divergence": {"path": reason.path, "byte": reason.byte} if reason and reason.path else None,
        "new_tokens": turn.new_tokens,
        "lost_tokens": verdict.lost,
        "excused": turn.excused,
        "lost_usd": _usd(turn.lost_usd) if verdict.lost else turn.rates and 0,
        "lost_is_estimate": verdict.estimated,
        "other_causes": [other.cause.name for other in verdict.reasons[1:]],
        "usage_doubt": turn.doubt,
        "provider_diagnosis": call.diagnosis,
        "extra_wait_s": extra_wait(turn),
    }


def _usd(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 8)


def _encodable(name: str) -> str:
    return name.encode(errors="replace").decode()
