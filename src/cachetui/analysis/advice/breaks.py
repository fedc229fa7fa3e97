"""The bill without the breaks that the client could have avoided."""

from cachetui.analysis.advice.scenario import Advice, Scenario, reading
from cachetui.analysis.turn import Turn
from cachetui.analysis.verdict.causes import MARKER_FAULTS, BelowMinimum, Concurrent, MarkerIgnored
from cachetui.display import counted, tokens
from cachetui.providers.call import Usage


def fix_causes(scenario: Scenario) -> None:
    for group in scenario.findings.causes:
        reason = group.reason
        if not reason.avoidable or reason.cause in (*MARKER_FAULTS, BelowMinimum, MarkerIgnored):
            continue
        bills = {turn: _without_its_loss(turn) for turn in group.turns}
        if (saving := scenario.saving(bills)) > 0:
            kind = "warm_first" if reason.cause is Concurrent else "fix_cause"
            text = f"{reason.cause.sentence(group.example, reason)} {scenario.findings.fix_for(group)}"
            assumes = f"the {tokens(group.lost_tokens)} tokens lost in {counted(len(bills), 'turn')} would be read"
            scenario.adopt(Advice(kind, saving, text, assumes), bills)


def _without_its_loss(turn: Turn) -> Usage:
    """What a marker fault costs as well is left to the advice on markers."""
    read = turn.bill.read + turn.verdict.lost
    unmarked = any(reason.cause in MARKER_FAULTS for reason in turn.verdict.reasons)
    return reading(turn.bill, min(read, turn.cached) if unmarked else read)
