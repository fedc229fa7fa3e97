"""Diff: every difference from the baseline, from the first diverging byte on."""

from cachetui.analysis.diff.blocks import Difference
from cachetui.analysis.diff.inspection import MAX_DIFFERENCES, Inspection, as_difference
from cachetui.analysis.diff.patterns import common_prefix
from cachetui.analysis.turn import Turn
from cachetui.display import counted
from cachetui.providers.call import MESSAGES
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.canvas import spread
from cachetui.ui.pages.page import FullText, Page, Row, View, name
from cachetui.ui.pages.sides import sides


def diff(view: View) -> Page:
    page, turn, baseline, inspection = Page(view.width), view.turn, view.baseline, view.inspection
    if turn is None:
        return page
    if inspection is None or baseline is None:
        page.say((_why_no_diff(turn, baseline), "muted"))
        return page
    differences = [*map(as_difference, inspection.setting_changes()), *inspection.differences()]
    against = f"against {name(baseline)}{', pinned' if baseline is view.pinned else ''}"
    if not differences:
        page.say((f"No divergence {against}. ", "good"), _what_is_new(inspection))
    total = f"{len(differences)}{'+' if len(differences) >= MAX_DIFFERENCES else ''}"
    for number, difference in enumerate(differences, 1):
        kind = "the reply, as echoed" if difference.in_echo else difference.spot.pattern.replace("_", " ")
        extent = f", {difference.blocks} blocks" if difference.blocks > 1 else ""
        heading = line((f"{number}/{total} ", "accent"), (styled.place(difference), "strong"), f"  {kind}{extent}")
        opens = full_text(difference)
        page.rows.append(Row(spread(heading, line((against, "muted")), view.width), opens, is_stop=True))
        page.add(*sides(difference.spot, view.width), opens=opens)
    if differences and not turn.is_break and baseline is turn.baseline:
        page.say(("Nothing was lost to this. Why says where its tokens belong.", "muted"))
    return page


def full_text(difference: Difference) -> FullText:
    spot = difference.spot
    whole, start = spot.within or (spot.new or spot.old, 0)
    return FullText(spot.path, lambda: whole, start + common_prefix(spot.old, spot.new))


def _what_is_new(inspection: Inspection) -> str:
    extra = len(inspection.overlap.new[MESSAGES]) - len(inspection.overlap.old[MESSAGES])
    return f"This request only appends {counted(extra, 'block')}." if extra else "The prompts are the same."


def _why_no_diff(turn: Turn, baseline: Turn | None) -> str:
    if turn.prompt is None or (baseline and baseline.prompt is None):
        return (
            "The log does not hold both requests, so there are no bytes to compare. "
            "Recent versions of Claude Code and pi log them, and `cachetui record` does for any program."
        )
    return "No earlier turn shares anything with this one. Press p on another turn to compare with that."
