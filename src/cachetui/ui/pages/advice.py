"""Advice: what would have been cheapest, and what the selected conversation costs to carry."""

from functools import lru_cache

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.display import counted, dollars
from cachetui.explain.compaction import compacting_now, past_compaction
from cachetui.explain.explanation import explain_advice, explain_outcome
from cachetui.explain.plan import plan_of
from cachetui.report import styled
from cachetui.report.styled import line
from cachetui.ui.bars import columns
from cachetui.ui.pages.page import Page, View

_INDENT = 10
_CHART_HEIGHT = 3
_COMPACTIONS_SHOWN = 3
_observations = lru_cache(maxsize=1)(styled.observations)


def advice(view: View) -> Page:
    page, plan = Page(view.width), plan_of(view.period)
    for item in plan.items:
        explanation = explain_advice(item)
        page.add(line((f"{dollars(item.saves_usd):>8}  ", "good"), (explanation.title, "strong")))
        page.flow(styled.statement(explanation), *styled.remark_lines(explanation), indent=_INDENT)
    if outcome := explain_outcome(plan):
        page.say((outcome, "good"))
    if view.period.totals.cost_usd is None:
        page.say(("No prices, so no savings to rank: Causes ranks by tokens.", "good"))
    elif not plan.items:
        page.say(("No change that was tried would have saved money.", "good"))
    if view.turn and view.turn.cost is not None and len(view.findings.turns_beside(view.turn)) > 1:
        _cost_of_carrying(page, view.findings, view.turn)
    page.add(line())
    for remark in _observations(view.period):
        page.say((remark, "muted"))
    return page


def _cost_of_carrying(page: Page, findings: Findings, turn: Turn) -> None:
    turns = findings.turns_beside(turn)
    costs = [each.cost or 0 for each in turns]
    page.add(
        line(), line(("Cost per turn", "strong"), (f" over this conversation's {counted(len(turns), 'turn')}", "muted"))
    )
    for row, drawn in enumerate(columns(costs, max(1, page.width - _INDENT), _CHART_HEIGHT)):
        scale = dollars(max(costs)) if row == 0 else ""
        page.add(line((f"{scale:>8}  ", "muted"), (drawn, "write")))
    if outlook := compacting_now(findings, turn):
        page.say(outlook)
    for each in [each for each in turns if each.is_compaction][-_COMPACTIONS_SHOWN:]:
        page.say(f"Compacted before turn {each.number}. {past_compaction(findings, each) or ''}")
