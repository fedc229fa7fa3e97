"""The bill as it would be after the advice so far."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cachetui.analysis.summary.findings import Findings
from cachetui.analysis.thresholds import WORTH_SAYING
from cachetui.analysis.turn import Turn
from cachetui.providers.call import Usage

Bills = dict[Turn, Usage]


class Advice(NamedTuple):
    kind: str
    saves_usd: float
    text: str
    assumes: str


class Scenario:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.turns = [turn for turn in findings.billed if turn.rates]
        self.bills: Bills = {}
        self.settled: set[Turn] = set()  # their markers have changed, so the replay's facts no longer hold
        self.advice: list[Advice] = []
        self.remarks: list[str] = []
        self.floor = WORTH_SAYING * (findings.totals.cost_usd or 0)

    def bill(self, turn: Turn) -> Usage:
        return self.bills.get(turn) or turn.bill

    def saving(self, bills: Bills) -> float:
        return sum(turn.rates.saving(self.bill(turn), new) for turn, new in bills.items() if turn.rates)

    def adopt(self, advice: Advice, bills: Bills) -> None:
        self.advice.append(advice)
        self.bills |= bills


def prompt_cost(turn: Turn, bill: Usage) -> float:
    return turn.rates.prompt_cost(bill.read, bill.write, bill.write_long, bill.uncached) if turn.rates else 0


def reading(bill: Usage, read: int, *, long: bool | None = None) -> Usage:
    """The same prompt with another read. What is no longer read is written; `long` sets the writes' lifetime."""
    read = min(read, bill.prompt)
    write = max(0, bill.read + bill.write - read)
    write_long = min(write, max(0, bill.write_long - (read - bill.read))) if long is None else write * long
    return Usage(read, write, bill.prompt - read - write, write_long=write_long)


def by_preamble(turns: Iterable[Turn], findings: Findings) -> list[list[Turn]]:
    """The turns whose markers their sender controls, grouped by the code that is likely to have built them."""
    keys: dict[object, tuple[str, int]] = {}
    groups: dict[tuple[str, int], list[Turn]] = defaultdict(list)
    for turn in turns:
        if turn.prompt and turn.rules.markers and not turn.call.client:
            head = turn.prompt.head
            if head not in keys:
                opening = head.tools.key or next((block.key for block in findings.tree.chain(head.system)), 0)
                keys[head] = head.model, opening
            groups[keys[head]].append(turn)
    loners: dict[str, list[Turn]] = defaultdict(list)
    for (model, _), group in groups.items():
        loners[model] += group if len(group) == 1 else []
    return [group for group in groups.values() if len(group) > 1] + [group for group in loners.values() if group]
