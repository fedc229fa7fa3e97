"""What a long history costs to carry, and when a summary pays."""

from collections.abc import Iterator
from math import ceil
from statistics import fmean, median_low
from typing import NamedTuple

from cachetui.analysis.advice.changes import Compact
from cachetui.analysis.advice.steps import Stream
from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import LEAST_COMPACTED
from cachetui.analysis.turn import Turn
from cachetui.providers.rates import Rates

SUMMARY = 10_000  # tokens, where the log has no compaction of its own
_MULTIPLES_TRIED = (1, 1.5, 2, 3, 5)

Compactions = dict[str, int]  # by client: the mean size of the prompts that its own compactions came down to


class Outlook(NamedTuple):
    per_turn: float  # to read the history as it is
    one_off: float
    saves_per_turn: float

    @property
    def pays_after(self) -> int:
        return ceil(self.one_off / self.saves_per_turn)


def compactions_of(findings: Findings) -> Compactions:
    sizes: dict[str, list[int]] = {}
    for turn in findings.judged:
        if turn.is_compaction and turn.baseline and turn.bill.prompt < turn.baseline.bill.prompt / 2:
            sizes.setdefault(turn.call.client, []).append(turn.bill.prompt)
    return {client: round(fmean(each)) for client, each in sizes.items()}


def options_to_compact(stream: Stream, compactions: Compactions) -> Iterator[Compact]:
    peaks = [(max(step.size for step in steps), steps[0].turn) for steps in stream.conversations]
    if long := [(peak, first) for peak, first in peaks if peak > LEAST_COMPACTED]:
        observed = compactions.get(stream.sender.client)
        down_to = observed or median_low(first.bill.prompt for _, first in long) + SUMMARY
        for at in (round(multiple * LEAST_COMPACTED) for multiple in _MULTIPLES_TRIED):
            if down_to < at < max(peak for peak, _ in long):
                yield Compact(at, down_to, bool(observed))


def cost_of_compacting(rates: Rates, history: int, summary: int = SUMMARY) -> float:
    """Of the call that reads the history once more, and writes the summary."""
    return history * rates.read + summary * rates.output


def outlook(turn: Turn, before: int, after: int, summary: int) -> Outlook | None:
    rates = turn.rates
    if rates is None or after >= before or not rates.read:
        return None
    write = rates.write_long if turn.bill.write_long else rates.write
    one_off = cost_of_compacting(rates, before, summary) + summary * (write - rates.read)
    return Outlook(before * rates.read, one_off, (before - after) * rates.read)
