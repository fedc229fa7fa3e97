"""Causes: each recurring cause on one row, by money lost."""

from rich.text import Text

from cachetui.analysis.summary.groups import CauseGroup
from cachetui.analysis.verdict.causes import Compacted
from cachetui.display import counted
from cachetui.explain.gaps import why_not_judged
from cachetui.explain.onset import when_and_where
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import gauge
from cachetui.ui.pages.page import Page, View, wrap

_SHOWN = 500
_TRACED = 30  # causes, the costliest, for which it is worked out when and where they show
_LOSS, _BAR = 9, 6  # cells


def causes(view: View) -> Page:
    page, groups = Page(view.width), view.period.causes[:_SHOWN]
    if balance := styled.caching_balance(view.period):
        page.say(balance)
    if not view.period.turns:
        return page
    if not groups:
        words, style = styled.without_breaks(view.period)
        page.say((why_not_judged(view.period) if view.period.is_mostly_unlinked else f"{words.capitalize()}.", style))
        return page
    labels = max(len(group.reason.label) for group in groups)
    page.add(line((f"{'lost':>{_LOSS}} {'':<{_BAR}} {'cause':<{labels}}{'turns':>7}  when and where", "muted")))
    page.cursor = len(page.rows)
    worst = groups[0].lost_usd or groups[0].lost_tokens or 1
    for number, group in enumerate(groups):
        size = (group.lost_usd or 0) if groups[0].lost_usd else group.lost_tokens
        start = line(
            (f"{styled.loss(group):>{_LOSS}} ", "strong"),
            (gauge(size / worst, _BAR) if size else " " * _BAR, "write"),
            (f" {group.reason.label:<{labels}}", "good" if group.reason.cause is Compacted else "break"),
            f"{len(group.turns):>7,}  ",
        )
        details = _details(group, when_and_where(group.key, view.period) if number < _TRACED else "")
        first, *others = wrap(details, view.width - start.cell_len)
        page.add(start + first, *(Text(" " * start.cell_len) + other for other in others), opens=group)
    return page


def _details(group: CauseGroup, onset: str) -> Text:
    behind = f"a second cause in {counted(len(group.behind), 'turn')}" if group.behind else ""
    parts = (onset, ""), (behind, "muted"), (group.path or "", "muted")
    return styled.summary([part for part in parts if part[0]])
