"""The bill without the breaks that the client could have avoided."""

from cachetui.analysis.advice.scenario import Advice, Scenario, reading
from cachetui.analysis.verdict.causes import MARKER_FAULTS, Cause
from cachetui.analysis.verdict.wording import sentence
from cachetui.display import counted, tokens


def fix_causes(scenario: Scenario) -> None:
    for group in scenario.findings.causes:
        reason = group.reason
        if not reason.avoidable or reason.cause in (*MARKER_FAULTS, Cause.BELOW_MINIMUM):
            continue
        bills = {turn: reading(turn.bill, turn.bill.read + turn.verdict.lost) for turn in group.turns if turn.verdict}
        if (saving := scenario.saving(bills)) > 0:
            kind = "warm_first" if reason.cause is Cause.CONCURRENT else "fix_cause"
            text = f"{sentence(group.turns[0], reason)} {scenario.findings.fix_for(group)}"
            assumes = f"the {tokens(group.lost_tokens)} tokens lost in {counted(len(bills), 'turn')} would be read"
            scenario.adopt(Advice(kind, saving, text, assumes), bills)
