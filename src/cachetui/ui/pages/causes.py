"""Causes: each recurring cause on one row, by money lost."""

from cachetui.analysis.verdict.causes import Compacted
from cachetui.display import tokens
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import gauge
from cachetui.ui.pages.page import Page, View

_SHOWN = 500


def causes(view: View) -> Page:
    page, groups = Page(view.width), view.findings.causes[:_SHOWN]
    if balance := styled.caching_balance(view.findings):
        page.say(balance)
    if not groups:
        page.say(("No breaks.", "good"))
        return page
    page.cursor = len(page.rows)
    worst = groups[0].lost_usd or groups[0].lost_tokens or 1
    for group in groups:
        size = (group.lost_usd or 0) if groups[0].lost_usd else group.lost_tokens
        conversations = len({turn.conversation for turn in group.turns})
        spread_over = f" in {conversations:,} conversations" * (
            conversations > 1 and not group.behind and view.width >= 110
        )
        row = line(
            (f"{styled.loss(group):>9} ", "strong"),
            (gauge(size / worst, 8) if size else " " * 8, "write"),
            (f" {group.reason.label:<26}", "good" if group.reason.cause is Compacted else "break"),
            f"{styled.extent(group):>10}{spread_over}",
            (f"  {tokens(group.lost_tokens)} tokens" * bool(group.lost_usd and view.width >= 110), "muted"),
            (f"  {group.path or ''}", "muted"),
        )
        page.add(row, opens=group)
    return page
