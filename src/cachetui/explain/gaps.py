"""What the log leaves out of its requests, and how to get it logged."""

from collections import Counter

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import Unexplained
from cachetui.display import counted
from cachetui.ingest.gaps import Gap, Part

_NAMES = {
    Part.REQUEST: "the request",
    Part.PROMPT: "the prompt",
    Part.TOOLS: "the tools",
    Part.SYSTEM: "the system prompt",
    Part.MESSAGES: "the messages",
    Part.MARKERS: "the cache markers",
    Part.SETTINGS: "some settings",
    Part.KEY_ORDER: "the order of keys",
    Part.UNICODE: "how text was encoded",
}
_UNLINKED = "no sure link to an earlier call: a break cannot show there, and all that was paid for counts as new"
_USAGE_ALONE = "no whole request in the log: judged on usage alone, with no diverging byte"


def unlogged(findings: Findings) -> list[str]:
    """One line for each kind of gap."""
    gaps = Counter(
        (turn.call.gap, turn.rules.markers) for turn in findings.billed if turn.call.gap or turn.prompt is None
    )
    remarks: Counter[str | None] = Counter()
    for (gap, has_markers), count in gaps.items():
        remarks[_about(gap, has_markers) if gap else _USAGE_ALONE] += count
    remarks[_UNLINKED] = sum(not turn.bill.summed for turn in findings.unlinked) if gaps else 0
    return [f"{counted(count, 'turn')} with {remark}." for remark, count in remarks.items() if remark and count]


def why_not_judged(findings: Findings) -> str:
    """Of turns that are mostly unlinked."""
    unlinked = findings.unlinked
    why = "are sums over many calls" if unlinked[0].bill.summed else "have no request, and no link to an earlier call"
    return f"{len(unlinked):,} of {counted(len(findings.billed), 'turn')} {why}, so no break can show there."


def unjudged_breaks(findings: Findings) -> list[str]:
    """Those that a fuller log might have shown to be avoidable."""
    count = sum(
        reason.cause is Unexplained and not reason.avoidable and bool(unlogged_parts(turn))
        for turn in findings.judged
        for reason in turn.verdict.reasons[:1]
    )
    return [f"{counted(count, 'break')} not counted: the cause may be in what the log leaves out."] if count else []


def unlogged_parts(turn: Turn) -> Part:
    """Of this turn or of its baseline: a comparison needs both."""
    parts = Part(0)
    for each in (turn, turn.baseline or turn):
        if each.prompt is None:
            parts |= Part.REQUEST
        elif each.call.gap:
            parts |= each.call.gap.parts
    return _that_matter(parts, turn.rules.markers)


def named(parts: Part) -> str:
    names = []
    for part, name in _NAMES.items():
        if part in parts:
            names.append(name)
            parts &= ~part
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _about(gap: Gap, has_markers: bool) -> str | None:
    if not (parts := _that_matter(gap.parts, has_markers)):
        return None
    return f"no record of {named(parts)}: {gap.why}" + (f". To log more, {gap.remedy}" if gap.remedy else "")


def _that_matter(parts: Part, has_markers: bool) -> Part:
    return parts if has_markers or Part.REQUEST in parts else parts & ~Part.MARKERS
