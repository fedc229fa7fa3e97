"""Why a day, an hour or a minute cost what it did."""

from datetime import date
from statistics import median
from typing import NamedTuple

from cachetui.analysis.summary.findings import CONVERSATION
from cachetui.analysis.summary.groups import leading_cause
from cachetui.analysis.summary.timeline import DAY, HOUR, MINUTE, TEN_MINUTES, Step
from cachetui.analysis.summary.turns import Turns
from cachetui.display import dollars, dollars_or_tokens, local_time, tokens

_UNITS = {DAY: "day", HOUR: "hour", TEN_MINUTES: "10 minutes", MINUTE: "minute"}
_UNUSUAL = 1.5  # times the median stretch


class Stretch(NamedTuple):
    start: float
    step: Step

    def __str__(self) -> str:
        if self.step.seconds == DAY:
            return local_time(self.start, "%a %b %d %Y")
        end = local_time(self.start + self.step.seconds, "–%H:%M") if self.step.seconds > MINUTE else ""
        return local_time(self.start, "%b %d %H:%M") + end


class Story(NamedTuple):
    stretch: Stretch
    name: str  # no longer than the timeline needs
    lead: str  # why it is told: empty if the user chose it
    spent: str
    against_the_usual: str  # empty unless it is well above
    lost: str
    lost_to: str
    costliest: Turns  # its costliest conversation
    share: float  # which that had of it
    lost_much: bool  # a third or more, so that the cause of its breaks says more than that conversation


def story_of(timeline: dict[float, Turns], step: Step, chosen: Stretch | None, now: float | None) -> Story | None:
    """Of the chosen stretch. Else of yesterday, for someone who is following along, or of the costliest."""
    start, lead = (chosen.start, "") if chosen else _worth_telling(timeline, step, now)
    turns = timeline.get(start)
    if not (turns and turns.tally.turns) or (len(timeline) < 2 and not chosen):
        return None
    tally, priced = turns.tally, bool(turns.tally.cost)
    spent = dollars(tally.cost) if priced else f"{tokens(tally.prompt)} tokens"
    usual = median(size_of(each, priced) for each in timeline.values())
    times = size_of(turns, priced) / usual if usual else 0
    decimals = 1 if times < 10 else 0
    against = f", {times:,.{decimals}f}× the usual" if times >= _UNUSUAL else ""
    costliest = max(turns.by(CONVERSATION).values(), key=lambda each: each.tally.spend)
    lost, lost_to = _lost(turns)
    return Story(
        stretch=Stretch(start, step),
        name=_name(start, timeline, step),
        lead=lead,
        spent=spent,
        against_the_usual=against,
        lost=lost,
        lost_to=lost_to,
        costliest=costliest,
        share=size_of(costliest, priced) / (size_of(turns, priced) or 1),
        lost_much=3 * tally.lost_usd >= tally.cost,
    )


def size_of(turns: Turns, priced: bool) -> float:
    return turns.tally.cost if priced else turns.tally.prompt


def _name(start: float, timeline: dict[float, Turns], step: Step) -> str:
    if step.seconds == DAY:
        return local_time(start, "%a %b %d")
    is_one_day = date.fromtimestamp(min(timeline)) == date.fromtimestamp(max(timeline))
    return local_time(start, "%H:%M" if is_one_day else "%a %H:%M")


def _worth_telling(timeline: dict[float, Turns], step: Step, now: float | None) -> tuple[float, str]:
    if now and step.seconds == DAY:
        for start in list(timeline)[-2:]:
            if (date.fromtimestamp(now) - date.fromtimestamp(start)).days == 1:
                return start, "Yesterday"
    costliest = max(timeline, key=lambda start: timeline[start].tally.spend, default=0)
    return costliest, f"Costliest {_UNITS[step.seconds]}"


def _lost(turns: Turns) -> tuple[str, str]:
    if not turns.tally.breaks:
        return "", ""
    causes = [each for each in turns.by(leading_cause).values() if each.tally.breaks]
    worst = max(causes, key=lambda each: each.tally.loss)
    amount = dollars_or_tokens(turns.tally.lost_usd, turns.tally.lost_tokens)
    return f"{amount} lost", f"{' to' if len(causes) == 1 else ', most to'} {worst[0].verdict.reasons[0].label}"
