"""What the same traffic would have cost under other policies.

Each step starts from the bills that the steps before it leave, so the savings add up.
"""

from typing import NamedTuple

from cachetui.analysis.advice.breaks import fix_causes
from cachetui.analysis.advice.compacting import compact_earlier
from cachetui.analysis.advice.lifetimes import change_lifetimes
from cachetui.analysis.advice.markers import move_markers
from cachetui.analysis.advice.scenario import Advice, Scenario
from cachetui.analysis.summary.findings import Findings


class Plan(NamedTuple):
    items: list[Advice]  # by money saved
    remarks: list[str]  # on policies that would not have paid


def advise(findings: Findings) -> Plan:
    scenario = Scenario(findings)
    for step in (fix_causes, move_markers, change_lifetimes, compact_earlier):
        step(scenario)
    return Plan(sorted(scenario.advice, key=lambda advice: -advice.saves_usd), scenario.remarks)
