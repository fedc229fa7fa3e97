"""What a long history costs to carry, and when a summary pays."""

from math import ceil
from typing import NamedTuple

from cachetui.analysis.advice.scenario import Advice, Scenario
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import COMPACT_AT
from cachetui.analysis.turn import Turn
from cachetui.display import counted, dollars, tokens

SUMMARY = 10_000  # tokens


class Outlook(NamedTuple):
    per_turn: float  # to read the history as it is
    one_off: float
    saves_per_turn: float

    @property
    def pays_after(self) -> int:
        return ceil(self.one_off / self.saves_per_turn)


def _outlook(turn: Turn, before: int, after: int, summary: int) -> Outlook | None:
    """One more read of the history, the summary as output, and the summary written to the cache."""
    rates = turn.rates
    if rates is None or after >= before or not rates.read:
        return None
    write = rates.write_long if turn.bill.write_long else rates.write
    one_off = before * rates.read + summary * (rates.output + write - rates.read)
    return Outlook(before * rates.read, one_off, (before - after) * rates.read)


def _floor(turns: list[Turn]) -> int:
    """What a prompt comes down to: the preamble, for which the shortest prompt stands in, and a summary."""
    return min(turn.bill.prompt for turn in turns) + SUMMARY


def compacting_now(findings: Findings, turn: Turn) -> str | None:
    outlook = _outlook(turn, turn.bill.prompt, _floor(findings.turns_beside(turn)), SUMMARY) if turn.number else None
    return outlook and (
        f"At turn {turn.number}, reading its {tokens(turn.bill.prompt)} tokens costs {dollars(outlook.per_turn)} "
        f"a turn. Compacting would cost ~{dollars(outlook.one_off)} once, "
        f"and pay after {counted(outlook.pays_after, 'turn')}."
    )


def past_compaction(findings: Findings, turn: Turn) -> str | None:
    """Its break-even, and whether the conversation lasted that long."""
    if turn.baseline is None:
        return None
    before, after = turn.baseline.bill.prompt, turn.bill.prompt
    sizes = f"The prompt went from {tokens(before)} to {tokens(after)} tokens."
    outlook = _outlook(turn, before, after, min(SUMMARY, after - turn.bill.read))
    if outlook is None:
        return sizes
    later = [each for each in findings.turns_beside(turn) if each.number > turn.number]
    lasted = 1 + next((count for count, each in enumerate(later) if each.is_compaction), len(later))
    outcome = "it has paid" if lasted >= outlook.pays_after else "it has not paid"
    return (
        f"{sizes} That cost ~{dollars(outlook.one_off)} and saves {dollars(outlook.saves_per_turn)} a turn, "
        f"so it breaks even after {counted(outlook.pays_after, 'turn')}. After {lasted:,}, {outcome}."
    )


def compact_earlier(scenario: Scenario) -> None:
    long = dict.fromkeys(turn.conversation for turn in scenario.turns if turn.bill.prompt > COMPACT_AT)
    conversations = scenario.findings.conversations
    savings = {conversation: _backtest(conversations[conversation], scenario) for conversation in long}
    if (saving := sum(savings.values())) > scenario.floor:
        worst = max(conversations[max(savings, key=savings.__getitem__)], key=lambda turn: turn.bill.prompt)
        text = f"Compact once a prompt passes {tokens(COMPACT_AT)} tokens, as it did in "
        text += f"{counted(len(long), 'conversation')}. {compacting_now(scenario.findings, worst) or ''}"
        assumes = f"a summary of {tokens(SUMMARY)} tokens would have served, with no file read again"
        scenario.adopt(Advice("compact", saving, text.strip(), assumes), {})


def _backtest(turns: list[Turn], scenario: Scenario) -> float:
    floor, removed, saving, last = _floor(turns), 0, 0.0, 0
    for turn in turns:
        bill, rates = scenario.bill(turn), turn.rates
        if rates is None:
            continue
        if (prompt := bill.prompt) < last - SUMMARY:  # really compacted, or rewound
            removed = 0
        elif last - removed > COMPACT_AT and (outlook := _outlook(turn, last - removed, floor, SUMMARY)):
            saving, removed = saving - outlook.one_off, last - floor
        if removed:  # it lies behind the preamble, so on a miss it would have been written and not read
            unread = removed + floor - SUMMARY - bill.read
            saving += removed * rates.read
            saving += rates.surcharge(bill, min(unread, removed, bill.write + bill.uncached)) if unread > 0 else 0
        last = prompt
    return saving
