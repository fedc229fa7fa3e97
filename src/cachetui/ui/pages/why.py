"""Why: the selected turn's verdict."""

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.groups import key_of, leading_cause
from cachetui.analysis.turn import Turn
from cachetui.display import counted, dollars_or_tokens, span, tokens
from cachetui.explain import wording
from cachetui.explain.explanation import explain_turn
from cachetui.explain.notes import doubt_about
from cachetui.explain.onset import when_and_where
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import stacked
from cachetui.ui.canvas import spread
from cachetui.ui.pages.diff import full_text
from cachetui.ui.pages.page import Page, View, name
from cachetui.ui.pages.split import split_lines
from cachetui.ui.pages.strip import strip

_WITH_A_NOTE = 100  # cells, from which one stands beside the strip


def why(view: View) -> Page:
    page, turn, findings = Page(view.width), view.turn, view.findings
    if turn is None:
        return page
    explanation = explain_turn(findings, turn, plan=view.plan)
    difference = explanation.difference
    page.say((wording.headline(turn), "strong"), (f" {explanation.aside}", "muted"))
    if turn.is_break:
        _recurrence(page, turn, findings)
    if not turn.call.failure:
        _where_the_read_ended(page, turn, findings, difference)
        page.flow(*split_lines(explanation.shares))
    if difference and turn.baseline:
        opens = full_text(difference)
        page.add(line(styled.place(difference), (f", against {name(turn.baseline)}", "muted")), opens=opens)
        page.add(*styled.difference_lines(difference, view.width), opens=opens)
    page.flow(*styled.remark_lines(explanation))
    if doubt := doubt_about(turn):
        page.say(f"This is a turn with {doubt}.")
    if view.pinned and view.pinned is not turn:
        page.say((f"Diff and Layers compare with {name(view.pinned)}, which is pinned.", "accent"))
    page.say((_facts(turn, findings), "muted"))
    if turn.number and not turn.verdict.reasons:
        _nearest_break(page, turn, findings)
    return page


def _nearest_break(page: Page, turn: Turn, findings: Findings) -> None:
    breaks = (each for each in findings.turns_beside(turn) if each.is_break)
    if near := min(breaks, key=lambda each: abs(each.number - turn.number), default=None):
        key, way = ("[", "before") if near.call.order <= turn.call.order else ("]", "after")
        words = f"The nearest break is {way} it: {name(near)}, {near.verdict.reasons[0].label}. Press "
        page.add(line(), line((words, "muted"), (key, "accent")))


def _where_the_read_ended(page: Page, turn: Turn, findings: Findings, difference: Difference | None) -> None:
    bill, baseline = turn.bill, turn.baseline
    note = line()
    has_room = page.width >= _WITH_A_NOTE or not turn.prompt
    if has_room and baseline and turn.continues and turn.read_is_known:
        note = line((f"read {tokens(bill.read)} of {tokens(baseline.bill.prompt)} sent before", "muted"))
    room = page.width - note.cell_len - 2 if note else page.width
    if turn.prompt:
        at = None
        if difference and difference.spot.pattern != "setting":
            at = difference.layer, turn.shared + difference.lead
        page.add(spread(strip(turn, turn.prompt, findings.tree, room - 1, at), note, page.width))
        return
    page.add(spread(stacked(bill, bill.prompt, max(4, room - 1)), note, page.width))
    if turn.is_break:
        page.say(_landing(turn, findings), (" The log holds no request to compare.", "muted"))


def _landing(turn: Turn, findings: Findings) -> str:
    """With usage alone, the size of the read tells how far back the prefix broke."""
    read, turns = turn.bill.read, findings.turns_beside(turn)
    if not read:
        return "Nothing was read, not even the tools and the system prompt."
    earlier = next((each for each in reversed(turns) if each.number < turn.number and each.cached <= read), None)
    if earlier is None:
        return f"The read ended at {tokens(read)}, before the first turn's end: in or just behind the preamble."
    return (
        f"The read ended at {tokens(read)}, {'where' if earlier.cached == read else 'just after'} {name(earlier)} did."
    )


def _recurrence(page: Page, turn: Turn, findings: Findings) -> None:
    cause = key_of(turn.verdict.reasons[0])
    turns = findings.judged.by(leading_cause)[cause]
    if len(turns) > 1:
        tally, onset = turns.tally, when_and_where(cause, findings)
        cost = dollars_or_tokens(tally.lost_usd, tally.lost_tokens)
        when = f", {onset}" if onset else ""
        page.say((f"This cause has cost {cost} in {counted(len(turns), 'turn')}{when}.", "write"))


def _facts(turn: Turn, findings: Findings) -> str:
    call, usage = turn.call, turn.call.usage
    facts = [call.route.model]
    if usage:
        counts = {"█ read": usage.read, "▓ written": usage.write, "░ uncached": usage.uncached, "output": usage.output}
        facts += [f"{kind} {count:,}" for kind, count in counts.items() if count]
    if turn.expected_read is not None and turn.expected_read != turn.bill.read and turn.read_is_known:
        facts.append(f"expected to read {'' if turn.expected_exactly else '~'}{turn.expected_read:,}")
    if call.first_byte:
        facts.append(f"first byte after {span(call.first_byte)}")
    facts += [f"{name}={value}" for name, value in findings.library.tags(call.tags).items()]
    return " · ".join(filter(None, [*facts, findings.address_of(turn)]))
