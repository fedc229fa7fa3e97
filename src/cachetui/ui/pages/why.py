"""Why: the selected turn's verdict."""

from itertools import islice

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import inspect
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict import wording
from cachetui.analysis.verdict.causes import LAYER_CHANGED, Reason, Verdict
from cachetui.display import counted, dollars, span, tokens
from cachetui.explain.explanation import explain_turn
from cachetui.explain.notes import COUNT_FLAGS
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import stacked
from cachetui.ui.canvas import spread
from cachetui.ui.pages.diff import full_text
from cachetui.ui.pages.page import Page, View, name
from cachetui.ui.pages.strip import strip

_LATER_NAMED = 3


def why(view: View) -> Page:
    page, turn, findings = Page(view.width), view.turn, view.findings
    if turn is None:
        return page
    verdict = turn.verdict
    confidence = [(f" {verdict.reason.confidence}", "muted")] if verdict else []
    page.say((wording.headline(turn), "strong"), *confidence)
    explanation = explain_turn(findings, turn)
    difference = explanation.difference
    if not turn.call.failure:
        _where_the_read_ended(page, turn, findings, difference)
    if difference and turn.baseline:
        opens = full_text(difference)
        page.add(line(styled.place(difference), (f", against {name(turn.baseline)}", "muted")), opens=opens)
        page.add(*styled.difference_lines(difference, view.width), opens=opens)
    page.flow(*styled.remark_lines(explanation))
    if verdict and turn.is_break:
        _recurrence(page, turn, verdict, difference, findings)
    elif turn.call.usage and not turn.read_is_known:
        page.say(f"To see what is cached, {COUNT_FLAGS}.")
    if view.pinned and view.pinned is not turn:
        page.say((f"Diff and Layers compare with {name(view.pinned)}, which is pinned.", "accent"))
    page.say((_facts(turn, findings), "muted"))
    if not verdict and (near := _nearest_break(turn, findings)):
        key, way = ("[", "before") if near[0].call.order <= turn.call.order else ("]", "after")
        page.add(
            line(),
            line(
                (f"The nearest break is {way} it: {name(near[0])}, {wording.label(near[1])}. Press ", "muted"),
                (key, "accent"),
            ),
        )
    return page


def _nearest_break(turn: Turn, findings: Findings) -> tuple[Turn, Reason] | None:
    breaks = [
        (each, verdict.reason)
        for each, verdict in findings.judged
        if each.conversation is turn.conversation and each.is_break
    ]
    return min(breaks, key=lambda found: abs(found[0].number - turn.number), default=None) if turn.number else None


def _where_the_read_ended(page: Page, turn: Turn, findings: Findings, difference: Difference | None) -> None:
    bill, baseline = turn.bill, turn.baseline
    note = line()
    if baseline and turn.continues and turn.read_is_known:
        note = line((f"read {tokens(bill.read)} of {tokens(baseline.bill.prompt)} sent before", "muted"))
    note = note if page.width >= 100 or not turn.prompt else line()
    room = page.width - note.cell_len - 2 * bool(note)
    if turn.prompt:
        at = (
            (difference.layer, turn.shared + difference.lead)
            if difference and difference.spot.pattern != "setting"
            else None
        )
        page.add(spread(strip(turn, turn.prompt, findings.tree, room - 1, at), note, page.width))
        return
    page.add(spread(stacked(bill, bill.prompt, max(4, room - 1)), note, page.width))
    if turn.is_break:
        page.say(_landing(turn), (" The log holds no request to compare.", "muted"))


def _landing(turn: Turn) -> str:
    """With usage alone, the size of the read tells how far back the prefix broke."""
    read, turns = turn.bill.read, turn.conversation.turns
    if not read:
        return "Nothing was read, not even the tools and the system prompt."
    earlier = next((each for each in reversed(turns) if each.number < turn.number and each.cached <= read), None)
    if earlier is None:
        return f"The read ended at {tokens(read)}, before the first turn's end: in or just behind the preamble."
    return (
        f"The read ended at {tokens(read)}, {'where' if earlier.cached == read else 'just after'} {name(earlier)} did."
    )


def _recurrence(page: Page, turn: Turn, verdict: Verdict, difference: Difference | None, findings: Findings) -> None:
    reason = verdict.reason
    group = next((group for group in findings.causes if group.holds(reason)), None)
    if group and len(group.turns) > 1:
        cost = dollars(group.lost_usd) if group.lost_usd else f"{tokens(group.lost_tokens)} tokens"
        page.say((f"It recurs in {counted(len(group.turns), 'turn')} and has cost {cost}.", "strong"))
    inspection = difference and reason.cause in LAYER_CHANGED and inspect(turn, findings.tree, findings.library)
    if inspection and (later := list(islice(inspection.differences(), 1, _LATER_NAMED + 2))):
        named = [f"{each.spot.path} ({each.spot.pattern.replace('_', ' ')})" for each in later[:_LATER_NAMED]]
        page.say(("Then: ", "write"), ", ".join(named), " and more" * (len(later) > _LATER_NAMED), ". Diff shows each.")


def _facts(turn: Turn, findings: Findings) -> str:
    call, usage = turn.call, turn.call.usage
    facts = [call.route.model]
    if usage:
        counts = {"read": usage.read, "written": usage.write, "uncached": usage.uncached, "output": usage.output}
        facts += [f"{count:,} {kind}" for kind, count in counts.items() if count]
    if turn.expected_read is not None and turn.expected_read != turn.bill.read and turn.read_is_known:
        facts.append(f"expected to read {'~' * (not turn.expected_exactly)}{turn.expected_read:,}")
    if call.first_byte:
        facts.append(f"first byte after {span(call.first_byte)}")
    return " · ".join(filter(None, [*facts, f"{findings.file_of(turn)}:{call.line}"]))
