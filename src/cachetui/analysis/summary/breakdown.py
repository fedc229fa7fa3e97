"""The bill by any key."""

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.summary.keys import OF_TIME, Key
from cachetui.analysis.summary.turns import Turns


def breakdown(findings: Findings, name: str) -> list[tuple[str, Turns]]:
    """Times are in order, and other values costliest first."""
    groups = findings.billed.by(Key(name, findings.library)).items()
    if name in OF_TIME:
        return sorted(groups, key=lambda group: group[0])
    return sorted(groups, key=lambda group: group[1].tally.spend, reverse=True)
