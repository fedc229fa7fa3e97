"""What a compaction has paid, or would pay."""

from cachetui.analysis.advice.compacting import SUMMARY, compactions_of, outlook
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.turn import Turn
from cachetui.display import counted, dollars, tokens


def compacting_now(findings: Findings, turn: Turn) -> str | None:
    shortest = min(each.bill.prompt for each in findings.turns_beside(turn))  # it stands in for the preamble
    after = compactions_of(findings).get(turn.call.client, shortest + SUMMARY)
    found = outlook(turn, turn.bill.prompt, after, SUMMARY) if turn.number else None
    if found is None:
        return None
    return (
        f"At turn {turn.number}, reading its {tokens(turn.bill.prompt)} tokens costs {dollars(found.per_turn)} "
        f"a turn. Compacting would cost ~{dollars(found.one_off)} once, "
        f"and pay after {counted(found.pays_after, 'turn')}."
    )


def past_compaction(findings: Findings, turn: Turn) -> str | None:
    """Its break-even, and whether the conversation lasted that long."""
    if turn.baseline is None:
        return None
    before, after = turn.baseline.bill.prompt, turn.bill.prompt
    sizes = f"The prompt went from {tokens(before)} to {tokens(after)} tokens."
    found = outlook(turn, before, after, min(SUMMARY, after - turn.bill.read))
    if found is None:
        return sizes
    later = [each for each in findings.turns_beside(turn) if each.number > turn.number]
    lasted = 1 + next((count for count, each in enumerate(later) if each.is_compaction), len(later))
    outcome = "it has paid" if lasted >= found.pays_after else "it has not paid"
    return (
        f"{sizes} That cost ~{dollars(found.one_off)} and saves {dollars(found.saves_per_turn)} a turn, "
        f"so it breaks even after {counted(found.pays_after, 'turn')}. After {lasted:,}, {outcome}."
    )
